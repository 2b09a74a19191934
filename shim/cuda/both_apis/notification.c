/* Runtime and driver calls that register callbacks for asynchronous notifications from a device. */
#include "shim/cuda/both_apis/api.h"
#include "shim/device/handle.h"

typedef RUNTIME_OR_DRIVER(cudaAsyncCallback, CUasyncCallback) api_callback;
typedef RUNTIME_OR_DRIVER(cudaAsyncCallbackHandle_t, CUasyncCallbackHandle) api_callback_handle;

/* CUDA's only notification is that a process has gone over its memory budget. Here the allocation
 * fails instead, so the callback is never called and need not be kept. */
api_result ENTRY(cudaDeviceRegisterAsyncNotification,
                 cuDeviceRegisterAsyncNotification)(int ordinal, api_callback function,
                                                    void *data UNUSED, api_callback_handle *handle)
{
    struct device *device;
    TRY(device_get(ordinal, &device));
    REQUIRE(function && handle);
    *handle = handle_create(HANDLE_NOTIFICATION, device);
    return result_of(*handle ? STATUS_OK : STATUS_OUT_OF_MEMORY);
}

api_result ENTRY(cudaDeviceUnregisterAsyncNotification,
                 cuDeviceUnregisterAsyncNotification)(int ordinal, api_callback_handle handle)
{
    struct device *device;
    TRY(device_get(ordinal, &device));
    REQUIRE(handle_lookup(HANDLE_NOTIFICATION, handle) == device);
    handle_revoke(HANDLE_NOTIFICATION, handle);
    return result_of(STATUS_OK);
}
