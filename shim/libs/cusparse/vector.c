/* cuSPARSE's operations on one sparse and one dense vector: gather, scatter, axpby, rot and the dot
 * product. */
#include <complex.h>

#include "shim/libs/cusparse/indices.h"
#include "shim/libs/cusparse/problem.h"

struct pair {
    const int *indices;
    int count;
    void *x, *y;
    enum element type;
};

static struct pair open_pair(const struct sparse_problem *problem, enum access x_access,
                             enum access y_access)
{
    const struct sparse_matrix *x = &problem->a;
    const size_t size = element_size(x->values.type);
    return (struct pair){
        .indices = indices_read(x->minor, x->count, x->descr.base, problem->y.rows),
        .count = x->count,
        .x = bytes_access(x->values.start, x->count * size, x_access),
        .y = bytes_access(problem->y.matrix.start, problem->y.rows * size, y_access),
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

static struct sparse_problem on_vectors(cusparseHandle_t handle, const char *name,
                                        void (*run)(const struct sparse_problem *), const void *x,
                                        cusparseOperation_t op_x, const void *y)
{
    struct sparse_problem problem = problem_begin(handle, name, run);
    problem.a = take_sparse(&problem, DESCRIPTOR_SPVEC, x, op_x);
    problem.y = take_dense(&problem, DESCRIPTOR_DNVEC, y, NO_TRANSPOSE);
    libcall_require(&problem.call, problem.a.columns <= problem.y.rows);
    libcall_require_supported(&problem.call, problem.a.values.type == problem.y.matrix.type);
    problem.compute = element_blas_type(problem.y.matrix.type);
    return problem;
}

static void run_gather(const struct sparse_problem *problem)
{
    const struct pair p = open_pair(problem, ACCESS_WRITE, ACCESS_READ);
    gather(p.x, p.y, p.indices, p.count, element_size(p.type));
}

cusparseStatus_t sparse_cusparseGather(cusparseHandle_t handle, cusparseConstDnVecDescr_t y,
                                       cusparseSpVecDescr_t x)
{
    return problem_submit(on_vectors(handle, "cusparseGather", run_gather, x, NO_TRANSPOSE, y));
}

static void run_scatter(const struct sparse_problem *problem)
{
    const struct pair p = open_pair(problem, ACCESS_READ, ACCESS_WRITE);
    scatter(p.y, p.x, p.indices, p.count, element_size(p.type));
}

cusparseStatus_t sparse_cusparseScatter(cusparseHandle_t handle, cusparseConstSpVecDescr_t x,
                                        cusparseDnVecDescr_t y)
{
    return problem_submit(on_vectors(handle, "cusparseScatter", run_scatter, x, NO_TRANSPOSE, y));
}

static void add_scaled(const struct sparse_problem *problem)
{
    const number alpha = problem->alpha, beta = problem->beta;
    const struct pair p = open_pair(problem, ACCESS_READ, beta == 0 ? ACCESS_WRITE : ACCESS_UPDATE);
    for (int i = 0; i < problem->y.rows && beta != 1; i++)
        put(&p, p.y, i, beta == 0 ? 0 : beta * get(&p, p.y, i));
    for (int i = 0; i < p.count; i++)
        put(&p, p.y, p.indices[i], get(&p, p.y, p.indices[i]) + alpha * get(&p, p.x, i));
}

cusparseStatus_t sparse_cusparseAxpby(cusparseHandle_t handle, const void *alpha,
                                      cusparseConstSpVecDescr_t x, const void *beta,
                                      cusparseDnVecDescr_t y)
{
    struct sparse_problem problem =
        on_vectors(handle, "cusparseAxpby", add_scaled, x, NO_TRANSPOSE, y);
    take_scalar(&problem, alpha);
    take_scalar(&problem, beta);
    return problem_submit(problem);
}

static void rotate(const struct sparse_problem *problem)
{
    const number cosine = problem->alpha, sine = problem->beta;
    const struct pair p = open_pair(problem, ACCESS_UPDATE, ACCESS_UPDATE);
    for (int i = 0; i < p.count; i++) {
        const number x = get(&p, p.x, i), y = get(&p, p.y, p.indices[i]);
        put(&p, p.x, i, cosine * x + sine * y);
        put(&p, p.y, p.indices[i], cosine * y - sine * x);
    }
}

cusparseStatus_t sparse_cusparseRot(cusparseHandle_t handle, const void *cosine, const void *sine,
                                    cusparseSpVecDescr_t x, cusparseDnVecDescr_t y)
{
    struct sparse_problem problem = on_vectors(handle, "cusparseRot", rotate, x, NO_TRANSPOSE, y);
    take_scalar(&problem, cosine);
    take_scalar(&problem, sine);
    return problem_submit(problem);
}

static void dot(const struct sparse_problem *problem)
{
    const struct pair p = open_pair(problem, ACCESS_READ, ACCESS_READ);
    number sum = 0;
    for (int i = 0; i < p.count; i++) {
        const number x = get(&p, p.x, i);
        sum += (problem->a.conjugated ? conj(x) : x) * get(&p, p.y, p.indices[i]);
    }
    store_result(problem, problem->compute, sum);
}

static struct sparse_problem dot_product(cusparseHandle_t handle, cusparseOperation_t op_x,
                                         const void *x, const void *y, cudaDataType compute)
{
    struct sparse_problem problem = on_vectors(handle, "cusparseSpVV", dot, x, op_x, y);
    take_types(&problem, problem.a.values.type, problem.y.matrix.type, (int)compute, compute);
    return problem;
}

cusparseStatus_t sparse_cusparseSpVV_bufferSize(cusparseHandle_t handle, cusparseOperation_t op_x,
                                                cusparseConstSpVecDescr_t x,
                                                cusparseConstDnVecDescr_t y, const void *result,
                                                cudaDataType compute, size_t *bytes)
{
    return query_buffer_size(dot_product(handle, op_x, x, y, compute), bytes);
}

cusparseStatus_t sparse_cusparseSpVV(cusparseHandle_t handle, cusparseOperation_t op_x,
                                     cusparseConstSpVecDescr_t x, cusparseConstDnVecDescr_t y,
                                     void *result, cudaDataType compute, void *buffer)
{
    struct sparse_problem problem = dot_product(handle, op_x, x, y, compute);
    libcall_require(&problem.call, result);
    take_result(&problem, result, element_size(problem.compute));
    return problem_submit_with_buffer(problem, buffer);
}
