/* Helpers that the files of the driver's face share: converting statuses and addresses, checking
 * arguments, and finding the device or stream of a call. */
#pragma once

#include "shim/cuda/driver/entry.h"
#include "shim/device/launch/launch.h"
#include "shim/face/require.h"

/* The device's statuses have the driver's values, except for the few that driver_map_result() maps.
 */
static inline CUresult result_of(enum status status)
{
    return (CUresult)status;
}

static inline void *pointer_of(CUdeviceptr address)
{
    return (void *)(uintptr_t)address;
}

static inline CUdeviceptr address_of(const void *pointer)
{
    return (uintptr_t)pointer;
}

/* Finds the device of the thread's current context. Fails if there is no such context, or if the
 * device has a sticky error. */
CUresult driver_device(struct device **device);

static inline CUresult driver_check_context(void)
{
    struct device *device;
    return driver_device(&device);
}

/* Finds the device of a context. NULL means the current context. */
CUresult driver_context_device(CUcontext handle, struct device **device);

/* Finds the stream behind a handle. Only the default streams need a current context. */
CUresult driver_stream(CUstream handle, struct stream **stream);
