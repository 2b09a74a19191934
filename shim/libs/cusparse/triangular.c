/* cuSPARSE's triangular solvers: SpSV, SpSM, bsrsv2 and bsrsm2. Their analysis keeps nothing about
 * the matrix, because the solve reads the matrix itself, or the values that updateMatrix kept. */
#include <complex.h>
#include <stdlib.h>

#include "shim/libs/cusparse/loops.h"
#include "shim/libs/cusparse/zero_pivot.h"

static struct csr_matrix open_updated(const struct sparse_problem *problem)
{
    const struct sparse_info *updates = problem->info;
    struct sparse_matrix a = problem->a;
    a.values.copy = updates ? updates->values : NULL;
    struct csr_matrix csr = csr_open(&a, 0, problem->compute, ACCESS_READ);
    if (!updates || !updates->diagonal || !entries_of(&csr))
        return csr;
    const size_t size = element_size(csr.type);
    csr.values =
        memcpy(routine_scratch(entries_of(&csr), size), csr.values, entries_of(&csr) * size);
    for (int row = 0; row < csr.rows; row++) {
        const number value = element_get(csr.type, element_at(csr.type, updates->diagonal, row));
        for (int i = csr.offsets[row]; i < csr.offsets[row + 1]; i++)
            if (csr.indices[i] == row)
                element_put(csr.type, element_at(csr.type, csr.values, i),
                            a.conjugated ? conj(value) : value);
    }
    return csr;
}

static void solve(const struct sparse_problem *problem)
{
    const struct sparse_loop_operands o = {
        .a = open_updated(problem),
        .x = panel_open(&problem->x, 0, problem->compute, ACCESS_READ),
        .y = panel_open(&problem->y, 0, problem->compute, ACCESS_WRITE),
        .alpha = problem->alpha,
        .lower = (problem->a.descr.fill == CUSPARSE_FILL_MODE_LOWER) != problem->a.transposed,
        .unit_diagonal = problem->a.descr.diagonal == CUSPARSE_DIAG_TYPE_UNIT,
    };
    loops_solve(&o);
    panel_close(&problem->y, 0, &o.y);
    if (problem->info)
        zero_pivot_record(problem, o.unit_diagonal ? -1 : csr_first_zero_pivot(&o.a, true));
}

static struct sparse_problem triangular_system(cusparseHandle_t handle, enum sparse_descriptor kind,
                                               cusparseOperation_t op_a, cusparseOperation_t op_x,
                                               const void *alpha, const void *a, const void *x,
                                               const void *y, cudaDataType compute)
{
    struct sparse_problem problem = problem_begin(
        handle, kind == DESCRIPTOR_DNVEC ? "cusparseSpSV_solve" : "cusparseSpSM_solve", solve);
    problem.a = take_sparse(&problem, DESCRIPTOR_SPMAT, a, op_a);
    problem.x = take_dense(&problem, kind, x, op_x);
    problem.y = take_dense(&problem, kind, y, NO_TRANSPOSE);
    const int64_t order = rows_of(&problem.a);
    libcall_require(&problem.call, columns_of(&problem.a) == order && problem.x.rows == order &&
                                       problem.y.rows == order &&
                                       problem.x.columns == problem.y.columns);
    take_types(&problem, problem.a.values.type, problem.x.matrix.type, problem.y.matrix.type,
               compute);
    libcall_require_supported(&problem.call, problem.a.values.type == problem.compute);
    if (problem.a.batch > 1 || problem.x.batch > 1 || problem.y.batch > 1)
        libcall_refuse(&problem.call, "cuSPARSE's triangular solve of a batch");
    take_scalar(&problem, alpha);
    return problem;
}

/* The size query or the analysis of SpSV or SpSM. The program may leave out the dense operands of
 * these. */
static cusparseStatus_t prepare(enum sparse_step step, cusparseHandle_t handle,
                                cusparseOperation_t op_a, const void *a, const void *descriptor,
                                void *buffer_or_size)
{
    struct sparse_problem problem = problem_begin(handle, NULL, NULL);
    problem.a = take_sparse(&problem, DESCRIPTOR_SPMAT, a, op_a);
    libcall_require(&problem.call, rows_of(&problem.a) == columns_of(&problem.a));
    struct sparse_phases *phases = find_phases(&problem, descriptor);
    if (step == STEP_SIZE)
        return query_buffer_size(problem, buffer_or_size);
    TRY(problem.call.status);
    phases->analysed = true;
    phases->buffer = problem_buffer(&problem, buffer_or_size);
    phases->matrix = problem.a;
    info_release(phases->updates);
    phases->updates = info_create();
    return CUSPARSE_STATUS_SUCCESS;
}

static size_t stored_values(const struct sparse_matrix *a)
{
    return is_ell(a) ? a->ell_values : a->count * a->block_rows * a->block_columns;
}

static cusparseStatus_t submit_analysed(struct sparse_problem problem, const void *descriptor)
{
    const struct sparse_phases *phases = find_phases(&problem, descriptor);
    TRY(problem.call.status);
    REQUIRE(phases && phases->updates);
    const struct sparse_matrix *a = &problem.a, *analysed = &phases->matrix;
    libcall_require(&problem.call, stored_values(a) == stored_values(analysed) &&
                                       rows_of(a) == rows_of(analysed) &&
                                       a->values.type == analysed->values.type);
    problem.call.workspace = phases->buffer;
    problem.info = phases->updates;
    return problem_submit(problem);
}

static void keep_values(const struct sparse_problem *problem)
{
    const size_t bytes = stored_values(&problem->a) * element_size(problem->a.values.type);
    struct sparse_info *updates = problem->info;
    updates->values =
        keep_copy(updates->values, routine_reads(problem->a.values.start, bytes), bytes);
    free(updates->diagonal);
    updates->diagonal = NULL;
}

static void keep_diagonal(const struct sparse_problem *problem)
{
    const size_t bytes = rows_of(&problem->a) * element_size(problem->a.values.type);
    problem->info->diagonal =
        keep_copy(problem->info->diagonal, routine_reads(problem->a.values.start, bytes), bytes);
}

/* SpSV and SpSM number the parts alike. */
cusparseStatus_t sparse_update_matrix(cusparseHandle_t handle, void *descriptor, void *values,
                                      unsigned part)
{
    struct sparse_problem problem =
        problem_begin(handle, "cuSPARSE's updateMatrix",
                      part == CUSPARSE_SPSV_UPDATE_GENERAL ? keep_values : keep_diagonal);
    const struct sparse_phases *phases = find_phases(&problem, descriptor);
    libcall_require(&problem.call, values && part <= CUSPARSE_SPSV_UPDATE_DIAGONAL);
    TRY(problem.call.status);
    problem.a = phases->matrix;
    problem.a.values.start = values;
    return submit_analysed(problem, descriptor);
}

cusparseStatus_t sparse_spsv_prepare(const struct sparse_overload *overload,
                                     cusparseHandle_t handle, cusparseOperation_t op_a,
                                     const void *alpha, cusparseConstSpMatDescr_t a,
                                     cusparseConstDnVecDescr_t x, cusparseDnVecDescr_t y,
                                     cudaDataType compute, cusparseSpSVAlg_t algorithm,
                                     cusparseSpSVDescr_t descriptor, void *buffer_or_size)
{
    return prepare(overload->step, handle, op_a, a, descriptor, buffer_or_size);
}

cusparseStatus_t sparse_cusparseSpSV_solve(cusparseHandle_t handle, cusparseOperation_t op_a,
                                           const void *alpha, cusparseConstSpMatDescr_t a,
                                           cusparseConstDnVecDescr_t x, cusparseDnVecDescr_t y,
                                           cudaDataType compute, cusparseSpSVAlg_t algorithm,
                                           cusparseSpSVDescr_t descriptor)
{
    return submit_analysed(
        triangular_system(handle, DESCRIPTOR_DNVEC, op_a, NO_TRANSPOSE, alpha, a, x, y, compute),
        descriptor);
}

cusparseStatus_t sparse_spsm_prepare(const struct sparse_overload *overload,
                                     cusparseHandle_t handle, cusparseOperation_t op_a,
                                     cusparseOperation_t op_b, const void *alpha,
                                     cusparseConstSpMatDescr_t a, cusparseConstDnMatDescr_t b,
                                     cusparseDnMatDescr_t c, cudaDataType compute,
                                     cusparseSpSMAlg_t algorithm, cusparseSpSMDescr_t descriptor,
                                     void *buffer_or_size)
{
    return prepare(overload->step, handle, op_a, a, descriptor, buffer_or_size);
}

cusparseStatus_t sparse_cusparseSpSM_solve(cusparseHandle_t handle, cusparseOperation_t op_a,
                                           cusparseOperation_t op_b, const void *alpha,
                                           cusparseConstSpMatDescr_t a, cusparseConstDnMatDescr_t b,
                                           cusparseDnMatDescr_t c, cudaDataType compute,
                                           cusparseSpSMAlg_t algorithm,
                                           cusparseSpSMDescr_t descriptor)
{
    return submit_analysed(
        triangular_system(handle, DESCRIPTOR_DNMAT, op_a, op_b, alpha, a, b, c, compute),
        descriptor);
}

static struct sparse_problem block_system(void (*run)(const struct sparse_problem *),
                                          enum element type, cusparseHandle_t handle,
                                          cusparseDirection_t direction, cusparseOperation_t op_a,
                                          int order, int count, cusparseMatDescr_t descr,
                                          const void *values, const int *offsets,
                                          const int *indices, int block, void *info)
{
    struct sparse_problem problem = problem_begin(handle, "cuSPARSE's solve with blocks", run);
    problem.compute = type;
    problem.a = take_csr(&problem, order, order, count, descr, values, offsets, indices);
    take_blocks(&problem, &problem.a, direction, block, op_a);
    take_info(&problem, info);
    return problem;
}

static cusparseStatus_t submit_columns(struct sparse_problem problem, const void *alpha,
                                       cusparseOperation_t op_x, int n, const void *b, int ldb,
                                       void *x, int ldx, const void *buffer)
{
    libcall_require_supported(&problem.call, op_x != CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE);
    problem.x = take_columns(&problem, rows_of(&problem.a), n, b, ldb, op_x);
    problem.y = take_columns(&problem, rows_of(&problem.a), n, x, ldx, op_x);
    take_scalar(&problem, alpha);
    return problem_submit_with_buffer(problem, buffer);
}

cusparseStatus_t sparse_bsrsv_size(const struct sparse_overload *overload, cusparseHandle_t handle,
                                   cusparseDirection_t direction, cusparseOperation_t op_a,
                                   int order, int count, cusparseMatDescr_t descr,
                                   const void *values, const int *offsets, const int *indices,
                                   int block, void *info, int *bytes)
{
    return query_buffer_size_int(block_system(NULL, overload->type, handle, direction, op_a, order,
                                              count, descr, values, offsets, indices, block, info),
                                 bytes);
}

cusparseStatus_t sparse_bsrsv_analysis(const struct sparse_overload *overload,
                                       cusparseHandle_t handle, cusparseDirection_t direction,
                                       cusparseOperation_t op_a, int order, int count,
                                       cusparseMatDescr_t descr, const void *values,
                                       const int *offsets, const int *indices, int block,
                                       void *info, cusparseSolvePolicy_t policy, void *buffer)
{
    return problem_submit_with_buffer(block_system(zero_pivot_analyse, overload->type, handle,
                                                   direction, op_a, order, count, descr, values,
                                                   offsets, indices, block, info),
                                      buffer);
}

cusparseStatus_t sparse_bsrsv(const struct sparse_overload *overload, cusparseHandle_t handle,
                              cusparseDirection_t direction, cusparseOperation_t op_a, int order,
                              int count, const void *alpha, cusparseMatDescr_t descr,
                              const void *values, const int *offsets, const int *indices, int block,
                              void *info, const void *b, void *x, cusparseSolvePolicy_t policy,
                              void *buffer)
{
    return submit_columns(block_system(solve, overload->type, handle, direction, op_a, order, count,
                                       descr, values, offsets, indices, block, info),
                          alpha, NO_TRANSPOSE, 1, b, INT32_MAX, x, INT32_MAX, buffer);
}

cusparseStatus_t sparse_bsrsm_size(const struct sparse_overload *overload, cusparseHandle_t handle,
                                   cusparseDirection_t direction, cusparseOperation_t op_a,
                                   cusparseOperation_t op_x, int order, int n, int count,
                                   cusparseMatDescr_t descr, const void *values, const int *offsets,
                                   const int *indices, int block, void *info, int *bytes)
{
    return query_buffer_size_int(block_system(NULL, overload->type, handle, direction, op_a, order,
                                              count, descr, values, offsets, indices, block, info),
                                 bytes);
}

cusparseStatus_t sparse_bsrsm_analysis(const struct sparse_overload *overload,
                                       cusparseHandle_t handle, cusparseDirection_t direction,
                                       cusparseOperation_t op_a, cusparseOperation_t op_x,
                                       int order, int n, int count, cusparseMatDescr_t descr,
                                       const void *values, const int *offsets, const int *indices,
                                       int block, void *info, cusparseSolvePolicy_t policy,
                                       void *buffer)
{
    return problem_submit_with_buffer(block_system(zero_pivot_analyse, overload->type, handle,
                                                   direction, op_a, order, count, descr, values,
                                                   offsets, indices, block, info),
                                      buffer);
}

cusparseStatus_t sparse_bsrsm(const struct sparse_overload *overload, cusparseHandle_t handle,
                              cusparseDirection_t direction, cusparseOperation_t op_a,
                              cusparseOperation_t op_x, int order, int n, int count,
                              const void *alpha, cusparseMatDescr_t descr, const void *values,
                              const int *offsets, const int *indices, int block, void *info,
                              const void *b, int ldb, void *x, int ldx,
                              cusparseSolvePolicy_t policy, void *buffer)
{
    return submit_columns(block_system(solve, overload->type, handle, direction, op_a, order, count,
                                       descr, values, offsets, indices, block, info),
                          alpha, op_x, n, b, ldb, x, ldx, buffer);
}
