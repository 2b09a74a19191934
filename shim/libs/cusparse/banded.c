/* cuSPARSE's tridiagonal and pentadiagonal solvers, all by LAPACK's banded LU with pivoting. The
 * problem's `y` has a column for each right-hand side. Its `x` gives the layout of each diagonal,
 * with a column for each system: one for them all, or one for each right-hand side. */
#include <math.h>

#include "shim/device/stream/routine.h"
#include "shim/libs/backend/openblas.h"
#include "shim/libs/cusparse/indices.h"
#include "shim/libs/cusparse/problem.h"

static void solve(const struct sparse_problem *problem)
{
    const enum element type = problem->compute;
    const int n = problem->y.rows, systems = problem->x.columns, half = problem->half_band,
              height = 3 * half + 1;
    const int sides = systems == 1 ? problem->y.columns : 1;
    const size_t size = element_size(type);

    struct matrix diagonals[COUNT_OF(problem->diagonals)];
    for (int d = 0; d <= 2 * half; d++) {
        diagonals[d] = problem->x.matrix;
        diagonals[d].start = (void *)problem->diagonals[d];
        diagonals[d] = matrix_access(diagonals[d], n, systems, 1, ACCESS_READ);
    }
    const struct matrix y =
        matrix_access(problem->y.matrix, n, problem->y.columns, 1, ACCESS_UPDATE);
    const struct matrix band = {
        .start = routine_scratch((size_t)n * height, size), .type = type, .leading = height};
    const struct matrix packed = {
        .start = routine_scratch((size_t)n * sides, size), .type = type, .leading = n};
    int *pivots = scratch_integers(n);

    for (int system = 0; system < systems && n; system++) {
        for (int offset = -half; offset <= half; offset++)
            for (int row = MAX(-offset, 0); row < MIN(n - offset, n); row++)
                memcpy(submatrix(band, 2 * half - offset, row + offset).start,
                       submatrix(diagonals[half + offset], row, system).start, size);
        matrix_copy(packed, submatrix(y, 0, system), n, sides);
        int singular;
        BLAS(type, "gbsv", &n, &half, &half, &sides, band.start, &height, pivots, packed.start, &n,
             &singular);
        for (int64_t i = 0; singular && i < (int64_t)n * sides; i++)
            element_put(type, element_at(type, packed.start, i), NAN);
        matrix_copy(submatrix(y, 0, system), packed, n, sides);
    }
}

#define DIAGONALS(...) (const void *[]){__VA_ARGS__}, COUNT_OF(((const void *[]){__VA_ARGS__}))

/* Begins a banded problem from its diagonals, the lowest first. */
static struct sparse_problem banded(enum element type, cusparseHandle_t handle,
                                    const void *const *diagonals, size_t count)
{
    struct sparse_problem problem = problem_begin(handle, "cuSPARSE's banded solver", solve);
    problem.compute = type;
    problem.half_band = count / 2;
    memcpy(problem.diagonals, diagonals, count * sizeof *diagonals);
    return problem;
}

static cusparseStatus_t finish(struct sparse_problem problem, enum sparse_step step,
                               void *buffer_or_size)
{
    problem.buffer_elements = problem.y.rows * problem.y.columns;
    problem.call.load_backend = openblas_load;
    return problem_finish(problem, step, buffer_or_size);
}

cusparseStatus_t sparse_gtsv(const struct sparse_overload *overload, cusparseHandle_t handle, int m,
                             int n, const void *below, const void *middle, const void *above,
                             const void *b, int ldb, void *buffer_or_size)
{
    struct sparse_problem problem = banded(overload->type, handle, DIAGONALS(below, middle, above));
    problem.x = take_columns(&problem, m, 1, NULL, m, NO_TRANSPOSE);
    problem.y = take_columns(&problem, m, n, b, ldb, NO_TRANSPOSE);
    return finish(problem, overload->step, buffer_or_size);
}

cusparseStatus_t sparse_gtsv_strided(const struct sparse_overload *overload,
                                     cusparseHandle_t handle, int m, const void *below,
                                     const void *middle, const void *above, const void *x,
                                     int batch, int stride, void *buffer_or_size)
{
    struct sparse_problem problem = banded(overload->type, handle, DIAGONALS(below, middle, above));
    problem.x = problem.y = take_columns(&problem, m, batch, x, stride, NO_TRANSPOSE);
    return finish(problem, overload->step, buffer_or_size);
}

cusparseStatus_t sparse_gtsv_interleaved(const struct sparse_overload *overload,
                                         cusparseHandle_t handle, int algorithm, int m,
                                         const void *below, const void *middle, const void *above,
                                         const void *x, int batch, void *buffer_or_size)
{
    struct sparse_problem problem = banded(overload->type, handle, DIAGONALS(below, middle, above));
    problem.x = problem.y =
        take_columns(&problem, m, batch, x, batch, CUSPARSE_OPERATION_TRANSPOSE);
    return finish(problem, overload->step, buffer_or_size);
}

cusparseStatus_t sparse_gpsv_interleaved(const struct sparse_overload *overload,
                                         cusparseHandle_t handle, int algorithm, int m,
                                         const void *far_below, const void *below,
                                         const void *middle, const void *above,
                                         const void *far_above, const void *x, int batch,
                                         void *buffer_or_size)
{
    struct sparse_problem problem =
        banded(overload->type, handle, DIAGONALS(far_below, below, middle, above, far_above));
    problem.x = problem.y =
        take_columns(&problem, m, batch, x, batch, CUSPARSE_OPERATION_TRANSPOSE);
    return finish(problem, overload->step, buffer_or_size);
}
