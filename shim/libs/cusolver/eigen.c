/* Eigenvalues. For a Hermitian matrix, divide and conquer stands for the Jacobi method too, and a
 * part of the spectrum is cut from the whole. */
#include <complex.h>
#include <math.h>

#include "shim/libs/cusolver/lapack.h"

static int fail_to_converge(const struct task *task, enum element value_type,
                            const struct operand *vectors, int info)
{
    fill_with(&task->values, value_type, NAN);
    if (task->job == 'V')
        fill_with(vectors, task->type, NAN);
    return info;
}

/* How many of the values, which ascend, do not exceed `bound`. */
static int count_up_to(const struct task *task, double bound)
{
    const struct operand *values = &task->values;
    int count = 0;
    while (count < values->rows &&
           creal(element_get(element_part(task->type), entry_at(values, count, 0))) <= bound)
        count++;
    return count;
}

static void keep_range(const struct task *task)
{
    const int skipped = task->range == 'I' ? task->first - 1 : count_up_to(task, task->low);
    const int kept = (task->range == 'I' ? task->last : count_up_to(task, task->high)) - skipped;
    const struct operand *w = &task->values, *a = &task->a;
    memmove(w->start, entry_at(w, skipped, 0), (size_t)kept * w->element_bytes);
    for (int j = 0; j < kept && task->job == 'V'; j++)
        memmove(entry_at(a, 0, j), entry_at(a, 0, skipped + j), (size_t)a->rows * a->element_bytes);
    if (task->answer)
        *(int *)task->answer = kept;
}

static int solve_standard(const struct task *task)
{
    const struct operand *a = &task->a;
    int info = is_finite(task, a, task->uplo)
                   ? LAPACK(task, "syevd/heevd", &task->job, &task->uplo, &a->rows, WITH_LD(*a),
                            task->values.start, WORK, IF_COMPLEX(task, REAL_WORK), INTEGER_WORK)
                   : a->rows;
    /* Above n, `info` would blame B. */
    return info ? fail_to_converge(task, element_part(task->type), a, MIN(info, a->rows)) : 0;
}

/* LAPACK's sygvd has the same steps, but would go on with a matrix that has overflowed. */
static int solve_generalised(const struct task *task)
{
    const struct operand *a = &task->a, *b = &task->b;
    if (!is_finite(task, b, task->uplo))
        return fail_to_converge(task, element_part(task->type), a, a->rows);
    int minor = LAPACK(task, "potrf", &task->uplo, &b->rows, WITH_LD(*b));
    if (minor)
        return a->rows + minor;
    LAPACK(task, "sygst/hegst", &task->problem, &task->uplo, &a->rows, WITH_LD(*a), WITH_LD(*b));
    int info = solve_standard(task);
    if (info || task->job != 'V')
        return info;

    const bool multiplies = task->problem == CUSOLVER_EIG_TYPE_3;
    const struct any_element one = element_of(task->type, 1);
    const char *operation = (task->uplo == 'U') == multiplies ? "C" : "N";
    BLAS_SPREAD(lapack_operations(task), task->type, multiplies ? "trmm" : "trsm", "L", &task->uplo,
                operation, "N", &a->rows, &a->rows, &one, WITH_LD(*b), WITH_LD(*a));
    return 0;
}

static int solve_hermitian(const struct task *task)
{
    int info = task->problem ? solve_generalised(task) : solve_standard(task);
    if (!info && task->range)
        keep_range(task);
    return info;
}

static struct task syevd(enum element type, cusolverEigMode_t jobz, cublasFillMode_t uplo,
                         int64_t n, const void *a, int64_t lda, const void *w)
{
    struct task task = task_on_triangle("cuSOLVER's Hermitian eigensolver", type, solve_hermitian,
                                        uplo, n, a, lda);
    task.job = take_job(&task, "jobz", jobz);
    task.values = REAL_VECTOR(&task, ACCESS_WRITE, w, task.a.rows);
    return task;
}

static struct task sygvd(enum element type, cusolverEigType_t problem, cusolverEigMode_t jobz,
                         cublasFillMode_t uplo, int n, const void *a, int lda, const void *b,
                         int ldb, const void *w)
{
    struct task task = syevd(type, jobz, uplo, n, a, lda, w);
    require(&task, "problem", problem >= CUSOLVER_EIG_TYPE_1 && problem <= CUSOLVER_EIG_TYPE_3);
    task.problem = problem;
    task.b = MATRIX(&task, ACCESS_UPDATE, b, task.a.rows, task.a.rows, ldb);
    return task;
}

static void require_types(struct task *task, cudaDataType w_type, cudaDataType compute)
{
    REQUIRE_TYPE(task, w_type, element_part(task->type));
    REQUIRE_TYPE(task, compute, task->type);
}

/* This query and sygvd's serve the Jacobi forms too, which pass more. */
cusolverStatus_t solver_syevd_size(enum element type, cusolverDnHandle_t handle,
                                   cusolverEigMode_t jobz, cublasFillMode_t uplo, int n,
                                   const void *a, int lda, const void *w, int *lwork, ...)
{
    return task_size(handle, syevd(type, jobz, uplo, n, a, lda, w), lwork);
}

cusolverStatus_t solver_syevd(enum element type, cusolverDnHandle_t handle, cusolverEigMode_t jobz,
                              cublasFillMode_t uplo, int n, void *a, int lda, void *w, void *work,
                              int lwork, int *info)
{
    struct task task = syevd(type, jobz, uplo, n, a, lda, w);
    WORKSPACE(&task, work, lwork);
    return task_submit(handle, &task, "jobz uplo n a lda w work lwork", info);
}

cusolverStatus_t solver_syevj(enum element type, cusolverDnHandle_t handle, cusolverEigMode_t jobz,
                              cublasFillMode_t uplo, int n, void *a, int lda, void *w, void *work,
                              int lwork, int *info, syevjInfo_t params)
{
    struct task task = syevd(type, jobz, uplo, n, a, lda, w);
    take_jacobi(&task, params, false);
    WORKSPACE(&task, work, lwork);
    return task_submit(handle, &task, "jobz uplo n a lda w work lwork info params", info);
}

cusolverStatus_t solver_syevj_batched(enum element type, cusolverDnHandle_t handle,
                                      cusolverEigMode_t jobz, cublasFillMode_t uplo, int n, void *a,
                                      int lda, void *w, void *work, int lwork, int *info,
                                      syevjInfo_t params, int batch)
{
    struct task task = syevd(type, jobz, uplo, n, a, lda, w);
    take_batch(&task, batch);
    take_jacobi(&task, params, true);
    WORKSPACE(&task, work, lwork);
    return task_submit(handle, &task, "jobz uplo n a lda w work lwork info params batch", info);
}

cusolverStatus_t
solver_cusolverDnXsyevBatched_bufferSize(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                         cusolverEigMode_t jobz, cublasFillMode_t uplo, int64_t n,
                                         cudaDataType type, const void *a, int64_t lda,
                                         cudaDataType w_type, const void *w, cudaDataType compute,
                                         size_t *device_bytes, size_t *host_bytes, int64_t batch)
{
    return task_sizes(handle, syevd((int)type, jobz, uplo, n, a, lda, w), device_bytes, host_bytes);
}

cusolverStatus_t solver_cusolverDnXsyevBatched(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                               cusolverEigMode_t jobz, cublasFillMode_t uplo,
                                               int64_t n, cudaDataType type, void *a, int64_t lda,
                                               cudaDataType w_type, void *w, cudaDataType compute,
                                               WORKSPACES, int *info, int64_t batch)
{
    struct task task = syevd((int)type, jobz, uplo, n, a, lda, w);
    require_types(&task, w_type, compute);
    take_batch(&task, batch);
    WORKSPACE_BYTES(&task, device_work, device_bytes);
    return task_submit(handle, &task,
                       "params jobz uplo n type a lda w_type w compute device_work device_bytes "
                       "host_work host_bytes info batch",
                       info);
}

cusolverStatus_t solver_cusolverDnXsyevd_bufferSize(cusolverDnHandle_t handle,
                                                    cusolverDnParams_t params,
                                                    cusolverEigMode_t jobz, cublasFillMode_t uplo,
                                                    int64_t n, cudaDataType type, const void *a,
                                                    int64_t lda, cudaDataType w_type, const void *w,
                                                    cudaDataType compute, size_t *device_bytes,
                                                    size_t *host_bytes)
{
    return task_sizes(handle, syevd((int)type, jobz, uplo, n, a, lda, w), device_bytes, host_bytes);
}

cusolverStatus_t solver_cusolverDnXsyevd(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                         cusolverEigMode_t jobz, cublasFillMode_t uplo, int64_t n,
                                         cudaDataType type, void *a, int64_t lda,
                                         cudaDataType w_type, void *w, cudaDataType compute,
                                         WORKSPACES, int *info)
{
    return solver_cusolverDnXsyevBatched(handle, params, jobz, uplo, n, type, a, lda, w_type, w,
                                         compute, device_work, device_bytes, host_work, host_bytes,
                                         info, 1);
}

cusolverStatus_t solver_sygvd_size(enum element type, cusolverDnHandle_t handle,
                                   cusolverEigType_t problem, cusolverEigMode_t jobz,
                                   cublasFillMode_t uplo, int n, const void *a, int lda,
                                   const void *b, int ldb, const void *w, int *lwork, ...)
{
    return task_size(handle, sygvd(type, problem, jobz, uplo, n, a, lda, b, ldb, w), lwork);
}

cusolverStatus_t solver_sygvd(enum element type, cusolverDnHandle_t handle,
                              cusolverEigType_t problem, cusolverEigMode_t jobz,
                              cublasFillMode_t uplo, int n, void *a, int lda, void *b, int ldb,
                              void *w, void *work, int lwork, int *info)
{
    struct task task = sygvd(type, problem, jobz, uplo, n, a, lda, b, ldb, w);
    WORKSPACE(&task, work, lwork);
    return task_submit(handle, &task, "problem jobz uplo n a lda b ldb w work lwork", info);
}

cusolverStatus_t solver_sygvj(enum element type, cusolverDnHandle_t handle,
                              cusolverEigType_t problem, cusolverEigMode_t jobz,
                              cublasFillMode_t uplo, int n, void *a, int lda, void *b, int ldb,
                              void *w, void *work, int lwork, int *info, syevjInfo_t params)
{
    struct task task = sygvd(type, problem, jobz, uplo, n, a, lda, b, ldb, w);
    take_jacobi(&task, params, false);
    WORKSPACE(&task, work, lwork);
    return task_submit(handle, &task, "problem jobz uplo n a lda b ldb w work lwork info params",
                       info);
}

static void take_range(struct task *task, cusolverEigRange_t range, double low, double high,
                       int64_t first, int64_t last)
{
    const int n = task->a.rows;
    if (range == CUSOLVER_EIG_RANGE_V) {
        require(task, "high", low < high);
        task->range = 'V';
        task->low = low;
        task->high = high;
        return;
    }
    if (range != CUSOLVER_EIG_RANGE_I)
        first = 1, last = n;
    require(task, "range", range == CUSOLVER_EIG_RANGE_I || range == CUSOLVER_EIG_RANGE_ALL);
    require(task, "first", first >= 1 && first <= MAX(n, 1));
    require(task, "last", last >= MIN(first, n) && last <= n);
    task->range = 'I';
    task->first = SIZE(task, first);
    task->last = SIZE(task, last);
}

/* Only the count within a range of values has to be waited for. */
static cusolverStatus_t submit_counting(cusolverDnHandle_t handle, struct task *task,
                                        const char *signature, int *found, int *info)
{
    int count = task->range == 'I' ? task->last - task->first + 1 : 0;
    require(task, "found", found);
    task->answer = task->range == 'V' ? &count : NULL;
    TRY(task_submit(handle, task, signature, info));
    *found = count;
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t solver_syevdx_size(enum element type, cusolverDnHandle_t handle,
                                    cusolverEigMode_t jobz, cusolverEigRange_t range,
                                    cublasFillMode_t uplo, int n, const void *a, int lda,
                                    double low, double high, int first, int last, int *found,
                                    const void *w, int *lwork)
{
    return task_size(handle, syevd(type, jobz, uplo, n, a, lda, w), lwork);
}

cusolverStatus_t solver_syevdx(enum element type, cusolverDnHandle_t handle, cusolverEigMode_t jobz,
                               cusolverEigRange_t range, cublasFillMode_t uplo, int n, void *a,
                               int lda, double low, double high, int first, int last, int *found,
                               void *w, void *work, int lwork, int *info)
{
    struct task task = syevd(type, jobz, uplo, n, a, lda, w);
    take_range(&task, range, low, high, first, last);
    WORKSPACE(&task, work, lwork);
    return submit_counting(handle, &task,
                           "jobz range uplo n a lda low high first last found w work lwork", found,
                           info);
}

cusolverStatus_t solver_sygvdx_size(enum element type, cusolverDnHandle_t handle,
                                    cusolverEigType_t problem, cusolverEigMode_t jobz,
                                    cusolverEigRange_t range, cublasFillMode_t uplo, int n,
                                    const void *a, int lda, const void *b, int ldb, double low,
                                    double high, int first, int last, int *found, const void *w,
                                    int *lwork)
{
    return task_size(handle, sygvd(type, problem, jobz, uplo, n, a, lda, b, ldb, w), lwork);
}

cusolverStatus_t solver_sygvdx(enum element type, cusolverDnHandle_t handle,
                               cusolverEigType_t problem, cusolverEigMode_t jobz,
                               cusolverEigRange_t range, cublasFillMode_t uplo, int n, void *a,
                               int lda, void *b, int ldb, double low, double high, int first,
                               int last, int *found, void *w, void *work, int lwork, int *info)
{
    struct task task = sygvd(type, problem, jobz, uplo, n, a, lda, b, ldb, w);
    take_range(&task, range, low, high, first, last);
    WORKSPACE(&task, work, lwork);
    return submit_counting(
        handle, &task,
        "problem jobz range uplo n a lda b ldb low high first last found w work lwork", found,
        info);
}

cusolverStatus_t solver_cusolverDnXsyevdx_bufferSize(
    cusolverDnHandle_t handle, cusolverDnParams_t params, cusolverEigMode_t jobz,
    cusolverEigRange_t range, cublasFillMode_t uplo, int64_t n, cudaDataType type, const void *a,
    int64_t lda, void *low, void *high, int64_t first, int64_t last, int64_t *found,
    cudaDataType w_type, const void *w, cudaDataType compute, size_t *device_bytes,
    size_t *host_bytes)
{
    return task_sizes(handle, syevd((int)type, jobz, uplo, n, a, lda, w), device_bytes, host_bytes);
}

cusolverStatus_t solver_cusolverDnXsyevdx(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                          cusolverEigMode_t jobz, cusolverEigRange_t range,
                                          cublasFillMode_t uplo, int64_t n, cudaDataType type,
                                          void *a, int64_t lda, void *low, void *high,
                                          int64_t first, int64_t last, int64_t *found,
                                          cudaDataType w_type, void *w, cudaDataType compute,
                                          WORKSPACES, int *info)
{
    struct task task = syevd((int)type, jobz, uplo, n, a, lda, w);
    const enum element real = element_part(task.type);
    const bool bounded = range == CUSOLVER_EIG_RANGE_V && low && high;
    take_range(&task, range, bounded ? creal(element_get(real, low)) : 0,
               bounded ? creal(element_get(real, high)) : 0, first, last);
    require(&task, "found", found);
    require_types(&task, w_type, compute);
    int count;
    WORKSPACE_BYTES(&task, device_work, device_bytes);
    TRY(submit_counting(handle, &task,
                        "params jobz range uplo n type a lda low high first last found w_type w "
                        "compute device_work device_bytes",
                        &count, info));
    *found = count;
    return CUSOLVER_STATUS_SUCCESS;
}

static enum element complex_of(enum element type)
{
    return element_part(type) == ELEMENT_S ? ELEMENT_C : ELEMENT_Z;
}

/* For a real matrix LAPACK gives all the real parts and then all the imaginary ones, which the
 * program may want interleaved. */
static int solve_general(const struct task *task)
{
    const struct operand *a = &task->a, *w = &task->values;
    const int n = a->rows;
    const bool is_complex = element_is_complex(task->type),
               interleave = w->element_bytes > a->element_bytes;
    if (!is_finite(task, a, 'A'))
        return fail_to_converge(task, interleave ? complex_of(task->type) : task->type, &task->v,
                                n);

    char *values = interleave ? scratch_reals(task, 2 * (size_t)n) : w->start;
    const void *imaginary = is_complex ? OMITTED : element_at(task->type, values, n);
    int info = LAPACK(task, "geev", "N", &task->job, &n, WITH_LD(*a), values, imaginary, NULL,
                      INT(1), task->v.start, INT(MAX(task->v.ld, 1)), WORK,
                      IF_COMPLEX(task, scratch_reals(task, 2 * (size_t)n)));
    for (int part = 0; part < 2 && interleave; part++)
        elements_convert_strided(element_at(task->type, w->start, part), task->type, 2,
                                 element_at(task->type, values, part * n), task->type, 1, n);
    return info;
}

static struct task geev(cusolverEigMode_t jobvl, cusolverEigMode_t jobvr, int64_t n,
                        cudaDataType type, const void *a, int64_t lda, cudaDataType w_type,
                        const void *w, cudaDataType vr_type, const void *vr, int64_t ldvr)
{
    struct task task = task_begin("cuSOLVER's geev", (int)type, solve_general);
    require(&task, "jobvl", jobvl == CUSOLVER_EIG_MODE_NOVECTOR);
    task.job = take_job(&task, "jobvr", jobvr);
    int order = SIZE(&task, n);
    task.a = MATRIX(&task, ACCESS_UPDATE, a, order, order, lda);
    const enum element pair = complex_of(task.type);
    if ((int)w_type == (int)pair) {
        task.values = take_vector("w", ACCESS_WRITE, w, order, element_size(pair));
    } else {
        REQUIRE_TYPE(&task, w_type, type);
        task.values = MATRIX(&task, ACCESS_WRITE, w, order, 2, MAX(order, 1));
    }
    if (task.job == 'V') {
        REQUIRE_TYPE(&task, vr_type, type);
        task.v = MATRIX(&task, ACCESS_WRITE, vr, order, order, ldvr);
    }
    return task;
}

cusolverStatus_t solver_cusolverDnXgeev_bufferSize(
    cusolverDnHandle_t handle, cusolverDnParams_t params, cusolverEigMode_t jobvl,
    cusolverEigMode_t jobvr, int64_t n, cudaDataType type, const void *a, int64_t lda,
    cudaDataType w_type, const void *w, cudaDataType vl_type, const void *vl, int64_t ldvl,
    cudaDataType vr_type, const void *vr, int64_t ldvr, cudaDataType compute, size_t *device_bytes,
    size_t *host_bytes)
{
    return task_sizes(handle, geev(jobvl, jobvr, n, type, a, lda, w_type, w, vr_type, vr, ldvr),
                      device_bytes, host_bytes);
}

cusolverStatus_t solver_cusolverDnXgeev(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                        cusolverEigMode_t jobvl, cusolverEigMode_t jobvr, int64_t n,
                                        cudaDataType type, void *a, int64_t lda,
                                        cudaDataType w_type, void *w, cudaDataType vl_type,
                                        void *vl, int64_t ldvl, cudaDataType vr_type, void *vr,
                                        int64_t ldvr, cudaDataType compute, WORKSPACES, int *info)
{
    struct task task = geev(jobvl, jobvr, n, type, a, lda, w_type, w, vr_type, vr, ldvr);
    REQUIRE_TYPE(&task, compute, type);
    WORKSPACE_BYTES(&task, device_work, device_bytes);
    return task_submit(handle, &task,
                       "params jobvl jobvr n type a lda w_type w vl_type vl ldvl vr_type vr ldvr "
                       "compute device_work device_bytes",
                       info);
}
