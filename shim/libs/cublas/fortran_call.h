/* Builds a cuBLAS call that maps directly onto an OpenBLAS routine. The arguments are passed one by
 * one in Fortran's order, and each is checked as it is passed. */
#pragma once

#include "shim/libs/cublas/arguments.h"

enum { MAX_FORTRAN_ARGUMENTS = 13 };

struct fortran_call {
    struct libcall call;
    bool empty; /* a dimension is zero, so there is no work */

    enum element type;
    const char *routine;
    double operations; /* floating-point operations, counted as if the numbers were real */
    unsigned count;
    struct fortran_argument {
        enum { ARGUMENT_PLAIN, ARGUMENT_ALPHA, ARGUMENT_BETA, ARGUMENT_MEMORY } kind;
        union {
            char letter;
            int integer;
            struct scalar scalar;
            struct {
                const void *start;
                size_t size;
                enum access access;
                int backwards_length; /* of a vector that is read with a negative increment */
            };
        };
    } arguments[MAX_FORTRAN_ARGUMENTS];
};

/* `routine` is named as for BLAS(), and is called for the overload's element type. */
struct fortran_call fortran_begin(const struct blas_overload *overload, cublasHandle_t handle,
                                  const char *routine);
cublasStatus_t fortran_submit(struct fortran_call *fortran);

void pass_letter(struct fortran_call *fortran, char letter);
/* Both take a size. If a dimension is zero there is no work, but a count may be zero. */
void pass_dimension(struct fortran_call *fortran, int64_t size);
void pass_count(struct fortran_call *fortran, int64_t count);

/* If alpha is zero, the inputs are not read. If beta is zero, the output is only written. */
void pass_alpha(struct fortran_call *fortran, enum element type, const void *alpha);
void pass_beta(struct fortran_call *fortran, enum element type, const void *beta);

/* A vector also passes its increment, and a matrix its leading dimension. */
void pass_vector(struct fortran_call *fortran, const void *x, int64_t n, int64_t step,
                 enum access access);
void pass_matrix(struct fortran_call *fortran, const void *a, int64_t rows, int64_t columns,
                 int64_t leading, enum access access);
void pass_packed(struct fortran_call *fortran, const void *a, int64_t n, enum access access);
