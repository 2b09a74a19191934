/* The epilogue of cublasLtMatmul, which is applied to the product: bias, activations and their
 * gradients, and the scale factors of 8-bit floats. */
#pragma once

#include "shim/libs/backend/gemm.h"
#include "shim/libs/cublaslt/descriptors.h"

/* Checks the choice of epilogue and its types, and fills in the default types. */
void epilogue_check(struct libcall *call, struct lt_matmul *matmul, const struct lt_layout *a,
                    const struct lt_layout *c, const struct lt_layout *d);
void epilogue_check_pointers(struct libcall *call, const struct lt_matmul *matmul, int64_t rows);

struct lt_epilogue {
    unsigned steps;          /* the bits of a cublasLtEpilogue_t */
    struct matrix bias, aux; /* ReLU's bit mask is viewed as a matrix of bytes */
    double d_scale, aux_scale;
    float *d_maximum, *aux_maximum;
    double *bias_gradient; /* the running sums for one member of the batch */
};

/* The functions below are for a running routine. */
struct lt_epilogue epilogue_open(const struct lt_matmul *matmul, const struct gemm *gemm);

/* Whether the epilogue sums or takes a maximum over a product. If so, epilogue_apply() must be
 * given whole products, one at a time. Otherwise any tiles will do. */
bool epilogue_reduces(const struct lt_epilogue *epilogue);
bool epilogue_is_empty(const struct lt_epilogue *epilogue);

/* Serves as the `finish` of a `struct gemm`. */
void epilogue_apply(const void *context, const struct gemm_tile *tile);

/* Computes the bias gradients that are sums over A or B, and not over the product. */
void epilogue_sum_inputs(const struct lt_epilogue *epilogue, const struct gemm *gemm);

/* The value of the scale factor `which`, such as SCALE_A. It is 1 if that factor is absent or is a
 * vector. */
double single_scale(const struct lt_matmul *matmul, int which);
