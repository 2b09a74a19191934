/* Helpers that the files of NVML's face share: converting handles, checking arguments, and
 * returning text. */
#pragma once

#include "shim/cuda/nvml/entry.h"
#include "shim/device/topology.h"
#include "shim/face/require.h"

/* Each GPU's handle is its index plus one. */
static inline nvmlDevice_t handle_of(int gpu)
{
    return (nvmlDevice_t)((uintptr_t)gpu + 1);
}

static inline int gpu_of(nvmlDevice_t handle)
{
    return (int)((uintptr_t)handle - 1);
}

static inline bool is_gpu(nvmlDevice_t handle)
{
    return (uintptr_t)handle - 1 < (uintptr_t)topology_gpu_count();
}

static inline nvmlReturn_t copy_text_out(const char *text, char *buffer, unsigned capacity)
{
    REQUIRE(buffer);
    size_t size = strlen(text) + 1;
    if (size > capacity)
        return NVML_ERROR_INSUFFICIENT_SIZE;
    memcpy(buffer, text, size);
    return NVML_SUCCESS;
}
