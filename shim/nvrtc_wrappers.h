/* NVRTC and nvJitLink stay NVIDIA's. We only add the PTX to the cubins that they give back, in a
 * way that leaves those good for a GPU, so that it survives any cache on the way to the driver. */
#pragma once

#include "base/macros.h"

enum compiler_call {
    NVRTC_GET_CUBIN_SIZE,
    NVRTC_GET_CUBIN,
    NVRTC_GET_PTX_SIZE,
    NVRTC_GET_PTX,
    LINKER_CREATE,
    LINKER_DESTROY,
    LINKER_ADD_DATA,
    LINKER_ADD_FILE,
    LINKER_COMPLETE,
    LINKER_GET_CUBIN_SIZE,
    LINKER_GET_CUBIN,
    LINKER_GET_PTX_SIZE,
    LINKER_GET_PTX,
    COMPILER_CALL_COUNT,
};

/* The functions of one copy of either library. Each gives 0 for success. */
struct compiler {
    int (*original[COMPILER_CALL_COUNT])();
};

struct compiler_hook {
    const char *name;
    /* Takes the compiler before the function's own arguments. NULL if we only call the function. */
    void *wrapper;
};

extern const struct compiler_hook compiler_hooks[COMPILER_CALL_COUNT];
