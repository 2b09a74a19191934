/* What the files of this face share. */
#pragma once

#include "shim/libs/cublas/entry.h"
#include "shim/libs/cublas/shared.h"
#include "shim/libs/framework/workspace.h"

/* What a call needs of its handle. */
struct caller {
    cudaStream_t stream;
    bool scalars_on_device;
    void *workspace; /* from cublasSetWorkspace */
    size_t workspace_size;
};

cublasStatus_t caller_of(cublasHandle_t handle, struct caller *caller);

static inline cublasStatus_t take_scalar(const struct caller *caller, struct scalar *scalar,
                                         enum element type, const void *pointer)
{
    REQUIRE(scalar_take(scalar, type, pointer, caller->scalars_on_device));
    return CUBLAS_STATUS_SUCCESS;
}

/* The part of the handle's workspace that a product or a reduction would work in. */
static inline struct workspace workspace_of(const struct caller *caller, double elements)
{
    return (struct workspace){caller->workspace,
                              MIN(workspace_size_for(elements), caller->workspace_size),
                              caller->workspace_size};
}

#define SUBMIT(caller, name, run, arguments) \
    submit_routine((caller).stream, ROUTINE(name, run, arguments), false)

static inline struct matrix single(const void *start, enum element type, int64_t leading)
{
    return (struct matrix){.start = (void *)start, .type = type, .leading = leading};
}

static inline struct matrix listed(const void *list, enum element type, int64_t leading)
{
    return (struct matrix){.start = (void *)list, .type = type, .leading = leading, .listed = true};
}

static inline struct matrix strided(const void *start, enum element type, int64_t leading,
                                    int64_t stride)
{
    return (struct matrix){
        .start = (void *)start, .type = type, .leading = leading, .stride = stride};
}

/* Checks the sides of a view, and that its leading dimension leaves room for them. */
static inline cublasStatus_t check_matrix(struct matrix matrix, int64_t rows, int64_t columns)
{
    REQUIRE(rows >= 0 && columns >= 0);
    REQUIRE(matrix.leading >= MAX(matrix.transposed ? columns : rows, 1));
    return check_fits_int(MAX(MAX(rows, columns), matrix.leading));
}

/* Fortran's letter for each choice, or 0 if there is no such choice. */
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

/* Of a factor that must keep a matrix Hermitian, and so be real. */
static inline enum element factor_type(enum element type, enum symmetry symmetry)
{
    return symmetry == HERMITIAN ? element_part(type) : type;
}
