/* cuSOLVER's Gaussian elimination and the solvers that use it: A = P L U for any matrix, and A = L
 * D L^T for a symmetric one. */
#include <stdlib.h>

#include "shim/libs/cusolver/lapack.h"

/* LU without pivoting, which LAPACK lacks. It halves the matrix recursively, and returns `info`. */
static int eliminate_in_order(const struct solver_problem *problem, struct solver_operand a)
{
    if (is_empty(&a))
        return 0;
    const int half = MAX(MIN(a.rows, a.columns) / 2, 1);
    const int below = a.rows - half, beside = a.columns - half;
    const struct solver_operand corner = block_of(a, 0, 0, half, half),
                                right = block_of(a, 0, half, half, beside),
                                lower = block_of(a, half, 0, below, half),
                                rest = block_of(a, half, half, below, beside);
    const struct any_element one = element_of(problem->type, 1),
                             minus = element_of(problem->type, -1);

    int info =
        half > 1 ? eliminate_in_order(problem, corner) : element_get(problem->type, a.start) == 0;
    BLAS_THREADED((double)half * half * beside, problem->type, "trsm", "L", "L", "N", "U", &half,
                  &beside, &one, WITH_LD(corner), WITH_LD(right));
    BLAS_THREADED((double)half * half * below, problem->type, "trsm", "R", "U", "N", "N", &below,
                  &half, &one, WITH_LD(corner), WITH_LD(lower));
    BLAS_THREADED(2.0 * below * beside * half, problem->type, "gemm", "N", "N", &below, &beside,
                  &half, &minus, WITH_LD(lower), WITH_LD(right), &one, WITH_LD(rest));
    int later = eliminate_in_order(problem, rest);
    return info ? info : later ? half + later : 0;
}

static int factor_lu(const struct solver_problem *problem)
{
    if (is_empty(&problem->pivots))
        return eliminate_in_order(problem, problem->a);
    int *pivots = pivots_to_write(problem);
    int info = LAPACK(problem, "getrf", &problem->a.rows, &problem->a.columns, WITH_LD(problem->a),
                      pivots);
    pivots_written(problem, pivots);
    return info;
}

static struct solver_problem getrf(enum element type, int64_t m, int64_t n, const void *a,
                                   int64_t lda)
{
    struct solver_problem problem = problem_begin("cuSOLVER's getrf", type, factor_lu);
    int rows = take_size(&problem, ARG_M, m), columns = take_size(&problem, ARG_N, n);
    problem.a = take_matrix(&problem, ARG_A, ARG_LDA, ACCESS_UPDATE, a, rows, columns, lda);
    return problem;
}

cusolverStatus_t solver_getrf_size(const struct solver_overload *overload,
                                   cusolverDnHandle_t handle, int m, int n, void *a, int lda,
                                   int *lwork)
{
    return query_elements(handle, getrf(overload->type, m, n, a, lda), lwork);
}

cusolverStatus_t solver_getrf(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              int m, int n, void *a, int lda, void *work, int *pivots, int *info)
{
    struct solver_problem problem = getrf(overload->type, m, n, a, lda);
    problem.pivots =
        take_array(ARG_PIVOTS, ACCESS_WRITE, pivots, pivots ? MIN(m, n) : 0, sizeof *pivots);
    take_unsized_workspace(&problem, work);
    return problem_submit(handle, &problem, PARAMETERS(ARG_M, ARG_N, ARG_A, ARG_LDA), info);
}

cusolverStatus_t solver_cusolverDnXgetrf_bufferSize(cusolverDnHandle_t handle,
                                                    cusolverDnParams_t params, int64_t m, int64_t n,
                                                    cudaDataType type, const void *a, int64_t lda,
                                                    cudaDataType compute, size_t *device_bytes,
                                                    size_t *host_bytes)
{
    return query_device_and_host_bytes(handle, getrf((int)type, m, n, a, lda), device_bytes,
                                       host_bytes);
}

cusolverStatus_t solver_cusolverDnXgetrf(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                         int64_t m, int64_t n, cudaDataType type, void *a,
                                         int64_t lda, int64_t *pivots, cudaDataType compute,
                                         void *device_work, size_t device_bytes, void *host_work,
                                         size_t host_bytes, int *info)
{
    struct solver_problem problem = getrf((int)type, m, n, a, lda);
    problem.pivots =
        take_array(ARG_PIVOTS, ACCESS_WRITE, pivots,
                   pivots ? MIN(problem.a.rows, problem.a.columns) : 0, sizeof *pivots);
    require_type(&problem, ARG_COMPUTE, compute, type);
    take_workspace_bytes(&problem, device_work, device_bytes);
    return problem_submit(handle, &problem,
                          PARAMETERS(ARG_PARAMS, ARG_M, ARG_N, ARG_TYPE, ARG_A, ARG_LDA, ARG_PIVOTS,
                                     ARG_COMPUTE, ARG_WORK, ARG_WORK_SIZE),
                          info);
}

static int solve_by_lu(const struct solver_problem *problem)
{
    return LAPACK(problem, "getrs", &problem->trans, &problem->b.rows, &problem->b.columns,
                  WITH_LD(problem->a), pivots_to_read(problem, false), WITH_LD(problem->b));
}

static struct solver_problem getrs(enum element type, cublasOperation_t trans, int64_t n,
                                   int64_t nrhs, const void *a, int64_t lda, void *b, int64_t ldb)
{
    struct solver_problem problem = problem_begin("cuSOLVER's getrs", type, solve_by_lu);
    problem.trans = take_trans(&problem, trans);
    take_system(&problem, n, nrhs, a, lda, b, ldb);
    return problem;
}

cusolverStatus_t solver_getrs(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              cublasOperation_t trans, int n, int nrhs, const void *a, int lda,
                              const int *pivots, void *b, int ldb, int *info)
{
    struct solver_problem problem = getrs(overload->type, trans, n, nrhs, a, lda, b, ldb);
    problem.pivots = take_array(ARG_PIVOTS, ACCESS_READ, pivots, pivots ? n : 0, sizeof *pivots);
    return problem_submit(
        handle, &problem,
        PARAMETERS(ARG_TRANS, ARG_N, ARG_NRHS, ARG_A, ARG_LDA, ARG_PIVOTS, ARG_B, ARG_LDB), info);
}

cusolverStatus_t solver_cusolverDnXgetrs(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                         cublasOperation_t trans, int64_t n, int64_t nrhs,
                                         cudaDataType type, const void *a, int64_t lda,
                                         const int64_t *pivots, cudaDataType b_type, void *b,
                                         int64_t ldb, int *info)
{
    struct solver_problem problem = getrs((int)type, trans, n, nrhs, a, lda, b, ldb);
    problem.pivots =
        take_array(ARG_PIVOTS, ACCESS_READ, pivots, pivots ? problem.a.rows : 0, sizeof *pivots);
    require_type(&problem, ARG_B_TYPE, b_type, type);
    return problem_submit(handle, &problem,
                          PARAMETERS(ARG_PARAMS, ARG_TRANS, ARG_N, ARG_NRHS, ARG_TYPE, ARG_A,
                                     ARG_LDA, ARG_PIVOTS, ARG_B_TYPE, ARG_B, ARG_LDB),
                          info);
}

static int swap_rows(const struct solver_problem *problem)
{
    const struct solver_operand *a = &problem->a;
    const int *pivots = problem->pivots.start;
    for (int done = 0; done <= problem->last - problem->first; done++) {
        int row = problem->step > 0 ? problem->first + done : problem->last - done;
        int other = pivots[problem->first - 1 + (row - problem->first) * abs(problem->step)];
        if (other < 1 || other > a->rows)
            problem_abandon(problem, STATUS_ILLEGAL_ADDRESS, "a pivot is out of range");
        BLAS(problem->type, "swap", &a->columns, entry_at(a, row - 1, 0), &a->ld,
             entry_at(a, other - 1, 0), &a->ld);
    }
    return 0;
}

cusolverStatus_t solver_laswp(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              int n, void *a, int lda, int first, int last, const int *pivots,
                              int step)
{
    struct solver_problem problem = problem_begin("cuSOLVER's laswp", overload->type, swap_rows);
    problem.a = take_matrix(&problem, ARG_A, ARG_LDA, ACCESS_UPDATE, a, lda,
                            take_size(&problem, ARG_N, n), lda);
    require_argument(&problem, ARG_FIRST, first >= 1);
    require_argument(&problem, ARG_LAST, last <= lda);
    problem.first = first;
    problem.last = step ? last : 0;
    problem.step = step;
    int64_t count = problem.last < first ? 0 : first + ((int64_t)last - first) * llabs(step);
    problem.pivots = take_array(ARG_PIVOTS, ACCESS_READ, pivots,
                                take_size(&problem, ARG_OTHER, count), sizeof *pivots);
    return problem_submit(handle, &problem, NULL, NULL);
}

/* L D L^T without pivoting: the lower triangle of the LU factors holds L and D. An upper triangle
 * is eliminated from the last row, so its rows and columns are reversed first. */
static int eliminate_symmetric_in_order(const struct solver_problem *problem)
{
    const struct solver_operand *a = &problem->a, full = scratch_matrix(problem, a->rows, a->rows);
    const int n = a->rows, origin = problem->uplo == 'L' ? 0 : n - 1;
    for (int j = 0; j < n; j++)
        for (int i = 0; i < n; i++)
            memcpy(entry_at(&full, i, j),
                   entry_at(a, abs(origin - MAX(i, j)), abs(origin - MIN(i, j))), a->element_bytes);
    int info = eliminate_in_order(problem, full);
    for (int j = 0; j < n; j++)
        for (int i = j; i < n; i++)
            memcpy(entry_at(a, abs(origin - i), abs(origin - j)), entry_at(&full, i, j),
                   a->element_bytes);
    return info ? abs(origin - (info - 1)) + 1 : 0;
}

static int factor_ldl(const struct solver_problem *problem)
{
    if (is_empty(&problem->pivots))
        return eliminate_symmetric_in_order(problem);
    return LAPACK(problem, "sytrf", &problem->uplo, &problem->a.rows, WITH_LD(problem->a),
                  problem->pivots.start, WORK);
}

static struct solver_problem sytrf(enum element type, cublasFillMode_t uplo, int n, void *a,
                                   int lda)
{
    return problem_on_triangle("cuSOLVER's sytrf", type, factor_ldl, uplo, n, a, lda);
}

cusolverStatus_t solver_sytrf_size(const struct solver_overload *overload,
                                   cusolverDnHandle_t handle, int n, void *a, int lda, int *lwork)
{
    return query_elements(handle, sytrf(overload->type, CUBLAS_FILL_MODE_LOWER, n, a, lda), lwork);
}

cusolverStatus_t solver_sytrf(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              cublasFillMode_t uplo, int n, void *a, int lda, int *pivots,
                              void *work, int lwork, int *info)
{
    struct solver_problem problem = sytrf(overload->type, uplo, n, a, lda);
    problem.pivots = take_array(ARG_PIVOTS, ACCESS_WRITE, pivots, pivots ? n : 0, sizeof *pivots);
    take_workspace_elements(&problem, work, lwork);
    return problem_submit(
        handle, &problem,
        PARAMETERS(ARG_UPLO, ARG_N, ARG_A, ARG_LDA, ARG_PIVOTS, ARG_WORK, ARG_WORK_SIZE), info);
}

static int solve_by_ldl(const struct solver_problem *problem)
{
    return LAPACK(problem, "sytrs", &problem->uplo, &problem->b.rows, &problem->b.columns,
                  WITH_LD(problem->a), pivots_to_read(problem, true), WITH_LD(problem->b));
}

static struct solver_problem sytrs(cublasFillMode_t uplo, int64_t n, int64_t nrhs,
                                   cudaDataType type, const void *a, int64_t lda,
                                   cudaDataType b_type, void *b, int64_t ldb)
{
    struct solver_problem problem = problem_begin("cuSOLVER's sytrs", (int)type, solve_by_ldl);
    problem.uplo = take_uplo(&problem, uplo);
    take_system(&problem, n, nrhs, a, lda, b, ldb);
    require_type(&problem, ARG_B_TYPE, b_type, type);
    return problem;
}

cusolverStatus_t solver_cusolverDnXsytrs_bufferSize(cusolverDnHandle_t handle,
                                                    cublasFillMode_t uplo, int64_t n, int64_t nrhs,
                                                    cudaDataType type, const void *a, int64_t lda,
                                                    const int64_t *pivots, cudaDataType b_type,
                                                    void *b, int64_t ldb, size_t *device_bytes,
                                                    size_t *host_bytes)
{
    return query_device_and_host_bytes(handle, sytrs(uplo, n, nrhs, type, a, lda, b_type, b, ldb),
                                       device_bytes, host_bytes);
}

cusolverStatus_t solver_cusolverDnXsytrs(cusolverDnHandle_t handle, cublasFillMode_t uplo,
                                         int64_t n, int64_t nrhs, cudaDataType type, const void *a,
                                         int64_t lda, const int64_t *pivots, cudaDataType b_type,
                                         void *b, int64_t ldb, void *device_work,
                                         size_t device_bytes, void *host_work, size_t host_bytes,
                                         int *info)
{
    struct solver_problem problem = sytrs(uplo, n, nrhs, type, a, lda, b_type, b, ldb);
    problem.pivots =
        take_array(ARG_PIVOTS, ACCESS_READ, pivots, pivots ? problem.a.rows : 0, sizeof *pivots);
    take_workspace_bytes(&problem, device_work, device_bytes);
    return problem_submit(handle, &problem,
                          PARAMETERS(ARG_UPLO, ARG_N, ARG_NRHS, ARG_TYPE, ARG_A, ARG_LDA,
                                     ARG_PIVOTS, ARG_B_TYPE, ARG_B, ARG_LDB, ARG_WORK,
                                     ARG_WORK_SIZE),
                          info);
}

static int invert_by_ldl(const struct solver_problem *problem)
{
    return LAPACK(problem, "sytri", &problem->uplo, &problem->a.rows, WITH_LD(problem->a),
                  pivots_to_read(problem, true), scratch_matrix(problem, problem->a.rows, 2).start);
}

static struct solver_problem sytri(enum element type, cublasFillMode_t uplo, int n, void *a,
                                   int lda, const int *pivots)
{
    struct solver_problem problem =
        problem_on_triangle("cuSOLVER's sytri", type, invert_by_ldl, uplo, n, a, lda);
    problem.pivots = take_array(ARG_PIVOTS, ACCESS_READ, pivots, pivots ? n : 0, sizeof *pivots);
    return problem;
}

cusolverStatus_t solver_sytri_size(const struct solver_overload *overload,
                                   cusolverDnHandle_t handle, cublasFillMode_t uplo, int n, void *a,
                                   int lda, const int *pivots, int *lwork)
{
    return query_elements(handle, sytri(overload->type, uplo, n, a, lda, pivots), lwork);
}

cusolverStatus_t solver_sytri(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              cublasFillMode_t uplo, int n, void *a, int lda, const int *pivots,
                              void *work, int lwork, int *info)
{
    struct solver_problem problem = sytri(overload->type, uplo, n, a, lda, pivots);
    take_workspace_elements(&problem, work, lwork);
    return problem_submit(
        handle, &problem,
        PARAMETERS(ARG_UPLO, ARG_N, ARG_A, ARG_LDA, ARG_PIVOTS, ARG_WORK, ARG_WORK_SIZE), info);
}
