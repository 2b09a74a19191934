/* Matrices as a layout describes them. Those in the tiled orders, which integer tensor cores read,
 * are computed on in a plain copy. */
#pragma once

#include "shim/libs/cublaslt/descriptors.h"

cublasStatus_t layout_check(const struct layout *layout);

static inline int64_t rows_after(const struct layout *layout, cublasOperation_t operation)
{
    return operation == CUBLAS_OP_N ? layout->rows : layout->columns;
}

static inline int64_t columns_after(const struct layout *layout, cublasOperation_t operation)
{
    return operation == CUBLAS_OP_N ? layout->columns : layout->rows;
}

/* The rest is for a routine. What it opens for writing, it must close. */
struct matrix layout_open(const struct layout *layout, const void *start, enum access access);
void layout_close(const struct layout *layout, void *start, struct matrix opened);

/* A packed batch, in scratch memory. */
struct matrix scratch_matrix(enum element type, int64_t rows, int64_t columns, size_t batch);
