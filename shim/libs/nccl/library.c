/* NCCL's entry points that need no communicator: the version, error strings and memory. */
#include "shim/device/enter.h"
#include "shim/device/memory/memory.h"
#include "shim/device/memory_api/allocate.h"
#include "shim/libs/nccl/entry.h"
#include "shim/libs/nccl/errors.h"

ncclResult_t comm_ncclGetVersion(int *version)
{
    if (!version)
        return nccl_reject(ncclInvalidArgument, "version is NULL");
    *version = NCCL_VERSION_CODE;
    return ncclSuccess;
}

const char *comm_ncclGetErrorString(ncclResult_t result)
{
    switch (result) {
    case ncclSuccess: return "no error";
    case ncclUnhandledCudaError: return "unhandled cuda error";
    case ncclSystemError: return "unhandled system error";
    case ncclInternalError: return "internal error";
    case ncclInvalidArgument: return "invalid argument";
    case ncclInvalidUsage: return "invalid usage";
    case ncclRemoteError: return "remote process exited or there was a network error";
    case ncclInProgress: return "NCCL operation in progress";
    default: return "unknown result code";
    }
}

const char *comm_ncclGetLastError(ncclComm_t comm UNUSED)
{
    return nccl_last_error();
}

/* NCCL_DEBUG is read at each message, so there is nothing to read again. */
void comm_ncclResetDebugInit(void)
{
}

ncclResult_t comm_ncclMemAlloc(void **pointer, size_t size)
{
    struct allocation allocation = {.size = size, .kind = MEMORY_DEVICE};
    if (!pointer)
        return nccl_reject(ncclInvalidArgument, "pointer is NULL");
    TRY(nccl_result_of(device_enter(&allocation.device)));
    TRY(nccl_result_of(memory_allocate(&allocation)));
    *pointer = allocation.start;
    return ncclSuccess;
}

ncclResult_t comm_ncclMemFree(void *pointer)
{
    if (!pointer)
        return ncclSuccess;
    TRY(nccl_result_of(devices_start()));
    memory_wait_for_use(pointer);
    TRY(nccl_result_of(memory_free(pointer, KIND_BIT(MEMORY_DEVICE))));
    return ncclSuccess;
}
