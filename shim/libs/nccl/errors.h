/* What has gone wrong, for ncclGetLastError and for the user. */
#pragma once

#include "base/macros.h"
#include "shim/libs/nccl/toolkit.h"

/* A mistake in one call. As with NCCL, it is shown only if NCCL_DEBUG is set. Gives `code`. */
ncclResult_t reject(ncclResult_t code, const char *format, ...) PRINTF_LIKE(2);

/* The failure of a communicator, which is always shown. Gives `code`. */
ncclResult_t report(ncclResult_t code, const char *format, ...) PRINTF_LIKE(2);

const char *last_trouble(void);

#define REQUIRE(condition, ...)                              \
    do {                                                     \
        if (UNLIKELY(!(condition)))                          \
            return reject(ncclInvalidArgument, __VA_ARGS__); \
    } while (0)

#define REQUIRE_POINTER(pointer) REQUIRE(pointer, #pointer " is NULL")

/* For a call of the device's. */
#define TRY_CUDA(call)                                                                \
    do {                                                                              \
        int status_ = (int)(call);                                                    \
        if (UNLIKELY(status_))                                                        \
            return reject(ncclUnhandledCudaError, "CUDA gave the error %d", status_); \
    } while (0)
