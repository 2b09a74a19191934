/* Zero pivots, which cuSPARSE's classic solvers and factorisations record in their `info` object.
 * */
#pragma once

#include "shim/libs/cusparse/csr.h"

/* Records the row of the problem's A that has the first zero pivot, or with -1 that there is none.
 */
void zero_pivot_record(const struct sparse_problem *problem, int row);

/* The routine of an _analysis call, which only has to look for a missing diagonal entry. */
void zero_pivot_analyse(const struct sparse_problem *problem);
