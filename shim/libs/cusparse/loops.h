/* cuSPARSE's inner loops, where a program's time goes, for each of BLAS's four types. All operands
 * have the type of the sparse one. What beta multiplies is not read if beta is 0. */
#pragma once

#include "shim/libs/cusparse/csr.h"

struct sparse_loop_operands {
    struct csr_matrix a;
    struct dense_panel x, y;
    number alpha, beta;
    bool lower, unit_diagonal;
};

/* Y = alpha A X + beta Y */
void loops_multiply(const struct sparse_loop_operands *operands);

/* Y = alpha A^T X + beta Y, on one thread and with a pass over A for each column. */
void loops_multiply_transposed(const struct sparse_loop_operands *operands);

/* A = alpha X Y^T + beta A, only at the positions where A has entries. */
void loops_sample(const struct sparse_loop_operands *operands);

/* Solves A Y = alpha X, using one triangle of A. X may be Y. */
void loops_solve(const struct sparse_loop_operands *operands);
