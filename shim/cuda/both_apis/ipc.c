/* Memory and events shared between processes. */
#include "shim/device/memory/ipc.h"

#include "shim/cuda/both_apis/api.h"

typedef EITHER(cudaIpcMemHandle_t, CUipcMemHandle) api_memory_ticket;
typedef EITHER(cudaIpcEventHandle_t, CUipcEventHandle) api_event_ticket;

api_result ENTRY(IpcGetMemHandle)(api_memory_ticket *ticket, api_address address)
{
    TRY(find_device(&(struct device *){0}));
    return result_of(ipc_export_memory((void *)address, ticket));
}

api_result EITHER(rt_cudaIpcOpenMemHandle, drv_cuIpcOpenMemHandle_v2)(api_address *start,
                                                                      api_memory_ticket ticket,
                                                                      unsigned flags)
{
    struct device *device;
    TRY(find_device(&device));
    return result_of(ipc_open_memory(device, &ticket, flags, (void **)start));
}

api_result ENTRY(IpcCloseMemHandle)(api_address start)
{
    struct device *device;
    TRY(find_device(&device));
    return result_of(ipc_close_memory(device, (void *)start));
}

api_result ENTRY(IpcGetEventHandle)(api_event_ticket *ticket, api_event event)
{
    return result_of(ipc_export_event(event, ticket));
}

api_result ENTRY(IpcOpenEventHandle)(api_event *event, api_event_ticket ticket)
{
    struct device *device;
    TRY(find_device(&device));
    return result_of(ipc_open_event(device, &ticket, (void **)event));
}
