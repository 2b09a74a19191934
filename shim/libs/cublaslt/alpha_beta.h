/* Alpha and beta in each of cuBLASLt's pointer modes. Each is one number, or a vector in device
 * memory with a number for each row of the result. */
#pragma once

#include "shim/libs/cublaslt/descriptors.h"

struct lt_factor {
    struct scalar scalar; /* 1 if the factor is a vector */
    const void *of_rows;  /* the vector, or NULL */
    int64_t stride;       /* between the members of a batch */
};

void factors_take(struct libcall *call, cublasLtPointerMode_t mode, enum element type,
                  const void *alpha, const void *beta, struct lt_factor factors[2]);

/* For a running routine: the vectors as a batch of columns. It has no `start` if the factor is one
 * number. */
struct matrix factor_open(const struct lt_factor *factor, int64_t rows, size_t batch);

/* Multiplies each row of `values`, which have one of BLAS's types, by its factor if it has one. */
void scale_rows(struct matrix values, struct matrix factors, int64_t rows, int64_t columns);
