/* cuSOLVER's eigenvalue solvers. For a Hermitian matrix, LAPACK's divide and conquer serves the
 * Jacobi forms too, and a range of the spectrum is cut from the whole after computing all of it. */
#include <complex.h>
#include <math.h>

#include "shim/libs/cusolver/lapack.h"

static int fail_to_converge(const struct solver_problem *problem, enum element value_type,
                            const struct solver_operand *vectors, int info)
{
    fill_with(&problem->values, value_type, NAN);
    if (problem->job == 'V')
        fill_with(vectors, problem->type, NAN);
    return info;
}

/* How many of the values, which ascend, do not exceed `bound`. */
static int count_up_to(const struct solver_problem *problem, double bound)
{
    const struct solver_operand *values = &problem->values;
    int count = 0;
    while (count < values->rows && creal(element_get(element_real_type(problem->type),
                                                     entry_at(values, count, 0))) <= bound)
        count++;
    return count;
}

static void keep_range(const struct solver_problem *problem)
{
    const int skipped =
        problem->range == 'I' ? problem->first - 1 : count_up_to(problem, problem->low);
    const int kept =
        (problem->range == 'I' ? problem->last : count_up_to(problem, problem->high)) - skipped;
    const struct solver_operand *w = &problem->values, *a = &problem->a;
    memmove(w->start, entry_at(w, skipped, 0), (size_t)kept * w->element_bytes);
    for (int j = 0; j < kept && problem->job == 'V'; j++)
        memmove(entry_at(a, 0, j), entry_at(a, 0, skipped + j), (size_t)a->rows * a->element_bytes);
    if (problem->host_result)
        *(int *)problem->host_result = kept;
}

static int solve_standard(const struct solver_problem *problem)
{
    const struct solver_operand *a = &problem->a;
    int info =
        is_finite(problem, a, problem->uplo)
            ? LAPACK(problem, "syevd/heevd", &problem->job, &problem->uplo, &a->rows, WITH_LD(*a),
                     problem->values.start, WORK, IF_COMPLEX(problem, REAL_WORK), INTEGER_WORK)
            : a->rows;
    /* An `info` above n would mean that B is not positive definite. */
    return info ? fail_to_converge(problem, element_real_type(problem->type), a, MIN(info, a->rows))
                : 0;
}

/* LAPACK's sygvd has the same steps, but would go on with a matrix that has overflowed. */
static int solve_generalised(const struct solver_problem *problem)
{
    const struct solver_operand *a = &problem->a, *b = &problem->b;
    if (!is_finite(problem, b, problem->uplo))
        return fail_to_converge(problem, element_real_type(problem->type), a, a->rows);
    int minor = LAPACK(problem, "potrf", &problem->uplo, &b->rows, WITH_LD(*b));
    if (minor)
        return a->rows + minor;
    LAPACK(problem, "sygst/hegst", &problem->itype, &problem->uplo, &a->rows, WITH_LD(*a),
           WITH_LD(*b));
    int info = solve_standard(problem);
    if (info || problem->job != 'V')
        return info;

    const bool multiplies = problem->itype == CUSOLVER_EIG_TYPE_3;
    const struct any_element one = element_of(problem->type, 1);
    const char *operation = (problem->uplo == 'U') == multiplies ? "C" : "N";
    BLAS_THREADED(lapack_operations(problem), problem->type, multiplies ? "trmm" : "trsm", "L",
                  &problem->uplo, operation, "N", &a->rows, &a->rows, &one, WITH_LD(*b),
                  WITH_LD(*a));
    return 0;
}

static int solve_hermitian(const struct solver_problem *problem)
{
    int info = problem->itype ? solve_generalised(problem) : solve_standard(problem);
    if (!info && problem->range)
        keep_range(problem);
    return info;
}

static struct solver_problem syevd(enum element type, cusolverEigMode_t jobz, cublasFillMode_t uplo,
                                   int64_t n, const void *a, int64_t lda, const void *w)
{
    struct solver_problem problem = problem_on_triangle("cuSOLVER's Hermitian eigensolver", type,
                                                        solve_hermitian, uplo, n, a, lda);
    problem.job = take_job(&problem, ARG_JOBZ, jobz);
    problem.values = take_real_vector(&problem, ARG_W, ACCESS_WRITE, w, problem.a.rows);
    return problem;
}

static struct solver_problem sygvd(enum element type, cusolverEigType_t itype,
                                   cusolverEigMode_t jobz, cublasFillMode_t uplo, int n,
                                   const void *a, int lda, const void *b, int ldb, const void *w)
{
    struct solver_problem problem = syevd(type, jobz, uplo, n, a, lda, w);
    require_argument(&problem, ARG_ITYPE,
                     itype >= CUSOLVER_EIG_TYPE_1 && itype <= CUSOLVER_EIG_TYPE_3);
    problem.itype = itype;
    problem.b = take_matrix(&problem, ARG_B, ARG_LDB, ACCESS_UPDATE, b, problem.a.rows,
                            problem.a.rows, ldb);
    return problem;
}

static void require_types(struct solver_problem *problem, cudaDataType w_type, cudaDataType compute)
{
    require_type(problem, ARG_W_TYPE, w_type, element_real_type(problem->type));
    require_type(problem, ARG_COMPUTE, compute, problem->type);
}

/* This query and sygvd's also serve the Jacobi forms, whose further arguments they ignore. */
cusolverStatus_t solver_syevd_size(const struct solver_overload *overload,
                                   cusolverDnHandle_t handle, cusolverEigMode_t jobz,
                                   cublasFillMode_t uplo, int n, const void *a, int lda,
                                   const void *w, int *lwork, ...)
{
    return query_elements(handle, syevd(overload->type, jobz, uplo, n, a, lda, w), lwork);
}

cusolverStatus_t solver_syevd(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              cusolverEigMode_t jobz, cublasFillMode_t uplo, int n, void *a,
                              int lda, void *w, void *work, int lwork, int *info)
{
    struct solver_problem problem = syevd(overload->type, jobz, uplo, n, a, lda, w);
    take_workspace_elements(&problem, work, lwork);
    return problem_submit(
        handle, &problem,
        PARAMETERS(ARG_JOBZ, ARG_UPLO, ARG_N, ARG_A, ARG_LDA, ARG_W, ARG_WORK, ARG_WORK_SIZE),
        info);
}

cusolverStatus_t solver_syevj(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              cusolverEigMode_t jobz, cublasFillMode_t uplo, int n, void *a,
                              int lda, void *w, void *work, int lwork, int *info,
                              syevjInfo_t params)
{
    struct solver_problem problem = syevd(overload->type, jobz, uplo, n, a, lda, w);
    take_jacobi(&problem, params, false);
    take_workspace_elements(&problem, work, lwork);
    return problem_submit(handle, &problem,
                          PARAMETERS(ARG_JOBZ, ARG_UPLO, ARG_N, ARG_A, ARG_LDA, ARG_W, ARG_WORK,
                                     ARG_WORK_SIZE, ARG_INFO, ARG_PARAMS),
                          info);
}

cusolverStatus_t solver_syevj_batched(const struct solver_overload *overload,
                                      cusolverDnHandle_t handle, cusolverEigMode_t jobz,
                                      cublasFillMode_t uplo, int n, void *a, int lda, void *w,
                                      void *work, int lwork, int *info, syevjInfo_t params,
                                      int batch)
{
    struct solver_problem problem = syevd(overload->type, jobz, uplo, n, a, lda, w);
    take_batch(&problem, batch);
    take_jacobi(&problem, params, true);
    take_workspace_elements(&problem, work, lwork);
    return problem_submit(handle, &problem,
                          PARAMETERS(ARG_JOBZ, ARG_UPLO, ARG_N, ARG_A, ARG_LDA, ARG_W, ARG_WORK,
                                     ARG_WORK_SIZE, ARG_INFO, ARG_PARAMS, ARG_BATCH),
                          info);
}

cusolverStatus_t
solver_cusolverDnXsyevBatched_bufferSize(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                         cusolverEigMode_t jobz, cublasFillMode_t uplo, int64_t n,
                                         cudaDataType type, const void *a, int64_t lda,
                                         cudaDataType w_type, const void *w, cudaDataType compute,
                                         size_t *device_bytes, size_t *host_bytes, int64_t batch)
{
    return query_device_and_host_bytes(handle, syevd((int)type, jobz, uplo, n, a, lda, w),
                                       device_bytes, host_bytes);
}

cusolverStatus_t solver_cusolverDnXsyevBatched(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                               cusolverEigMode_t jobz, cublasFillMode_t uplo,
                                               int64_t n, cudaDataType type, void *a, int64_t lda,
                                               cudaDataType w_type, void *w, cudaDataType compute,
                                               void *device_work, size_t device_bytes,
                                               void *host_work, size_t host_bytes, int *info,
                                               int64_t batch)
{
    struct solver_problem problem = syevd((int)type, jobz, uplo, n, a, lda, w);
    require_types(&problem, w_type, compute);
    take_batch(&problem, batch);
    take_workspace_bytes(&problem, device_work, device_bytes);
    return problem_submit(handle, &problem,
                          PARAMETERS(ARG_PARAMS, ARG_JOBZ, ARG_UPLO, ARG_N, ARG_TYPE, ARG_A,
                                     ARG_LDA, ARG_W_TYPE, ARG_W, ARG_COMPUTE, ARG_WORK,
                                     ARG_WORK_SIZE, ARG_HOST_WORK, ARG_HOST_WORK_SIZE, ARG_INFO,
                                     ARG_BATCH),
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
    return query_device_and_host_bytes(handle, syevd((int)type, jobz, uplo, n, a, lda, w),
                                       device_bytes, host_bytes);
}

cusolverStatus_t solver_cusolverDnXsyevd(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                         cusolverEigMode_t jobz, cublasFillMode_t uplo, int64_t n,
                                         cudaDataType type, void *a, int64_t lda,
                                         cudaDataType w_type, void *w, cudaDataType compute,
                                         void *device_work, size_t device_bytes, void *host_work,
                                         size_t host_bytes, int *info)
{
    return solver_cusolverDnXsyevBatched(handle, params, jobz, uplo, n, type, a, lda, w_type, w,
                                         compute, device_work, device_bytes, host_work, host_bytes,
                                         info, 1);
}

cusolverStatus_t solver_sygvd_size(const struct solver_overload *overload,
                                   cusolverDnHandle_t handle, cusolverEigType_t itype,
                                   cusolverEigMode_t jobz, cublasFillMode_t uplo, int n,
                                   const void *a, int lda, const void *b, int ldb, const void *w,
                                   int *lwork, ...)
{
    return query_elements(handle, sygvd(overload->type, itype, jobz, uplo, n, a, lda, b, ldb, w),
                          lwork);
}

cusolverStatus_t solver_sygvd(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              cusolverEigType_t itype, cusolverEigMode_t jobz,
                              cublasFillMode_t uplo, int n, void *a, int lda, void *b, int ldb,
                              void *w, void *work, int lwork, int *info)
{
    struct solver_problem problem = sygvd(overload->type, itype, jobz, uplo, n, a, lda, b, ldb, w);
    take_workspace_elements(&problem, work, lwork);
    return problem_submit(handle, &problem,
                          PARAMETERS(ARG_ITYPE, ARG_JOBZ, ARG_UPLO, ARG_N, ARG_A, ARG_LDA, ARG_B,
                                     ARG_LDB, ARG_W, ARG_WORK, ARG_WORK_SIZE),
                          info);
}

cusolverStatus_t solver_sygvj(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              cusolverEigType_t itype, cusolverEigMode_t jobz,
                              cublasFillMode_t uplo, int n, void *a, int lda, void *b, int ldb,
                              void *w, void *work, int lwork, int *info, syevjInfo_t params)
{
    struct solver_problem problem = sygvd(overload->type, itype, jobz, uplo, n, a, lda, b, ldb, w);
    take_jacobi(&problem, params, false);
    take_workspace_elements(&problem, work, lwork);
    return problem_submit(handle, &problem,
                          PARAMETERS(ARG_ITYPE, ARG_JOBZ, ARG_UPLO, ARG_N, ARG_A, ARG_LDA, ARG_B,
                                     ARG_LDB, ARG_W, ARG_WORK, ARG_WORK_SIZE, ARG_INFO, ARG_PARAMS),
                          info);
}

static void take_range(struct solver_problem *problem, cusolverEigRange_t range, double low,
                       double high, int64_t first, int64_t last)
{
    const int n = problem->a.rows;
    if (range == CUSOLVER_EIG_RANGE_V) {
        require_argument(problem, ARG_HIGH, low < high);
        problem->range = 'V';
        problem->low = low;
        problem->high = high;
        return;
    }
    if (range != CUSOLVER_EIG_RANGE_I)
        first = 1, last = n;
    require_argument(problem, ARG_RANGE,
                     range == CUSOLVER_EIG_RANGE_I || range == CUSOLVER_EIG_RANGE_ALL);
    require_argument(problem, ARG_FIRST, first >= 1 && first <= MAX(n, 1));
    require_argument(problem, ARG_LAST, last >= MIN(first, n) && last <= n);
    problem->range = 'I';
    problem->first = take_size(problem, ARG_FIRST, first);
    problem->last = take_size(problem, ARG_LAST, last);
}

/* Submits a problem that reports how many eigenvalues it found. The call has to wait only for a
 * range of values, since the count in a range of indices is known. */
static cusolverStatus_t submit_counting(cusolverDnHandle_t handle, struct solver_problem *problem,
                                        const enum solver_parameter *parameters, int *found,
                                        int *info)
{
    int count = problem->range == 'I' ? problem->last - problem->first + 1 : 0;
    require_argument(problem, ARG_FOUND, found);
    problem->host_result = problem->range == 'V' ? &count : NULL;
    TRY(problem_submit(handle, problem, parameters, info));
    *found = count;
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t solver_syevdx_size(const struct solver_overload *overload,
                                    cusolverDnHandle_t handle, cusolverEigMode_t jobz,
                                    cusolverEigRange_t range, cublasFillMode_t uplo, int n,
                                    const void *a, int lda, double low, double high, int first,
                                    int last, int *found, const void *w, int *lwork)
{
    return query_elements(handle, syevd(overload->type, jobz, uplo, n, a, lda, w), lwork);
}

cusolverStatus_t solver_syevdx(const struct solver_overload *overload, cusolverDnHandle_t handle,
                               cusolverEigMode_t jobz, cusolverEigRange_t range,
                               cublasFillMode_t uplo, int n, void *a, int lda, double low,
                               double high, int first, int last, int *found, void *w, void *work,
                               int lwork, int *info)
{
    struct solver_problem problem = syevd(overload->type, jobz, uplo, n, a, lda, w);
    take_range(&problem, range, low, high, first, last);
    take_workspace_elements(&problem, work, lwork);
    return submit_counting(handle, &problem,
                           PARAMETERS(ARG_JOBZ, ARG_RANGE, ARG_UPLO, ARG_N, ARG_A, ARG_LDA, ARG_LOW,
                                      ARG_HIGH, ARG_FIRST, ARG_LAST, ARG_FOUND, ARG_W, ARG_WORK,
                                      ARG_WORK_SIZE),
                           found, info);
}

cusolverStatus_t solver_sygvdx_size(const struct solver_overload *overload,
                                    cusolverDnHandle_t handle, cusolverEigType_t itype,
                                    cusolverEigMode_t jobz, cusolverEigRange_t range,
                                    cublasFillMode_t uplo, int n, const void *a, int lda,
                                    const void *b, int ldb, double low, double high, int first,
                                    int last, int *found, const void *w, int *lwork)
{
    return query_elements(handle, sygvd(overload->type, itype, jobz, uplo, n, a, lda, b, ldb, w),
                          lwork);
}

cusolverStatus_t solver_sygvdx(const struct solver_overload *overload, cusolverDnHandle_t handle,
                               cusolverEigType_t itype, cusolverEigMode_t jobz,
                               cusolverEigRange_t range, cublasFillMode_t uplo, int n, void *a,
                               int lda, void *b, int ldb, double low, double high, int first,
                               int last, int *found, void *w, void *work, int lwork, int *info)
{
    struct solver_problem problem = sygvd(overload->type, itype, jobz, uplo, n, a, lda, b, ldb, w);
    take_range(&problem, range, low, high, first, last);
    take_workspace_elements(&problem, work, lwork);
    return submit_counting(handle, &problem,
                           PARAMETERS(ARG_ITYPE, ARG_JOBZ, ARG_RANGE, ARG_UPLO, ARG_N, ARG_A,
                                      ARG_LDA, ARG_B, ARG_LDB, ARG_LOW, ARG_HIGH, ARG_FIRST,
                                      ARG_LAST, ARG_FOUND, ARG_W, ARG_WORK, ARG_WORK_SIZE),
                           found, info);
}

cusolverStatus_t solver_cusolverDnXsyevdx_bufferSize(
    cusolverDnHandle_t handle, cusolverDnParams_t params, cusolverEigMode_t jobz,
    cusolverEigRange_t range, cublasFillMode_t uplo, int64_t n, cudaDataType type, const void *a,
    int64_t lda, void *low, void *high, int64_t first, int64_t last, int64_t *found,
    cudaDataType w_type, const void *w, cudaDataType compute, size_t *device_bytes,
    size_t *host_bytes)
{
    return query_device_and_host_bytes(handle, syevd((int)type, jobz, uplo, n, a, lda, w),
                                       device_bytes, host_bytes);
}

cusolverStatus_t solver_cusolverDnXsyevdx(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                          cusolverEigMode_t jobz, cusolverEigRange_t range,
                                          cublasFillMode_t uplo, int64_t n, cudaDataType type,
                                          void *a, int64_t lda, void *low, void *high,
                                          int64_t first, int64_t last, int64_t *found,
                                          cudaDataType w_type, void *w, cudaDataType compute,
                                          void *device_work, size_t device_bytes, void *host_work,
                                          size_t host_bytes, int *info)
{
    struct solver_problem problem = syevd((int)type, jobz, uplo, n, a, lda, w);
    const enum element real = element_real_type(problem.type);
    const bool bounded = range == CUSOLVER_EIG_RANGE_V && low && high;
    take_range(&problem, range, bounded ? creal(element_get(real, low)) : 0,
               bounded ? creal(element_get(real, high)) : 0, first, last);
    require_argument(&problem, ARG_FOUND, found);
    require_types(&problem, w_type, compute);
    int count;
    take_workspace_bytes(&problem, device_work, device_bytes);
    TRY(submit_counting(handle, &problem,
                        PARAMETERS(ARG_PARAMS, ARG_JOBZ, ARG_RANGE, ARG_UPLO, ARG_N, ARG_TYPE,
                                   ARG_A, ARG_LDA, ARG_LOW, ARG_HIGH, ARG_FIRST, ARG_LAST,
                                   ARG_FOUND, ARG_W_TYPE, ARG_W, ARG_COMPUTE, ARG_WORK,
                                   ARG_WORK_SIZE),
                        &count, info));
    *found = count;
    return CUSOLVER_STATUS_SUCCESS;
}

static enum element complex_of(enum element type)
{
    return element_real_type(type) == ELEMENT_S ? ELEMENT_C : ELEMENT_Z;
}

/* For a real matrix LAPACK gives all the real parts and then all the imaginary ones, which the
 * program may want interleaved. */
static int solve_general(const struct solver_problem *problem)
{
    const struct solver_operand *a = &problem->a, *w = &problem->values;
    const int n = a->rows;
    const bool is_complex = element_is_complex(problem->type),
               interleave = w->element_bytes > a->element_bytes;
    if (!is_finite(problem, a, 'A'))
        return fail_to_converge(problem, interleave ? complex_of(problem->type) : problem->type,
                                &problem->v, n);

    char *values = interleave ? scratch_reals(problem, 2 * (size_t)n) : w->start;
    const void *imaginary = is_complex ? OMITTED : element_at(problem->type, values, n);
    int info = LAPACK(problem, "geev", "N", &problem->job, &n, WITH_LD(*a), values, imaginary, NULL,
                      INT(1), problem->v.start, INT(MAX(problem->v.ld, 1)), WORK,
                      IF_COMPLEX(problem, scratch_reals(problem, 2 * (size_t)n)));
    for (int part = 0; part < 2 && interleave; part++)
        elements_convert_strided(element_at(problem->type, w->start, part), problem->type, 2,
                                 element_at(problem->type, values, part * n), problem->type, 1, n);
    return info;
}

static struct solver_problem geev(cusolverEigMode_t jobvl, cusolverEigMode_t jobvr, int64_t n,
                                  cudaDataType type, const void *a, int64_t lda,
                                  cudaDataType w_type, const void *w, cudaDataType vr_type,
                                  const void *vr, int64_t ldvr)
{
    struct solver_problem problem = problem_begin("cuSOLVER's geev", (int)type, solve_general);
    require_argument(&problem, ARG_JOBVL, jobvl == CUSOLVER_EIG_MODE_NOVECTOR);
    problem.job = take_job(&problem, ARG_JOBVR, jobvr);
    int order = take_size(&problem, ARG_N, n);
    problem.a = take_matrix(&problem, ARG_A, ARG_LDA, ACCESS_UPDATE, a, order, order, lda);
    const enum element pair = complex_of(problem.type);
    if ((int)w_type == (int)pair) {
        problem.values = take_array(ARG_W, ACCESS_WRITE, w, order, element_size(pair));
    } else {
        require_type(&problem, ARG_W_TYPE, w_type, type);
        problem.values =
            take_matrix(&problem, ARG_W, ARG_OTHER, ACCESS_WRITE, w, order, 2, MAX(order, 1));
    }
    if (problem.job == 'V') {
        require_type(&problem, ARG_VR_TYPE, vr_type, type);
        problem.v = take_matrix(&problem, ARG_VR, ARG_LDVR, ACCESS_WRITE, vr, order, order, ldvr);
    }
    return problem;
}

cusolverStatus_t solver_cusolverDnXgeev_bufferSize(
    cusolverDnHandle_t handle, cusolverDnParams_t params, cusolverEigMode_t jobvl,
    cusolverEigMode_t jobvr, int64_t n, cudaDataType type, const void *a, int64_t lda,
    cudaDataType w_type, const void *w, cudaDataType vl_type, const void *vl, int64_t ldvl,
    cudaDataType vr_type, const void *vr, int64_t ldvr, cudaDataType compute, size_t *device_bytes,
    size_t *host_bytes)
{
    return query_device_and_host_bytes(
        handle, geev(jobvl, jobvr, n, type, a, lda, w_type, w, vr_type, vr, ldvr), device_bytes,
        host_bytes);
}

cusolverStatus_t solver_cusolverDnXgeev(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                        cusolverEigMode_t jobvl, cusolverEigMode_t jobvr, int64_t n,
                                        cudaDataType type, void *a, int64_t lda,
                                        cudaDataType w_type, void *w, cudaDataType vl_type,
                                        void *vl, int64_t ldvl, cudaDataType vr_type, void *vr,
                                        int64_t ldvr, cudaDataType compute, void *device_work,
                                        size_t device_bytes, void *host_work, size_t host_bytes,
                                        int *info)
{
    struct solver_problem problem =
        geev(jobvl, jobvr, n, type, a, lda, w_type, w, vr_type, vr, ldvr);
    require_type(&problem, ARG_COMPUTE, compute, type);
    take_workspace_bytes(&problem, device_work, device_bytes);
    return problem_submit(handle, &problem,
                          PARAMETERS(ARG_PARAMS, ARG_JOBVL, ARG_JOBVR, ARG_N, ARG_TYPE, ARG_A,
                                     ARG_LDA, ARG_W_TYPE, ARG_W, ARG_VL_TYPE, ARG_VL, ARG_LDVL,
                                     ARG_VR_TYPE, ARG_VR, ARG_LDVR, ARG_COMPUTE, ARG_WORK,
                                     ARG_WORK_SIZE),
                          info);
}
