#include "shim/libs/cusparse/zero_pivot.h"

void pivots_record(const struct job *job, int row)
{
    job->report->zero_pivot = row < 0 ? -1 : row / job->a.block_rows + job->a.traits.base;
}

void pivots_analyse(const struct job *job)
{
    const struct rows rows = rows_pattern(&job->a, 0);
    const bool unit = job->a.traits.diagonal == CUSPARSE_DIAG_TYPE_UNIT;
    pivots_record(job, unit ? -1 : rows_first_zero_pivot(&rows, false));
}

static void tell(const struct job *job)
{
    job_answer(job, ELEMENT_I32, job->report->zero_pivot);
}

cusparseStatus_t sparse_zero_pivot(cusparseHandle_t handle, void *info, int *position)
{
    struct job job = job_begin(handle, "cuSPARSE's zeroPivot", tell);
    take_report(&job, info);
    require(&job, position);
    /* The status needs it on the host, wherever the program does. */
    int pivot;
    TAKE_HOST_ANSWER(&job, pivot);
    TRY(job_submit(job));
    take_answer(&job, position, sizeof *position);
    TRY(job_submit(job));
    return pivot < 0 ? CUSPARSE_STATUS_SUCCESS : CUSPARSE_STATUS_ZERO_PIVOT;
}
