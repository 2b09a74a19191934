/* cuSOLVER's singular value decompositions. LAPACK's divide and conquer serves for all five of its
 * algorithms, whose calls differ in how many vectors they want, and in whether they return V or its
 * conjugate transpose. */
#include <complex.h>
#include <math.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "shim/libs/cusolver/lapack.h"

enum { JACOBI_BATCH_LIMIT = 32 };

struct decomposition {
    struct solver_operand s, u, vh;
};

/* Where LAPACK is to write a result: `destination` if the whole result fits there, or else scratch
 * memory. */
static struct solver_operand room_for(const struct solver_problem *problem,
                                      const struct solver_operand *destination, int rows,
                                      int columns)
{
    bool fits = destination->rows == rows && destination->columns == columns &&
                destination->start != problem->a.start;
    return fits && rows ? *destination : scratch_matrix(problem, rows, columns);
}

static int decompose(const struct solver_problem *problem, bool wants_vectors,
                     struct decomposition *result)
{
    const struct solver_operand a =
        problem->a.access == ACCESS_READ ? scratch_copy(problem, &problem->a) : problem->a;
    const int m = a.rows, n = a.columns, least = MIN(m, n);
    const bool adjoint = problem->trans == 'C';
    const bool full =
        problem->u.columns > least || (adjoint ? problem->v.rows : problem->v.columns) > least;
    const int u_columns = full ? m : wants_vectors ? least : 0;
    const int vh_rows = full ? n : wants_vectors ? least : 0;

    result->s = problem->values;
    result->s.start = scratch_reals(problem, least);
    result->u = room_for(problem, &problem->u, m, u_columns);
    result->vh =
        adjoint ? room_for(problem, &problem->v, vh_rows, n) : scratch_matrix(problem, vh_rows, n);
    /* LAPACK's manual gives this length for the real workspace of the complex gesdd. */
    size_t reals = least * (wants_vectors ? 5 * (size_t)least + 2 * (size_t)MAX(m, n) + 7 : 7);
    return LAPACK(problem, "gesdd",
                  full            ? "A"
                  : wants_vectors ? "S"
                                  : "N",
                  &m, &n, WITH_LD(a), result->s.start, WITH_LD(result->u), WITH_LD(result->vh),
                  WORK, IF_COMPLEX(problem, scratch_reals(problem, reals)),
                  problem_scratch(problem, least, 8 * sizeof(int)));
}

static double frobenius_norm(enum element type, const struct solver_operand *matrix)
{
    double norm = 0;
    for (int j = 0; j < matrix->columns; j++)
        for (int i = 0; i < matrix->rows; i++)
            norm = hypot(norm, cabs(element_get(type, entry_at(matrix, i, j))));
    return norm;
}

/* |A - U S V^H| at full rank, and otherwise |U S V^H| - |S|. */
static double residual_of(const struct solver_problem *problem, const struct decomposition *result)
{
    const enum element type = problem->type, real = element_real_type(type);
    const int rank = result->s.rows;
    const struct solver_operand product = scratch_copy(problem, &problem->a),
                                scaled = scratch_copy(problem, &result->u);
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

static int fail_to_converge(const struct solver_problem *problem)
{
    fill_with(&problem->values, element_real_type(problem->type), NAN);
    fill_with(&problem->u, problem->type, NAN);
    fill_with(&problem->v, problem->type, NAN);
    if (problem->host_result)
        ((double *)problem->host_result)[problem->member] = NAN;
    return MIN(problem->a.rows, problem->a.columns) + 1;
}

static int find_singular_values(const struct solver_problem *problem)
{
    const struct solver_operand *v = &problem->v;
    struct decomposition result;
    if (!is_finite(problem, &problem->a, 'A') ||
        decompose(problem, !is_empty(&problem->u) || !is_empty(v) || problem->host_result, &result))
        return fail_to_converge(problem);

    copy_leading(&problem->values, &result.s);
    copy_leading(&problem->u, &result.u);
    if (problem->trans == 'C')
        copy_leading(v, &result.vh);
    else if (!is_empty(v))
        matrix_copy((struct matrix){.start = v->start, .type = problem->type, .leading = v->ld},
                    (struct matrix){.start = result.vh.start,
                                    .type = problem->type,
                                    .leading = result.vh.ld,
                                    .transposed = true,
                                    .conjugated = true},
                    v->rows, v->columns);
    if (problem->host_result)
        ((double *)problem->host_result)[problem->member] = residual_of(problem, &result);
    return 0;
}

/* Takes the parameters from `m` to `s`. */
static void take_input(struct solver_problem *problem, int64_t m, int64_t n, const void *a,
                       int64_t lda, const void *s)
{
    int rows = take_size(problem, ARG_M, m), columns = take_size(problem, ARG_N, n);
    problem->a = take_matrix(problem, ARG_A, ARG_LDA, ACCESS_UPDATE, a, rows, columns, lda);
    problem->values = take_real_vector(problem, ARG_S, ACCESS_WRITE, s, MIN(rows, columns));
}

/* Takes U and V with so many columns. A matrix with no columns is not checked. */
static void take_vectors(struct solver_problem *problem, const void *u, int64_t ldu, int u_columns,
                         const void *v, int64_t ldv, int v_columns)
{
    if (u_columns > 0)
        problem->u =
            take_matrix(problem, ARG_U, ARG_LDU, ACCESS_WRITE, u, problem->a.rows, u_columns, ldu);
    if (v_columns > 0)
        problem->v = take_matrix(problem, ARG_V, ARG_LDV, ACCESS_WRITE, v, problem->a.columns,
                                 v_columns, ldv);
}

static void require_types(struct solver_problem *problem, cudaDataType s_type, cudaDataType u_type,
                          cudaDataType v_type, cudaDataType compute)
{
    require_type(problem, ARG_S_TYPE, s_type, element_real_type(problem->type));
    require_type(problem, ARG_U_TYPE, u_type, problem->type);
    require_type(problem, ARG_V_TYPE, v_type, problem->type);
    require_type(problem, ARG_COMPUTE, compute, problem->type);
}

static bool is_one_of(int letter, const char *letters)
{
    return letter && strchr(letters, letter);
}

static struct solver_problem gesvd(enum element type, int jobu, int jobvt, int64_t m, int64_t n,
                                   const void *a, int64_t lda, const void *s, const void *u,
                                   int64_t ldu, const void *vt, int64_t ldvt)
{
    struct solver_problem problem = problem_begin("cuSOLVER's gesvd", type, find_singular_values);
    require_argument(&problem, ARG_JOBU, is_one_of(jobu, "ASON"));
    require_argument(&problem, ARG_JOBVT, is_one_of(jobvt, jobu == 'O' ? "ASN" : "ASON"));
    take_input(&problem, m, n, a, lda, s);
    const int rows = problem.a.rows, columns = problem.a.columns;
    problem.trans = 'C';
    if (jobu == 'O')
        problem.u = problem.a;
    else
        take_vectors(&problem, u, ldu, jobu == 'A' ? rows : jobu == 'S' ? columns : 0, NULL, 0, 0);
    if (jobvt == 'O')
        problem.v = block_of(problem.a, 0, 0, columns, columns);
    else if (jobvt != 'N')
        problem.v =
            take_matrix(&problem, ARG_VT, ARG_LDVT, ACCESS_WRITE, vt, columns, columns, ldvt);
    return problem;
}

cusolverStatus_t solver_gesvd_size(const struct solver_overload *overload,
                                   cusolverDnHandle_t handle, int m, int n, int *lwork)
{
    return query_elements(
        handle, gesvd(overload->type, 'N', 'N', m, n, NULL, MAX(m, 1), NULL, NULL, 1, NULL, 1),
        lwork);
}

cusolverStatus_t solver_gesvd(const struct solver_overload *overload, cusolverDnHandle_t handle,
                              signed char jobu, signed char jobvt, int m, int n, void *a, int lda,
                              void *s, void *u, int ldu, void *vt, int ldvt, void *work, int lwork,
                              void *rwork, int *info)
{
    struct solver_problem problem =
        gesvd(overload->type, jobu, jobvt, m, n, a, lda, s, u, ldu, vt, ldvt);
    require_argument(&problem, ARG_N, n <= m);
    take_workspace_elements(&problem, work, lwork);
    return problem_submit(handle, &problem,
                          PARAMETERS(ARG_JOBU, ARG_JOBVT, ARG_M, ARG_N, ARG_A, ARG_LDA, ARG_S,
                                     ARG_U, ARG_LDU, ARG_VT, ARG_LDVT, ARG_WORK, ARG_WORK_SIZE),
                          info);
}

cusolverStatus_t solver_cusolverDnXgesvd_bufferSize(
    cusolverDnHandle_t handle, cusolverDnParams_t params, signed char jobu, signed char jobvt,
    int64_t m, int64_t n, cudaDataType type, const void *a, int64_t lda, cudaDataType s_type,
    const void *s, cudaDataType u_type, const void *u, int64_t ldu, cudaDataType v_type,
    const void *vt, int64_t ldvt, cudaDataType compute, size_t *device_bytes, size_t *host_bytes)
{
    return query_device_and_host_bytes(
        handle, gesvd((int)type, jobu, jobvt, m, n, a, lda, s, u, ldu, vt, ldvt), device_bytes,
        host_bytes);
}

cusolverStatus_t solver_cusolverDnXgesvd(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                         signed char jobu, signed char jobvt, int64_t m, int64_t n,
                                         cudaDataType type, void *a, int64_t lda,
                                         cudaDataType s_type, void *s, cudaDataType u_type, void *u,
                                         int64_t ldu, cudaDataType v_type, void *vt, int64_t ldvt,
                                         cudaDataType compute, void *device_work,
                                         size_t device_bytes, void *host_work, size_t host_bytes,
                                         int *info)
{
    struct solver_problem problem =
        gesvd((int)type, jobu, jobvt, m, n, a, lda, s, u, ldu, vt, ldvt);
    require_argument(&problem, ARG_N, n <= m);
    require_types(&problem, s_type, u_type, v_type, compute);
    take_workspace_bytes(&problem, device_work, device_bytes);
    return problem_submit(handle, &problem,
                          PARAMETERS(ARG_PARAMS, ARG_JOBU, ARG_JOBVT, ARG_M, ARG_N, ARG_TYPE, ARG_A,
                                     ARG_LDA, ARG_S_TYPE, ARG_S, ARG_U_TYPE, ARG_U, ARG_LDU,
                                     ARG_V_TYPE, ARG_VT, ARG_LDVT, ARG_COMPUTE, ARG_WORK,
                                     ARG_WORK_SIZE),
                          info);
}

static struct solver_problem gesvdj(enum element type, cusolverEigMode_t jobz, bool economy,
                                    int64_t m, int64_t n, const void *a, int64_t lda, const void *s,
                                    const void *u, int64_t ldu, const void *v, int64_t ldv)
{
    struct solver_problem problem = problem_begin("cuSOLVER's gesvdj", type, find_singular_values);
    problem.job = take_job(&problem, ARG_JOBZ, jobz);
    take_input(&problem, m, n, a, lda, s);
    if (problem.job == 'V')
        take_vectors(&problem, u, ldu, economy ? problem.values.rows : problem.a.rows, v, ldv,
                     economy ? problem.values.rows : problem.a.columns);
    return problem;
}

cusolverStatus_t solver_gesvdj_size(const struct solver_overload *overload,
                                    cusolverDnHandle_t handle, cusolverEigMode_t jobz, int economy,
                                    int m, int n, const void *a, int lda, const void *s,
                                    const void *u, int ldu, const void *v, int ldv, int *lwork,
                                    gesvdjInfo_t params)
{
    return query_elements(
        handle, gesvdj(overload->type, jobz, economy, m, n, a, lda, s, u, ldu, v, ldv), lwork);
}

cusolverStatus_t solver_gesvdj(const struct solver_overload *overload, cusolverDnHandle_t handle,
                               cusolverEigMode_t jobz, int economy, int m, int n, void *a, int lda,
                               void *s, void *u, int ldu, void *v, int ldv, void *work, int lwork,
                               int *info, gesvdjInfo_t params)
{
    struct solver_problem problem =
        gesvdj(overload->type, jobz, economy, m, n, a, lda, s, u, ldu, v, ldv);
    take_jacobi(&problem, params, false);
    take_workspace_elements(&problem, work, lwork);
    return problem_submit(handle, &problem,
                          PARAMETERS(ARG_JOBZ, ARG_ECONOMY, ARG_M, ARG_N, ARG_A, ARG_LDA, ARG_S,
                                     ARG_U, ARG_LDU, ARG_V, ARG_LDV, ARG_WORK, ARG_WORK_SIZE,
                                     ARG_INFO, ARG_PARAMS),
                          info);
}

cusolverStatus_t solver_gesvdj_batched_size(const struct solver_overload *overload,
                                            cusolverDnHandle_t handle, cusolverEigMode_t jobz,
                                            int m, int n, const void *a, int lda, const void *s,
                                            const void *u, int ldu, const void *v, int ldv,
                                            int *lwork, gesvdjInfo_t params, int batch)
{
    return query_elements(
        handle, gesvdj(overload->type, jobz, false, m, n, a, lda, s, u, ldu, v, ldv), lwork);
}

cusolverStatus_t solver_gesvdj_batched(const struct solver_overload *overload,
                                       cusolverDnHandle_t handle, cusolverEigMode_t jobz, int m,
                                       int n, void *a, int lda, void *s, void *u, int ldu, void *v,
                                       int ldv, void *work, int lwork, int *info,
                                       gesvdjInfo_t params, int batch)
{
    struct solver_problem problem =
        gesvdj(overload->type, jobz, false, m, n, a, lda, s, u, ldu, v, ldv);
    require_argument(&problem, ARG_M, m <= JACOBI_BATCH_LIMIT);
    require_argument(&problem, ARG_N, n <= JACOBI_BATCH_LIMIT);
    take_batch(&problem, batch);
    take_jacobi(&problem, params, true);
    take_workspace_elements(&problem, work, lwork);
    return problem_submit(handle, &problem,
                          PARAMETERS(ARG_JOBZ, ARG_M, ARG_N, ARG_A, ARG_LDA, ARG_S, ARG_U, ARG_LDU,
                                     ARG_V, ARG_LDV, ARG_WORK, ARG_WORK_SIZE, ARG_INFO, ARG_PARAMS,
                                     ARG_BATCH),
                          info);
}

cusolverStatus_t solver_cusolverDnXgesvdp_bufferSize(
    cusolverDnHandle_t handle, cusolverDnParams_t params, cusolverEigMode_t jobz, int economy,
    int64_t m, int64_t n, cudaDataType type, const void *a, int64_t lda, cudaDataType s_type,
    const void *s, cudaDataType u_type, const void *u, int64_t ldu, cudaDataType v_type,
    const void *v, int64_t ldv, cudaDataType compute, size_t *device_bytes, size_t *host_bytes)
{
    return query_device_and_host_bytes(
        handle, gesvdj((int)type, jobz, economy, m, n, a, lda, s, u, ldu, v, ldv), device_bytes,
        host_bytes);
}

cusolverStatus_t solver_cusolverDnXgesvdp(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                          cusolverEigMode_t jobz, int economy, int64_t m, int64_t n,
                                          cudaDataType type, void *a, int64_t lda,
                                          cudaDataType s_type, void *s, cudaDataType u_type,
                                          void *u, int64_t ldu, cudaDataType v_type, void *v,
                                          int64_t ldv, cudaDataType compute, void *device_work,
                                          size_t device_bytes, void *host_work, size_t host_bytes,
                                          int *info, double *perturbation)
{
    struct solver_problem problem =
        gesvdj((int)type, jobz, economy, m, n, a, lda, s, u, ldu, v, ldv);
    problem.name = "cuSOLVER's gesvdp";
    require_types(&problem, s_type, u_type, v_type, compute);
    take_workspace_bytes(&problem, device_work, device_bytes);
    TRY(problem_submit(handle, &problem,
                       PARAMETERS(ARG_PARAMS, ARG_JOBZ, ARG_ECONOMY, ARG_M, ARG_N, ARG_TYPE, ARG_A,
                                  ARG_LDA, ARG_S_TYPE, ARG_S, ARG_U_TYPE, ARG_U, ARG_LDU,
                                  ARG_V_TYPE, ARG_V, ARG_LDV, ARG_COMPUTE, ARG_WORK, ARG_WORK_SIZE),
                       info));
    if (perturbation)
        *perturbation = 0; /* only the polar method has to move A away from singularity */
    return CUSOLVER_STATUS_SUCCESS;
}

/* Takes the parameters of a call that wants only the largest values. */
static void take_truncated(struct solver_problem *problem, int64_t rank, int64_t m, int64_t n,
                           const void *a, int64_t lda, const void *s)
{
    take_input(problem, m, n, a, lda, s);
    require_argument(problem, ARG_RANK, rank >= 1 && rank <= problem->values.rows);
    problem->values =
        take_real_vector(problem, ARG_S, ACCESS_WRITE, s, take_size(problem, ARG_RANK, rank));
}

static struct solver_problem gesvdr(int jobu, int jobv, int64_t m, int64_t n, int64_t rank,
                                    cudaDataType type, const void *a, int64_t lda, const void *s,
                                    const void *u, int64_t ldu, const void *v, int64_t ldv)
{
    struct solver_problem problem =
        problem_begin("cuSOLVER's gesvdr", (int)type, find_singular_values);
    require_argument(&problem, ARG_JOBU, is_one_of(jobu, "SN"));
    require_argument(&problem, ARG_JOBV, is_one_of(jobv, "SN"));
    take_truncated(&problem, rank, m, n, a, lda, s);
    take_vectors(&problem, u, ldu, jobu == 'S' ? problem.values.rows : 0, v, ldv,
                 jobv == 'S' ? problem.values.rows : 0);
    return problem;
}

cusolverStatus_t solver_cusolverDnXgesvdr_bufferSize(
    cusolverDnHandle_t handle, cusolverDnParams_t params, signed char jobu, signed char jobv,
    int64_t m, int64_t n, int64_t rank, int64_t oversampling, int64_t iterations, cudaDataType type,
    const void *a, int64_t lda, cudaDataType s_type, const void *s, cudaDataType u_type,
    const void *u, int64_t ldu, cudaDataType v_type, const void *v, int64_t ldv,
    cudaDataType compute, size_t *device_bytes, size_t *host_bytes)
{
    return query_device_and_host_bytes(
        handle, gesvdr(jobu, jobv, m, n, rank, type, a, lda, s, u, ldu, v, ldv), device_bytes,
        host_bytes);
}

cusolverStatus_t solver_cusolverDnXgesvdr(
    cusolverDnHandle_t handle, cusolverDnParams_t params, signed char jobu, signed char jobv,
    int64_t m, int64_t n, int64_t rank, int64_t oversampling, int64_t iterations, cudaDataType type,
    void *a, int64_t lda, cudaDataType s_type, void *s, cudaDataType u_type, void *u, int64_t ldu,
    cudaDataType v_type, void *v, int64_t ldv, cudaDataType compute, void *device_work,
    size_t device_bytes, void *host_work, size_t host_bytes, int *info)
{
    struct solver_problem problem = gesvdr(jobu, jobv, m, n, rank, type, a, lda, s, u, ldu, v, ldv);
    require_types(&problem, s_type, u_type, v_type, compute);
    take_workspace_bytes(&problem, device_work, device_bytes);
    return problem_submit(handle, &problem,
                          PARAMETERS(ARG_PARAMS, ARG_JOBU, ARG_JOBV, ARG_M, ARG_N, ARG_RANK,
                                     ARG_OVERSAMPLING, ARG_ITERATIONS, ARG_TYPE, ARG_A, ARG_LDA,
                                     ARG_S_TYPE, ARG_S, ARG_U_TYPE, ARG_U, ARG_LDU, ARG_V_TYPE,
                                     ARG_V, ARG_LDV, ARG_COMPUTE, ARG_WORK, ARG_WORK_SIZE),
                          info);
}

static void take_stride(struct solver_problem *problem, enum solver_parameter parameter,
                        struct solver_operand *operand, long long stride)
{
    require_argument(problem, parameter, is_empty(operand) || stride >= operand->stride);
    operand->stride = stride;
}

static struct solver_problem gesvda(enum element type, cusolverEigMode_t jobz, int rank, int m,
                                    int n, const void *a, int lda, const void *s, const void *u,
                                    int ldu, const void *v, int ldv, int batch)
{
    struct solver_problem problem = problem_begin("cuSOLVER's gesvda", type, find_singular_values);
    problem.job = take_job(&problem, ARG_JOBZ, jobz);
    take_truncated(&problem, rank, m, n, a, lda, s);
    require_argument(&problem, ARG_N, n <= m);
    problem.a.access = ACCESS_READ;
    if (problem.job == 'V')
        take_vectors(&problem, u, ldu, rank, v, ldv, rank);
    require_argument(&problem, ARG_BATCH, batch >= 1);
    take_batch(&problem, batch);
    return problem;
}

cusolverStatus_t solver_gesvda_size(const struct solver_overload *overload,
                                    cusolverDnHandle_t handle, cusolverEigMode_t jobz, int rank,
                                    int m, int n, const void *a, int lda, long long a_stride,
                                    const void *s, long long s_stride, const void *u, int ldu,
                                    long long u_stride, const void *v, int ldv, long long v_stride,
                                    int *lwork, int batch)
{
    return query_elements(
        handle, gesvda(overload->type, jobz, rank, m, n, a, lda, s, u, ldu, v, ldv, batch), lwork);
}

cusolverStatus_t solver_gesvda(const struct solver_overload *overload, cusolverDnHandle_t handle,
                               cusolverEigMode_t jobz, int rank, int m, int n, const void *a,
                               int lda, long long a_stride, void *s, long long s_stride, void *u,
                               int ldu, long long u_stride, void *v, int ldv, long long v_stride,
                               void *work, int lwork, int *info, double *residuals, int batch)
{
    struct solver_problem problem =
        gesvda(overload->type, jobz, rank, m, n, a, lda, s, u, ldu, v, ldv, batch);
    take_stride(&problem, ARG_A_STRIDE, &problem.a, a_stride);
    take_stride(&problem, ARG_S_STRIDE, &problem.values, s_stride);
    take_stride(&problem, ARG_U_STRIDE, &problem.u, u_stride);
    take_stride(&problem, ARG_V_STRIDE, &problem.v, v_stride);

    /* The routine fills a copy, so that a bad pointer for the residuals crashes the caller's
     * thread. */
    problem.host_result = residuals ? xcalloc(MAX(problem.batch, 1), sizeof *residuals) : NULL;
    take_workspace_elements(&problem, work, lwork);
    cusolverStatus_t status = problem_submit(
        handle, &problem,
        PARAMETERS(ARG_JOBZ, ARG_RANK, ARG_M, ARG_N, ARG_A, ARG_LDA, ARG_A_STRIDE, ARG_S,
                   ARG_S_STRIDE, ARG_U, ARG_LDU, ARG_U_STRIDE, ARG_V, ARG_LDV, ARG_V_STRIDE,
                   ARG_WORK, ARG_WORK_SIZE, ARG_INFO, ARG_RESIDUALS, ARG_BATCH),
        info);
    if (!status && residuals)
        memcpy(residuals, problem.host_result, problem.batch * sizeof *residuals);
    free(problem.host_result);
    return status;
}
