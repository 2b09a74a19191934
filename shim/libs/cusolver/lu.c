/* Gaussian elimination: A = P L U for any matrix, and A = L D L^T for a symmetric one. */
#include <stdlib.h>

#include "shim/libs/cusolver/lapack.h"

/* LAPACK always pivots. This halves the matrix until one pivot is left, and returns `info`. */
static int eliminate_in_order(const struct task *task, struct operand a)
{
    if (is_empty(&a))
        return 0;
    const int half = MAX(MIN(a.rows, a.columns) / 2, 1);
    const int below = a.rows - half, beside = a.columns - half;
    const struct operand corner = block_of(a, 0, 0, half, half),
                         right = block_of(a, 0, half, half, beside),
                         lower = block_of(a, half, 0, below, half),
                         rest = block_of(a, half, half, below, beside);
    const struct any_element one = element_of(task->type, 1), minus = element_of(task->type, -1);

    int info = half > 1 ? eliminate_in_order(task, corner) : element_get(task->type, a.start) == 0;
    BLAS_SPREAD((double)half * half * beside, task->type, "trsm", "L", "L", "N", "U", &half,
                &beside, &one, WITH_LD(corner), WITH_LD(right));
    BLAS_SPREAD((double)half * half * below, task->type, "trsm", "R", "U", "N", "N", &below, &half,
                &one, WITH_LD(corner), WITH_LD(lower));
    BLAS_SPREAD(2.0 * below * beside * half, task->type, "gemm", "N", "N", &below, &beside, &half,
                &minus, WITH_LD(lower), WITH_LD(right), &one, WITH_LD(rest));
    int later = eliminate_in_order(task, rest);
    return info ? info : later ? half + later : 0;
}

static int factor_lu(const struct task *task)
{
    if (is_empty(&task->pivots))
        return eliminate_in_order(task, task->a);
    int *pivots = pivots_to_write(task);
    int info = LAPACK(task, "getrf", &task->a.rows, &task->a.columns, WITH_LD(task->a), pivots);
    pivots_written(task, pivots);
    return info;
}

static struct task getrf(enum element type, int64_t m, int64_t n, const void *a, int64_t lda)
{
    struct task task = task_begin("cuSOLVER's getrf", type, factor_lu);
    int rows = SIZE(&task, m), columns = SIZE(&task, n);
    task.a = MATRIX(&task, ACCESS_UPDATE, a, rows, columns, lda);
    return task;
}

cusolverStatus_t solver_getrf_size(enum element type, cusolverDnHandle_t handle, int m, int n,
                                   void *a, int lda, int *lwork)
{
    return task_size(handle, getrf(type, m, n, a, lda), lwork);
}

cusolverStatus_t solver_getrf(enum element type, cusolverDnHandle_t handle, int m, int n, void *a,
                              int lda, void *work, int *pivots, int *info)
{
    struct task task = getrf(type, m, n, a, lda);
    task.pivots = INTEGERS(ACCESS_WRITE, pivots, pivots ? MIN(m, n) : 0);
    take_unsized_workspace(&task, work);
    return task_submit(handle, &task, "m n a lda", info);
}

cusolverStatus_t solver_cusolverDnXgetrf_bufferSize(cusolverDnHandle_t handle,
                                                    cusolverDnParams_t params, int64_t m, int64_t n,
                                                    cudaDataType type, const void *a, int64_t lda,
                                                    cudaDataType compute, size_t *device_bytes,
                                                    size_t *host_bytes)
{
    return task_sizes(handle, getrf((int)type, m, n, a, lda), device_bytes, host_bytes);
}

cusolverStatus_t solver_cusolverDnXgetrf(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                         int64_t m, int64_t n, cudaDataType type, void *a,
                                         int64_t lda, int64_t *pivots, cudaDataType compute,
                                         WORKSPACES, int *info)
{
    struct task task = getrf((int)type, m, n, a, lda);
    task.pivots = INTEGERS(ACCESS_WRITE, pivots, pivots ? MIN(task.a.rows, task.a.columns) : 0);
    REQUIRE_TYPE(&task, compute, type);
    WORKSPACE_BYTES(&task, device_work, device_bytes);
    return task_submit(handle, &task,
                       "params m n type a lda pivots compute device_work device_bytes", info);
}

static int solve_by_lu(const struct task *task)
{
    return LAPACK(task, "getrs", &task->trans, &task->b.rows, &task->b.columns, WITH_LD(task->a),
                  pivots_to_read(task, false), WITH_LD(task->b));
}

static struct task getrs(enum element type, cublasOperation_t trans, int64_t n, int64_t nrhs,
                         const void *a, int64_t lda, void *b, int64_t ldb)
{
    struct task task = task_begin("cuSOLVER's getrs", type, solve_by_lu);
    task.trans = take_trans(&task, trans);
    take_system(&task, n, nrhs, a, lda, b, ldb);
    return task;
}

cusolverStatus_t solver_getrs(enum element type, cusolverDnHandle_t handle, cublasOperation_t trans,
                              int n, int nrhs, const void *a, int lda, const int *pivots, void *b,
                              int ldb, int *info)
{
    struct task task = getrs(type, trans, n, nrhs, a, lda, b, ldb);
    task.pivots = INTEGERS(ACCESS_READ, pivots, pivots ? n : 0);
    return task_submit(handle, &task, "trans n nrhs a lda pivots b ldb", info);
}

cusolverStatus_t solver_cusolverDnXgetrs(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                         cublasOperation_t trans, int64_t n, int64_t nrhs,
                                         cudaDataType type, const void *a, int64_t lda,
                                         const int64_t *pivots, cudaDataType b_type, void *b,
                                         int64_t ldb, int *info)
{
    struct task task = getrs((int)type, trans, n, nrhs, a, lda, b, ldb);
    task.pivots = INTEGERS(ACCESS_READ, pivots, pivots ? task.a.rows : 0);
    REQUIRE_TYPE(&task, b_type, type);
    return task_submit(handle, &task, "params trans n nrhs type a lda pivots b_type b ldb", info);
}

static int swap_rows(const struct task *task)
{
    const struct operand *a = &task->a;
    const int *pivots = task->pivots.start;
    for (int done = 0; done <= task->last - task->first; done++) {
        int row = task->step > 0 ? task->first + done : task->last - done;
        int other = pivots[task->first - 1 + (row - task->first) * abs(task->step)];
        if (other < 1 || other > a->rows)
            task_abandon(task, STATUS_ILLEGAL_ADDRESS, "a pivot is out of range");
        BLAS(task->type, "swap", &a->columns, entry_at(a, row - 1, 0), &a->ld,
             entry_at(a, other - 1, 0), &a->ld);
    }
    return 0;
}

cusolverStatus_t solver_laswp(enum element type, cusolverDnHandle_t handle, int n, void *a, int lda,
                              int first, int last, const int *pivots, int step)
{
    struct task task = task_begin("cuSOLVER's laswp", type, swap_rows);
    task.a = MATRIX(&task, ACCESS_UPDATE, a, lda, SIZE(&task, n), lda);
    require(&task, "first", first >= 1);
    require(&task, "last", last <= lda);
    task.first = first;
    task.last = step ? last : 0;
    task.step = step;
    int64_t count = task.last < first ? 0 : first + ((int64_t)last - first) * llabs(step);
    task.pivots = INTEGERS(ACCESS_READ, pivots, SIZE(&task, count));
    return task_submit(handle, &task, "", NULL);
}

/* Without pivots, the lower triangle of L U holds L and D. An upper triangle is eliminated from
 * the far corner, so it is turned about. */
static int eliminate_symmetric_in_order(const struct task *task)
{
    const struct operand *a = &task->a, full = scratch_matrix(task, a->rows, a->rows);
    const int n = a->rows, origin = task->uplo == 'L' ? 0 : n - 1;
    for (int j = 0; j < n; j++)
        for (int i = 0; i < n; i++)
            memcpy(entry_at(&full, i, j),
                   entry_at(a, abs(origin - MAX(i, j)), abs(origin - MIN(i, j))), a->element_bytes);
    int info = eliminate_in_order(task, full);
    for (int j = 0; j < n; j++)
        for (int i = j; i < n; i++)
            memcpy(entry_at(a, abs(origin - i), abs(origin - j)), entry_at(&full, i, j),
                   a->element_bytes);
    return info ? abs(origin - (info - 1)) + 1 : 0;
}

static int factor_ldl(const struct task *task)
{
    if (is_empty(&task->pivots))
        return eliminate_symmetric_in_order(task);
    return LAPACK(task, "sytrf", &task->uplo, &task->a.rows, WITH_LD(task->a), task->pivots.start,
                  WORK);
}

static struct task sytrf(enum element type, cublasFillMode_t uplo, int n, void *a, int lda)
{
    return task_on_triangle("cuSOLVER's sytrf", type, factor_ldl, uplo, n, a, lda);
}

cusolverStatus_t solver_sytrf_size(enum element type, cusolverDnHandle_t handle, int n, void *a,
                                   int lda, int *lwork)
{
    return task_size(handle, sytrf(type, CUBLAS_FILL_MODE_LOWER, n, a, lda), lwork);
}

cusolverStatus_t solver_sytrf(enum element type, cusolverDnHandle_t handle, cublasFillMode_t uplo,
                              int n, void *a, int lda, int *pivots, void *work, int lwork,
                              int *info)
{
    struct task task = sytrf(type, uplo, n, a, lda);
    task.pivots = INTEGERS(ACCESS_WRITE, pivots, pivots ? n : 0);
    WORKSPACE(&task, work, lwork);
    return task_submit(handle, &task, "uplo n a lda pivots work lwork", info);
}

static int solve_by_ldl(const struct task *task)
{
    return LAPACK(task, "sytrs", &task->uplo, &task->b.rows, &task->b.columns, WITH_LD(task->a),
                  pivots_to_read(task, true), WITH_LD(task->b));
}

static struct task sytrs(cublasFillMode_t uplo, int64_t n, int64_t nrhs, cudaDataType type,
                         const void *a, int64_t lda, cudaDataType b_type, void *b, int64_t ldb)
{
    struct task task = task_begin("cuSOLVER's sytrs", (int)type, solve_by_ldl);
    task.uplo = take_uplo(&task, uplo);
    take_system(&task, n, nrhs, a, lda, b, ldb);
    REQUIRE_TYPE(&task, b_type, type);
    return task;
}

cusolverStatus_t solver_cusolverDnXsytrs_bufferSize(cusolverDnHandle_t handle,
                                                    cublasFillMode_t uplo, int64_t n, int64_t nrhs,
                                                    cudaDataType type, const void *a, int64_t lda,
                                                    const int64_t *pivots, cudaDataType b_type,
                                                    void *b, int64_t ldb, size_t *device_bytes,
                                                    size_t *host_bytes)
{
    return task_sizes(handle, sytrs(uplo, n, nrhs, type, a, lda, b_type, b, ldb), device_bytes,
                      host_bytes);
}

cusolverStatus_t solver_cusolverDnXsytrs(cusolverDnHandle_t handle, cublasFillMode_t uplo,
                                         int64_t n, int64_t nrhs, cudaDataType type, const void *a,
                                         int64_t lda, const int64_t *pivots, cudaDataType b_type,
                                         void *b, int64_t ldb, WORKSPACES, int *info)
{
    struct task task = sytrs(uplo, n, nrhs, type, a, lda, b_type, b, ldb);
    task.pivots = INTEGERS(ACCESS_READ, pivots, pivots ? task.a.rows : 0);
    WORKSPACE_BYTES(&task, device_work, device_bytes);
    return task_submit(handle, &task,
                       "uplo n nrhs type a lda pivots b_type b ldb device_work device_bytes", info);
}

static int invert_by_ldl(const struct task *task)
{
    return LAPACK(task, "sytri", &task->uplo, &task->a.rows, WITH_LD(task->a),
                  pivots_to_read(task, true), scratch_matrix(task, task->a.rows, 2).start);
}

static struct task sytri(enum element type, cublasFillMode_t uplo, int n, void *a, int lda,
                         const int *pivots)
{
    struct task task = task_on_triangle("cuSOLVER's sytri", type, invert_by_ldl, uplo, n, a, lda);
    task.pivots = INTEGERS(ACCESS_READ, pivots, pivots ? n : 0);
    return task;
}

cusolverStatus_t solver_sytri_size(enum element type, cusolverDnHandle_t handle,
                                   cublasFillMode_t uplo, int n, void *a, int lda,
                                   const int *pivots, int *lwork)
{
    return task_size(handle, sytri(type, uplo, n, a, lda, pivots), lwork);
}

cusolverStatus_t solver_sytri(enum element type, cusolverDnHandle_t handle, cublasFillMode_t uplo,
                              int n, void *a, int lda, const int *pivots, void *work, int lwork,
                              int *info)
{
    struct task task = sytri(type, uplo, n, a, lda, pivots);
    WORKSPACE(&task, work, lwork);
    return task_submit(handle, &task, "uplo n a lda pivots work lwork", info);
}
