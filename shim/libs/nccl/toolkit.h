/* Includes NVIDIA's declarations of NCCL, from which the build takes the entry points' signatures.
 */
#pragma once

#include <nccl.h>
