/* Includes NVIDIA's declarations of cuDNN, from which the build takes the entry points' signatures.
 */
#pragma once

#include <cudnn.h>
