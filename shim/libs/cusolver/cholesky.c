/* Positive definite matrices, and the work on triangles that inverts them. */
#include <complex.h>
#include <math.h>

#include "shim/libs/cusolver/lapack.h"

static int factor(const struct task *task)
{
    const struct operand *a = &task->a;
    int info = LAPACK(task, "potrf", &task->uplo, &a->rows, WITH_LD(*a));
    /* OpenBLAS takes a NaN for a positive number. */
    for (int i = 0; i < a->rows && !info; i++)
        if (isnan(creal(element_get(task->type, entry_at(a, i, i)))))
            info = i + 1;
    return info;
}

static struct task potrf(enum element type, cublasFillMode_t uplo, int64_t n, const void *a,
                         int64_t lda)
{
    return task_on_triangle("cuSOLVER's potrf", type, factor, uplo, n, a, lda);
}

/* It serves potri and lauum too. */
cusolverStatus_t solver_potrf_size(enum element type, cusolverDnHandle_t handle,
                                   cublasFillMode_t uplo, int n, void *a, int lda, int *lwork)
{
    return task_size(handle, potrf(type, uplo, n, a, lda), lwork);
}

cusolverStatus_t solver_potrf(enum element type, cusolverDnHandle_t handle, cublasFillMode_t uplo,
                              int n, void *a, int lda, void *work, int lwork, int *info)
{
    struct task task = potrf(type, uplo, n, a, lda);
    WORKSPACE(&task, work, lwork);
    return task_submit(handle, &task, "uplo n a lda work lwork", info);
}

cusolverStatus_t solver_potrf_batched(enum element type, cusolverDnHandle_t handle,
                                      cublasFillMode_t uplo, int n, void *a, int lda, int *info,
                                      int batch)
{
    struct task task = potrf(type, uplo, n, a, lda);
    task.a.listed = true;
    take_batch(&task, batch);
    return task_submit(handle, &task, "uplo n a lda info batch", info);
}

cusolverStatus_t solver_cusolverDnXpotrf_bufferSize(cusolverDnHandle_t handle,
                                                    cusolverDnParams_t params,
                                                    cublasFillMode_t uplo, int64_t n,
                                                    cudaDataType type, const void *a, int64_t lda,
                                                    cudaDataType compute, size_t *device_bytes,
                                                    size_t *host_bytes)
{
    return task_sizes(handle, potrf((int)type, uplo, n, a, lda), device_bytes, host_bytes);
}

cusolverStatus_t solver_cusolverDnXpotrf(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                         cublasFillMode_t uplo, int64_t n, cudaDataType type,
                                         void *a, int64_t lda, cudaDataType compute, WORKSPACES,
                                         int *info)
{
    struct task task = potrf((int)type, uplo, n, a, lda);
    REQUIRE_TYPE(&task, compute, type);
    WORKSPACE_BYTES(&task, device_work, device_bytes);
    return task_submit(handle, &task, "params uplo n type a lda compute device_work device_bytes",
                       info);
}

static int solve(const struct task *task)
{
    return LAPACK(task, "potrs", &task->uplo, &task->b.rows, &task->b.columns, WITH_LD(task->a),
                  WITH_LD(task->b));
}

static struct task potrs(enum element type, cublasFillMode_t uplo, int64_t n, int64_t nrhs,
                         const void *a, int64_t lda, void *b, int64_t ldb)
{
    struct task task = task_begin("cuSOLVER's potrs", type, solve);
    task.uplo = take_uplo(&task, uplo);
    take_system(&task, n, nrhs, a, lda, b, ldb);
    return task;
}

cusolverStatus_t solver_potrs(enum element type, cusolverDnHandle_t handle, cublasFillMode_t uplo,
                              int n, int nrhs, const void *a, int lda, void *b, int ldb, int *info)
{
    struct task task = potrs(type, uplo, n, nrhs, a, lda, b, ldb);
    return task_submit(handle, &task, "uplo n nrhs a lda b ldb", info);
}

cusolverStatus_t solver_potrs_batched(enum element type, cusolverDnHandle_t handle,
                                      cublasFillMode_t uplo, int n, int nrhs, void *a, int lda,
                                      void *b, int ldb, int *info, int batch)
{
    struct task task = potrs(type, uplo, n, nrhs, a, lda, b, ldb);
    require(&task, "nrhs", nrhs <= 1);
    task.a.listed = task.b.listed = task.one_info = true;
    take_batch(&task, batch);
    return task_submit(handle, &task, "uplo n nrhs a lda b ldb info batch", info);
}

cusolverStatus_t solver_cusolverDnXpotrs(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                         cublasFillMode_t uplo, int64_t n, int64_t nrhs,
                                         cudaDataType type, const void *a, int64_t lda,
                                         cudaDataType b_type, void *b, int64_t ldb, int *info)
{
    struct task task = potrs((int)type, uplo, n, nrhs, a, lda, b, ldb);
    REQUIRE_TYPE(&task, b_type, type);
    return task_submit(handle, &task, "params uplo n nrhs type a lda b_type b ldb", info);
}

static int invert(const struct task *task)
{
    return LAPACK(task, "potri", &task->uplo, &task->a.rows, WITH_LD(task->a));
}

static int multiply_by_adjoint(const struct task *task)
{
    return LAPACK(task, "lauum", &task->uplo, &task->a.rows, WITH_LD(task->a));
}

static int invert_triangle(const struct task *task)
{
    return LAPACK(task, "trtri", &task->uplo, &task->diag, &task->a.rows, WITH_LD(task->a));
}

cusolverStatus_t solver_potri(enum element type, cusolverDnHandle_t handle, cublasFillMode_t uplo,
                              int n, void *a, int lda, void *work, int lwork, int *info)
{
    struct task task = task_on_triangle("cuSOLVER's potri", type, invert, uplo, n, a, lda);
    WORKSPACE(&task, work, lwork);
    return task_submit(handle, &task, "uplo n a lda work lwork", info);
}

cusolverStatus_t solver_lauum(enum element type, cusolverDnHandle_t handle, cublasFillMode_t uplo,
                              int n, void *a, int lda, void *work, int lwork, int *info)
{
    struct task task =
        task_on_triangle("cuSOLVER's lauum", type, multiply_by_adjoint, uplo, n, a, lda);
    WORKSPACE(&task, work, lwork);
    return task_submit(handle, &task, "uplo n a lda work lwork", info);
}

static struct task trtri(cublasFillMode_t uplo, cublasDiagType_t diag, int64_t n, cudaDataType type,
                         void *a, int64_t lda)
{
    struct task task =
        task_on_triangle("cuSOLVER's trtri", (int)type, invert_triangle, uplo, n, a, lda);
    require(&task, "diag", diag <= CUBLAS_DIAG_UNIT);
    task.diag = diag == CUBLAS_DIAG_UNIT ? 'U' : 'N';
    return task;
}

cusolverStatus_t solver_cusolverDnXtrtri_bufferSize(cusolverDnHandle_t handle,
                                                    cublasFillMode_t uplo, cublasDiagType_t diag,
                                                    int64_t n, cudaDataType type, void *a,
                                                    int64_t lda, size_t *device_bytes,
                                                    size_t *host_bytes)
{
    return task_sizes(handle, trtri(uplo, diag, n, type, a, lda), device_bytes, host_bytes);
}

cusolverStatus_t solver_cusolverDnXtrtri(cusolverDnHandle_t handle, cublasFillMode_t uplo,
                                         cublasDiagType_t diag, int64_t n, cudaDataType type,
                                         void *a, int64_t lda, WORKSPACES, int *info)
{
    struct task task = trtri(uplo, diag, n, type, a, lda);
    WORKSPACE_BYTES(&task, device_work, device_bytes);
    return task_submit(handle, &task, "uplo diag n type a lda device_work device_bytes", info);
}
