/* cuSolverSP's handle, its direct solvers, of which csrlsvqr uses LU, and its inverse iteration.
 * They treat a square CSR matrix as a banded one for LAPACK, with no reordering, so they are quick
 * where the entries lie near the diagonal, and at worst as costly as dense solvers. */
#include <complex.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "shim/face/require.h"
#include "shim/libs/cusolver/context.h"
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
    const int n = problem->x.rows, base = offsets[0];
    for (int row = 0; row < problem->b.rows; row++) {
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

static number value_at(const struct solver_problem *problem, const struct solver_operand *matrix,
                       int row, int column)
{
    return element_get(problem->type, entry_at(matrix, row, column));
}

static void add_at(const struct solver_problem *problem, const struct solver_operand *matrix,
                   int row, int column, number value)
{
    element_put(problem->type, entry_at(matrix, row, column),
                value_at(problem, matrix, row, column) + value);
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
            if (diagonal_row + row >= column)
                add_at(problem, &band->storage, diagonal_row + row - column, column,
                       value_at(problem, &problem->a, i, 0));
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
    if (problem->host_result)
        *(int *)problem->host_result = singular - 1;
    else if (singular)
        fill_with(&problem->x, problem->type, NAN);
    return 0;
}

/* Takes the matrix of A x = b. */
static struct solver_problem sparse_problem(enum element type,
                                            int (*solver)(const struct solver_problem *), int m,
                                            int n, int count, cusparseMatDescr_t traits,
                                            const void *values, const int *offsets,
                                            const int *indices, const void *b, void *x)
{
    struct solver_problem problem = problem_begin("cuSOLVER's sparse solver", type, solver);
    require_argument(&problem, ARG_N, n >= 1 && m >= n && m < INT_MAX && count >= 1);
    require_argument(&problem, ARG_OTHER, traits);
    problem.a = take_vector(&problem, ARG_OTHER, ACCESS_READ, values, count);
    problem.offsets =
        take_array(ARG_OTHER, ACCESS_READ, offsets, problem.first_bad ? 0 : m + 1, sizeof *offsets);
    problem.indices = take_array(ARG_OTHER, ACCESS_READ, indices, count, sizeof *indices);
    problem.offsets.stride = problem.indices.stride = 0; /* a batch shares its pattern */
    problem.b = take_vector(&problem, ARG_B, ACCESS_READ, b, m);
    problem.x = take_vector(&problem, ARG_X, ACCESS_WRITE, x, n);
    return problem;
}

cusolverStatus_t solver_sparse_system(const struct solver_overload *overload,
                                      cusolverSpHandle_t handle, int n, int count,
                                      cusparseMatDescr_t traits, const void *values,
                                      const int *offsets, const int *indices, const void *b,
                                      double tolerance, int reorder, void *x, int *singularity)
{
    struct solver_problem problem =
        sparse_problem(overload->type, solve, n, n, count, traits, values, offsets, indices, b, x);
    require_argument(&problem, ARG_OTHER, singularity);
    problem.uplo = overload->uses_cholesky ? 'L' : 'A';
    problem.low = tolerance;
    problem.on_host = overload->on_host;
    int found;
    problem.host_result = &found;
    TRY(problem_submit((cusolverDnHandle_t)handle, &problem, NULL, NULL));
    *singularity = found;
    return CUSOLVER_STATUS_SUCCESS;
}

/* Batches of least-squares problems that share a pattern. */

static const struct handle_type qr_info_type = {"csrqrInfo_t", sizeof(bool), free};

static int solve_least_squares(const struct solver_problem *problem)
{
    const int *offsets = problem->offsets.start, *indices = problem->indices.start;
    const int m = problem->b.rows, n = problem->x.rows, base = offsets[0];
    if (m == n)
        return solve(problem);
    measure(problem, &(struct band){0});
    const struct solver_operand a = scratch_matrix(problem, m, n),
                                b = scratch_copy(problem, &problem->b);
    fill_with(&a, problem->type, 0);
    for (int row = 0; row < m; row++)
        for (int i = offsets[row] - base; i < offsets[row + 1] - base; i++)
            add_at(problem, &a, row, indices[i] - base, value_at(problem, &problem->a, i, 0));
    if (LAPACK(problem, "gels", "N", &m, &n, INT(1), WITH_LD(a), WITH_LD(b), WORK))
        fill_with(&b, problem->type, NAN);
    copy_leading(&problem->x, &b);
    return 0;
}

cusolverStatus_t solver_cusolverSpCreateCsrqrInfo(csrqrInfo_t *info)
{
    return typed_handle_create(&face_codes, &qr_info_type, NULL, info);
}

cusolverStatus_t solver_cusolverSpDestroyCsrqrInfo(csrqrInfo_t info)
{
    REQUIRE(!info || typed_handle_destroy(&qr_info_type, info));
    return CUSOLVER_STATUS_SUCCESS;
}

/* The solve reads the pattern itself, so the analysis only records that it was made. */
cusolverStatus_t solver_cusolverSpXcsrqrAnalysisBatched(cusolverSpHandle_t handle, int m, int n,
                                                        int count, cusparseMatDescr_t traits,
                                                        const int *offsets, const int *indices,
                                                        csrqrInfo_t info)
{
    TRY(begin_call(NULL, (cusolverDnHandle_t)handle).status);
    bool *is_analysed = typed_handle_find(&qr_info_type, info);
    REQUIRE(is_analysed && n >= 1 && m >= n && count >= 1 && traits && offsets && indices);
    *is_analysed = true;
    return CUSOLVER_STATUS_SUCCESS;
}

static void take_sparse_batch(struct solver_problem *problem, int batch, csrqrInfo_t info)
{
    const bool *is_analysed = typed_handle_find(&qr_info_type, info);
    require_argument(problem, ARG_OTHER, batch >= 1 && is_analysed && *is_analysed);
    take_batch(problem, batch);
}

cusolverStatus_t solver_sparse_batch_size(const struct solver_overload *overload,
                                          cusolverSpHandle_t handle, int m, int n, int count,
                                          cusparseMatDescr_t traits, const void *values,
                                          const int *offsets, const int *indices, int batch,
                                          csrqrInfo_t info, size_t *internal_bytes, size_t *bytes)
{
    struct solver_problem problem = sparse_problem(overload->type, NULL, m, n, count, traits,
                                                   values, offsets, indices, NULL, NULL);
    take_sparse_batch(&problem, batch, info);
    problem.fails_query = problem.first_bad;
    return query_device_and_host_bytes((cusolverDnHandle_t)handle, problem, bytes, internal_bytes);
}

cusolverStatus_t solver_sparse_batch(const struct solver_overload *overload,
                                     cusolverSpHandle_t handle, int m, int n, int count,
                                     cusparseMatDescr_t traits, const void *values,
                                     const int *offsets, const int *indices, const void *b, void *x,
                                     int batch, csrqrInfo_t info, void *work)
{
    struct solver_problem problem = sparse_problem(overload->type, solve_least_squares, m, n, count,
                                                   traits, values, offsets, indices, b, x);
    take_sparse_batch(&problem, batch, info);
    take_unsized_workspace(&problem, work);
    return problem_submit((cusolverDnHandle_t)handle, &problem, NULL, NULL);
}

/* The eigenvalue nearest to a shift, by inverse iteration. */

/* Factors A - shift I. A shift that is an eigenvalue leaves a pivot of 0, which is made small, so
 * that the first solve gives the eigenvector. */
static void factor_shifted(const struct solver_problem *problem, struct band *band, int *pivots)
{
    const int n = problem->x.rows;
    measure(problem, band);
    const int64_t diagonal_row = (int64_t)band->below + band->above;
    store(problem, band, diagonal_row);
    double largest = cabs(problem->shift);
    for (int i = 0; i < problem->a.rows; i++)
        largest = fmax(largest, cabs(value_at(problem, &problem->a, i, 0)));
    for (int i = 0; i < n; i++)
        add_at(problem, &band->storage, diagonal_row, i, -problem->shift);
    LAPACK(problem, "gbtrf", &n, &n, &band->below, &band->above, WITH_LD(band->storage), pivots);
    const double epsilon =
        element_real_type(problem->type) == ELEMENT_S ? FLT_EPSILON : DBL_EPSILON;
    for (int i = 0; i < n; i++)
        if (value_at(problem, &band->storage, diagonal_row, i) == 0)
            add_at(problem, &band->storage, diagonal_row, i, epsilon * (largest ?: 1));
}

static void normalise(const struct solver_problem *problem)
{
    double norm = 0;
    for (int i = 0; i < problem->x.rows; i++)
        norm = hypot(norm, cabs(value_at(problem, &problem->x, i, 0)));
    for (int i = 0; i < problem->x.rows; i++)
        element_put(problem->type, entry_at(&problem->x, i, 0),
                    value_at(problem, &problem->x, i, 0) / norm);
}

/* Stores the Rayleigh quotient of x as the eigenvalue, and returns the norm of the residual. */
static double estimate_eigenvalue(const struct solver_problem *problem, number *product)
{
    const int *offsets = problem->offsets.start, *indices = problem->indices.start;
    const struct solver_operand *x = &problem->x;
    const int base = offsets[0];
    number quotient = 0;
    for (int row = 0; row < x->rows; row++) {
        product[row] = 0;
        for (int i = offsets[row] - base; i < offsets[row + 1] - base; i++)
            product[row] +=
                value_at(problem, &problem->a, i, 0) * value_at(problem, x, indices[i] - base, 0);
        quotient += conj(value_at(problem, x, row, 0)) * product[row];
    }
    element_put(problem->type, problem->values.start, quotient);
    double residual = 0;
    for (int row = 0; row < x->rows; row++)
        residual = hypot(residual, cabs(product[row] - quotient * value_at(problem, x, row, 0)));
    return residual;
}

/* `b` is the first guess, `last` the limit on iterations, and `low` the tolerance. */
static int iterate_inversely(const struct solver_problem *problem)
{
    const int n = problem->x.rows;
    struct band band = {0};
    int *pivots = problem_scratch(problem, n, sizeof *pivots);
    number *product = problem_scratch(problem, n, sizeof *product);
    factor_shifted(problem, &band, pivots);
    copy_leading(&problem->x, &problem->b);
    normalise(problem);
    estimate_eigenvalue(problem, product);
    for (int i = 0; i < problem->last; i++) {
        LAPACK(problem, "gbtrs", "N", &n, &band.below, &band.above, INT(1), WITH_LD(band.storage),
               pivots, WITH_LD(problem->x));
        normalise(problem);
        if (!(estimate_eigenvalue(problem, product) >= problem->low))
            break;
    }
    return 0;
}

static cusolverStatus_t submit_iteration(cusolverSpHandle_t handle, struct solver_problem problem,
                                         bool on_host, const void *shift, int limit,
                                         double tolerance, void *eigenvalue)
{
    problem.on_host = on_host;
    problem.shift = element_get(problem.type, shift);
    problem.last = take_size(&problem, ARG_ITERATIONS, limit);
    problem.low = tolerance;
    problem.values = take_vector(&problem, ARG_W, ACCESS_WRITE, eigenvalue, 1);
    return problem_submit((cusolverDnHandle_t)handle, &problem, NULL, NULL);
}

/* The shift is passed by value, so each element type needs entry points of its own. */
#define INVERSE_ITERATION(X, T, Real, Host, on_host)                                             \
    cusolverStatus_t solver_cusolverSp##X##csreigvsi##Host(                                      \
        cusolverSpHandle_t handle, int n, int count, cusparseMatDescr_t traits, const T *values, \
        const int *offsets, const int *indices, T shift, const T *guess, int limit,              \
        Real tolerance, T *eigenvalue, T *x)                                                     \
    {                                                                                            \
        return submit_iteration(handle,                                                          \
                                sparse_problem(ELEMENT_##X, iterate_inversely, n, n, count,      \
                                               traits, values, offsets, indices, guess, x),      \
                                on_host, &shift, limit, tolerance, eigenvalue);                  \
    }
#define INVERSE_ITERATIONS(X, T, Real) \
    INVERSE_ITERATION(X, T, Real, , false) INVERSE_ITERATION(X, T, Real, Host, true)

INVERSE_ITERATIONS(S, float, float)
INVERSE_ITERATIONS(D, double, double)
INVERSE_ITERATIONS(C, cuComplex, float)
INVERSE_ITERATIONS(Z, cuDoubleComplex, double)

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
