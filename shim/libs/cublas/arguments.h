/* Helpers for taking the arguments of a cuBLAS call: its handle, its matrices, and the options that
 * become Fortran's letters. */
#pragma once

#include "shim/libs/cublas/entry.h"
#include "shim/libs/cublas/shared.h"

/* Checks the handle, and gives the call its stream and pointer mode. */
void take_handle(struct libcall *call, cublasHandle_t handle);

/* Begins a call whose first check is that of the handle, as it is in most. */
static inline struct libcall begin_call(const struct blas_overload *overload, cublasHandle_t handle)
{
    struct libcall call = libcall_begin(&face_codes, overload->name);
    take_handle(&call, handle);
    return call;
}

/* Makes the call use as much of the workspace from cublasSetWorkspace as a product or a reduction
 * with so many elements would. */
void take_workspace(struct libcall *call, cublasHandle_t handle, double elements);

/* Views of one matrix, of a batch given as an array of pointers, and of a strided batch. */

static inline struct matrix single_matrix(const void *start, enum element type, int64_t leading)
{
    return (struct matrix){.start = (void *)start, .type = type, .leading = leading};
}

static inline struct matrix pointer_batch(const void *list, enum element type, int64_t leading)
{
    return (struct matrix){
        .start = (void *)list, .type = type, .leading = leading, .is_pointer_array = true};
}

static inline struct matrix strided_batch(const void *start, enum element type, int64_t leading,
                                          int64_t stride)
{
    return (struct matrix){
        .start = (void *)start, .type = type, .leading = leading, .stride = stride};
}

/* Checks the dimensions of a view, and that its leading dimension leaves room for them. */
static inline void check_matrix(struct libcall *call, struct matrix matrix, int64_t rows,
                                int64_t columns)
{
    libcall_require(call, rows >= 0 && columns >= 0);
    libcall_require(call, matrix.leading >= MAX(matrix.transposed ? columns : rows, 1));
    check_fits_int(call, MAX(MAX(rows, columns), matrix.leading));
}

/* These give Fortran's letter for an option, or 0 if the value is not valid. */
static inline char operation_letter(cublasOperation_t operation)
{
    return is_operation(operation) ? "NTC"[operation] : 0;
}

static inline char fill_letter(cublasFillMode_t fill)
{
    return (unsigned)fill <= CUBLAS_FILL_MODE_UPPER ? "LU"[fill] : 0;
}

static inline char side_letter(cublasSideMode_t side)
{
    return (unsigned)side <= CUBLAS_SIDE_RIGHT ? "LR"[side] : 0;
}

static inline char diagonal_letter(cublasDiagType_t diagonal)
{
    return (unsigned)diagonal <= CUBLAS_DIAG_UNIT ? "NU"[diagonal] : 0;
}

/* The type of a factor that scales a whole symmetric or Hermitian matrix. A Hermitian matrix stays
 * Hermitian only if the factor is real. */
static inline enum element factor_type(enum element type, bool hermitian)
{
    return hermitian ? element_real_type(type) : type;
}
