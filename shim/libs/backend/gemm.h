/* Matrix products of any element types and layouts, batched, on OpenBLAS and the thread pool. */
#pragma once

#include "shim/libs/backend/matrix.h"

/* A tile of one product, before it is stored in D. */
struct gemm_tile {
    struct matrix values; /* of the type computed in, and not transposed */
    size_t member;
    int64_t row, column, rows, columns;
};

/* D = alpha * A * B + beta * C, where the views A, B and C are m x k, k x n and m x n. What is
 * multiplied by zero is not read. C may be D, and is taken to be if it has no `start`. Sizes and
 * leading dimensions fit an `int`. */
struct gemm {
    int64_t m, n, k;
    size_t batch;         /* 1 for a single product; 0 is no work */
    enum element compute; /* element_blas_type() of it is used, so integers are exact up to 2^53 */
    number alpha, beta;
    struct matrix a, b, c, d;

    /* Optional. It may change each tile before the tile is stored, and is called on any thread. */
    void (*finish)(const void *context, const struct gemm_tile *tile);
    const void *context;
};

/* For a running routine: declares its access to the operands, and replaces the program's addresses
 * with those to use. */
void gemm_access(struct gemm *gemm);

/* Needs openblas_load(). Inside parallel_for it stays on the calling thread. */
void gemm_run(const struct gemm *gemm);
