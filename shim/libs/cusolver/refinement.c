/* cuSOLVER's gesv and gels, which on a GPU solve in a lower precision and refine the answer. On a
 * CPU it is as quick to work in the full precision, which needs no iteration. A is not changed. */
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
