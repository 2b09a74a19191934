/* NCCL's error messages, which are kept for ncclGetLastError and may be shown to the user. */
#pragma once

#include "base/macros.h"
#include "shim/libs/nccl/toolkit.h"

/* Records a mistake in one call, and returns `code`. As with NCCL, the message is shown only if
 * NCCL_DEBUG is set. */
ncclResult_t nccl_reject(ncclResult_t code, const char *format, ...) PRINTF_LIKE(2);

/* Records the failure of a communicator, and returns `code`. The message is always shown. */
ncclResult_t nccl_report(ncclResult_t code, const char *format, ...) PRINTF_LIKE(2);

const char *nccl_last_error(void);

#define REQUIRE(condition, ...)                                   \
    do {                                                          \
        if (UNLIKELY(!(condition)))                               \
            return nccl_reject(ncclInvalidArgument, __VA_ARGS__); \
    } while (0)

#define REQUIRE_POINTER(pointer) REQUIRE(pointer, #pointer " is NULL")

/* Returns ncclUnhandledCudaError if a call into shim/device fails. */
#define TRY_CUDA(call)                                                                     \
    do {                                                                                   \
        int status_ = (int)(call);                                                         \
        if (UNLIKELY(status_))                                                             \
            return nccl_reject(ncclUnhandledCudaError, "CUDA gave the error %d", status_); \
    } while (0)
