/* NCCL's error messages, which are kept for ncclGetLastError and may be shown to the user. */
#pragma once

#include "base/macros.h"
#include "shim/device/status.h"
#include "shim/libs/nccl/toolkit.h"

/* Records a mistake in one call, and returns `code`. As with NCCL, the message is shown only if
 * NCCL_DEBUG is set. */
ncclResult_t nccl_reject(ncclResult_t code, const char *format, ...) PRINTF_LIKE(2);

/* Records the failure of a communicator, and returns `code`. The message is always shown. */
ncclResult_t nccl_report(ncclResult_t code, const char *format, ...) PRINTF_LIKE(2);

const char *nccl_last_error(void);

/* NCCL's result for a status of the device's. */
static inline ncclResult_t nccl_result_of(enum status status)
{
    if (!status)
        return ncclSuccess;
    nccl_reject(ncclUnhandledCudaError, "CUDA gave the error %d", status);
    return ncclUnhandledCudaError;
}
