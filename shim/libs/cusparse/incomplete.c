/* cuSPARSE's incomplete LU and Cholesky factorisations, for CSR and BSR, in place and with no fill.
 * */
#include <complex.h>
#include <math.h>

#include "shim/device/stream/routine.h"
#include "shim/libs/cusparse/indices.h"
#include "shim/libs/cusparse/zero_pivot.h"

struct factoring {
    struct csr_matrix csr;
    number *values;
    int *place;     /* for each column, 1 + the index of its entry in the current row, or 0 */
    int *diagonals; /* for each finished row, where the part left of its diagonal ends */
    number *pivots;
};

/* Updates one row from the finished rows above it. Returns the row's pivot, which the caller
 * stores. */
typedef number (*row_step)(const struct factoring *f, int row, number diagonal);

static number eliminate(const struct factoring *f, int row, number diagonal)
{
    const int *indices = f->csr.indices;
    for (int i = f->csr.offsets[row]; i < f->diagonals[row]; i++) {
        const int earlier = indices[i];
        const number factor = f->values[i] /= f->pivots[earlier];
        for (int j = f->diagonals[earlier]; j < f->csr.offsets[earlier + 1]; j++)
            if (indices[j] == row)
                diagonal -= factor * f->values[j];
            else if (indices[j] > earlier && f->place[indices[j]])
                f->values[f->place[indices[j]] - 1] -= factor * f->values[j];
    }
    return diagonal;
}

static number take_root(const struct factoring *f, int row, number diagonal)
{
    const int *indices = f->csr.indices;
    for (int i = f->csr.offsets[row]; i < f->diagonals[row]; i++) {
        const int earlier = indices[i];
        for (int j = f->csr.offsets[earlier]; j < f->diagonals[earlier]; j++)
            if (f->place[indices[j]])
                f->values[i] -= f->values[f->place[indices[j]] - 1] * conj(f->values[j]);
        f->values[i] /= f->pivots[earlier];
        diagonal -= f->values[i] * conj(f->values[i]);
    }
    return sqrt(MAX(creal(diagonal), 0));
}

static void factor(const struct sparse_problem *problem, row_step step)
{
    struct factoring f = {.csr = csr_open(&problem->a, 0, ELEMENT_Z, ACCESS_UPDATE)};
    const int *offsets = f.csr.offsets, *indices = f.csr.indices;
    f.values = f.csr.values;
    f.place = scratch_zeros(f.csr.rows);
    f.diagonals = scratch_integers(f.csr.rows);
    f.pivots = routine_scratch(f.csr.rows, sizeof(number));

    for (int row = 0; row < f.csr.rows; row++) {
        f.diagonals[row] = offsets[row];
        while (f.diagonals[row] < offsets[row + 1] && indices[f.diagonals[row]] < row)
            f.diagonals[row]++;
        for (int i = offsets[row]; i < offsets[row + 1]; i++)
            f.place[indices[i]] = i + 1;

        number missing = 0, *diagonal = f.place[row] ? &f.values[f.place[row] - 1] : &missing;
        *diagonal = step(&f, row, *diagonal);
        if (cabs(*diagonal) <= creal(problem->beta))
            *diagonal = problem->alpha;
        f.pivots[row] = *diagonal;

        for (int i = offsets[row]; i < offsets[row + 1]; i++)
            f.place[indices[i]] = 0;
    }
    zero_pivot_record(problem, csr_first_zero_pivot(&f.csr, true));
    csr_close(&problem->a, 0, &f.csr);
}

static void factor_lu(const struct sparse_problem *problem)
{
    factor(problem, eliminate);
}

static void factor_cholesky(const struct sparse_problem *problem)
{
    factor(problem, take_root);
}

/* Begins a factorisation. A CSR matrix is treated as BSR with blocks of one entry. */
static struct sparse_problem
incomplete(void (*run)(const struct sparse_problem *), enum element type, cusparseHandle_t handle,
           cusparseDirection_t direction, int order, int count, cusparseMatDescr_t descr,
           const void *values, const int *offsets, const int *indices, int block, void *info)
{
    struct sparse_problem problem =
        problem_begin(handle, "cuSPARSE's incomplete factorisation", run);
    problem.compute = type;
    problem.a = take_csr(&problem, order, order, count, descr, values, offsets, indices);
    problem.a.descr.diagonal = CUSPARSE_DIAG_TYPE_NON_UNIT;
    take_blocks(&problem, &problem.a, direction, block, NO_TRANSPOSE);
    take_info(&problem, info);
    if (!problem.call.status) {
        problem.scalars[0] = problem.info->boost;
        problem.scalars[1] = problem.info->boost_below;
    }
    return problem;
}

cusparseStatus_t sparse_incomplete_size(const struct sparse_overload *overload,
                                        cusparseHandle_t handle, int order, int count,
                                        cusparseMatDescr_t descr, const void *values,
                                        const int *offsets, const int *indices, void *info,
                                        int *bytes)
{
    return query_buffer_size_int(incomplete(NULL, overload->type, handle, CUSPARSE_DIRECTION_ROW,
                                            order, count, descr, values, offsets, indices, 1, info),
                                 bytes);
}

cusparseStatus_t sparse_incomplete_blocks_size(const struct sparse_overload *overload,
                                               cusparseHandle_t handle,
                                               cusparseDirection_t direction, int order, int count,
                                               cusparseMatDescr_t descr, const void *values,
                                               const int *offsets, const int *indices, int block,
                                               void *info, int *bytes)
{
    return query_buffer_size_int(incomplete(NULL, overload->type, handle, direction, order, count,
                                            descr, values, offsets, indices, block, info),
                                 bytes);
}

typedef void problem_routine(const struct sparse_problem *problem);

static problem_routine *routine_of(const struct sparse_overload *overload)
{
    if (overload->step == STEP_ANALYSIS)
        return zero_pivot_analyse;
    return overload->cholesky ? factor_cholesky : factor_lu;
}

cusparseStatus_t sparse_incomplete(const struct sparse_overload *overload, cusparseHandle_t handle,
                                   int order, int count, cusparseMatDescr_t descr,
                                   const void *values, const int *offsets, const int *indices,
                                   void *info, cusparseSolvePolicy_t policy, void *buffer)
{
    return problem_submit_with_buffer(incomplete(routine_of(overload), overload->type, handle,
                                                 CUSPARSE_DIRECTION_ROW, order, count, descr,
                                                 values, offsets, indices, 1, info),
                                      buffer);
}

cusparseStatus_t sparse_incomplete_blocks(const struct sparse_overload *overload,
                                          cusparseHandle_t handle, cusparseDirection_t direction,
                                          int order, int count, cusparseMatDescr_t descr,
                                          const void *values, const int *offsets,
                                          const int *indices, int block, void *info,
                                          cusparseSolvePolicy_t policy, void *buffer)
{
    return problem_submit_with_buffer(incomplete(routine_of(overload), overload->type, handle,
                                                 direction, order, count, descr, values, offsets,
                                                 indices, block, info),
                                      buffer);
}

cusparseStatus_t sparse_numeric_boost(const struct sparse_overload *overload,
                                      cusparseHandle_t handle, void *info, int enabled,
                                      const double *tolerance, const void *value)
{
    struct sparse_problem problem = problem_begin(handle, NULL, NULL);
    struct scalar boost = {0}, below = NO_BOOST;
    take_info(&problem, info);
    if (enabled) {
        boost = libcall_scalar(&problem.call, overload->type, value);
        below = libcall_scalar(&problem.call, ELEMENT_D, tolerance);
    }
    TRY(problem.call.status);
    problem.info->boost = boost;
    problem.info->boost_below = below;
    return CUSPARSE_STATUS_SUCCESS;
}
