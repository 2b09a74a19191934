/* cuSOLVER's gesv and gels, which on a GPU solve in a lower precision and refine the answer. On a
 * CPU it is as quick to work in the full precision, which needs no iteration. A is not changed. */
#include <stdlib.h>

#include "shim/face/require.h"
#include "shim/libs/cusolver/lapack.h"

enum { FACTORISATION_FAILED = -3 }; /* reported in place of the number of iterations */

static int conclude(const struct solver_problem *problem, const struct solver_operand *solution,
                    int info)
{
    if (info)
        *(int *)problem->host_result = FACTORISATION_FAILED;
    else
        copy_leading(&problem->x, solution);
    return info;
}

static int solve_square(const struct solver_problem *problem)
{
    const struct solver_operand a = scratch_copy(problem, &problem->a),
                                b = scratch_copy(problem, &problem->b);
    int *pivots = problem->pivots.start ?: problem_scratch(problem, a.rows, sizeof *pivots);
    int info =
        LAPACK(problem, "getrf", &a.rows, &a.rows, WITH_LD(a), pivots)
            ?: LAPACK(problem, "getrs", "N", &b.rows, &b.columns, WITH_LD(a), pivots, WITH_LD(b));
    return conclude(problem, &b, info);
}

static int solve_least_squares(const struct solver_problem *problem)
{
    const struct solver_operand a = scratch_copy(problem, &problem->a),
                                b = scratch_copy(problem, &problem->b);
    return conclude(problem, &b,
                    LAPACK(problem, "gels", "N", &a.rows, &a.columns, &b.columns, WITH_LD(a),
                           WITH_LD(b), WORK));
}

static void take_problem(struct solver_problem *problem, int rows, int columns, int nrhs, void *a,
                         int lda, void *b, int ldb, void *x, int ldx)
{
    nrhs = take_size(problem, ARG_NRHS, nrhs);
    problem->a = take_matrix(problem, ARG_A, ARG_LDA, ACCESS_READ, a, rows, columns, lda);
    problem->b = take_matrix(problem, ARG_B, ARG_LDB, ACCESS_READ, b, rows, nrhs, ldb);
    problem->x = take_matrix(problem, ARG_X, ARG_LDX, ACCESS_WRITE, x, columns, nrhs, ldx);
}

static cusolverStatus_t submit_counting(cusolverDnHandle_t handle, struct solver_problem *problem,
                                        const enum solver_parameter *parameters, int *iterations,
                                        int *info)
{
    int count = 0;
    require_argument(problem, ARG_ITERATIONS, iterations);
    problem->host_result = &count;
    TRY(problem_submit(handle, problem, parameters, info));
    *iterations = count;
    return CUSOLVER_STATUS_SUCCESS;
}

static struct solver_problem gesv(enum element type, int n, int nrhs, void *a, int lda, void *b,
                                  int ldb, void *x, int ldx)
{
    struct solver_problem problem = problem_begin("cuSOLVER's gesv", type, solve_square);
    n = take_size(&problem, ARG_N, n);
    take_problem(&problem, n, n, nrhs, a, lda, b, ldb, x, ldx);
    return problem;
}

cusolverStatus_t solver_gesv_size(const struct solver_overload *overload, cusolverDnHandle_t handle,
                                  int n, int nrhs, void *a, int lda, int *pivots, void *b, int ldb,
                                  void *x, int ldx, void *work, size_t *bytes)
{
    return query_bytes(handle, gesv(overload->type, n, nrhs, a, lda, b, ldb, x, ldx), bytes);
}

cusolverStatus_t solver_gesv(const struct solver_overload *overload, cusolverDnHandle_t handle,
                             int n, int nrhs, void *a, int lda, int *pivots, void *b, int ldb,
                             void *x, int ldx, void *work, size_t bytes, int *iterations, int *info)
{
    struct solver_problem problem = gesv(overload->type, n, nrhs, a, lda, b, ldb, x, ldx);
    problem.pivots = take_array(ARG_PIVOTS, ACCESS_WRITE, pivots, pivots ? n : 0, sizeof *pivots);
    take_workspace_bytes(&problem, work, bytes);
    return submit_counting(handle, &problem,
                           PARAMETERS(ARG_N, ARG_NRHS, ARG_A, ARG_LDA, ARG_PIVOTS, ARG_B, ARG_LDB,
                                      ARG_X, ARG_LDX, ARG_WORK, ARG_WORK_SIZE, ARG_ITERATIONS),
                           iterations, info);
}

static struct solver_problem gels(enum element type, int m, int n, int nrhs, void *a, int lda,
                                  void *b, int ldb, void *x, int ldx)
{
    struct solver_problem problem = problem_begin("cuSOLVER's gels", type, solve_least_squares);
    m = take_size(&problem, ARG_M, m);
    require_argument(&problem, ARG_N, n <= m);
    take_problem(&problem, m, take_size(&problem, ARG_N, n), nrhs, a, lda, b, ldb, x, ldx);
    return problem;
}

cusolverStatus_t solver_gels_size(const struct solver_overload *overload, cusolverDnHandle_t handle,
                                  int m, int n, int nrhs, void *a, int lda, void *b, int ldb,
                                  void *x, int ldx, void *work, size_t *bytes)
{
    return query_bytes(handle, gels(overload->type, m, n, nrhs, a, lda, b, ldb, x, ldx), bytes);
}

cusolverStatus_t solver_gels(const struct solver_overload *overload, cusolverDnHandle_t handle,
                             int m, int n, int nrhs, void *a, int lda, void *b, int ldb, void *x,
                             int ldx, void *work, size_t bytes, int *iterations, int *info)
{
    struct solver_problem problem = gels(overload->type, m, n, nrhs, a, lda, b, ldb, x, ldx);
    take_workspace_bytes(&problem, work, bytes);
    return submit_counting(handle, &problem,
                           PARAMETERS(ARG_M, ARG_N, ARG_NRHS, ARG_A, ARG_LDA, ARG_B, ARG_LDB, ARG_X,
                                      ARG_LDX, ARG_WORK, ARG_WORK_SIZE, ARG_ITERATIONS),
                           iterations, info);
}

/* The expert forms, which take their precisions from an object. */

struct refinement_params {
    cusolverPrecType_t main_precision, lowest_precision;
    cusolverIRSRefinement_t method;
    int max_iterations;
};

struct refinement_infos {
    int iterations, max_iterations;
};

static const struct handle_type params_type = {"cusolverDnIRSParams_t",
                                               sizeof(struct refinement_params), free};
static const struct handle_type infos_type = {"cusolverDnIRSInfos_t",
                                              sizeof(struct refinement_infos), free};

#define FIND_PARAMS(handle)                                                     \
    struct refinement_params *params = typed_handle_find(&params_type, handle); \
    REQUIRE_OR(CUSOLVER_STATUS_IRS_PARAMS_NOT_INITIALIZED, params)
#define FIND_INFOS(handle)                                                   \
    struct refinement_infos *infos = typed_handle_find(&infos_type, handle); \
    REQUIRE_OR(CUSOLVER_STATUS_IRS_INFOS_NOT_INITIALIZED, infos)

cusolverStatus_t solver_cusolverDnIRSParamsCreate(cusolverDnIRSParams_t *handle)
{
    return typed_handle_create(&face_codes, &params_type, NULL, handle);
}

cusolverStatus_t solver_cusolverDnIRSParamsDestroy(cusolverDnIRSParams_t handle)
{
    REQUIRE_OR(CUSOLVER_STATUS_IRS_PARAMS_NOT_INITIALIZED,
               typed_handle_destroy(&params_type, handle));
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t solver_cusolverDnIRSInfosCreate(cusolverDnIRSInfos_t *handle)
{
    return typed_handle_create(&face_codes, &infos_type, NULL, handle);
}

cusolverStatus_t solver_cusolverDnIRSInfosDestroy(cusolverDnIRSInfos_t handle)
{
    REQUIRE_OR(CUSOLVER_STATUS_IRS_INFOS_NOT_INITIALIZED,
               typed_handle_destroy(&infos_type, handle));
    return CUSOLVER_STATUS_SUCCESS;
}

#define SETTER(Name, Type, member)                                                                 \
    cusolverStatus_t solver_cusolverDnIRSParamsSet##Name(cusolverDnIRSParams_t handle, Type value) \
    {                                                                                              \
        FIND_PARAMS(handle);                                                                       \
        params->member = value;                                                                    \
        return CUSOLVER_STATUS_SUCCESS;                                                            \
    }

SETTER(SolverMainPrecision, cusolverPrecType_t, main_precision)
SETTER(SolverLowestPrecision, cusolverPrecType_t, lowest_precision)
SETTER(RefinementSolver, cusolverIRSRefinement_t, method)
SETTER(MaxIters, int, max_iterations)

cusolverStatus_t solver_cusolverDnIRSParamsSetSolverPrecisions(cusolverDnIRSParams_t handle,
                                                               cusolverPrecType_t main_precision,
                                                               cusolverPrecType_t lowest_precision)
{
    TRY(solver_cusolverDnIRSParamsSetSolverMainPrecision(handle, main_precision));
    return solver_cusolverDnIRSParamsSetSolverLowestPrecision(handle, lowest_precision);
}

/* A direct solve meets any tolerance and any limit on iterations, and has nothing to fall back on.
 */
cusolverStatus_t solver_tune_refinement(cusolverDnIRSParams_t handle, double value)
{
    FIND_PARAMS(handle);
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t solver_refinement_fallback(cusolverDnIRSParams_t handle)
{
    return solver_tune_refinement(handle, 0);
}

cusolverStatus_t solver_cusolverDnIRSParamsGetMaxIters(cusolverDnIRSParams_t handle, int *limit)
{
    FIND_PARAMS(handle);
    REQUIRE(limit);
    *limit = params->max_iterations;
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t solver_cusolverDnIRSInfosGetMaxIters(cusolverDnIRSInfos_t handle, int *limit)
{
    FIND_INFOS(handle);
    REQUIRE(limit);
    *limit = infos->max_iterations;
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t solver_refinement_iterations(cusolverDnIRSInfos_t handle, int *iterations)
{
    FIND_INFOS(handle);
    REQUIRE(iterations);
    *iterations = infos->iterations;
    return CUSOLVER_STATUS_SUCCESS;
}

static cusolverStatus_t find_type(cusolverDnIRSParams_t handle, enum element *type)
{
    FIND_PARAMS(handle);
    REQUIRE_OR(CUSOLVER_STATUS_IRS_PARAMS_INVALID_REFINE,
               params->method > CUSOLVER_IRS_REFINE_NOT_SET &&
                   params->method <= CUSOLVER_IRS_REFINE_GMRES_NOPCOND);
    /* The precisions of each kind are numbered from the highest down. */
    const bool is_complex = params->main_precision >= CUSOLVER_C_8I;
    const unsigned highest = is_complex ? CUSOLVER_C_64F : CUSOLVER_R_64F;
    const unsigned lowest = is_complex ? CUSOLVER_C_AP : CUSOLVER_R_AP;
    REQUIRE_OR(CUSOLVER_STATUS_IRS_PARAMS_INVALID_PREC,
               params->main_precision - highest <= 1 &&
                   params->lowest_precision >= params->main_precision &&
                   params->lowest_precision <= lowest);
    static const enum element types[2][2] = {{ELEMENT_D, ELEMENT_S}, {ELEMENT_Z, ELEMENT_C}};
    *type = types[is_complex][params->main_precision - highest];
    return CUSOLVER_STATUS_SUCCESS;
}

static cusolverStatus_t
submit_expert(cusolverDnHandle_t handle, cusolverDnIRSParams_t params_handle,
              cusolverDnIRSInfos_t infos_handle, struct solver_problem *problem,
              const enum solver_parameter *parameters, int *iterations, int *info)
{
    enum { DEFAULT_MAX_ITERATIONS = 50 };
    FIND_PARAMS(params_handle);
    FIND_INFOS(infos_handle);
    if (params->method > CUSOLVER_IRS_REFINE_CLASSICAL && problem->b.columns > 1)
        return NVIDIA_REFUSES_TOO(CUSOLVER_STATUS_IRS_NRHS_NOT_SUPPORTED_FOR_REFINE_GMRES);
    TRY(submit_counting(handle, problem, parameters, iterations, info));
    *infos =
        (struct refinement_infos){*iterations, params->max_iterations ?: DEFAULT_MAX_ITERATIONS};
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t solver_cusolverDnIRSXgels_bufferSize(cusolverDnHandle_t handle,
                                                      cusolverDnIRSParams_t params, int m, int n,
                                                      int nrhs, size_t *bytes)
{
    enum element type;
    TRY(find_type(params, &type));
    return query_bytes(handle, gels(type, m, n, nrhs, NULL, m, NULL, m, NULL, n), bytes);
}

cusolverStatus_t solver_cusolverDnIRSXgesv_bufferSize(cusolverDnHandle_t handle,
                                                      cusolverDnIRSParams_t params, int n, int nrhs,
                                                      size_t *bytes)
{
    return solver_cusolverDnIRSXgels_bufferSize(handle, params, n, n, nrhs, bytes);
}

cusolverStatus_t solver_cusolverDnIRSXgesv(cusolverDnHandle_t handle, cusolverDnIRSParams_t params,
                                           cusolverDnIRSInfos_t infos, int n, int nrhs, void *a,
                                           int lda, void *b, int ldb, void *x, int ldx, void *work,
                                           size_t bytes, int *iterations, int *info)
{
    enum element type;
    TRY(find_type(params, &type));
    struct solver_problem problem = gesv(type, n, nrhs, a, lda, b, ldb, x, ldx);
    take_workspace_bytes(&problem, work, bytes);
    return submit_expert(handle, params, infos, &problem,
                         PARAMETERS(ARG_PARAMS, ARG_OTHER, ARG_N, ARG_NRHS, ARG_A, ARG_LDA, ARG_B,
                                    ARG_LDB, ARG_X, ARG_LDX, ARG_WORK, ARG_WORK_SIZE,
                                    ARG_ITERATIONS),
                         iterations, info);
}

cusolverStatus_t solver_cusolverDnIRSXgels(cusolverDnHandle_t handle, cusolverDnIRSParams_t params,
                                           cusolverDnIRSInfos_t infos, int m, int n, int nrhs,
                                           void *a, int lda, void *b, int ldb, void *x, int ldx,
                                           void *work, size_t bytes, int *iterations, int *info)
{
    enum element type;
    TRY(find_type(params, &type));
    struct solver_problem problem = gels(type, m, n, nrhs, a, lda, b, ldb, x, ldx);
    take_workspace_bytes(&problem, work, bytes);
    return submit_expert(handle, params, infos, &problem,
                         PARAMETERS(ARG_PARAMS, ARG_OTHER, ARG_M, ARG_N, ARG_NRHS, ARG_A, ARG_LDA,
                                    ARG_B, ARG_LDB, ARG_X, ARG_LDX, ARG_WORK, ARG_WORK_SIZE,
                                    ARG_ITERATIONS),
                         iterations, info);
}
