/* cuSPARSE's products of one sparse and two dense operands: SpMV, SpMM, SDDMM, bsrmv and bsrmm. */
#include "shim/libs/cusparse/indices.h"
#include "shim/libs/cusparse/loops.h"

/* For a result with up to so many columns, one pass for each over a matrix that is stored
 * transposed costs less than transposing the matrix. */
enum { FEW_COLUMNS = 8 };

static enum access output_access(const struct sparse_problem *problem)
{
    return problem->beta == 0 ? ACCESS_WRITE : ACCESS_UPDATE;
}

/* An input is either batched like the output, or shared by all its members. */
static void require_batches(struct sparse_problem *problem, int first, int second, int output)
{
    libcall_require(&problem->call,
                    (first == 1 || first == output) && (second == 1 || second == output));
}

static void multiply(const struct sparse_problem *problem)
{
    const enum element type = element_blas_type(problem->compute);
    struct sparse_loop_operands o = {.alpha = problem->alpha, .beta = problem->beta};
    struct sparse_matrix a = problem->a;
    const bool as_stored = is_stored_by_columns(&a) && problem->y.columns <= FEW_COLUMNS;
    a.transposed ^= as_stored;
    for (int member = 0; member < problem->y.batch; member++) {
        if (member < a.batch)
            o.a = csr_open(&a, member, type, ACCESS_READ);
        if (member < problem->x.batch)
            o.x = panel_open(&problem->x, member, type, ACCESS_READ);
        o.y = panel_open(&problem->y, member, type, output_access(problem));
        (as_stored ? loops_multiply_transposed : loops_multiply)(&o);
        panel_close(&problem->y, member, &o.y);
    }
}

static struct sparse_problem product(cusparseHandle_t handle, enum sparse_descriptor kind,
                                     cusparseOperation_t op_a, cusparseOperation_t op_x,
                                     const void *alpha, const void *a, const void *x,
                                     const void *beta, const void *y, cudaDataType compute)
{
    struct sparse_problem problem =
        problem_begin(handle, kind == DESCRIPTOR_DNVEC ? "cusparseSpMV" : "cusparseSpMM", multiply);
    problem.a = take_sparse(&problem, DESCRIPTOR_SPMAT, a, op_a);
    problem.x = take_dense(&problem, kind, x, op_x);
    problem.y = take_dense(&problem, kind, y, NO_TRANSPOSE);
    libcall_require(&problem.call, problem.x.rows == columns_of(&problem.a) &&
                                       problem.y.rows == rows_of(&problem.a) &&
                                       problem.x.columns == problem.y.columns);
    require_batches(&problem, problem.a.batch, problem.x.batch, problem.y.batch);
    take_types(&problem, problem.a.values.type, problem.x.matrix.type, problem.y.matrix.type,
               compute);
    take_scalar(&problem, alpha);
    take_scalar(&problem, beta);
    return problem;
}

cusparseStatus_t sparse_spmv(const struct sparse_overload *overload, cusparseHandle_t handle,
                             cusparseOperation_t op_a, const void *alpha,
                             cusparseConstSpMatDescr_t a, cusparseConstDnVecDescr_t x,
                             const void *beta, cusparseDnVecDescr_t y, cudaDataType compute,
                             cusparseSpMVAlg_t algorithm, void *buffer_or_size)
{
    struct sparse_problem problem =
        product(handle, DESCRIPTOR_DNVEC, op_a, NO_TRANSPOSE, alpha, a, x, beta, y, compute);
    return problem_finish(problem, overload->step, buffer_or_size);
}

cusparseStatus_t sparse_spmm(const struct sparse_overload *overload, cusparseHandle_t handle,
                             cusparseOperation_t op_a, cusparseOperation_t op_b, const void *alpha,
                             cusparseConstSpMatDescr_t a, cusparseConstDnMatDescr_t b,
                             const void *beta, cusparseDnMatDescr_t c, cudaDataType compute,
                             cusparseSpMMAlg_t algorithm, void *buffer_or_size)
{
    struct sparse_problem problem =
        product(handle, DESCRIPTOR_DNMAT, op_a, op_b, alpha, a, b, beta, c, compute);
    return problem_finish(problem, overload->step, buffer_or_size);
}

cusparseStatus_t sparse_bsrmm(const struct sparse_overload *overload, cusparseHandle_t handle,
                              cusparseDirection_t direction, cusparseOperation_t op_a,
                              cusparseOperation_t op_b, int rows, int n, int columns, int count,
                              const void *alpha, cusparseMatDescr_t descr, const void *values,
                              const int *offsets, const int *indices, int block, const void *b,
                              int ldb, const void *beta, void *c, int ldc)
{
    struct sparse_problem problem =
        problem_begin(handle, "cuSPARSE's product with blocks", multiply);
    problem.compute = overload->type;
    problem.a = take_csr(&problem, rows, columns, count, descr, values, offsets, indices);
    take_blocks(&problem, &problem.a, direction, block, op_a);
    libcall_require_supported(&problem.call, op_a == NO_TRANSPOSE);
    problem.x = take_columns(&problem, columns_of(&problem.a), n, b, ldb, op_b);
    problem.y = take_columns(&problem, rows_of(&problem.a), n, c, ldc, NO_TRANSPOSE);
    take_scalar(&problem, alpha);
    take_scalar(&problem, beta);
    return problem_submit(problem);
}

cusparseStatus_t sparse_bsrmv(const struct sparse_overload *overload, cusparseHandle_t handle,
                              cusparseDirection_t direction, cusparseOperation_t op_a, int rows,
                              int columns, int count, const void *alpha, cusparseMatDescr_t descr,
                              const void *values, const int *offsets, const int *indices, int block,
                              const void *x, const void *beta, void *y)
{
    return sparse_bsrmm(overload, handle, direction, op_a, NO_TRANSPOSE, rows, 1, columns, count,
                        alpha, descr, values, offsets, indices, block, x, INT32_MAX, beta, y,
                        INT32_MAX);
}

static void sample(const struct sparse_problem *problem)
{
    const enum element type = element_blas_type(problem->compute);
    struct sparse_loop_operands o = {.alpha = problem->alpha, .beta = problem->beta};
    for (int member = 0; member < problem->c.batch; member++) {
        if (member < problem->x.batch)
            o.x = panel_open(&problem->x, member, type, ACCESS_READ);
        if (member < problem->y.batch)
            o.y = panel_open(&problem->y, member, type, ACCESS_READ);
        o.a = csr_open(&problem->c, member, type, output_access(problem));
        loops_sample(&o);
        csr_close(&problem->c, member, &o.a);
    }
}

cusparseStatus_t sparse_sddmm(const struct sparse_overload *overload, cusparseHandle_t handle,
                              cusparseOperation_t op_a, cusparseOperation_t op_b, const void *alpha,
                              cusparseConstDnMatDescr_t a, cusparseConstDnMatDescr_t b,
                              const void *beta, cusparseSpMatDescr_t c, cudaDataType compute,
                              cusparseSDDMMAlg_t algorithm, void *buffer_or_size)
{
    struct sparse_problem problem = problem_begin(handle, "cusparseSDDMM", sample);
    problem.x = take_dense(&problem, DESCRIPTOR_DNMAT, a, op_a);
    problem.y = dense_transposed(take_dense(&problem, DESCRIPTOR_DNMAT, b, op_b));
    problem.c = take_sparse(&problem, DESCRIPTOR_SPMAT, c, NO_TRANSPOSE);
    libcall_require(&problem.call, problem.x.rows == rows_of(&problem.c) &&
                                       problem.y.rows == columns_of(&problem.c) &&
                                       problem.x.columns == problem.y.columns);
    require_batches(&problem, problem.x.batch, problem.y.batch, problem.c.batch);
    problem.buffer_elements = problem.c.count;
    take_types(&problem, problem.x.matrix.type, problem.y.matrix.type, problem.c.values.type,
               compute);
    take_scalar(&problem, alpha);
    take_scalar(&problem, beta);
    return problem_finish(problem, overload->step, buffer_or_size);
}

/* y = alpha op(A) x + beta y for a sparse x, as a sum of columns. */
static void multiply_sparse_vector(const struct sparse_problem *problem)
{
    const struct sparse_matrix *x = &problem->a;
    const enum element type = problem->compute;
    const int *indices = indices_read(x->minor, x->count, x->descr.base, x->columns);
    const void *values = routine_reads(x->values.start, x->count * element_size(type));
    const int64_t rows = problem->y.rows;
    const struct matrix a = matrix_access(problem->x.matrix, rows, x->columns, 1, ACCESS_READ),
                        y = matrix_access(problem->y.matrix, rows, 1, 1, output_access(problem));
    matrix_add(y, problem->beta, y, 0, rows, 1);
    for (int i = 0; i < x->count; i++)
        matrix_add(y, 1, submatrix(a, 0, indices[i]),
                   problem->alpha * element_get(type, element_at(type, values, i)), rows, 1);
}

cusparseStatus_t sparse_gemvi_size(cusparseHandle_t handle, cusparseOperation_t operation, int m,
                                   int n, int count, int *bytes)
{
    struct sparse_problem problem = problem_begin(handle, NULL, NULL);
    libcall_require(&problem.call, operation <= CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE);
    problem.a = take_arrays(&problem, m, n, count, 0, NULL, NULL, NULL);
    return query_buffer_size_int(problem, bytes);
}

cusparseStatus_t sparse_gemvi(const struct sparse_overload *overload, cusparseHandle_t handle,
                              cusparseOperation_t operation, int m, int n, const void *alpha,
                              const void *a, int lda, int count, const void *values,
                              const int *indices, const void *beta, void *y,
                              cusparseIndexBase_t base, void *buffer)
{
    struct sparse_problem problem =
        problem_begin(handle, "cuSPARSE's gemvi", multiply_sparse_vector);
    const int rows = operation == NO_TRANSPOSE ? m : n, columns = operation == NO_TRANSPOSE ? n : m;
    problem.compute = overload->type;
    problem.a = take_arrays(&problem, 1, columns, count, base, values, NULL, indices);
    problem.x = take_columns(&problem, rows, columns, a, lda, operation);
    problem.y = take_columns(&problem, rows, 1, y, rows, NO_TRANSPOSE);
    take_scalar(&problem, alpha);
    take_scalar(&problem, beta);
    return problem_submit_with_buffer(problem, buffer);
}
