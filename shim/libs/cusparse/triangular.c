/* Triangular systems. Nothing is kept from an analysis: a solve reads the matrix itself. */
#include "shim/libs/cusparse/loops.h"
#include "shim/libs/cusparse/zero_pivot.h"

static void solve(const struct job *job)
{
    const struct operands o = {
        .a = rows_open(&job->a, 0, job->compute, ACCESS_READ),
        .x = panel_open(&job->x, 0, job->compute, ACCESS_READ),
        .y = panel_open(&job->y, 0, job->compute, ACCESS_WRITE),
        .alpha = job->alpha,
        .lower = (job->a.traits.fill == CUSPARSE_FILL_MODE_LOWER) != job->a.transposed,
        .unit_diagonal = job->a.traits.diagonal == CUSPARSE_DIAG_TYPE_UNIT,
    };
    loops_solve(&o);
    panel_close(&job->y, 0, &o.y);
    if (job->report)
        pivots_record(job, o.unit_diagonal ? -1 : rows_first_zero_pivot(&o.a, true));
}

static struct job triangular_system(cusparseHandle_t handle, enum handle_kind kind,
                                    cusparseOperation_t op_a, cusparseOperation_t op_x,
                                    const void *alpha, const void *a, const void *x, const void *y,
                                    cudaDataType compute)
{
    struct job job = job_begin(
        handle, kind == HANDLE_DNVEC ? "cusparseSpSV_solve" : "cusparseSpSM_solve", solve);
    job.a = take_sparse(&job, HANDLE_SPMAT, a, op_a);
    job.x = take_dense(&job, kind, x, op_x);
    job.y = take_dense(&job, kind, y, AS_IS);
    const int64_t order = rows_of(&job.a);
    require(&job, columns_of(&job.a) == order && job.x.rows == order && job.y.rows == order &&
                      job.x.columns == job.y.columns);
    take_types(&job, job.a.values.type, job.x.matrix.type, job.y.matrix.type, compute);
    support(&job, job.a.values.type == job.compute);
    if (job.a.batch > 1 || job.x.batch > 1 || job.y.batch > 1)
        job_refuse(&job, "cuSPARSE's triangular solve of a batch");
    take_scalar(&job, alpha);
    return job;
}

/* Until the solve, the vectors may be left out. */
static struct job unsolved(cusparseHandle_t handle, cusparseOperation_t op_a, const void *a,
                           const void *descriptor)
{
    struct job job = job_begin(handle, NULL, NULL);
    job.a = take_sparse(&job, HANDLE_SPMAT, a, op_a);
    require(&job, rows_of(&job.a) == columns_of(&job.a));
    take_phases(&job, descriptor);
    return job;
}

static cusparseStatus_t analyse(struct job job, const void *descriptor, const void *buffer)
{
    struct phases *phases = take_phases(&job, descriptor);
    TRY(job.status);
    phases->analysed = true;
    phases->buffer = job_buffer(&job, buffer);
    return CUSPARSE_STATUS_SUCCESS;
}

static cusparseStatus_t submit_analysed(struct job job, const void *descriptor)
{
    const struct phases *phases = take_phases(&job, descriptor);
    require(&job, phases && phases->analysed);
    if (phases)
        job.buffer = phases->buffer;
    return job_submit(job);
}

#define SPSV_PARAMETERS                                                                   \
    cusparseHandle_t handle, cusparseOperation_t op_a, const void *alpha,                 \
        cusparseConstSpMatDescr_t a, cusparseConstDnVecDescr_t x, cusparseDnVecDescr_t y, \
        cudaDataType compute, cusparseSpSVAlg_t algorithm, cusparseSpSVDescr_t descriptor

cusparseStatus_t sparse_cusparseSpSV_bufferSize(SPSV_PARAMETERS, size_t *bytes)
{
    return job_size(unsolved(handle, op_a, a, descriptor), bytes);
}

cusparseStatus_t sparse_cusparseSpSV_analysis(SPSV_PARAMETERS, void *buffer)
{
    return analyse(unsolved(handle, op_a, a, descriptor), descriptor, buffer);
}

cusparseStatus_t sparse_cusparseSpSV_solve(SPSV_PARAMETERS)
{
    return submit_analysed(
        triangular_system(handle, HANDLE_DNVEC, op_a, AS_IS, alpha, a, x, y, compute), descriptor);
}

#define SPSM_PARAMETERS                                                              \
    cusparseHandle_t handle, cusparseOperation_t op_a, cusparseOperation_t op_b,     \
        const void *alpha, cusparseConstSpMatDescr_t a, cusparseConstDnMatDescr_t b, \
        cusparseDnMatDescr_t c, cudaDataType compute, cusparseSpSMAlg_t algorithm,   \
        cusparseSpSMDescr_t descriptor

cusparseStatus_t sparse_cusparseSpSM_bufferSize(SPSM_PARAMETERS, size_t *bytes)
{
    return job_size(unsolved(handle, op_a, a, descriptor), bytes);
}

cusparseStatus_t sparse_cusparseSpSM_analysis(SPSM_PARAMETERS, void *buffer)
{
    return analyse(unsolved(handle, op_a, a, descriptor), descriptor, buffer);
}

cusparseStatus_t sparse_cusparseSpSM_solve(SPSM_PARAMETERS)
{
    return submit_analysed(
        triangular_system(handle, HANDLE_DNMAT, op_a, op_b, alpha, a, b, c, compute), descriptor);
}

#define BLOCKS_PARAMETERS                                                                  \
    cusparseMatDescr_t traits, const void *values, const int *offsets, const int *indices, \
        int block, void *info
#define BLOCKS(run)                                                                         \
    block_system(run, type, handle, direction, op_a, order, count, traits, values, offsets, \
                 indices, block, info)

static struct job block_system(void (*run)(const struct job *), enum element type,
                               cusparseHandle_t handle, cusparseDirection_t direction,
                               cusparseOperation_t op_a, int order, int count, BLOCKS_PARAMETERS)
{
    struct job job = job_begin(handle, "cuSPARSE's solve with blocks", run);
    job.compute = type;
    job.a = take_csr(&job, order, order, count, traits, values, offsets, indices);
    take_blocks(&job, &job.a, direction, block, op_a);
    take_report(&job, info);
    return job;
}

static cusparseStatus_t submit_columns(struct job job, const void *alpha, cusparseOperation_t op_x,
                                       int n, const void *b, int ldb, void *x, int ldx,
                                       const void *buffer)
{
    support(&job, op_x != CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE);
    job.x = take_columns(&job, rows_of(&job.a), n, b, ldb, op_x);
    job.y = take_columns(&job, rows_of(&job.a), n, x, ldx, op_x);
    take_scalar(&job, alpha);
    return job_submit_with(job, buffer);
}

cusparseStatus_t sparse_bsrsv_size(enum element type, cusparseHandle_t handle,
                                   cusparseDirection_t direction, cusparseOperation_t op_a,
                                   int order, int count, BLOCKS_PARAMETERS, int *bytes)
{
    return job_small_size(BLOCKS(NULL), bytes);
}

cusparseStatus_t sparse_bsrsv_analysis(enum element type, cusparseHandle_t handle,
                                       cusparseDirection_t direction, cusparseOperation_t op_a,
                                       int order, int count, BLOCKS_PARAMETERS,
                                       cusparseSolvePolicy_t policy, void *buffer)
{
    return job_submit_with(BLOCKS(pivots_analyse), buffer);
}

cusparseStatus_t sparse_bsrsv(enum element type, cusparseHandle_t handle,
                              cusparseDirection_t direction, cusparseOperation_t op_a, int order,
                              int count, const void *alpha, BLOCKS_PARAMETERS, const void *b,
                              void *x, cusparseSolvePolicy_t policy, void *buffer)
{
    return submit_columns(BLOCKS(solve), alpha, AS_IS, 1, b, INT32_MAX, x, INT32_MAX, buffer);
}

cusparseStatus_t sparse_bsrsm_size(enum element type, cusparseHandle_t handle,
                                   cusparseDirection_t direction, cusparseOperation_t op_a,
                                   cusparseOperation_t op_x, int order, int n, int count,
                                   BLOCKS_PARAMETERS, int *bytes)
{
    return job_small_size(BLOCKS(NULL), bytes);
}

cusparseStatus_t sparse_bsrsm_analysis(enum element type, cusparseHandle_t handle,
                                       cusparseDirection_t direction, cusparseOperation_t op_a,
                                       cusparseOperation_t op_x, int order, int n, int count,
                                       BLOCKS_PARAMETERS, cusparseSolvePolicy_t policy,
                                       void *buffer)
{
    return job_submit_with(BLOCKS(pivots_analyse), buffer);
}

cusparseStatus_t sparse_bsrsm(enum element type, cusparseHandle_t handle,
                              cusparseDirection_t direction, cusparseOperation_t op_a,
                              cusparseOperation_t op_x, int order, int n, int count,
                              const void *alpha, BLOCKS_PARAMETERS, const void *b, int ldb, void *x,
                              int ldx, cusparseSolvePolicy_t policy, void *buffer)
{
    return submit_columns(BLOCKS(solve), alpha, op_x, n, b, ldb, x, ldx, buffer);
}
