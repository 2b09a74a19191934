/* cuSOLVER's reductions by Householder reflections, to triangular (QR), tridiagonal and bidiagonal
 * form, and the routines that form or apply the unitary matrices of those reflections. */
#include "shim/libs/cusolver/lapack.h"

static int factor_qr(const struct solver_problem *problem)
{
    return LAPACK(problem, "geqrf", &problem->a.rows, &problem->a.columns, WITH_LD(problem->a),
                  problem->tau.start, WORK);
}

static struct solver_problem geqrf(enum element type, int64_t m, int64_t n, const void *a,
                                   int64_t lda, const void *tau)
{
    struct solver_problem problem = problem_begin("cuSOLVER's geqrf", type, factor_qr);
    int rows = take_size(&problem, ARG_M, m), columns = take_size(&problem, ARG_N, n);
    problem.a = take_matrix(&problem, ARG_A, ARG_LDA, ACCESS_UPDATE, a, rows, columns, lda);
    problem.tau = take_vector(&problem, ARG_TAU, ACCESS_WRITE, tau, MIN(rows, columns));
    return problem;
}

cusolverStatus_t solver_geqrf_size(const struct solver_overload *overload,
                                   cusolverDnHandle_t handle, int m, int n, void *a, int lda,
                                   int *lwork)
{
    return query_elements(handle, geqrf(overload->type, m, n, a, lda, NULL), lwork);
}

cusolverStatus_t solver_geqrf(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              int m, int n, void *a, int lda, void *tau, void *work, int lwork,
                              int *info)
{
    struct solver_problem problem = geqrf(overload->type, m, n, a, lda, tau);
    take_workspace_elements(&problem, work, lwork);
    return problem_submit(
        handle, &problem,
        PARAMETERS(ARG_M, ARG_N, ARG_A, ARG_LDA, ARG_TAU, ARG_WORK, ARG_WORK_SIZE), info);
}

cusolverStatus_t solver_cusolverDnXgeqrf_bufferSize(cusolverDnHandle_t handle,
                                                    cusolverDnParams_t params, int64_t m, int64_t n,
                                                    cudaDataType type, const void *a, int64_t lda,
                                                    cudaDataType tau_type, const void *tau,
                                                    cudaDataType compute, size_t *device_bytes,
                                                    size_t *host_bytes)
{
    return query_device_and_host_bytes(handle, geqrf((int)type, m, n, a, lda, tau), device_bytes,
                                       host_bytes);
}

cusolverStatus_t solver_cusolverDnXgeqrf(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                         int64_t m, int64_t n, cudaDataType type, void *a,
                                         int64_t lda, cudaDataType tau_type, void *tau,
                                         cudaDataType compute, void *device_work,
                                         size_t device_bytes, void *host_work, size_t host_bytes,
                                         int *info)
{
    struct solver_problem problem = geqrf((int)type, m, n, a, lda, tau);
    require_type(&problem, ARG_TAU_TYPE, tau_type, type);
    require_type(&problem, ARG_COMPUTE, compute, type);
    take_workspace_bytes(&problem, device_work, device_bytes);
    return problem_submit(handle, &problem,
                          PARAMETERS(ARG_PARAMS, ARG_M, ARG_N, ARG_TYPE, ARG_A, ARG_LDA,
                                     ARG_TAU_TYPE, ARG_TAU, ARG_COMPUTE, ARG_WORK, ARG_WORK_SIZE),
                          info);
}

static int form_q(const struct solver_problem *problem)
{
    return LAPACK(problem, "orgqr/ungqr", &problem->a.rows, &problem->a.columns, &problem->tau.rows,
                  WITH_LD(problem->a), problem->tau.start, WORK);
}

static struct solver_problem orgqr(enum element type, int m, int n, int k, const void *a, int lda,
                                   const void *tau)
{
    struct solver_problem problem = problem_begin("cuSOLVER's orgqr", type, form_q);
    m = take_size(&problem, ARG_M, m);
    require_argument(&problem, ARG_N, take_size(&problem, ARG_N, n) <= m);
    require_argument(&problem, ARG_K, take_size(&problem, ARG_K, k) <= n);
    problem.a = take_matrix(&problem, ARG_A, ARG_LDA, ACCESS_UPDATE, a, m, n, lda);
    problem.tau = take_vector(&problem, ARG_TAU, ACCESS_READ, tau, k);
    return problem;
}

cusolverStatus_t solver_orgqr_size(const struct solver_overload *overload,
                                   cusolverDnHandle_t handle, int m, int n, int k, const void *a,
                                   int lda, const void *tau, int *lwork)
{
    return query_elements(handle, orgqr(overload->type, m, n, k, a, lda, tau), lwork);
}

cusolverStatus_t solver_orgqr(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              int m, int n, int k, void *a, int lda, const void *tau, void *work,
                              int lwork, int *info)
{
    struct solver_problem problem = orgqr(overload->type, m, n, k, a, lda, tau);
    take_workspace_elements(&problem, work, lwork);
    return problem_submit(
        handle, &problem,
        PARAMETERS(ARG_M, ARG_N, ARG_K, ARG_A, ARG_LDA, ARG_TAU, ARG_WORK, ARG_WORK_SIZE), info);
}

/* Takes the parameters from `trans` to `n` of a product with Q, and returns the order of Q. */
static int take_product(struct solver_problem *problem, cublasOperation_t trans, int m, int n)
{
    problem->trans = take_trans(problem, trans);
    require_argument(problem, ARG_TRANS,
                     problem->trans != 'T' || !element_is_complex(problem->type));
    int rows = take_size(problem, ARG_M, m), columns = take_size(problem, ARG_N, n);
    return problem->side == 'L' ? rows : columns;
}

/* Works on a copy of the reflectors, because LAPACK changes them while it applies them, and another
 * stream may be reading them. */
static int apply_q(const struct solver_problem *problem)
{
    const struct solver_operand *c = &problem->b, reflections = scratch_copy(problem, &problem->a);
    return LAPACK(problem, "ormqr/unmqr", &problem->side, &problem->trans, &c->rows, &c->columns,
                  &problem->tau.rows, WITH_LD(reflections), problem->tau.start, WITH_LD(*c), WORK);
}

static struct solver_problem ormqr(enum element type, cublasSideMode_t side,
                                   cublasOperation_t trans, int m, int n, int k, const void *a,
                                   int lda, const void *tau, const void *c, int ldc)
{
    struct solver_problem problem = problem_begin("cuSOLVER's ormqr", type, apply_q);
    problem.side = take_side(&problem, side);
    int order = take_product(&problem, trans, m, n);
    require_argument(&problem, ARG_K, take_size(&problem, ARG_K, k) <= order);
    problem.a = take_matrix(&problem, ARG_A, ARG_LDA, ACCESS_READ, a, order, k, lda);
    problem.tau = take_vector(&problem, ARG_TAU, ACCESS_READ, tau, k);
    problem.b = take_matrix(&problem, ARG_C, ARG_LDC, ACCESS_UPDATE, c, m, n, ldc);
    return problem;
}

cusolverStatus_t solver_ormqr_size(const struct solver_overload *overload,
                                   cusolverDnHandle_t handle, cublasSideMode_t side,
                                   cublasOperation_t trans, int m, int n, int k, const void *a,
                                   int lda, const void *tau, const void *c, int ldc, int *lwork)
{
    return query_elements(handle, ormqr(overload->type, side, trans, m, n, k, a, lda, tau, c, ldc),
                          lwork);
}

cusolverStatus_t solver_ormqr(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              cublasSideMode_t side, cublasOperation_t trans, int m, int n, int k,
                              const void *a, int lda, const void *tau, void *c, int ldc, void *work,
                              int lwork, int *info)
{
    struct solver_problem problem =
        ormqr(overload->type, side, trans, m, n, k, a, lda, tau, c, ldc);
    take_workspace_elements(&problem, work, lwork);
    return problem_submit(handle, &problem,
                          PARAMETERS(ARG_SIDE, ARG_TRANS, ARG_M, ARG_N, ARG_K, ARG_A, ARG_LDA,
                                     ARG_TAU, ARG_C, ARG_LDC, ARG_WORK, ARG_WORK_SIZE),
                          info);
}

static int form_block_reflector(const struct solver_problem *problem)
{
    BLAS(problem->type, "larft", "F", "C", &problem->a.rows, &problem->a.columns,
         WITH_LD(problem->a), problem->tau.start, WITH_LD(problem->x));
    return 0;
}

static struct solver_problem larft(cusolverDirectMode_t direction, cusolverStorevMode_t storage,
                                   int64_t n, int64_t k, cudaDataType type, const void *v,
                                   int64_t ldv, const void *tau, void *t, int64_t ldt)
{
    struct solver_problem problem =
        problem_begin("cuSOLVER's larft", (int)type, form_block_reflector);
    require_argument(&problem, ARG_OTHER, direction == CUBLAS_DIRECT_FORWARD);
    require_argument(&problem, ARG_OTHER, storage == CUBLAS_STOREV_COLUMNWISE);
    int order = take_size(&problem, ARG_N, n), count = take_size(&problem, ARG_K, k);
    require_argument(&problem, ARG_K, k <= n);
    problem.a = take_matrix(&problem, ARG_V, ARG_LDV, ACCESS_READ, v, order, count, ldv);
    problem.tau = take_vector(&problem, ARG_TAU, ACCESS_READ, tau, count);
    problem.x = take_matrix(&problem, ARG_OTHER, ARG_OTHER, ACCESS_WRITE, t, count, count, ldt);
    return problem;
}

cusolverStatus_t solver_cusolverDnXlarft_bufferSize(
    cusolverDnHandle_t handle, cusolverDnParams_t params, cusolverDirectMode_t direction,
    cusolverStorevMode_t storage, int64_t n, int64_t k, cudaDataType type, const void *v,
    int64_t ldv, cudaDataType tau_type, const void *tau, cudaDataType t_type, void *t, int64_t ldt,
    cudaDataType compute, size_t *device_bytes, size_t *host_bytes)
{
    return query_device_and_host_bytes(handle,
                                       larft(direction, storage, n, k, type, v, ldv, tau, t, ldt),
                                       device_bytes, host_bytes);
}

cusolverStatus_t solver_cusolverDnXlarft(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                         cusolverDirectMode_t direction,
                                         cusolverStorevMode_t storage, int64_t n, int64_t k,
                                         cudaDataType type, const void *v, int64_t ldv,
                                         cudaDataType tau_type, const void *tau,
                                         cudaDataType t_type, void *t, int64_t ldt,
                                         cudaDataType compute, void *device_work,
                                         size_t device_bytes, void *host_work, size_t host_bytes)
{
    struct solver_problem problem = larft(direction, storage, n, k, type, v, ldv, tau, t, ldt);
    require_type(&problem, ARG_TAU_TYPE, tau_type, type);
    require_type(&problem, ARG_OTHER, t_type, type);
    require_type(&problem, ARG_COMPUTE, compute, type);
    take_workspace_bytes(&problem, device_work, device_bytes);
    return problem_submit(handle, &problem, NULL, NULL);
}

static int tridiagonalise(const struct solver_problem *problem)
{
    return LAPACK(problem, "sytrd/hetrd", &problem->uplo, &problem->a.rows, WITH_LD(problem->a),
                  problem->values.start, problem->off_diagonal.start, problem->tau.start, WORK);
}

static struct solver_problem sytrd(enum element type, cublasFillMode_t uplo, int n, const void *a,
                                   int lda, const void *d, const void *e, const void *tau)
{
    struct solver_problem problem =
        problem_on_triangle("cuSOLVER's sytrd", type, tridiagonalise, uplo, n, a, lda);
    problem.values = take_real_vector(&problem, ARG_D, ACCESS_WRITE, d, n);
    problem.off_diagonal = take_real_vector(&problem, ARG_E, ACCESS_WRITE, e, problem.a.rows - 1);
    problem.tau = take_vector(&problem, ARG_TAU, ACCESS_WRITE, tau, problem.a.rows - 1);
    return problem;
}

cusolverStatus_t solver_sytrd_size(const struct solver_overload *overload,
                                   cusolverDnHandle_t handle, cublasFillMode_t uplo, int n,
                                   const void *a, int lda, const void *d, const void *e,
                                   const void *tau, int *lwork)
{
    return query_elements(handle, sytrd(overload->type, uplo, n, a, lda, d, e, tau), lwork);
}

cusolverStatus_t solver_sytrd(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              cublasFillMode_t uplo, int n, void *a, int lda, void *d, void *e,
                              void *tau, void *work, int lwork, int *info)
{
    struct solver_problem problem = sytrd(overload->type, uplo, n, a, lda, d, e, tau);
    take_workspace_elements(&problem, work, lwork);
    return problem_submit(
        handle, &problem,
        PARAMETERS(ARG_UPLO, ARG_N, ARG_A, ARG_LDA, ARG_D, ARG_E, ARG_TAU, ARG_WORK, ARG_WORK_SIZE),
        info);
}

static int form_tridiagonal_q(const struct solver_problem *problem)
{
    return LAPACK(problem, "orgtr/ungtr", &problem->uplo, &problem->a.rows, WITH_LD(problem->a),
                  problem->tau.start, WORK);
}

static struct solver_problem orgtr(enum element type, cublasFillMode_t uplo, int n, const void *a,
                                   int lda, const void *tau)
{
    struct solver_problem problem =
        problem_on_triangle("cuSOLVER's orgtr", type, form_tridiagonal_q, uplo, n, a, lda);
    problem.tau = take_vector(&problem, ARG_TAU, ACCESS_READ, tau, problem.a.rows - 1);
    return problem;
}

cusolverStatus_t solver_orgtr_size(const struct solver_overload *overload,
                                   cusolverDnHandle_t handle, cublasFillMode_t uplo, int n,
                                   const void *a, int lda, const void *tau, int *lwork)
{
    return query_elements(handle, orgtr(overload->type, uplo, n, a, lda, tau), lwork);
}

cusolverStatus_t solver_orgtr(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              cublasFillMode_t uplo, int n, void *a, int lda, const void *tau,
                              void *work, int lwork, int *info)
{
    struct solver_problem problem = orgtr(overload->type, uplo, n, a, lda, tau);
    take_workspace_elements(&problem, work, lwork);
    return problem_submit(
        handle, &problem,
        PARAMETERS(ARG_UPLO, ARG_N, ARG_A, ARG_LDA, ARG_TAU, ARG_WORK, ARG_WORK_SIZE), info);
}

static int apply_tridiagonal_q(const struct solver_problem *problem)
{
    const struct solver_operand *c = &problem->b, reflections = scratch_copy(problem, &problem->a);
    return LAPACK(problem, "ormtr/unmtr", &problem->side, &problem->uplo, &problem->trans, &c->rows,
                  &c->columns, WITH_LD(reflections), problem->tau.start, WITH_LD(*c), WORK);
}

static struct solver_problem ormtr(enum element type, cublasSideMode_t side, cublasFillMode_t uplo,
                                   cublasOperation_t trans, int m, int n, const void *a, int lda,
                                   const void *tau, const void *c, int ldc)
{
    struct solver_problem problem = problem_begin("cuSOLVER's ormtr", type, apply_tridiagonal_q);
    problem.side = take_side(&problem, side);
    problem.uplo = take_uplo(&problem, uplo);
    int order = take_product(&problem, trans, m, n);
    problem.a = take_matrix(&problem, ARG_A, ARG_LDA, ACCESS_READ, a, order, order, lda);
    problem.tau = take_vector(&problem, ARG_TAU, ACCESS_READ, tau, order - 1);
    problem.b = take_matrix(&problem, ARG_C, ARG_LDC, ACCESS_UPDATE, c, m, n, ldc);
    return problem;
}

cusolverStatus_t solver_ormtr_size(const struct solver_overload *overload,
                                   cusolverDnHandle_t handle, cublasSideMode_t side,
                                   cublasFillMode_t uplo, cublasOperation_t trans, int m, int n,
                                   const void *a, int lda, const void *tau, const void *c, int ldc,
                                   int *lwork)
{
    return query_elements(
        handle, ormtr(overload->type, side, uplo, trans, m, n, a, lda, tau, c, ldc), lwork);
}

cusolverStatus_t solver_ormtr(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              cublasSideMode_t side, cublasFillMode_t uplo, cublasOperation_t trans,
                              int m, int n, void *a, int lda, void *tau, void *c, int ldc,
                              void *work, int lwork, int *info)
{
    struct solver_problem problem =
        ormtr(overload->type, side, uplo, trans, m, n, a, lda, tau, c, ldc);
    take_workspace_elements(&problem, work, lwork);
    return problem_submit(handle, &problem,
                          PARAMETERS(ARG_SIDE, ARG_UPLO, ARG_TRANS, ARG_M, ARG_N, ARG_A, ARG_LDA,
                                     ARG_TAU, ARG_C, ARG_LDC, ARG_WORK, ARG_WORK_SIZE),
                          info);
}

static int bidiagonalise(const struct solver_problem *problem)
{
    return LAPACK(problem, "gebrd", &problem->a.rows, &problem->a.columns, WITH_LD(problem->a),
                  problem->values.start, problem->off_diagonal.start, problem->tau.start,
                  problem->right_tau.start, WORK);
}

static struct solver_problem gebrd(enum element type, int m, int n, void *a, int lda)
{
    struct solver_problem problem = problem_begin("cuSOLVER's gebrd", type, bidiagonalise);
    int rows = take_size(&problem, ARG_M, m), columns = take_size(&problem, ARG_N, n);
    problem.a = take_matrix(&problem, ARG_A, ARG_LDA, ACCESS_UPDATE, a, rows, columns, lda);
    return problem;
}

cusolverStatus_t solver_gebrd_size(const struct solver_overload *overload,
                                   cusolverDnHandle_t handle, int m, int n, int *lwork)
{
    return query_elements(handle, gebrd(overload->type, m, n, NULL, MAX(m, 1)), lwork);
}

cusolverStatus_t solver_gebrd(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              int m, int n, void *a, int lda, void *d, void *e, void *tauq,
                              void *taup, void *work, int lwork, int *info)
{
    struct solver_problem problem = gebrd(overload->type, m, n, a, lda);
    require_argument(&problem, ARG_N, n <= m);
    problem.values = take_real_vector(&problem, ARG_D, ACCESS_WRITE, d, n);
    problem.off_diagonal =
        take_real_vector(&problem, ARG_E, ACCESS_WRITE, e, problem.a.columns - 1);
    problem.tau = take_vector(&problem, ARG_TAUQ, ACCESS_WRITE, tauq, n);
    problem.right_tau = take_vector(&problem, ARG_TAUP, ACCESS_WRITE, taup, n);
    take_workspace_elements(&problem, work, lwork);
    return problem_submit(handle, &problem,
                          PARAMETERS(ARG_M, ARG_N, ARG_A, ARG_LDA, ARG_D, ARG_E, ARG_TAUQ, ARG_TAUP,
                                     ARG_WORK, ARG_WORK_SIZE),
                          info);
}

static int form_bidiagonal_factor(const struct solver_problem *problem)
{
    return LAPACK(problem, "orgbr/ungbr", problem->side == 'L' ? "Q" : "P", &problem->a.rows,
                  &problem->a.columns, &problem->reflectors, WITH_LD(problem->a),
                  problem->tau.start, WORK);
}

static struct solver_problem orgbr(enum element type, cublasSideMode_t side, int m, int n, int k,
                                   const void *a, int lda, const void *tau)
{
    struct solver_problem problem = problem_begin("cuSOLVER's orgbr", type, form_bidiagonal_factor);
    problem.side = take_side(&problem, side);
    m = take_size(&problem, ARG_M, m);
    n = take_size(&problem, ARG_N, n);
    problem.reflectors = take_size(&problem, ARG_K, k);
    int order = problem.side == 'L' ? m : n, wanted = problem.side == 'L' ? n : m;
    require_argument(&problem, ARG_N, wanted <= order && wanted >= MIN(order, k));
    problem.a = take_matrix(&problem, ARG_A, ARG_LDA, ACCESS_UPDATE, a, m, n, lda);
    problem.tau = take_vector(&problem, ARG_TAU, ACCESS_READ, tau, MIN(order, k));
    return problem;
}

cusolverStatus_t solver_orgbr_size(const struct solver_overload *overload,
                                   cusolverDnHandle_t handle, cublasSideMode_t side, int m, int n,
                                   int k, const void *a, int lda, const void *tau, int *lwork)
{
    return query_elements(handle, orgbr(overload->type, side, m, n, k, a, lda, tau), lwork);
}

cusolverStatus_t solver_orgbr(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              cublasSideMode_t side, int m, int n, int k, void *a, int lda,
                              const void *tau, void *work, int lwork, int *info)
{
    struct solver_problem problem = orgbr(overload->type, side, m, n, k, a, lda, tau);
    take_workspace_elements(&problem, work, lwork);
    return problem_submit(
        handle, &problem,
        PARAMETERS(ARG_SIDE, ARG_M, ARG_N, ARG_K, ARG_A, ARG_LDA, ARG_TAU, ARG_WORK, ARG_WORK_SIZE),
        info);
}
