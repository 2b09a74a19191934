/* The loops that a program's time goes into, in each of BLAS's four types. All operands have the
 * type of the sparse one. What beta multiplies is not read if beta is 0. */
#pragma once

#include "shim/libs/cusparse/csr.h"

struct operands {
    struct rows a;
    struct panel x, y;
    number alpha, beta;
    bool lower, unit_diagonal;
};

/* Y = alpha A X + beta Y */
void loops_multiply(const struct operands *operands);

/* Y = alpha A^T X + beta Y, on one thread and with a pass over A for each column. */
void loops_multiply_transposed(const struct operands *operands);

/* A = alpha X Y^T + beta A, where A has entries. */
void loops_sample(const struct operands *operands);

/* A Y = alpha X, by one triangle of A. X may be Y. */
void loops_solve(const struct operands *operands);
