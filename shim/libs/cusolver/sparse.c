/* cuSolverSP's direct solvers, for a CSR matrix taken as a band. Fill stays within the band, so
 * they are quick where the entries keep near the diagonal, and at worst as costly as dense ones. */
#include <complex.h>
#include <limits.h>

#include "shim/libs/cusolver/lapack.h"

struct band {
    int below, above;
    struct operand storage;
};

/* The index base is the first offset. */
static void measure(const struct task *task, struct band *band)
{
    const int *offsets = task->offsets.start, *indices = task->indices.start;
    const int n = task->b.rows, base = offsets[0];
    for (int row = 0; row < n; row++) {
        if (base < 0 || base > 1 || offsets[row] > offsets[row + 1] ||
            offsets[row + 1] - base > task->indices.rows)
            task_abandon(task, STATUS_ILLEGAL_ADDRESS, "an offset is out of range");
        for (int i = offsets[row] - base; i < offsets[row + 1] - base; i++) {
            if (indices[i] < base || indices[i] - base >= n)
                task_abandon(task, STATUS_ILLEGAL_ADDRESS, "an index is out of range");
            band->below = MAX(band->below, row - (indices[i] - base));
            band->above = MAX(band->above, indices[i] - base - row);
        }
    }
}

/* In LAPACK's storage, where the diagonal is one row. What would lie above the top is left out. */
static void store(const struct task *task, struct band *band, int64_t diagonal_row)
{
    const int *offsets = task->offsets.start, *indices = task->indices.start;
    const int n = task->b.rows, base = offsets[0];
    band->storage = scratch_matrix(task, MIN(diagonal_row + band->below + 1, INT_MAX), n);
    memset(band->storage.start, 0, (size_t)band->storage.rows * n * band->storage.element_bytes);
    for (int row = 0; row < n; row++)
        for (int i = offsets[row] - base; i < offsets[row + 1] - base; i++) {
            const int column = indices[i] - base;
            if (diagonal_row + row < column)
                continue;
            void *entry = entry_at(&band->storage, diagonal_row + row - column, column);
            element_put(task->type, entry,
                        element_get(task->type, entry) +
                            element_get(task->type, entry_at(&task->a, i, 0)));
        }
}

static int solve(const struct task *task)
{
    const bool cholesky = task->uplo == 'L';
    const int n = task->b.rows;
    struct band band = {0};
    measure(task, &band);
    const int64_t diagonal_row = cholesky ? 0 : (int64_t)band.below + band.above;
    store(task, &band, diagonal_row);
    copy_leading(&task->x, &task->b);
    int singular =
        cholesky ? LAPACK(task, "pbsv", "L", &n, &band.below, INT(1), WITH_LD(band.storage),
                          WITH_LD(task->x))
                 : LAPACK(task, "gbsv", &n, &band.below, &band.above, INT(1), WITH_LD(band.storage),
                          task_scratch(task, n, sizeof(int)), WITH_LD(task->x));
    for (int i = (singular ?: n) - 1; i >= 0; i--)
        if (cabs(element_get(task->type, entry_at(&band.storage, diagonal_row, i))) <= task->low)
            singular = i + 1;
    *(int *)task->answer = singular - 1;
    return 0;
}

cusolverStatus_t solver_sparse_system(enum sparse_method method, enum element type,
                                      cusolverSpHandle_t handle, int n, int count,
                                      cusparseMatDescr_t traits, const void *values,
                                      const int *offsets, const int *indices, const void *b,
                                      double tolerance, int reorder, void *x, int *singularity)
{
    struct task task = task_begin("cuSOLVER's sparse solver", type, solve);
    require(&task, "n", n >= 1 && n < INT_MAX && count >= 1);
    require(&task, "singularity", traits && singularity);
    task.uplo = method == SPARSE_CHOL ? 'L' : 'A';
    task.low = tolerance;
    task.a = VECTOR(&task, ACCESS_READ, values, count);
    task.offsets = INTEGERS(ACCESS_READ, offsets, task.wrong ? 0 : n + 1);
    task.indices = INTEGERS(ACCESS_READ, indices, count);
    task.b = VECTOR(&task, ACCESS_READ, b, n);
    task.x = VECTOR(&task, ACCESS_WRITE, x, n);
    int found;
    task.answer = &found;
    TRY(task_submit((cusolverDnHandle_t)handle, &task, "", NULL));
    *singularity = found;
    return CUSOLVER_STATUS_SUCCESS;
}

/* Its handle is a dense one under another type. */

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
