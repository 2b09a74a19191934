/* Zero pivots, which the classic solvers and factorisations leave in their `info`. */
#pragma once

#include "shim/libs/cusparse/csr.h"

/* Records a row of the job's matrix, or with -1 that there is none. */
void pivots_record(const struct job *job, int row);

/* All that an analysis has to do: it looks for a missing diagonal entry. */
void pivots_analyse(const struct job *job);
