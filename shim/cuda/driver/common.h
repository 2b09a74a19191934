/* What the files of this face share. */
#pragma once

#include "shim/cuda/driver/entry.h"
#include "shim/device/launch/launch.h"

/* The device's statuses have the driver's values, but for the few that driver_record() maps. */
static inline CUresult result_of(enum status status)
{
    return (CUresult)status;
}

/* Rejects a bad argument. */
#define REQUIRE(condition)                   \
    do {                                     \
        if (UNLIKELY(!(condition)))          \
            return CUDA_ERROR_INVALID_VALUE; \
    } while (0)

static inline void *pointer_of(CUdeviceptr address)
{
    return (void *)(uintptr_t)address;
}

static inline CUdeviceptr address_of(const void *pointer)
{
    return (uintptr_t)pointer;
}

/* The device of the thread's current context. Fails without one, or with a sticky error. */
CUresult driver_device(struct device **device);

static inline CUresult driver_check_context(void)
{
    struct device *device;
    return driver_device(&device);
}

/* The device of any context, or of the current one for NULL. */
CUresult driver_context_device(CUcontext handle, struct device **device);

/* As driver_device(), for a stream. Only the default ones need a current context. */
CUresult driver_stream(CUstream handle, struct stream **stream);
