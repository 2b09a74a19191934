/* The objects that the program holds handles to. */
#pragma once

#include "shim/libs/cusolver/entry.h"

struct context {
    cudaStream_t stream;

    /* These change nothing on a CPU, and are kept for the program to read back. */
    cusolverDeterministicMode_t determinism;
    cusolverMathMode_t math;
    cudaEmulationStrategy_t emulation;
};

/* A syevjInfo_t or a gesvdjInfo_t. */
struct jacobi {
    bool last_was_batched;
};

/* NULL if the handle is not live. */
struct context *context_find(cusolverDnHandle_t handle);
struct jacobi *jacobi_find(const void *handle);
