/* Products of one sparse and two dense operands. */
#include "shim/libs/cusparse/loops.h"

/* Up to so many columns, passes over a matrix that is stored the wrong way cost less than turning
 * it. */
enum { FEW_COLUMNS = 8 };

static enum access output_access(const struct job *job)
{
    return job->beta == 0 ? ACCESS_WRITE : ACCESS_UPDATE;
}

/* An input is either batched like the output, or shared by all its members. */
static void require_batches(struct job *job, int first, int second, int output)
{
    require(job, (first == 1 || first == output) && (second == 1 || second == output));
}

static void multiply(const struct job *job)
{
    const enum element type = element_native(job->compute);
    struct operands o = {.alpha = job->alpha, .beta = job->beta};
    struct sparse a = job->a;
    const bool as_stored = rows_are_turned(&a) && job->y.columns <= FEW_COLUMNS;
    a.transposed ^= as_stored;
    for (int member = 0; member < job->y.batch; member++) {
        if (member < a.batch)
            o.a = rows_open(&a, member, type, ACCESS_READ);
        if (member < job->x.batch)
            o.x = panel_open(&job->x, member, type, ACCESS_READ);
        o.y = panel_open(&job->y, member, type, output_access(job));
        (as_stored ? loops_multiply_transposed : loops_multiply)(&o);
        panel_close(&job->y, member, &o.y);
    }
}

static struct job product(cusparseHandle_t handle, enum handle_kind kind, cusparseOperation_t op_a,
                          cusparseOperation_t op_x, const void *alpha, const void *a, const void *x,
                          const void *beta, const void *y, cudaDataType compute)
{
    struct job job =
        job_begin(handle, kind == HANDLE_DNVEC ? "cusparseSpMV" : "cusparseSpMM", multiply);
    job.a = take_sparse(&job, HANDLE_SPMAT, a, op_a);
    job.x = take_dense(&job, kind, x, op_x);
    job.y = take_dense(&job, kind, y, AS_IS);
    require(&job, job.x.rows == columns_of(&job.a) && job.y.rows == rows_of(&job.a) &&
                      job.x.columns == job.y.columns);
    require_batches(&job, job.a.batch, job.x.batch, job.y.batch);
    take_types(&job, job.a.values.type, job.x.matrix.type, job.y.matrix.type, compute);
    take_scalar(&job, alpha);
    take_scalar(&job, beta);
    return job;
}

#define SPMV_PARAMETERS                                                             \
    cusparseHandle_t handle, cusparseOperation_t op_a, const void *alpha,           \
        cusparseConstSpMatDescr_t a, cusparseConstDnVecDescr_t x, const void *beta, \
        cusparseDnVecDescr_t y, cudaDataType compute, cusparseSpMVAlg_t algorithm
#define SPMV product(handle, HANDLE_DNVEC, op_a, AS_IS, alpha, a, x, beta, y, compute)

cusparseStatus_t sparse_cusparseSpMV_bufferSize(SPMV_PARAMETERS, size_t *bytes)
{
    return job_size(SPMV, bytes);
}

cusparseStatus_t sparse_cusparseSpMV_preprocess(SPMV_PARAMETERS, void *buffer)
{
    return SPMV.status;
}

cusparseStatus_t sparse_cusparseSpMV(SPMV_PARAMETERS, void *buffer)
{
    return job_submit_with(SPMV, buffer);
}

#define SPMM_PARAMETERS                                                              \
    cusparseHandle_t handle, cusparseOperation_t op_a, cusparseOperation_t op_b,     \
        const void *alpha, cusparseConstSpMatDescr_t a, cusparseConstDnMatDescr_t b, \
        const void *beta, cusparseDnMatDescr_t c, cudaDataType compute,              \
        cusparseSpMMAlg_t algorithm
#define SPMM product(handle, HANDLE_DNMAT, op_a, op_b, alpha, a, b, beta, c, compute)

cusparseStatus_t sparse_cusparseSpMM_bufferSize(SPMM_PARAMETERS, size_t *bytes)
{
    return job_size(SPMM, bytes);
}

cusparseStatus_t sparse_cusparseSpMM_preprocess(SPMM_PARAMETERS, void *buffer)
{
    return SPMM.status;
}

cusparseStatus_t sparse_cusparseSpMM(SPMM_PARAMETERS, void *buffer)
{
    return job_submit_with(SPMM, buffer);
}

cusparseStatus_t sparse_bsrmm(enum element type, cusparseHandle_t handle,
                              cusparseDirection_t direction, cusparseOperation_t op_a,
                              cusparseOperation_t op_b, int rows, int n, int columns, int count,
                              const void *alpha, cusparseMatDescr_t traits, const void *values,
                              const int *offsets, const int *indices, int block, const void *b,
                              int ldb, const void *beta, void *c, int ldc)
{
    struct job job = job_begin(handle, "cuSPARSE's product with blocks", multiply);
    job.compute = type;
    job.a = take_csr(&job, rows, columns, count, traits, values, offsets, indices);
    take_blocks(&job, &job.a, direction, block, op_a);
    support(&job, op_a == AS_IS);
    job.x = take_columns(&job, columns_of(&job.a), n, b, ldb, op_b);
    job.y = take_columns(&job, rows_of(&job.a), n, c, ldc, AS_IS);
    take_scalar(&job, alpha);
    take_scalar(&job, beta);
    return job_submit(job);
}

cusparseStatus_t sparse_bsrmv(enum element type, cusparseHandle_t handle,
                              cusparseDirection_t direction, cusparseOperation_t op_a, int rows,
                              int columns, int count, const void *alpha, cusparseMatDescr_t traits,
                              const void *values, const int *offsets, const int *indices, int block,
                              const void *x, const void *beta, void *y)
{
    return sparse_bsrmm(type, handle, direction, op_a, AS_IS, rows, 1, columns, count, alpha,
                        traits, values, offsets, indices, block, x, INT32_MAX, beta, y, INT32_MAX);
}

static void sample(const struct job *job)
{
    const enum element type = element_native(job->compute);
    struct operands o = {.alpha = job->alpha, .beta = job->beta};
    for (int member = 0; member < job->c.batch; member++) {
        if (member < job->x.batch)
            o.x = panel_open(&job->x, member, type, ACCESS_READ);
        if (member < job->y.batch)
            o.y = panel_open(&job->y, member, type, ACCESS_READ);
        o.a = rows_open(&job->c, member, type, output_access(job));
        loops_sample(&o);
        rows_close(&job->c, member, &o.a);
    }
}

#define SDDMM_PARAMETERS                                                             \
    cusparseHandle_t handle, cusparseOperation_t op_a, cusparseOperation_t op_b,     \
        const void *alpha, cusparseConstDnMatDescr_t a, cusparseConstDnMatDescr_t b, \
        const void *beta, cusparseSpMatDescr_t c, cudaDataType compute,              \
        cusparseSDDMMAlg_t algorithm
#define SDDMM sampled_product(handle, op_a, op_b, alpha, a, b, beta, c, compute, algorithm)

static struct job sampled_product(SDDMM_PARAMETERS)
{
    struct job job = job_begin(handle, "cusparseSDDMM", sample);
    job.x = take_dense(&job, HANDLE_DNMAT, a, op_a);
    job.y = dense_transposed(take_dense(&job, HANDLE_DNMAT, b, op_b));
    operation.c = take_sparse(&job, HANDLE_SPMAT, c, AS_IS);
    require(&job, job.x.rows == rows_of(&job.c) && job.y.rows == columns_of(&job.c) &&
                      job.x.columns == job.y.columns);
    require_batches(&job, job.x.batch, job.y.batch, operation.c.batch);
    job.extent = operation.c.count;
    take_types(&job, job.x.matrix.type, job.y.matrix.type, operation.c.values.type, compute);
    take_scalar(&job, alpha);
    take_scalar(&job, beta);
    return job;
}

cusparseStatus_t sparse_cusparseSDDMM_bufferSize(SDDMM_PARAMETERS, size_t *bytes)
{
    return job_size(SDDMM, bytes);
}

cusparseStatus_t sparse_cusparseSDDMM_preprocess(SDDMM_PARAMETERS, void *buffer)
{
    return SDDMM.status;
}

cusparseStatus_t sparse_cusparseSDDMM(SDDMM_PARAMETERS, void *buffer)
{
    return job_submit_with(SDDMM, buffer);
}
