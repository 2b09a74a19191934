/* Includes NVIDIA's declarations of cuFFT, from which the build takes the entry points' signatures.
 */
#pragma once

#include <cufft.h>
#include <cufftXt.h>
