/* A call that OpenBLAS has too, with the same arguments. They are added one by one in Fortran's
 * order, which checks them; the first failure is what forward_submit() gives. */
#pragma once

#include "shim/libs/cublas/arguments.h"

struct forward {
    const char *name;
    struct caller caller;
    cublasStatus_t status;
    bool empty;

    enum element type;
    const char *routine;
    double operations; /* counted as if the numbers were real */
    unsigned count;
    struct argument {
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
    } arguments[13];
};

/* `routine` is named as for BLAS(). */
struct forward forward_begin(const char *name, cublasHandle_t handle, enum element type,
                             const char *routine);
cublasStatus_t forward_submit(struct forward *call);

void pass_letter(struct forward *call, char letter);
/* A side of the problem: if it is zero, there is no work. */
void pass_side(struct forward *call, int64_t size);
void pass_count(struct forward *call, int64_t count);

/* If alpha is zero nothing is read, and if beta is, what is updated is only written. */
void pass_alpha(struct forward *call, enum element type, const void *alpha);
void pass_beta(struct forward *call, enum element type, const void *beta);

/* The first two add the increment or leading dimension too. */
void pass_vector(struct forward *call, const void *x, int64_t n, int64_t step, enum access access);
void pass_matrix(struct forward *call, const void *a, int64_t rows, int64_t columns,
                 int64_t leading, enum access access);
void pass_packed(struct forward *call, const void *a, int64_t n, enum access access);
