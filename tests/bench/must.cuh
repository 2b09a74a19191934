/* MUST, which ends a benchmark if a CUDA call fails. */
#pragma once

#include <err.h>
#include <stdlib.h>

#define MUST(call)                                                          \
    do {                                                                    \
        if (cudaError_t error = (call))                                     \
            errx(EXIT_FAILURE, "%s: %s", #call, cudaGetErrorString(error)); \
    } while (0)
