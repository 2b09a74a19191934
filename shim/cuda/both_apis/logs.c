/* Runtime and driver calls that read CUDA's log of failed calls, or register callbacks for it
 * (cudaLogs* and cuLogs*). */
#include "shim/cuda/both_apis/api.h"
#include "shim/device/error_log.h"

#if IS_CUDA_13

typedef RUNTIME_OR_DRIVER(cudaLogsCallback_t, CUlogsCallback) api_log_callback;
typedef RUNTIME_OR_DRIVER(cudaLogsCallbackHandle, CUlogsCallbackHandle) api_log_callback_handle;

api_result ENTRY(cudaLogsRegisterCallback, cuLogsRegisterCallback)(api_log_callback function,
                                                                   void *data,
                                                                   api_log_callback_handle *handle)
{
    return result_of(error_log_subscribe(function, data, (void **)handle));
}

api_result ENTRY(cudaLogsUnregisterCallback,
                 cuLogsUnregisterCallback)(api_log_callback_handle handle)
{
    return result_of(error_log_unsubscribe(handle));
}

api_result ENTRY(cudaLogsCurrent, cuLogsCurrent)(unsigned *position, unsigned flags)
{
    REQUIRE(flags == 0);
    return result_of(error_log_position(position));
}

api_result ENTRY(cudaLogsDumpToFile, cuLogsDumpToFile)(unsigned *position, const char *path,
                                                       unsigned flags)
{
    REQUIRE(flags == 0);
    return result_of(error_log_write_file(position, path));
}

api_result ENTRY(cudaLogsDumpToMemory, cuLogsDumpToMemory)(unsigned *position, char *text,
                                                           size_t *size, unsigned flags)
{
    REQUIRE(flags == 0);
    return result_of(error_log_read(position, text, size));
}

#endif
