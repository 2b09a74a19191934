/* Reductions by reflections, to triangular, tridiagonal and bidiagonal form, and the unitary
 * matrices that those reflections make. */
#include "shim/libs/cusolver/lapack.h"

static int factor_qr(const struct task *task)
{
    return LAPACK(task, "geqrf", &task->a.rows, &task->a.columns, WITH_LD(task->a), task->tau.start,
                  WORK);
}

static struct task geqrf(enum element type, int64_t m, int64_t n, const void *a, int64_t lda,
                         const void *tau)
{
    struct task task = task_begin("cuSOLVER's geqrf", type, factor_qr);
    int rows = SIZE(&task, m), columns = SIZE(&task, n);
    task.a = MATRIX(&task, ACCESS_UPDATE, a, rows, columns, lda);
    task.tau = VECTOR(&task, ACCESS_WRITE, tau, MIN(rows, columns));
    return task;
}

cusolverStatus_t solver_geqrf_size(enum element type, cusolverDnHandle_t handle, int m, int n,
                                   void *a, int lda, int *lwork)
{
    return task_size(handle, geqrf(type, m, n, a, lda, NULL), lwork);
}

cusolverStatus_t solver_geqrf(enum element type, cusolverDnHandle_t handle, int m, int n, void *a,
                              int lda, void *tau, void *work, int lwork, int *info)
{
    struct task task = geqrf(type, m, n, a, lda, tau);
    WORKSPACE(&task, work, lwork);
    return task_submit(handle, &task, "m n a lda tau work lwork", info);
}

cusolverStatus_t solver_cusolverDnXgeqrf_bufferSize(cusolverDnHandle_t handle,
                                                    cusolverDnParams_t params, int64_t m, int64_t n,
                                                    cudaDataType type, const void *a, int64_t lda,
                                                    cudaDataType tau_type, const void *tau,
                                                    cudaDataType compute, size_t *device_bytes,
                                                    size_t *host_bytes)
{
    return task_sizes(handle, geqrf((int)type, m, n, a, lda, tau), device_bytes, host_bytes);
}

cusolverStatus_t solver_cusolverDnXgeqrf(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                         int64_t m, int64_t n, cudaDataType type, void *a,
                                         int64_t lda, cudaDataType tau_type, void *tau,
                                         cudaDataType compute, WORKSPACES, int *info)
{
    struct task task = geqrf((int)type, m, n, a, lda, tau);
    REQUIRE_TYPE(&task, tau_type, type);
    REQUIRE_TYPE(&task, compute, type);
    WORKSPACE_BYTES(&task, device_work, device_bytes);
    return task_submit(handle, &task,
                       "params m n type a lda tau_type tau compute device_work device_bytes", info);
}

static int form_q(const struct task *task)
{
    return LAPACK(task, "orgqr/ungqr", &task->a.rows, &task->a.columns, &task->tau.rows,
                  WITH_LD(task->a), task->tau.start, WORK);
}

static struct task orgqr(enum element type, int m, int n, int k, const void *a, int lda,
                         const void *tau)
{
    struct task task = task_begin("cuSOLVER's orgqr", type, form_q);
    m = SIZE(&task, m);
    require(&task, "n", SIZE(&task, n) <= m);
    require(&task, "k", SIZE(&task, k) <= n);
    task.a = MATRIX(&task, ACCESS_UPDATE, a, m, n, lda);
    task.tau = VECTOR(&task, ACCESS_READ, tau, k);
    return task;
}

cusolverStatus_t solver_orgqr_size(enum element type, cusolverDnHandle_t handle, int m, int n,
                                   int k, const void *a, int lda, const void *tau, int *lwork)
{
    return task_size(handle, orgqr(type, m, n, k, a, lda, tau), lwork);
}

cusolverStatus_t solver_orgqr(enum element type, cusolverDnHandle_t handle, int m, int n, int k,
                              void *a, int lda, const void *tau, void *work, int lwork, int *info)
{
    struct task task = orgqr(type, m, n, k, a, lda, tau);
    WORKSPACE(&task, work, lwork);
    return task_submit(handle, &task, "m n k a lda tau work lwork", info);
}

/* Takes the parameters from `trans` to `n` of a product with Q, and returns the order of Q. */
static int take_product(struct task *task, cublasOperation_t trans, int m, int n)
{
    task->trans = take_trans(task, trans);
    require(task, "trans", task->trans != 'T' || !element_is_complex(task->type));
    int rows = SIZE(task, m), columns = SIZE(task, n);
    return task->side == 'L' ? rows : columns;
}

/* LAPACK writes on the reflections while it applies them, and another stream may be reading. */
static int apply_q(const struct task *task)
{
    const struct operand *c = &task->b, reflections = scratch_copy(task, &task->a);
    return LAPACK(task, "ormqr/unmqr", &task->side, &task->trans, &c->rows, &c->columns,
                  &task->tau.rows, WITH_LD(reflections), task->tau.start, WITH_LD(*c), WORK);
}

static struct task ormqr(enum element type, cublasSideMode_t side, cublasOperation_t trans, int m,
                         int n, int k, const void *a, int lda, const void *tau, const void *c,
                         int ldc)
{
    struct task task = task_begin("cuSOLVER's ormqr", type, apply_q);
    task.side = take_side(&task, side);
    int order = take_product(&task, trans, m, n);
    require(&task, "k", SIZE(&task, k) <= order);
    task.a = MATRIX(&task, ACCESS_READ, a, order, k, lda);
    task.tau = VECTOR(&task, ACCESS_READ, tau, k);
    task.b = MATRIX(&task, ACCESS_UPDATE, c, m, n, ldc);
    return task;
}

cusolverStatus_t solver_ormqr_size(enum element type, cusolverDnHandle_t handle,
                                   cublasSideMode_t side, cublasOperation_t trans, int m, int n,
                                   int k, const void *a, int lda, const void *tau, const void *c,
                                   int ldc, int *lwork)
{
    return task_size(handle, ormqr(type, side, trans, m, n, k, a, lda, tau, c, ldc), lwork);
}

cusolverStatus_t solver_ormqr(enum element type, cusolverDnHandle_t handle, cublasSideMode_t side,
                              cublasOperation_t trans, int m, int n, int k, const void *a, int lda,
                              const void *tau, void *c, int ldc, void *work, int lwork, int *info)
{
    struct task task = ormqr(type, side, trans, m, n, k, a, lda, tau, c, ldc);
    WORKSPACE(&task, work, lwork);
    return task_submit(handle, &task, "side trans m n k a lda tau c ldc work lwork", info);
}

static int form_block_reflector(const struct task *task)
{
    BLAS(task->type, "larft", "F", "C", &task->a.rows, &task->a.columns, WITH_LD(task->a),
         task->tau.start, WITH_LD(task->x));
    return 0;
}

static struct task larft(cusolverDirectMode_t direction, cusolverStorevMode_t storage, int64_t n,
                         int64_t k, cudaDataType type, const void *v, int64_t ldv, const void *tau,
                         void *t, int64_t ldt)
{
    struct task task = task_begin("cuSOLVER's larft", (int)type, form_block_reflector);
    require(&task, "direction", direction == CUBLAS_DIRECT_FORWARD);
    require(&task, "storage", storage == CUBLAS_STOREV_COLUMNWISE);
    int order = SIZE(&task, n), count = SIZE(&task, k);
    require(&task, "k", k <= n);
    task.a = MATRIX(&task, ACCESS_READ, v, order, count, ldv);
    task.tau = VECTOR(&task, ACCESS_READ, tau, count);
    task.x = MATRIX(&task, ACCESS_WRITE, t, count, count, ldt);
    return task;
}

cusolverStatus_t solver_cusolverDnXlarft_bufferSize(
    cusolverDnHandle_t handle, cusolverDnParams_t params, cusolverDirectMode_t direction,
    cusolverStorevMode_t storage, int64_t n, int64_t k, cudaDataType type, const void *v,
    int64_t ldv, cudaDataType tau_type, const void *tau, cudaDataType t_type, void *t, int64_t ldt,
    cudaDataType compute, size_t *device_bytes, size_t *host_bytes)
{
    return task_sizes(handle, larft(direction, storage, n, k, type, v, ldv, tau, t, ldt),
                      device_bytes, host_bytes);
}

cusolverStatus_t solver_cusolverDnXlarft(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                         cusolverDirectMode_t direction,
                                         cusolverStorevMode_t storage, int64_t n, int64_t k,
                                         cudaDataType type, const void *v, int64_t ldv,
                                         cudaDataType tau_type, const void *tau,
                                         cudaDataType t_type, void *t, int64_t ldt,
                                         cudaDataType compute, WORKSPACES)
{
    struct task task = larft(direction, storage, n, k, type, v, ldv, tau, t, ldt);
    REQUIRE_TYPE(&task, tau_type, type);
    REQUIRE_TYPE(&task, t_type, type);
    REQUIRE_TYPE(&task, compute, type);
    WORKSPACE_BYTES(&task, device_work, device_bytes);
    return task_submit(handle, &task, "", NULL);
}

static int tridiagonalise(const struct task *task)
{
    return LAPACK(task, "sytrd/hetrd", &task->uplo, &task->a.rows, WITH_LD(task->a),
                  task->values.start, task->off_diagonal.start, task->tau.start, WORK);
}

static struct task sytrd(enum element type, cublasFillMode_t uplo, int n, const void *a, int lda,
                         const void *d, const void *e, const void *tau)
{
    struct task task = task_on_triangle("cuSOLVER's sytrd", type, tridiagonalise, uplo, n, a, lda);
    task.values = REAL_VECTOR(&task, ACCESS_WRITE, d, n);
    task.off_diagonal = REAL_VECTOR(&task, ACCESS_WRITE, e, task.a.rows - 1);
    task.tau = VECTOR(&task, ACCESS_WRITE, tau, task.a.rows - 1);
    return task;
}

cusolverStatus_t solver_sytrd_size(enum element type, cusolverDnHandle_t handle,
                                   cublasFillMode_t uplo, int n, const void *a, int lda,
                                   const void *d, const void *e, const void *tau, int *lwork)
{
    return task_size(handle, sytrd(type, uplo, n, a, lda, d, e, tau), lwork);
}

cusolverStatus_t solver_sytrd(enum element type, cusolverDnHandle_t handle, cublasFillMode_t uplo,
                              int n, void *a, int lda, void *d, void *e, void *tau, void *work,
                              int lwork, int *info)
{
    struct task task = sytrd(type, uplo, n, a, lda, d, e, tau);
    WORKSPACE(&task, work, lwork);
    return task_submit(handle, &task, "uplo n a lda d e tau work lwork", info);
}

static int form_tridiagonal_q(const struct task *task)
{
    return LAPACK(task, "orgtr/ungtr", &task->uplo, &task->a.rows, WITH_LD(task->a),
                  task->tau.start, WORK);
}

static struct task orgtr(enum element type, cublasFillMode_t uplo, int n, const void *a, int lda,
                         const void *tau)
{
    struct task task =
        task_on_triangle("cuSOLVER's orgtr", type, form_tridiagonal_q, uplo, n, a, lda);
    task.tau = VECTOR(&task, ACCESS_READ, tau, task.a.rows - 1);
    return task;
}

cusolverStatus_t solver_orgtr_size(enum element type, cusolverDnHandle_t handle,
                                   cublasFillMode_t uplo, int n, const void *a, int lda,
                                   const void *tau, int *lwork)
{
    return task_size(handle, orgtr(type, uplo, n, a, lda, tau), lwork);
}

cusolverStatus_t solver_orgtr(enum element type, cusolverDnHandle_t handle, cublasFillMode_t uplo,
                              int n, void *a, int lda, const void *tau, void *work, int lwork,
                              int *info)
{
    struct task task = orgtr(type, uplo, n, a, lda, tau);
    WORKSPACE(&task, work, lwork);
    return task_submit(handle, &task, "uplo n a lda tau work lwork", info);
}

static int apply_tridiagonal_q(const struct task *task)
{
    const struct operand *c = &task->b, reflections = scratch_copy(task, &task->a);
    return LAPACK(task, "ormtr/unmtr", &task->side, &task->uplo, &task->trans, &c->rows,
                  &c->columns, WITH_LD(reflections), task->tau.start, WITH_LD(*c), WORK);
}

static struct task ormtr(enum element type, cublasSideMode_t side, cublasFillMode_t uplo,
                         cublasOperation_t trans, int m, int n, const void *a, int lda,
                         const void *tau, const void *c, int ldc)
{
    struct task task = task_begin("cuSOLVER's ormtr", type, apply_tridiagonal_q);
    task.side = take_side(&task, side);
    task.uplo = take_uplo(&task, uplo);
    int order = take_product(&task, trans, m, n);
    task.a = MATRIX(&task, ACCESS_READ, a, order, order, lda);
    task.tau = VECTOR(&task, ACCESS_READ, tau, order - 1);
    task.b = MATRIX(&task, ACCESS_UPDATE, c, m, n, ldc);
    return task;
}

cusolverStatus_t solver_ormtr_size(enum element type, cusolverDnHandle_t handle,
                                   cublasSideMode_t side, cublasFillMode_t uplo,
                                   cublasOperation_t trans, int m, int n, const void *a, int lda,
                                   const void *tau, const void *c, int ldc, int *lwork)
{
    return task_size(handle, ormtr(type, side, uplo, trans, m, n, a, lda, tau, c, ldc), lwork);
}

cusolverStatus_t solver_ormtr(enum element type, cusolverDnHandle_t handle, cublasSideMode_t side,
                              cublasFillMode_t uplo, cublasOperation_t trans, int m, int n, void *a,
                              int lda, void *tau, void *c, int ldc, void *work, int lwork,
                              int *info)
{
    struct task task = ormtr(type, side, uplo, trans, m, n, a, lda, tau, c, ldc);
    WORKSPACE(&task, work, lwork);
    return task_submit(handle, &task, "side uplo trans m n a lda tau c ldc work lwork", info);
}

static int bidiagonalise(const struct task *task)
{
    return LAPACK(task, "gebrd", &task->a.rows, &task->a.columns, WITH_LD(task->a),
                  task->values.start, task->off_diagonal.start, task->tau.start,
                  task->right_tau.start, WORK);
}

static struct task gebrd(enum element type, int m, int n, void *a, int lda)
{
    struct task task = task_begin("cuSOLVER's gebrd", type, bidiagonalise);
    int rows = SIZE(&task, m), columns = SIZE(&task, n);
    task.a = MATRIX(&task, ACCESS_UPDATE, a, rows, columns, lda);
    return task;
}

cusolverStatus_t solver_gebrd_size(enum element type, cusolverDnHandle_t handle, int m, int n,
                                   int *lwork)
{
    return task_size(handle, gebrd(type, m, n, NULL, MAX(m, 1)), lwork);
}

cusolverStatus_t solver_gebrd(enum element type, cusolverDnHandle_t handle, int m, int n, void *a,
                              int lda, void *d, void *e, void *tauq, void *taup, void *work,
                              int lwork, int *info)
{
    struct task task = gebrd(type, m, n, a, lda);
    require(&task, "n", n <= m);
    task.values = REAL_VECTOR(&task, ACCESS_WRITE, d, n);
    task.off_diagonal = REAL_VECTOR(&task, ACCESS_WRITE, e, task.a.columns - 1);
    task.tau = VECTOR(&task, ACCESS_WRITE, tauq, n);
    task.right_tau = VECTOR(&task, ACCESS_WRITE, taup, n);
    WORKSPACE(&task, work, lwork);
    return task_submit(handle, &task, "m n a lda d e tauq taup work lwork", info);
}

static int form_bidiagonal_factor(const struct task *task)
{
    return LAPACK(task, "orgbr/ungbr", task->side == 'L' ? "Q" : "P", &task->a.rows,
                  &task->a.columns, &task->reflectors, WITH_LD(task->a), task->tau.start, WORK);
}

static struct task orgbr(enum element type, cublasSideMode_t side, int m, int n, int k,
                         const void *a, int lda, const void *tau)
{
    struct task task = task_begin("cuSOLVER's orgbr", type, form_bidiagonal_factor);
    task.side = take_side(&task, side);
    m = SIZE(&task, m);
    n = SIZE(&task, n);
    task.reflectors = SIZE(&task, k);
    int order = task.side == 'L' ? m : n, wanted = task.side == 'L' ? n : m;
    require(&task, "n", wanted <= order && wanted >= MIN(order, k));
    task.a = MATRIX(&task, ACCESS_UPDATE, a, m, n, lda);
    task.tau = VECTOR(&task, ACCESS_READ, tau, MIN(order, k));
    return task;
}

cusolverStatus_t solver_orgbr_size(enum element type, cusolverDnHandle_t handle,
                                   cublasSideMode_t side, int m, int n, int k, const void *a,
                                   int lda, const void *tau, int *lwork)
{
    return task_size(handle, orgbr(type, side, m, n, k, a, lda, tau), lwork);
}

cusolverStatus_t solver_orgbr(enum element type, cusolverDnHandle_t handle, cublasSideMode_t side,
                              int m, int n, int k, void *a, int lda, const void *tau, void *work,
                              int lwork, int *info)
{
    struct task task = orgbr(type, side, m, n, k, a, lda, tau);
    WORKSPACE(&task, work, lwork);
    return task_submit(handle, &task, "side m n k a lda tau work lwork", info);
}
