/* Includes NVIDIA's declarations of CUPTI, from which the build takes the entry points' signatures.
 */
#pragma once

#include <cupti_activity.h>
#include <cupti_version.h>
