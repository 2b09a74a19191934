/* What the faces of cuBLAS and cuBLASLt share. Each compiles it for itself. */
#pragma once

#include "shim/device/handle.h"
#include "shim/device/stream/routine.h"
#include "shim/face/refusal.h"
#include "shim/libs/backend/matrix.h"
#include "shim/libs/cublas/toolkit.h"
#include "shim/libs/framework/scalar.h"

/* Rejects a bad argument. */
#define REQUIRE(condition) TRY((condition) ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE)
/* Rejects what NVIDIA's library does not do either. */
#define REQUIRE_SUPPORTED(condition) \
    TRY((condition) ? CUBLAS_STATUS_SUCCESS : NVIDIA_REFUSES_TOO(CUBLAS_STATUS_NOT_SUPPORTED))

/* OpenBLAS counts the sides of a matrix in an `int`. */
cublasStatus_t check_fits_int(int64_t size);

/* The object of a new handle is all zeros. */
cublasStatus_t create_handle(enum handle_kind kind, size_t size, void **handle);
cublasStatus_t destroy_handle(enum handle_kind kind, const void *handle);

const char *status_name(cublasStatus_t status);
const char *status_description(cublasStatus_t status);
/* `own_version` is the number in the soname that was called. */
int version_of_library(unsigned own_version);
size_t version_of_runtime(unsigned own_version);
cublasStatus_t version_property(unsigned own_version, libraryPropertyType type, int *value);

static inline bool is_operation(cublasOperation_t operation)
{
    return (unsigned)operation <= CUBLAS_OP_C;
}

static inline struct matrix operated(struct matrix matrix, cublasOperation_t operation)
{
    matrix.transposed ^= operation != CUBLAS_OP_N;
    matrix.conjugated = operation == CUBLAS_OP_C && element_is_complex(matrix.type);
    return matrix;
}

/* Whether a general product has these types, and if so the type of its alpha and beta. */
bool find_scale_type(cublasComputeType_t compute, enum element inputs, enum element output,
                     enum element *scale);

/* Loads OpenBLAS too. Waiting is for a result that goes to the host. */
cublasStatus_t submit_routine(cudaStream_t stream, const struct routine *routine, bool wait);
