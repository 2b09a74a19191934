/* One sparse vector and one dense. */
#include <complex.h>

#include "shim/libs/cusparse/indices.h"
#include "shim/libs/cusparse/problem.h"

struct pair {
    const int *indices;
    int count;
    void *x, *y;
    enum element type;
};

static struct pair open_pair(const struct job *job, enum access x_access, enum access y_access)
{
    const struct sparse *x = &job->a;
    const size_t size = element_size(x->values.type);
    return (struct pair){
        .indices = indices_read(x->minor, x->count, x->traits.base, job->y.rows),
        .count = x->count,
        .x = bytes_reach(x->values.start, x->count * size, x_access),
        .y = bytes_reach(job->y.matrix.start, job->y.rows * size, y_access),
        .type = x->values.type,
    };
}

static number get(const struct pair *pair, const void *vector, int index)
{
    return element_get(pair->type, element_at(pair->type, vector, index));
}

static void put(const struct pair *pair, void *vector, int index, number value)
{
    element_put(pair->type, element_at(pair->type, vector, index), value);
}

static struct job on_vectors(cusparseHandle_t handle, const char *name,
                             void (*run)(const struct job *), const void *x,
                             cusparseOperation_t op_x, const void *y)
{
    struct job job = job_begin(handle, name, run);
    job.a = take_sparse(&job, HANDLE_SPVEC, x, op_x);
    job.y = take_dense(&job, HANDLE_DNVEC, y, AS_IS);
    require(&job, job.a.columns <= job.y.rows);
    support(&job, job.a.values.type == job.y.matrix.type);
    job.compute = element_native(job.y.matrix.type);
    return job;
}

static void run_gather(const struct job *job)
{
    const struct pair p = open_pair(job, ACCESS_WRITE, ACCESS_READ);
    gather(p.x, p.y, p.indices, p.count, element_size(p.type));
}

cusparseStatus_t sparse_cusparseGather(cusparseHandle_t handle, cusparseConstDnVecDescr_t y,
                                       cusparseSpVecDescr_t x)
{
    return job_submit(on_vectors(handle, "cusparseGather", run_gather, x, AS_IS, y));
}

static void run_scatter(const struct job *job)
{
    const struct pair p = open_pair(job, ACCESS_READ, ACCESS_WRITE);
    scatter(p.y, p.x, p.indices, p.count, element_size(p.type));
}

cusparseStatus_t sparse_cusparseScatter(cusparseHandle_t handle, cusparseConstSpVecDescr_t x,
                                        cusparseDnVecDescr_t y)
{
    return job_submit(on_vectors(handle, "cusparseScatter", run_scatter, x, AS_IS, y));
}

static void add_scaled(const struct job *job)
{
    const number alpha = job->alpha, beta = job->beta;
    const struct pair p = open_pair(job, ACCESS_READ, beta == 0 ? ACCESS_WRITE : ACCESS_UPDATE);
    for (int i = 0; i < job->y.rows && beta != 1; i++)
        put(&p, p.y, i, beta == 0 ? 0 : beta * get(&p, p.y, i));
    for (int i = 0; i < p.count; i++)
        put(&p, p.y, p.indices[i], get(&p, p.y, p.indices[i]) + alpha * get(&p, p.x, i));
}

cusparseStatus_t sparse_cusparseAxpby(cusparseHandle_t handle, const void *alpha,
                                      cusparseConstSpVecDescr_t x, const void *beta,
                                      cusparseDnVecDescr_t y)
{
    struct job job = on_vectors(handle, "cusparseAxpby", add_scaled, x, AS_IS, y);
    take_scalar(&job, alpha);
    take_scalar(&job, beta);
    return job_submit(job);
}

static void rotate(const struct job *job)
{
    const number cosine = job->alpha, sine = job->beta;
    const struct pair p = open_pair(job, ACCESS_UPDATE, ACCESS_UPDATE);
    for (int i = 0; i < p.count; i++) {
        const number x = get(&p, p.x, i), y = get(&p, p.y, p.indices[i]);
        put(&p, p.x, i, cosine * x + sine * y);
        put(&p, p.y, p.indices[i], cosine * y - sine * x);
    }
}

cusparseStatus_t sparse_cusparseRot(cusparseHandle_t handle, const void *cosine, const void *sine,
                                    cusparseSpVecDescr_t x, cusparseDnVecDescr_t y)
{
    struct job job = on_vectors(handle, "cusparseRot", rotate, x, AS_IS, y);
    take_scalar(&job, cosine);
    take_scalar(&job, sine);
    return job_submit(job);
}

static void dot(const struct job *job)
{
    const struct pair p = open_pair(job, ACCESS_READ, ACCESS_READ);
    number sum = 0;
    for (int i = 0; i < p.count; i++) {
        const number x = get(&p, p.x, i);
        sum += (job->a.conjugated ? conj(x) : x) * get(&p, p.y, p.indices[i]);
    }
    job_answer(job, job->compute, sum);
}

static struct job dot_product(cusparseHandle_t handle, cusparseOperation_t op_x, const void *x,
                              const void *y, cudaDataType compute)
{
    struct job job = on_vectors(handle, "cusparseSpVV", dot, x, op_x, y);
    take_types(&job, job.a.values.type, job.y.matrix.type, (int)compute, compute);
    return job;
}

cusparseStatus_t sparse_cusparseSpVV_bufferSize(cusparseHandle_t handle, cusparseOperation_t op_x,
                                                cusparseConstSpVecDescr_t x,
                                                cusparseConstDnVecDescr_t y, const void *result,
                                                cudaDataType compute, size_t *bytes)
{
    return job_size(dot_product(handle, op_x, x, y, compute), bytes);
}

cusparseStatus_t sparse_cusparseSpVV(cusparseHandle_t handle, cusparseOperation_t op_x,
                                     cusparseConstSpVecDescr_t x, cusparseConstDnVecDescr_t y,
                                     void *result, cudaDataType compute, void *buffer)
{
    struct job job = dot_product(handle, op_x, x, y, compute);
    require(&job, result);
    take_answer(&job, result, element_size(job.compute));
    return job_submit_with(job, buffer);
}
