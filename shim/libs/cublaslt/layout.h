/* Gives a routine the matrices that cuBLASLt's layouts describe. A matrix in one of the tiled
 * orders, which a GPU's integer tensor cores read, is worked on in a column-major copy. */
#pragma once

#include "shim/libs/cublaslt/descriptors.h"

void layout_check(struct libcall *call, const struct lt_layout *layout);

static inline int64_t rows_after(const struct lt_layout *layout, cublasOperation_t operation)
{
    return operation == CUBLAS_OP_N ? layout->rows : layout->columns;
}

static inline int64_t columns_after(const struct lt_layout *layout, cublasOperation_t operation)
{
    return operation == CUBLAS_OP_N ? layout->columns : layout->rows;
}

/* The functions below are for a running routine, which must close what it opens for writing. */
struct matrix layout_open(const struct lt_layout *layout, const void *start, enum access access);
void layout_close(const struct lt_layout *layout, void *start, struct matrix opened);

/* A batch of column-major matrices with no gaps, in the routine's scratch memory. */
struct matrix scratch_matrix(enum element type, int64_t rows, int64_t columns, size_t batch);
