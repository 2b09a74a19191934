/* Runtime and driver calls that share memory and events between processes (cudaIpc* and cuIpc*). */
#include "shim/device/memory_api/ipc.h"

#include "shim/cuda/both_apis/api.h"

typedef RUNTIME_OR_DRIVER(cudaIpcMemHandle_t, CUipcMemHandle) api_ipc_memory_handle;
typedef RUNTIME_OR_DRIVER(cudaIpcEventHandle_t, CUipcEventHandle) api_ipc_event_handle;

api_result ENTRY(cudaIpcGetMemHandle, cuIpcGetMemHandle)(api_ipc_memory_handle *handle,
                                                         api_address address)
{
    TRY(find_device(&(struct device *){0}));
    return result_of(ipc_export_memory((void *)address, handle));
}

api_result ENTRY(cudaIpcOpenMemHandle, cuIpcOpenMemHandle_v2)(api_address *start,
                                                              api_ipc_memory_handle handle,
                                                              unsigned flags)
{
    struct device *device;
    TRY(find_device(&device));
    return result_of(ipc_open_memory(device, &handle, flags, (void **)start));
}

api_result ENTRY(cudaIpcCloseMemHandle, cuIpcCloseMemHandle)(api_address start)
{
    struct device *device;
    TRY(find_device(&device));
    return result_of(ipc_close_memory(device, (void *)start));
}

api_result ENTRY(cudaIpcGetEventHandle, cuIpcGetEventHandle)(api_ipc_event_handle *handle,
                                                             api_event event)
{
    return result_of(ipc_export_event(event, handle));
}

api_result ENTRY(cudaIpcOpenEventHandle, cuIpcOpenEventHandle)(api_event *event,
                                                               api_ipc_event_handle handle)
{
    struct device *device;
    TRY(find_device(&device));
    return result_of(ipc_open_event(device, &handle, (void **)event));
}
