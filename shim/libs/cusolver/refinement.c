/* The solvers that refine an answer found in a lower precision. On a CPU it is as quick to work in
 * the full one from the start, which needs no iteration. A is left as it was. */
#include "shim/libs/cusolver/lapack.h"

enum { FACTORISATION_FAILED = -3 }; /* in place of the count of iterations */

static int conclude(const struct task *task, const struct operand *solution, int info)
{
    if (info)
        *(int *)task->answer = FACTORISATION_FAILED;
    else
        copy_leading(&task->x, solution);
    return info;
}

static int solve_square(const struct task *task)
{
    const struct operand a = scratch_copy(task, &task->a), b = scratch_copy(task, &task->b);
    int *pivots = task->pivots.start ?: task_scratch(task, a.rows, sizeof *pivots);
    int info =
        LAPACK(task, "getrf", &a.rows, &a.rows, WITH_LD(a), pivots)
            ?: LAPACK(task, "getrs", "N", &b.rows, &b.columns, WITH_LD(a), pivots, WITH_LD(b));
    return conclude(task, &b, info);
}

static int solve_least_squares(const struct task *task)
{
    const struct operand a = scratch_copy(task, &task->a), b = scratch_copy(task, &task->b);
    return conclude(
        task, &b,
        LAPACK(task, "gels", "N", &a.rows, &a.columns, &b.columns, WITH_LD(a), WITH_LD(b), WORK));
}

static void take_problem(struct task *task, int rows, int columns, int nrhs, void *a, int lda,
                         void *b, int ldb, void *x, int ldx)
{
    nrhs = SIZE(task, nrhs);
    task->a = MATRIX(task, ACCESS_READ, a, rows, columns, lda);
    task->b = MATRIX(task, ACCESS_READ, b, rows, nrhs, ldb);
    task->x = MATRIX(task, ACCESS_WRITE, x, columns, nrhs, ldx);
}

static cusolverStatus_t submit_counting(cusolverDnHandle_t handle, struct task *task,
                                        const char *signature, int *iterations, int *info)
{
    int count = 0;
    require(task, "iterations", iterations);
    task->answer = &count;
    TRY(task_submit(handle, task, signature, info));
    *iterations = count;
    return CUSOLVER_STATUS_SUCCESS;
}

static struct task gesv(enum element type, int n, int nrhs, void *a, int lda, void *b, int ldb,
                        void *x, int ldx)
{
    struct task task = task_begin("cuSOLVER's gesv", type, solve_square);
    n = SIZE(&task, n);
    take_problem(&task, n, n, nrhs, a, lda, b, ldb, x, ldx);
    return task;
}

cusolverStatus_t solver_gesv_size(enum element type, cusolverDnHandle_t handle, int n, int nrhs,
                                  void *a, int lda, int *pivots, void *b, int ldb, void *x, int ldx,
                                  void *work, size_t *bytes)
{
    return task_bytes(handle, gesv(type, n, nrhs, a, lda, b, ldb, x, ldx), bytes);
}

cusolverStatus_t solver_gesv(enum element type, cusolverDnHandle_t handle, int n, int nrhs, void *a,
                             int lda, int *pivots, void *b, int ldb, void *x, int ldx, void *work,
                             size_t bytes, int *iterations, int *info)
{
    struct task task = gesv(type, n, nrhs, a, lda, b, ldb, x, ldx);
    task.pivots = INTEGERS(ACCESS_WRITE, pivots, pivots ? n : 0);
    WORKSPACE_BYTES(&task, work, bytes);
    return submit_counting(handle, &task, "n nrhs a lda pivots b ldb x ldx work bytes iterations",
                           iterations, info);
}

static struct task gels(enum element type, int m, int n, int nrhs, void *a, int lda, void *b,
                        int ldb, void *x, int ldx)
{
    struct task task = task_begin("cuSOLVER's gels", type, solve_least_squares);
    m = SIZE(&task, m);
    require(&task, "n", n <= m);
    take_problem(&task, m, SIZE(&task, n), nrhs, a, lda, b, ldb, x, ldx);
    return task;
}

cusolverStatus_t solver_gels_size(enum element type, cusolverDnHandle_t handle, int m, int n,
                                  int nrhs, void *a, int lda, void *b, int ldb, void *x, int ldx,
                                  void *work, size_t *bytes)
{
    return task_bytes(handle, gels(type, m, n, nrhs, a, lda, b, ldb, x, ldx), bytes);
}

cusolverStatus_t solver_gels(enum element type, cusolverDnHandle_t handle, int m, int n, int nrhs,
                             void *a, int lda, void *b, int ldb, void *x, int ldx, void *work,
                             size_t bytes, int *iterations, int *info)
{
    struct task task = gels(type, m, n, nrhs, a, lda, b, ldb, x, ldx);
    WORKSPACE_BYTES(&task, work, bytes);
    return submit_counting(handle, &task, "m n nrhs a lda b ldb x ldx work bytes iterations",
                           iterations, info);
}
