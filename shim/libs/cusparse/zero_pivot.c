/* Records zero pivots in cuSPARSE's `info` objects, and answers the _zeroPivot calls. */
#include "shim/libs/cusparse/zero_pivot.h"

void zero_pivot_record(const struct sparse_problem *problem, int row)
{
    problem->info->zero_pivot = row < 0 ? -1 : row / problem->a.block_rows + problem->a.descr.base;
}

void zero_pivot_analyse(const struct sparse_problem *problem)
{
    const struct csr_matrix csr = csr_pattern(&problem->a, 0);
    const bool unit = problem->a.descr.diagonal == CUSPARSE_DIAG_TYPE_UNIT;
    zero_pivot_record(problem, unit ? -1 : csr_first_zero_pivot(&csr, false));
}

static void store_pivot(const struct sparse_problem *problem)
{
    store_result(problem, ELEMENT_I32, problem->info->zero_pivot);
}

cusparseStatus_t sparse_zero_pivot(cusparseHandle_t handle, void *info, int *position)
{
    struct sparse_problem problem = problem_begin(handle, "cuSPARSE's zeroPivot", store_pivot);
    take_info(&problem, info);
    libcall_require(&problem.call, position);
    /* The call's status depends on the pivot, so it is fetched to the host first, wherever the
     * program wants it. */
    int pivot;
    take_host_result(&problem, &pivot, sizeof pivot);
    TRY(problem_submit(problem));
    take_result(&problem, position, sizeof *position);
    TRY(problem_submit(problem));
    return pivot < 0 ? CUSPARSE_STATUS_SUCCESS : CUSPARSE_STATUS_ZERO_PIVOT;
}
