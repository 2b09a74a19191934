/* Alpha and beta in each of the pointer modes: one number, or one for each row of the result. */
#pragma once

#include "shim/libs/cublaslt/descriptors.h"

struct factor {
    struct scalar scalar; /* 1 if there are many */
    const void *of_rows;
    int64_t stride; /* between the members of a batch */
};

cublasStatus_t factors_take(cublasLtPointerMode_t mode, enum element type, const void *alpha,
                            const void *beta, struct factor factors[2]);

/* For a routine: the many as a batch of columns, which has no `start` if there is only one. */
struct matrix factor_open(const struct factor *factor, int64_t rows, size_t batch);

/* Multiplies each row of `values`, which have one of BLAS's types, by its factor if it has one. */
void scale_rows(struct matrix values, struct matrix factors, int64_t rows, int64_t columns);
