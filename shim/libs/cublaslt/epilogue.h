/* What follows a product: bias, activations and their gradients, and scales for 8-bit floats. */
#pragma once

#include "shim/libs/backend/gemm.h"
#include "shim/libs/cublaslt/descriptors.h"

/* Checks the choice and its types, and fills in the default ones. */
cublasStatus_t epilogue_check(struct matmul *matmul, const struct layout *a, const struct layout *c,
                              const struct layout *d);
cublasStatus_t epilogue_check_pointers(const struct matmul *matmul, int64_t rows);

struct epilogue {
    unsigned steps;          /* the bits of a cublasLtEpilogue_t */
    struct matrix bias, aux; /* a mask of bits is a matrix of bytes */
    double d_scale, aux_scale;
    float *d_maximum, *aux_maximum;
    double *bias_gradient; /* one member's, as it is summed */
};

/* The rest is for a routine. */
struct epilogue epilogue_open(const struct matmul *matmul, const struct gemm *gemm);

/* If so, it must be given whole products, one at a time. Otherwise any tiles will do. */
bool epilogue_reduces(const struct epilogue *epilogue);
bool epilogue_is_empty(const struct epilogue *epilogue);

/* A gemm's `finish`. */
void epilogue_apply(const void *context, const struct gemm_tile *tile);

/* The gradients that are sums over A or B, and not over the product. */
void epilogue_sum_inputs(const struct epilogue *epilogue, const struct gemm *gemm);

/* One of the matmul's single scale factors; 1 if it has none. */
double single_scale(const struct matmul *matmul, int which);
