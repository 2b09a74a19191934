/* Includes NVIDIA's declarations of cuRAND, from which the build takes the entry points'
 * signatures. */
#pragma once

#include <curand.h>
