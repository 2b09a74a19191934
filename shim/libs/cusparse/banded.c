/* Tridiagonal and pentadiagonal systems, all by LAPACK's banded LU with pivoting.
 *
 * The job's `y` has a column for each right-hand side. Its `x` lays out each of the diagonals,
 * with a column for each system: one for them all, or one for each right-hand side. */
#include <math.h>

#include "shim/device/stream/routine.h"
#include "shim/libs/backend/blas.h"
#include "shim/libs/cusparse/indices.h"
#include "shim/libs/cusparse/problem.h"

static void solve(const struct job *job)
{
    const enum element type = job->compute;
    const int n = job->y.rows, systems = job->x.columns, half = job->half_band,
              height = 3 * half + 1;
    const int sides = systems == 1 ? job->y.columns : 1;
    const size_t size = element_size(type);

    struct matrix diagonals[COUNT_OF(job->diagonals)];
    for (int d = 0; d <= 2 * half; d++) {
        diagonals[d] = job->x.matrix;
        diagonals[d].start = (void *)job->diagonals[d];
        diagonals[d] = matrix_reach(diagonals[d], n, systems, 1, ACCESS_READ);
    }
    const struct matrix y = matrix_reach(job->y.matrix, n, job->y.columns, 1, ACCESS_UPDATE);
    const struct matrix band = {
        .start = routine_scratch((size_t)n * height, size), .type = type, .leading = height};
    const struct matrix packed = {
        .start = routine_scratch((size_t)n * sides, size), .type = type, .leading = n};
    int *pivots = scratch_integers(n);

    for (int system = 0; system < systems && n; system++) {
        for (int offset = -half; offset <= half; offset++)
            for (int row = MAX(-offset, 0); row < MIN(n - offset, n); row++)
                memcpy(matrix_from(band, 2 * half - offset, row + offset).start,
                       matrix_from(diagonals[half + offset], row, system).start, size);
        matrix_copy(packed, matrix_from(y, 0, system), n, sides);
        int singular;
        BLAS(type, "gbsv", &n, &half, &half, &sides, band.start, &height, pivots, packed.start, &n,
             &singular);
        for (int64_t i = 0; singular && i < (int64_t)n * sides; i++)
            element_put(type, element_at(type, packed.start, i), NAN);
        matrix_copy(matrix_from(y, 0, system), packed, n, sides);
    }
}

#define DIAGONALS(...) (const void *[]){__VA_ARGS__}, COUNT_OF(((const void *[]){__VA_ARGS__}))

/* The diagonals come lowest first. */
static struct job banded(enum element type, cusparseHandle_t handle, const void *const *diagonals,
                         size_t count)
{
    struct job job = job_begin(handle, "cuSPARSE's banded solver", solve);
    job.compute = type;
    job.half_band = count / 2;
    memcpy(job.diagonals, diagonals, count * sizeof *diagonals);
    return job;
}

static cusparseStatus_t finish(struct job job, enum banded_call call, void *buffer_or_size)
{
    job.extent = job.y.rows * job.y.columns;
    if (call == BANDED_SIZE)
        return job_size(job, buffer_or_size);
    TRY(job.status);
    return blas_load() ? job_submit_with(job, buffer_or_size) : CUSPARSE_STATUS_NOT_INITIALIZED;
}

cusparseStatus_t sparse_gtsv(enum banded_call call, enum element type, cusparseHandle_t handle,
                             int m, int n, const void *below, const void *middle, const void *above,
                             const void *b, int ldb, void *last)
{
    struct job job = banded(type, handle, DIAGONALS(below, middle, above));
    job.x = take_columns(&job, m, 1, NULL, m, AS_IS);
    job.y = take_columns(&job, m, n, b, ldb, AS_IS);
    return finish(job, call, last);
}

cusparseStatus_t sparse_gtsv_strided(enum banded_call call, enum element type,
                                     cusparseHandle_t handle, int m, const void *below,
                                     const void *middle, const void *above, const void *x,
                                     int batch, int stride, void *last)
{
    struct job job = banded(type, handle, DIAGONALS(below, middle, above));
    job.x = job.y = take_columns(&job, m, batch, x, stride, AS_IS);
    return finish(job, call, last);
}

cusparseStatus_t sparse_gtsv_interleaved(enum banded_call call, enum element type,
                                         cusparseHandle_t handle, int algorithm, int m,
                                         const void *below, const void *middle, const void *above,
                                         const void *x, int batch, void *last)
{
    struct job job = banded(type, handle, DIAGONALS(below, middle, above));
    job.x = job.y = take_columns(&job, m, batch, x, batch, CUSPARSE_OPERATION_TRANSPOSE);
    return finish(job, call, last);
}

cusparseStatus_t sparse_gpsv_interleaved(enum banded_call call, enum element type,
                                         cusparseHandle_t handle, int algorithm, int m,
                                         const void *far_below, const void *below,
                                         const void *middle, const void *above,
                                         const void *far_above, const void *x, int batch,
                                         void *last)
{
    struct job job = banded(type, handle, DIAGONALS(far_below, below, middle, above, far_above));
    job.x = job.y = take_columns(&job, m, batch, x, batch, CUSPARSE_OPERATION_TRANSPOSE);
    return finish(job, call, last);
}
