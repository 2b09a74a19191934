/* What CUDA tells a program unasked: its log, and notifications. */
#include "shim/cuda/both_apis/api.h"
#include "shim/device/error_log.h"
#include "shim/device/handle.h"

typedef EITHER(cudaAsyncCallback, CUasyncCallback) api_notifier;
typedef EITHER(cudaAsyncCallbackHandle_t, CUasyncCallbackHandle) api_subscription;

/* The only notification is of a process going over its budget of memory. Here the allocation fails
 * instead, so the function need not be kept. */
api_result ENTRY(DeviceRegisterAsyncNotification)(int ordinal, api_notifier function,
                                                  void *data UNUSED, api_subscription *handle)
{
    struct device *device;
    TRY(device_get(ordinal, &device));
    REQUIRE(function && handle);
    *handle = handle_create(HANDLE_NOTIFICATION, device);
    return result_of(*handle ? STATUS_OK : STATUS_OUT_OF_MEMORY);
}

api_result ENTRY(DeviceUnregisterAsyncNotification)(int ordinal, api_subscription handle)
{
    struct device *device;
    TRY(device_get(ordinal, &device));
    REQUIRE(handle_lookup(HANDLE_NOTIFICATION, handle) == device);
    handle_revoke(HANDLE_NOTIFICATION, handle);
    return result_of(STATUS_OK);
}

#if IS_CUDA_13

typedef EITHER(cudaLogsCallback_t, CUlogsCallback) api_listener;
typedef EITHER(cudaLogsCallbackHandle, CUlogsCallbackHandle) api_listener_handle;

api_result ENTRY(LogsRegisterCallback)(api_listener function, void *data,
                                       api_listener_handle *handle)
{
    return result_of(journal_listen(function, data, (void **)handle));
}

api_result ENTRY(LogsUnregisterCallback)(api_listener_handle handle)
{
    return result_of(journal_stop_listening(handle));
}

api_result ENTRY(LogsCurrent)(unsigned *position, unsigned flags)
{
    REQUIRE(flags == 0);
    return result_of(journal_position(position));
}

api_result ENTRY(LogsDumpToFile)(unsigned *position, const char *path, unsigned flags)
{
    REQUIRE(flags == 0);
    return result_of(journal_write_file(position, path));
}

api_result ENTRY(LogsDumpToMemory)(unsigned *position, char *text, size_t *size, unsigned flags)
{
    REQUIRE(flags == 0);
    return result_of(journal_read(position, text, size));
}

#endif
