/* The version of the emulated machine's driver. It is that of the newest toolkit that we know,
 * because programs take a driver older than their toolkit to need machine code, or refuse it. */
#pragma once

/* 1000 * major + 10 * minor. */
enum { DRIVER_CUDA_VERSION = 13050 };

/* Scripts compare this with the oldest version that their CUDA release accepts, so it is a made-up
 * number in the branch that goes with DRIVER_CUDA_VERSION. */
#define DRIVER_VERSION "620.99.00"
