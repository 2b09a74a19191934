/* cuSOLVER's Cholesky factorisation and solver, and the routines on triangles that invert a matrix
 * from its factor: potrf, potrs, potri, lauum and trtri. */
#include <complex.h>
#include <math.h>

#include "shim/libs/cusolver/lapack.h"

static int factor(const struct solver_problem *problem)
{
    const struct solver_operand *a = &problem->a;
    int info = LAPACK(problem, "potrf", &problem->uplo, &a->rows, WITH_LD(*a));
    /* OpenBLAS takes a NaN for a positive number. */
    for (int i = 0; i < a->rows && !info; i++)
        if (isnan(creal(element_get(problem->type, entry_at(a, i, i)))))
            info = i + 1;
    return info;
}

static struct solver_problem potrf(enum element type, cublasFillMode_t uplo, int64_t n,
                                   const void *a, int64_t lda)
{
    return problem_on_triangle("cuSOLVER's potrf", type, factor, uplo, n, a, lda);
}

/* This query serves potri and lauum too. */
cusolverStatus_t solver_potrf_size(const struct solver_overload *overload,
                                   cusolverDnHandle_t handle, cublasFillMode_t uplo, int n, void *a,
                                   int lda, int *lwork)
{
    return query_elements(handle, potrf(overload->type, uplo, n, a, lda), lwork);
}

cusolverStatus_t solver_potrf(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              cublasFillMode_t uplo, int n, void *a, int lda, void *work, int lwork,
                              int *info)
{
    struct solver_problem problem = potrf(overload->type, uplo, n, a, lda);
    take_workspace_elements(&problem, work, lwork);
    return problem_submit(handle, &problem,
                          PARAMETERS(ARG_UPLO, ARG_N, ARG_A, ARG_LDA, ARG_WORK, ARG_WORK_SIZE),
                          info);
}

cusolverStatus_t solver_potrf_batched(const struct solver_overload *overload,
                                      cusolverDnHandle_t handle, cublasFillMode_t uplo, int n,
                                      void *a, int lda, int *info, int batch)
{
    struct solver_problem problem = potrf(overload->type, uplo, n, a, lda);
    problem.a.is_pointer_array = true;
    take_batch(&problem, batch);
    return problem_submit(handle, &problem,
                          PARAMETERS(ARG_UPLO, ARG_N, ARG_A, ARG_LDA, ARG_INFO, ARG_BATCH), info);
}

cusolverStatus_t solver_cusolverDnXpotrf_bufferSize(cusolverDnHandle_t handle,
                                                    cusolverDnParams_t params,
                                                    cublasFillMode_t uplo, int64_t n,
                                                    cudaDataType type, const void *a, int64_t lda,
                                                    cudaDataType compute, size_t *device_bytes,
                                                    size_t *host_bytes)
{
    return query_device_and_host_bytes(handle, potrf((int)type, uplo, n, a, lda), device_bytes,
                                       host_bytes);
}

cusolverStatus_t solver_cusolverDnXpotrf(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                         cublasFillMode_t uplo, int64_t n, cudaDataType type,
                                         void *a, int64_t lda, cudaDataType compute,
                                         void *device_work, size_t device_bytes, void *host_work,
                                         size_t host_bytes, int *info)
{
    struct solver_problem problem = potrf((int)type, uplo, n, a, lda);
    require_type(&problem, ARG_COMPUTE, compute, type);
    take_workspace_bytes(&problem, device_work, device_bytes);
    return problem_submit(handle, &problem,
                          PARAMETERS(ARG_PARAMS, ARG_UPLO, ARG_N, ARG_TYPE, ARG_A, ARG_LDA,
                                     ARG_COMPUTE, ARG_WORK, ARG_WORK_SIZE),
                          info);
}

static int solve(const struct solver_problem *problem)
{
    return LAPACK(problem, "potrs", &problem->uplo, &problem->b.rows, &problem->b.columns,
                  WITH_LD(problem->a), WITH_LD(problem->b));
}

static struct solver_problem potrs(enum element type, cublasFillMode_t uplo, int64_t n,
                                   int64_t nrhs, const void *a, int64_t lda, void *b, int64_t ldb)
{
    struct solver_problem problem = problem_begin("cuSOLVER's potrs", type, solve);
    problem.uplo = take_uplo(&problem, uplo);
    take_system(&problem, n, nrhs, a, lda, b, ldb);
    return problem;
}

cusolverStatus_t solver_potrs(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              cublasFillMode_t uplo, int n, int nrhs, const void *a, int lda,
                              void *b, int ldb, int *info)
{
    struct solver_problem problem = potrs(overload->type, uplo, n, nrhs, a, lda, b, ldb);
    return problem_submit(handle, &problem,
                          PARAMETERS(ARG_UPLO, ARG_N, ARG_NRHS, ARG_A, ARG_LDA, ARG_B, ARG_LDB),
                          info);
}

cusolverStatus_t solver_potrs_batched(const struct solver_overload *overload,
                                      cusolverDnHandle_t handle, cublasFillMode_t uplo, int n,
                                      int nrhs, void *a, int lda, void *b, int ldb, int *info,
                                      int batch)
{
    struct solver_problem problem = potrs(overload->type, uplo, n, nrhs, a, lda, b, ldb);
    require_argument(&problem, ARG_NRHS, nrhs <= 1);
    problem.a.is_pointer_array = problem.b.is_pointer_array = problem.one_info = true;
    take_batch(&problem, batch);
    return problem_submit(
        handle, &problem,
        PARAMETERS(ARG_UPLO, ARG_N, ARG_NRHS, ARG_A, ARG_LDA, ARG_B, ARG_LDB, ARG_INFO, ARG_BATCH),
        info);
}

cusolverStatus_t solver_cusolverDnXpotrs(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                         cublasFillMode_t uplo, int64_t n, int64_t nrhs,
                                         cudaDataType type, const void *a, int64_t lda,
                                         cudaDataType b_type, void *b, int64_t ldb, int *info)
{
    struct solver_problem problem = potrs((int)type, uplo, n, nrhs, a, lda, b, ldb);
    require_type(&problem, ARG_B_TYPE, b_type, type);
    return problem_submit(handle, &problem,
                          PARAMETERS(ARG_PARAMS, ARG_UPLO, ARG_N, ARG_NRHS, ARG_TYPE, ARG_A,
                                     ARG_LDA, ARG_B_TYPE, ARG_B, ARG_LDB),
                          info);
}

static int invert(const struct solver_problem *problem)
{
    return LAPACK(problem, "potri", &problem->uplo, &problem->a.rows, WITH_LD(problem->a));
}

static int multiply_by_adjoint(const struct solver_problem *problem)
{
    return LAPACK(problem, "lauum", &problem->uplo, &problem->a.rows, WITH_LD(problem->a));
}

static int invert_triangle(const struct solver_problem *problem)
{
    return LAPACK(problem, "trtri", &problem->uplo, &problem->diag, &problem->a.rows,
                  WITH_LD(problem->a));
}

cusolverStatus_t solver_potri(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              cublasFillMode_t uplo, int n, void *a, int lda, void *work, int lwork,
                              int *info)
{
    struct solver_problem problem =
        problem_on_triangle("cuSOLVER's potri", overload->type, invert, uplo, n, a, lda);
    take_workspace_elements(&problem, work, lwork);
    return problem_submit(handle, &problem,
                          PARAMETERS(ARG_UPLO, ARG_N, ARG_A, ARG_LDA, ARG_WORK, ARG_WORK_SIZE),
                          info);
}

cusolverStatus_t solver_lauum(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              cublasFillMode_t uplo, int n, void *a, int lda, void *work, int lwork,
                              int *info)
{
    struct solver_problem problem = problem_on_triangle("cuSOLVER's lauum", overload->type,
                                                        multiply_by_adjoint, uplo, n, a, lda);
    take_workspace_elements(&problem, work, lwork);
    return problem_submit(handle, &problem,
                          PARAMETERS(ARG_UPLO, ARG_N, ARG_A, ARG_LDA, ARG_WORK, ARG_WORK_SIZE),
                          info);
}

static struct solver_problem trtri(cublasFillMode_t uplo, cublasDiagType_t diag, int64_t n,
                                   cudaDataType type, void *a, int64_t lda)
{
    struct solver_problem problem =
        problem_on_triangle("cuSOLVER's trtri", (int)type, invert_triangle, uplo, n, a, lda);
    require_argument(&problem, ARG_DIAG, diag <= CUBLAS_DIAG_UNIT);
    problem.diag = diag == CUBLAS_DIAG_UNIT ? 'U' : 'N';
    return problem;
}

cusolverStatus_t solver_cusolverDnXtrtri_bufferSize(cusolverDnHandle_t handle,
                                                    cublasFillMode_t uplo, cublasDiagType_t diag,
                                                    int64_t n, cudaDataType type, void *a,
                                                    int64_t lda, size_t *device_bytes,
                                                    size_t *host_bytes)
{
    return query_device_and_host_bytes(handle, trtri(uplo, diag, n, type, a, lda), device_bytes,
                                       host_bytes);
}

cusolverStatus_t solver_cusolverDnXtrtri(cusolverDnHandle_t handle, cublasFillMode_t uplo,
                                         cublasDiagType_t diag, int64_t n, cudaDataType type,
                                         void *a, int64_t lda, void *device_work,
                                         size_t device_bytes, void *host_work, size_t host_bytes,
                                         int *info)
{
    struct solver_problem problem = trtri(uplo, diag, n, type, a, lda);
    take_workspace_bytes(&problem, device_work, device_bytes);
    return problem_submit(
        handle, &problem,
        PARAMETERS(ARG_UPLO, ARG_DIAG, ARG_N, ARG_TYPE, ARG_A, ARG_LDA, ARG_WORK, ARG_WORK_SIZE),
        info);
}
