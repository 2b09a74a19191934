/* The runtime's error handling: each thread's last error, and the name and string of each code. */
#include "shim/cuda/error_strings.h"
#include "shim/cuda/runtime/common.h"
#include "shim/device/error_log.h"
#include "shim/device/pending_errors.h"

static _Thread_local cudaError_t last_error;

cudaError_t runtime_record_result(cudaError_t error)
{
    if (LIKELY(error == cudaSuccess) || error == cudaErrorNotReady)
        return error;
    if (error != last_error)
        pending_last_error_replaced();
    last_error = error;
    return error;
}

void runtime_record_rejected_launch(cudaError_t error, const char *description)
{
    pending_launch_rejected(description);
    last_error = error;
}

cudaError_t rt_cudaPeekAtLastError(void)
{
    if (!last_error)
        return result_of(device_current_sticky_error());
    pending_last_error_read();
    devices_note_error_read((enum status)last_error);
    return last_error;
}

cudaError_t rt_cudaGetLastError(void)
{
    cudaError_t error = rt_cudaPeekAtLastError();
    last_error = cudaSuccess;
    return error;
}

static const struct error_name *name_of(cudaError_t error)
{
    static const struct error_name names[] = {
#if CUDART_VERSION >= 13000
#include "shim/cuda/runtime/error_names_13.h"
#else
#include "shim/cuda/runtime/error_names_12.h"
#endif
    };
    static const struct error_name unknown = {
        .code = -1,
        .name = "unrecognized error code",
        .default_string = "unrecognized error code",
    };
    return error_name_find(names, COUNT_OF(names), (int)error) ?: &unknown;
}

void runtime_log_failure(const char *call, cudaError_t error)
{
    if (error != cudaErrorNotReady)
        error_log_add(call, (int)error, name_of(error)->name);
}

const char *rt_cudaGetErrorName(cudaError_t error)
{
    return name_of(error)->name;
}

const char *rt_cudaGetErrorString(cudaError_t error)
{
    return error_string(name_of(error));
}
