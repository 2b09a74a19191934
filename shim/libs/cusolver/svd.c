/* Singular values. cuSOLVER has five algorithms, and divide and conquer stands for them all. Their
 * calls differ in how many vectors they want, and in whether V comes as its adjoint. */
#include <complex.h>
#include <math.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "shim/libs/cusolver/lapack.h"

enum { JACOBI_BATCH_LIMIT = 32 };

struct decomposition {
    struct operand s, u, vh;
};

/* `destination` itself, if LAPACK can write all of a result there. */
static struct operand room_for(const struct task *task, const struct operand *destination, int rows,
                               int columns)
{
    bool fits = destination->rows == rows && destination->columns == columns &&
                destination->start != task->a.start;
    return fits && rows ? *destination : scratch_matrix(task, rows, columns);
}

static int decompose(const struct task *task, bool wants_vectors, struct decomposition *result)
{
    const struct operand a = task->a.access == ACCESS_READ ? scratch_copy(task, &task->a) : task->a;
    const int m = a.rows, n = a.columns, least = MIN(m, n);
    const bool adjoint = task->trans == 'C';
    const bool full = task->u.columns > least || (adjoint ? task->v.rows : task->v.columns) > least;
    const int u_columns = full ? m : wants_vectors ? least : 0;
    const int vh_rows = full ? n : wants_vectors ? least : 0;

    result->s = task->values;
    result->s.start = scratch_reals(task, least);
    result->u = room_for(task, &task->u, m, u_columns);
    result->vh = adjoint ? room_for(task, &task->v, vh_rows, n) : scratch_matrix(task, vh_rows, n);
    size_t reals = least * (wants_vectors ? 5 * (size_t)least + 2 * (size_t)MAX(m, n) + 7 : 7);
    return LAPACK(task, "gesdd",
                  full            ? "A"
                  : wants_vectors ? "S"
                                  : "N",
                  &m, &n, WITH_LD(a), result->s.start, WITH_LD(result->u), WITH_LD(result->vh),
                  WORK, IF_COMPLEX(task, scratch_reals(task, reals)),
                  task_scratch(task, least, 8 * sizeof(int)));
}

static double frobenius_norm(enum element type, const struct operand *matrix)
{
    double norm = 0;
    for (int j = 0; j < matrix->columns; j++)
        for (int i = 0; i < matrix->rows; i++)
            norm = hypot(norm, cabs(element_get(type, entry_at(matrix, i, j))));
    return norm;
}

/* |A - U S V^H| at full rank, and otherwise |U S V^H| - |S|. */
static double residual_of(const struct task *task, const struct decomposition *result)
{
    const enum element type = task->type, real = element_part(type);
    const int rank = result->s.rows;
    const struct operand product = scratch_copy(task, &task->a),
                         scaled = scratch_copy(task, &result->u);
    for (int j = 0; j < rank; j++) {
        struct any_element factor = element_of(type, element_get(real, entry_at(&result->s, j, 0)));
        BLAS(type, "scal", &scaled.rows, &factor, entry_at(&scaled, 0, j), INT(1));
    }
    const bool whole = rank == product.columns;
    const struct any_element one = element_of(type, 1), beta = element_of(type, whole ? -1 : 0);
    BLAS(type, "gemm", "N", "N", &product.rows, &product.columns, &rank, &one, WITH_LD(scaled),
         WITH_LD(result->vh), &beta, WITH_LD(product));
    return fabs(frobenius_norm(type, &product) - (whole ? 0 : frobenius_norm(real, &result->s)));
}

static int fail_to_converge(const struct task *task)
{
    fill_with(&task->values, element_part(task->type), NAN);
    fill_with(&task->u, task->type, NAN);
    fill_with(&task->v, task->type, NAN);
    if (task->answer)
        ((double *)task->answer)[task->member] = NAN;
    return MIN(task->a.rows, task->a.columns) + 1;
}

static int find_singular_values(const struct task *task)
{
    const struct operand *v = &task->v;
    struct decomposition result;
    if (!is_finite(task, &task->a, 'A') ||
        decompose(task, !is_empty(&task->u) || !is_empty(v) || task->answer, &result))
        return fail_to_converge(task);

    copy_leading(&task->values, &result.s);
    copy_leading(&task->u, &result.u);
    if (task->trans == 'C')
        copy_leading(v, &result.vh);
    else if (!is_empty(v))
        matrix_copy((struct matrix){.start = v->start, .type = task->type, .leading = v->ld},
                    (struct matrix){.start = result.vh.start,
                                    .type = task->type,
                                    .leading = result.vh.ld,
                                    .transposed = true,
                                    .conjugated = true},
                    v->rows, v->columns);
    if (task->answer)
        ((double *)task->answer)[task->member] = residual_of(task, &result);
    return 0;
}

/* Takes the parameters from `m` to `s`. */
static void take_input(struct task *task, int64_t m, int64_t n, const void *a, int64_t lda,
                       const void *s)
{
    int rows = SIZE(task, m), columns = SIZE(task, n);
    task->a = MATRIX(task, ACCESS_UPDATE, a, rows, columns, lda);
    task->values = REAL_VECTOR(task, ACCESS_WRITE, s, MIN(rows, columns));
}

/* Takes U and V with so many columns. With none they are not looked at. */
static void take_vectors(struct task *task, const void *u, int64_t ldu, int u_columns,
                         const void *v, int64_t ldv, int v_columns)
{
    if (u_columns > 0)
        task->u = MATRIX(task, ACCESS_WRITE, u, task->a.rows, u_columns, ldu);
    if (v_columns > 0)
        task->v = MATRIX(task, ACCESS_WRITE, v, task->a.columns, v_columns, ldv);
}

static void require_types(struct task *task, cudaDataType s_type, cudaDataType u_type,
                          cudaDataType v_type, cudaDataType compute)
{
    REQUIRE_TYPE(task, s_type, element_part(task->type));
    REQUIRE_TYPE(task, u_type, task->type);
    REQUIRE_TYPE(task, v_type, task->type);
    REQUIRE_TYPE(task, compute, task->type);
}

static bool is_one_of(int letter, const char *letters)
{
    return letter && strchr(letters, letter);
}

static struct task gesvd(enum element type, int jobu, int jobvt, int64_t m, int64_t n,
                         const void *a, int64_t lda, const void *s, const void *u, int64_t ldu,
                         const void *vt, int64_t ldvt)
{
    struct task task = task_begin("cuSOLVER's gesvd", type, find_singular_values);
    require(&task, "jobu", is_one_of(jobu, "ASON"));
    require(&task, "jobvt", is_one_of(jobvt, jobu == 'O' ? "ASN" : "ASON"));
    take_input(&task, m, n, a, lda, s);
    const int rows = task.a.rows, columns = task.a.columns;
    task.trans = 'C';
    if (jobu == 'O')
        task.u = task.a;
    else
        take_vectors(&task, u, ldu, jobu == 'A' ? rows : jobu == 'S' ? columns : 0, NULL, 0, 0);
    if (jobvt == 'O')
        task.v = block_of(task.a, 0, 0, columns, columns);
    else if (jobvt != 'N')
        task.v = MATRIX(&task, ACCESS_WRITE, vt, columns, columns, ldvt);
    return task;
}

cusolverStatus_t solver_gesvd_size(enum element type, cusolverDnHandle_t handle, int m, int n,
                                   int *lwork)
{
    return task_size(handle, gesvd(type, 'N', 'N', m, n, NULL, MAX(m, 1), NULL, NULL, 1, NULL, 1),
                     lwork);
}

cusolverStatus_t solver_gesvd(enum element type, cusolverDnHandle_t handle, signed char jobu,
                              signed char jobvt, int m, int n, void *a, int lda, void *s, void *u,
                              int ldu, void *vt, int ldvt, void *work, int lwork, void *rwork,
                              int *info)
{
    struct task task = gesvd(type, jobu, jobvt, m, n, a, lda, s, u, ldu, vt, ldvt);
    require(&task, "n", n <= m);
    WORKSPACE(&task, work, lwork);
    return task_submit(handle, &task, "jobu jobvt m n a lda s u ldu vt ldvt work lwork", info);
}

cusolverStatus_t solver_cusolverDnXgesvd_bufferSize(
    cusolverDnHandle_t handle, cusolverDnParams_t params, signed char jobu, signed char jobvt,
    int64_t m, int64_t n, cudaDataType type, const void *a, int64_t lda, cudaDataType s_type,
    const void *s, cudaDataType u_type, const void *u, int64_t ldu, cudaDataType v_type,
    const void *vt, int64_t ldvt, cudaDataType compute, size_t *device_bytes, size_t *host_bytes)
{
    return task_sizes(handle, gesvd((int)type, jobu, jobvt, m, n, a, lda, s, u, ldu, vt, ldvt),
                      device_bytes, host_bytes);
}

cusolverStatus_t solver_cusolverDnXgesvd(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                         signed char jobu, signed char jobvt, int64_t m, int64_t n,
                                         cudaDataType type, void *a, int64_t lda,
                                         cudaDataType s_type, void *s, cudaDataType u_type, void *u,
                                         int64_t ldu, cudaDataType v_type, void *vt, int64_t ldvt,
                                         cudaDataType compute, WORKSPACES, int *info)
{
    struct task task = gesvd((int)type, jobu, jobvt, m, n, a, lda, s, u, ldu, vt, ldvt);
    require(&task, "n", n <= m);
    require_types(&task, s_type, u_type, v_type, compute);
    WORKSPACE_BYTES(&task, device_work, device_bytes);
    return task_submit(handle, &task,
                       "params jobu jobvt m n type a lda s_type s u_type u ldu v_type vt ldvt "
                       "compute device_work device_bytes",
                       info);
}

static struct task gesvdj(enum element type, cusolverEigMode_t jobz, bool economy, int64_t m,
                          int64_t n, const void *a, int64_t lda, const void *s, const void *u,
                          int64_t ldu, const void *v, int64_t ldv)
{
    struct task task = task_begin("cuSOLVER's gesvdj", type, find_singular_values);
    task.job = take_job(&task, "jobz", jobz);
    take_input(&task, m, n, a, lda, s);
    if (task.job == 'V')
        take_vectors(&task, u, ldu, economy ? task.values.rows : task.a.rows, v, ldv,
                     economy ? task.values.rows : task.a.columns);
    return task;
}

cusolverStatus_t solver_gesvdj_size(enum element type, cusolverDnHandle_t handle,
                                    cusolverEigMode_t jobz, int economy, int m, int n,
                                    const void *a, int lda, const void *s, const void *u, int ldu,
                                    const void *v, int ldv, int *lwork, gesvdjInfo_t params)
{
    return task_size(handle, gesvdj(type, jobz, economy, m, n, a, lda, s, u, ldu, v, ldv), lwork);
}

cusolverStatus_t solver_gesvdj(enum element type, cusolverDnHandle_t handle, cusolverEigMode_t jobz,
                               int economy, int m, int n, void *a, int lda, void *s, void *u,
                               int ldu, void *v, int ldv, void *work, int lwork, int *info,
                               gesvdjInfo_t params)
{
    struct task task = gesvdj(type, jobz, economy, m, n, a, lda, s, u, ldu, v, ldv);
    take_jacobi(&task, params, false);
    WORKSPACE(&task, work, lwork);
    return task_submit(handle, &task, "jobz economy m n a lda s u ldu v ldv work lwork info params",
                       info);
}

cusolverStatus_t solver_gesvdj_batched_size(enum element type, cusolverDnHandle_t handle,
                                            cusolverEigMode_t jobz, int m, int n, const void *a,
                                            int lda, const void *s, const void *u, int ldu,
                                            const void *v, int ldv, int *lwork, gesvdjInfo_t params,
                                            int batch)
{
    return task_size(handle, gesvdj(type, jobz, false, m, n, a, lda, s, u, ldu, v, ldv), lwork);
}

cusolverStatus_t solver_gesvdj_batched(enum element type, cusolverDnHandle_t handle,
                                       cusolverEigMode_t jobz, int m, int n, void *a, int lda,
                                       void *s, void *u, int ldu, void *v, int ldv, void *work,
                                       int lwork, int *info, gesvdjInfo_t params, int batch)
{
    struct task task = gesvdj(type, jobz, false, m, n, a, lda, s, u, ldu, v, ldv);
    require(&task, "m", m <= JACOBI_BATCH_LIMIT);
    require(&task, "n", n <= JACOBI_BATCH_LIMIT);
    take_batch(&task, batch);
    take_jacobi(&task, params, true);
    WORKSPACE(&task, work, lwork);
    return task_submit(handle, &task, "jobz m n a lda s u ldu v ldv work lwork info params batch",
                       info);
}

cusolverStatus_t solver_cusolverDnXgesvdp_bufferSize(
    cusolverDnHandle_t handle, cusolverDnParams_t params, cusolverEigMode_t jobz, int economy,
    int64_t m, int64_t n, cudaDataType type, const void *a, int64_t lda, cudaDataType s_type,
    const void *s, cudaDataType u_type, const void *u, int64_t ldu, cudaDataType v_type,
    const void *v, int64_t ldv, cudaDataType compute, size_t *device_bytes, size_t *host_bytes)
{
    return task_sizes(handle, gesvdj((int)type, jobz, economy, m, n, a, lda, s, u, ldu, v, ldv),
                      device_bytes, host_bytes);
}

cusolverStatus_t solver_cusolverDnXgesvdp(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                          cusolverEigMode_t jobz, int economy, int64_t m, int64_t n,
                                          cudaDataType type, void *a, int64_t lda,
                                          cudaDataType s_type, void *s, cudaDataType u_type,
                                          void *u, int64_t ldu, cudaDataType v_type, void *v,
                                          int64_t ldv, cudaDataType compute, WORKSPACES, int *info,
                                          double *perturbation)
{
    struct task task = gesvdj((int)type, jobz, economy, m, n, a, lda, s, u, ldu, v, ldv);
    task.name = "cuSOLVER's gesvdp";
    require_types(&task, s_type, u_type, v_type, compute);
    WORKSPACE_BYTES(&task, device_work, device_bytes);
    TRY(task_submit(handle, &task,
                    "params jobz economy m n type a lda s_type s u_type u ldu v_type v ldv compute "
                    "device_work device_bytes",
                    info));
    if (perturbation)
        *perturbation = 0; /* only the polar method has to move A away from singularity */
    return CUSOLVER_STATUS_SUCCESS;
}

/* Takes the parameters of a call that wants only the largest values. */
static void take_truncated(struct task *task, int64_t rank, int64_t m, int64_t n, const void *a,
                           int64_t lda, const void *s)
{
    take_input(task, m, n, a, lda, s);
    require(task, "rank", rank >= 1 && rank <= task->values.rows);
    task->values = REAL_VECTOR(task, ACCESS_WRITE, s, SIZE(task, rank));
}

static struct task gesvdr(int jobu, int jobv, int64_t m, int64_t n, int64_t rank, cudaDataType type,
                          const void *a, int64_t lda, const void *s, const void *u, int64_t ldu,
                          const void *v, int64_t ldv)
{
    struct task task = task_begin("cuSOLVER's gesvdr", (int)type, find_singular_values);
    require(&task, "jobu", is_one_of(jobu, "SN"));
    require(&task, "jobv", is_one_of(jobv, "SN"));
    take_truncated(&task, rank, m, n, a, lda, s);
    take_vectors(&task, u, ldu, jobu == 'S' ? task.values.rows : 0, v, ldv,
                 jobv == 'S' ? task.values.rows : 0);
    return task;
}

cusolverStatus_t solver_cusolverDnXgesvdr_bufferSize(
    cusolverDnHandle_t handle, cusolverDnParams_t params, signed char jobu, signed char jobv,
    int64_t m, int64_t n, int64_t rank, int64_t oversampling, int64_t iterations, cudaDataType type,
    const void *a, int64_t lda, cudaDataType s_type, const void *s, cudaDataType u_type,
    const void *u, int64_t ldu, cudaDataType v_type, const void *v, int64_t ldv,
    cudaDataType compute, size_t *device_bytes, size_t *host_bytes)
{
    return task_sizes(handle, gesvdr(jobu, jobv, m, n, rank, type, a, lda, s, u, ldu, v, ldv),
                      device_bytes, host_bytes);
}

cusolverStatus_t solver_cusolverDnXgesvdr(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                          signed char jobu, signed char jobv, int64_t m, int64_t n,
                                          int64_t rank, int64_t oversampling, int64_t iterations,
                                          cudaDataType type, void *a, int64_t lda,
                                          cudaDataType s_type, void *s, cudaDataType u_type,
                                          void *u, int64_t ldu, cudaDataType v_type, void *v,
                                          int64_t ldv, cudaDataType compute, WORKSPACES, int *info)
{
    struct task task = gesvdr(jobu, jobv, m, n, rank, type, a, lda, s, u, ldu, v, ldv);
    require_types(&task, s_type, u_type, v_type, compute);
    WORKSPACE_BYTES(&task, device_work, device_bytes);
    return task_submit(handle, &task,
                       "params jobu jobv m n rank oversampling iterations type a lda s_type s "
                       "u_type u ldu v_type v ldv compute device_work device_bytes",
                       info);
}

static void take_stride(struct task *task, const char *name, struct operand *operand,
                        long long stride)
{

    require(task, name, is_empty(operand) || stride >= operand->stride);
    operand->stride = stride;
}

static struct task gesvda(enum element type, cusolverEigMode_t jobz, int rank, int m, int n,
                          const void *a, int lda, const void *s, const void *u, int ldu,
                          const void *v, int ldv, int batch)
{
    struct task task = task_begin("cuSOLVER's gesvda", type, find_singular_values);
    task.job = take_job(&task, "jobz", jobz);
    take_truncated(&task, rank, m, n, a, lda, s);
    require(&task, "n", n <= m);
    task.a.access = ACCESS_READ;
    if (task.job == 'V')
        take_vectors(&task, u, ldu, rank, v, ldv, rank);
    require(&task, "batch", batch >= 1);
    take_batch(&task, batch);
    return task;
}

cusolverStatus_t solver_gesvda_size(enum element type, cusolverDnHandle_t handle,
                                    cusolverEigMode_t jobz, int rank, int m, int n, const void *a,
                                    int lda, long long a_stride, const void *s, long long s_stride,
                                    const void *u, int ldu, long long u_stride, const void *v,
                                    int ldv, long long v_stride, int *lwork, int batch)
{
    return task_size(handle, gesvda(type, jobz, rank, m, n, a, lda, s, u, ldu, v, ldv, batch),
                     lwork);
}

cusolverStatus_t solver_gesvda(enum element type, cusolverDnHandle_t handle, cusolverEigMode_t jobz,
                               int rank, int m, int n, const void *a, int lda, long long a_stride,
                               void *s, long long s_stride, void *u, int ldu, long long u_stride,
                               void *v, int ldv, long long v_stride, void *work, int lwork,
                               int *info, double *residuals, int batch)
{
    struct task task = gesvda(type, jobz, rank, m, n, a, lda, s, u, ldu, v, ldv, batch);
    take_stride(&task, "a_stride", &task.a, a_stride);
    take_stride(&task, "s_stride", &task.values, s_stride);
    take_stride(&task, "u_stride", &task.u, u_stride);
    take_stride(&task, "v_stride", &task.v, v_stride);

    /* The caller's own thread stores the residuals, and so is the one that a bad pointer stops. */
    task.answer = residuals ? xcalloc(MAX(task.batch, 1), sizeof *residuals) : NULL;
    WORKSPACE(&task, work, lwork);
    cusolverStatus_t status =
        task_submit(handle, &task,
                    "jobz rank m n a lda a_stride s s_stride u ldu u_stride v ldv v_stride work "
                    "lwork info residuals batch",
                    info);
    if (!status && residuals)
        memcpy(residuals, task.answer, task.batch * sizeof *residuals);
    free(task.answer);
    return status;
}
