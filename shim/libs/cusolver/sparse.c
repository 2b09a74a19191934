/* cuSolverSP's handle and its direct solvers, csrlsvchol and csrlsvqr, of which the second uses LU.
 * They treat the CSR matrix as a banded one for LAPACK, with no reordering, so they are quick where
 * the entries lie near the diagonal, and at worst as costly as dense solvers. */
#include <complex.h>
#include <limits.h>

#include "shim/libs/cusolver/lapack.h"

struct band {
    int below, above;
    struct solver_operand storage;
};

/* Checks the offsets and indices, and finds how far the band reaches. The first offset gives the
 * index base. */
static void measure(const struct solver_problem *problem, struct band *band)
{
    const int *offsets = problem->offsets.start, *indices = problem->indices.start;
    const int n = problem->b.rows, base = offsets[0];
    for (int row = 0; row < n; row++) {
        if (base < 0 || base > 1 || offsets[row] > offsets[row + 1] ||
            offsets[row + 1] - base > problem->indices.rows)
            problem_abandon(problem, STATUS_ILLEGAL_ADDRESS, "an offset is out of range");
        for (int i = offsets[row] - base; i < offsets[row + 1] - base; i++) {
            if (indices[i] < base || indices[i] - base >= n)
                problem_abandon(problem, STATUS_ILLEGAL_ADDRESS, "an index is out of range");
            band->below = MAX(band->below, row - (indices[i] - base));
            band->above = MAX(band->above, indices[i] - base - row);
        }
    }
}

/* Copies the matrix into LAPACK's band storage, with the diagonal in row `diagonal_row`. Entries
 * that would lie above the first row are left out. */
static void store(const struct solver_problem *problem, struct band *band, int64_t diagonal_row)
{
    const int *offsets = problem->offsets.start, *indices = problem->indices.start;
    const int n = problem->b.rows, base = offsets[0];
    band->storage = scratch_matrix(problem, MIN(diagonal_row + band->below + 1, INT_MAX), n);
    memset(band->storage.start, 0, (size_t)band->storage.rows * n * band->storage.element_bytes);
    for (int row = 0; row < n; row++)
        for (int i = offsets[row] - base; i < offsets[row + 1] - base; i++) {
            const int column = indices[i] - base;
            if (diagonal_row + row < column)
                continue;
            void *entry = entry_at(&band->storage, diagonal_row + row - column, column);
            element_put(problem->type, entry,
                        element_get(problem->type, entry) +
                            element_get(problem->type, entry_at(&problem->a, i, 0)));
        }
}

static int solve(const struct solver_problem *problem)
{
    /* Only Cholesky's factorisation reads one triangle, and a pivot's tolerance is its low bound.
     */
    const bool cholesky = problem->uplo == 'L';
    const double tolerance = problem->low;
    const int n = problem->b.rows;
    struct band band = {0};
    measure(problem, &band);
    const int64_t diagonal_row = cholesky ? 0 : (int64_t)band.below + band.above;
    store(problem, &band, diagonal_row);
    copy_leading(&problem->x, &problem->b);
    int singular = cholesky ? LAPACK(problem, "pbsv", "L", &n, &band.below, INT(1),
                                     WITH_LD(band.storage), WITH_LD(problem->x))
                            : LAPACK(problem, "gbsv", &n, &band.below, &band.above, INT(1),
                                     WITH_LD(band.storage),
                                     problem_scratch(problem, n, sizeof(int)), WITH_LD(problem->x));
    for (int i = (singular ?: n) - 1; i >= 0; i--)
        if (cabs(element_get(problem->type, entry_at(&band.storage, diagonal_row, i))) <= tolerance)
            singular = i + 1;
    *(int *)problem->host_result = singular - 1;
    return 0;
}

cusolverStatus_t solver_sparse_system(const struct solver_overload *overload,
                                      cusolverSpHandle_t handle, int n, int count,
                                      cusparseMatDescr_t traits, const void *values,
                                      const int *offsets, const int *indices, const void *b,
                                      double tolerance, int reorder, void *x, int *singularity)
{
    struct solver_problem problem =
        problem_begin("cuSOLVER's sparse solver", overload->type, solve);
    require_argument(&problem, ARG_N, n >= 1 && n < INT_MAX && count >= 1);
    require_argument(&problem, ARG_OTHER, traits && singularity);
    problem.uplo = overload->uses_cholesky ? 'L' : 'A';
    problem.low = tolerance;
    problem.a = take_vector(&problem, ARG_OTHER, ACCESS_READ, values, count);
    problem.offsets =
        take_array(ARG_OTHER, ACCESS_READ, offsets, problem.first_bad ? 0 : n + 1, sizeof *offsets);
    problem.indices = take_array(ARG_OTHER, ACCESS_READ, indices, count, sizeof *indices);
    problem.b = take_vector(&problem, ARG_B, ACCESS_READ, b, n);
    problem.x = take_vector(&problem, ARG_X, ACCESS_WRITE, x, n);
    int found;
    problem.host_result = &found;
    TRY(problem_submit((cusolverDnHandle_t)handle, &problem, NULL, NULL));
    *singularity = found;
    return CUSOLVER_STATUS_SUCCESS;
}

/* A cusolverSpHandle_t is a cusolverDnHandle_t under another type. */

cusolverStatus_t solver_cusolverSpCreate(cusolverSpHandle_t *handle)
{
    return solver_cusolverDnCreate((cusolverDnHandle_t *)handle);
}

cusolverStatus_t solver_cusolverSpDestroy(cusolverSpHandle_t handle)
{
    return solver_cusolverDnDestroy((cusolverDnHandle_t)handle);
}

cusolverStatus_t solver_cusolverSpSetStream(cusolverSpHandle_t handle, cudaStream_t stream)
{
    return solver_cusolverDnSetStream((cusolverDnHandle_t)handle, stream);
}

cusolverStatus_t solver_cusolverSpGetStream(cusolverSpHandle_t handle, cudaStream_t *stream)
{
    return solver_cusolverDnGetStream((cusolverDnHandle_t)handle, stream);
}
