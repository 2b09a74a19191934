/* What the faces of cuBLAS and cuBLASLt share: handles, versions, status names, and the rules for
 * the types of a product. Each face compiles shared.c for itself. */
#pragma once

#include "shim/face/require.h"
#include "shim/libs/backend/matrix.h"
#include "shim/libs/cublas/toolkit.h"
#include "shim/libs/framework/libcall.h"

/* The name of the type of cuBLAS's handles, by which cuBLASLt recognises them. */
#define BLAS_HANDLE_TYPE_NAME "cublasHandle_t"

/* Refuses a dimension or a stride that does not fit the `int` in which OpenBLAS takes it. */
void check_fits_int(struct libcall *call, int64_t size);

/* Creating a handle starts the device, and destroying one waits for it. The object starts zeroed.
 */
cublasStatus_t create_handle(const struct handle_type *type, void *handle_out);
cublasStatus_t destroy_handle(const struct handle_type *type, const void *handle);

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

/* The view op(matrix): the matrix itself, its transpose or its conjugate transpose. */
static inline struct matrix apply_operation(struct matrix matrix, cublasOperation_t operation)
{
    matrix.transposed ^= operation != CUBLAS_OP_N;
    matrix.conjugated = operation == CUBLAS_OP_C && element_is_complex(matrix.type);
    return matrix;
}

/* Whether cuBLAS has a matrix product with these types. If so, `scale` gets the type of its alpha
 * and beta. */
bool find_scale_type(cublasComputeType_t compute, enum element inputs, enum element output,
                     enum element *scale);
