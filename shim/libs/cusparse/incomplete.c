/* Incomplete LU and Cholesky factorisations, in place and with no fill. */
#include <complex.h>
#include <math.h>

#include "shim/device/stream/routine.h"
#include "shim/libs/cusparse/indices.h"
#include "shim/libs/cusparse/zero_pivot.h"

struct factoring {
    struct rows rows;
    number *values;
    int *place;     /* for each column, one more than where the current row has it */
    int *diagonals; /* for each finished row, where the part left of its diagonal ends */
    number *pivots;
};

/* Returns the row's pivot, which the caller stores. */
typedef number (*row_step)(const struct factoring *f, int row, number diagonal);

static number eliminate(const struct factoring *f, int row, number diagonal)
{
    const int *indices = f->rows.indices;
    for (int i = f->rows.offsets[row]; i < f->diagonals[row]; i++) {
        const int earlier = indices[i];
        const number factor = f->values[i] /= f->pivots[earlier];
        for (int j = f->diagonals[earlier]; j < f->rows.offsets[earlier + 1]; j++)
            if (indices[j] == row)
                diagonal -= factor * f->values[j];
            else if (indices[j] > earlier && f->place[indices[j]])
                f->values[f->place[indices[j]] - 1] -= factor * f->values[j];
    }
    return diagonal;
}

static number take_root(const struct factoring *f, int row, number diagonal)
{
    const int *indices = f->rows.indices;
    for (int i = f->rows.offsets[row]; i < f->diagonals[row]; i++) {
        const int earlier = indices[i];
        for (int j = f->rows.offsets[earlier]; j < f->diagonals[earlier]; j++)
            if (f->place[indices[j]])
                f->values[i] -= f->values[f->place[indices[j]] - 1] * conj(f->values[j]);
        f->values[i] /= f->pivots[earlier];
        diagonal -= f->values[i] * conj(f->values[i]);
    }
    return sqrt(MAX(creal(diagonal), 0));
}

static void factor(const struct job *job, row_step step)
{
    struct factoring f = {.rows = rows_open(&job->a, 0, ELEMENT_Z, ACCESS_UPDATE)};
    const int *offsets = f.rows.offsets, *indices = f.rows.indices;
    f.values = f.rows.values;
    f.place = scratch_zeros(f.rows.count);
    f.diagonals = scratch_integers(f.rows.count);
    f.pivots = routine_scratch(f.rows.count, sizeof(number));

    for (int row = 0; row < f.rows.count; row++) {
        f.diagonals[row] = offsets[row];
        while (f.diagonals[row] < offsets[row + 1] && indices[f.diagonals[row]] < row)
            f.diagonals[row]++;
        for (int i = offsets[row]; i < offsets[row + 1]; i++)
            f.place[indices[i]] = i + 1;

        number missing = 0, *diagonal = f.place[row] ? &f.values[f.place[row] - 1] : &missing;
        *diagonal = step(&f, row, *diagonal);
        if (cabs(*diagonal) <= creal(job->beta))
            *diagonal = job->alpha;
        f.pivots[row] = *diagonal;

        for (int i = offsets[row]; i < offsets[row + 1]; i++)
            f.place[indices[i]] = 0;
    }
    pivots_record(job, rows_first_zero_pivot(&f.rows, true));
    rows_close(&job->a, 0, &f.rows);
}

static void factor_lu(const struct job *job)
{
    factor(job, eliminate);
}

static void factor_cholesky(const struct job *job)
{
    factor(job, take_root);
}

/* CSR is taken as blocks of one. */
static struct job incomplete(void (*run)(const struct job *), enum element type,
                             cusparseHandle_t handle, cusparseDirection_t direction, int order,
                             int count, cusparseMatDescr_t traits, const void *values,
                             const int *offsets, const int *indices, int block, void *info)
{
    struct job job = job_begin(handle, "cuSPARSE's incomplete factorisation", run);
    job.compute = type;
    job.a = take_csr(&job, order, order, count, traits, values, offsets, indices);
    job.a.traits.diagonal = CUSPARSE_DIAG_TYPE_NON_UNIT;
    take_blocks(&job, &job.a, direction, block, AS_IS);
    take_report(&job, info);
    if (!job.status) {
        job.scalars[0] = job.report->boost;
        job.scalars[1] = job.report->boost_below;
    }
    return job;
}

#define MATRIX_PARAMETERS                                                                    \
    int order, int count, cusparseMatDescr_t traits, const void *values, const int *offsets, \
        const int *indices
#define INCOMPLETE(run, direction, block)                                                    \
    incomplete(run, type, handle, direction, order, count, traits, values, offsets, indices, \
               block, info)

cusparseStatus_t sparse_incomplete_size(enum element type, cusparseHandle_t handle,
                                        MATRIX_PARAMETERS, void *info, int *bytes)
{
    return job_small_size(INCOMPLETE(NULL, CUSPARSE_DIRECTION_ROW, 1), bytes);
}

cusparseStatus_t sparse_incomplete_blocks_size(enum element type, cusparseHandle_t handle,
                                               cusparseDirection_t direction, MATRIX_PARAMETERS,
                                               int block, void *info, int *bytes)
{
    return job_small_size(INCOMPLETE(NULL, direction, block), bytes);
}

static void (*const phase_runs[])(const struct job *) = {
    [PHASE_ANALYSIS] = pivots_analyse,
    [PHASE_ILU] = factor_lu,
    [PHASE_IC] = factor_cholesky,
};

cusparseStatus_t sparse_incomplete(enum incomplete_phase phase, enum element type,
                                   cusparseHandle_t handle, MATRIX_PARAMETERS, void *info,
                                   cusparseSolvePolicy_t policy, void *buffer)
{
    return job_submit_with(INCOMPLETE(phase_runs[phase], CUSPARSE_DIRECTION_ROW, 1), buffer);
}

cusparseStatus_t sparse_incomplete_blocks(enum incomplete_phase phase, enum element type,
                                          cusparseHandle_t handle, cusparseDirection_t direction,
                                          MATRIX_PARAMETERS, int block, void *info,
                                          cusparseSolvePolicy_t policy, void *buffer)
{
    return job_submit_with(INCOMPLETE(phase_runs[phase], direction, block), buffer);
}

cusparseStatus_t sparse_numeric_boost(enum element type, cusparseHandle_t handle, void *info,
                                      int enabled, const double *tolerance, const void *value)
{
    struct job job = job_begin(handle, NULL, NULL);
    struct scalar boost = {0}, below = NO_BOOST;
    take_report(&job, info);
    TRY(job.status);
    REQUIRE(!enabled || (scalar_take(&boost, type, value, scalars_are_on_device(&job)) &&
                         scalar_take(&below, ELEMENT_D, tolerance, scalars_are_on_device(&job))));
    job.report->boost = boost;
    job.report->boost_below = below;
    return CUSPARSE_STATUS_SUCCESS;
}
