/* Checks and submits cuSOLVER's problems, and runs them: declares each operand's memory, then
 * solves the members of the batch on the thread pool. */
#include "shim/libs/cusolver/problem.h"

#include <limits.h>
#include <setjmp.h>

#include "base/vec.h"
#include "shim/device/memory/memory.h"
#include "shim/libs/backend/openblas.h"
#include "shim/libs/backend/parallel.h"
#include "shim/libs/cusolver/context.h"
#include "shim/libs/cusolver/lapack.h"

/* The workspace that we ask for holds so many columns, like that of LAPACK's blocked routines. */
enum { PANEL_WIDTH = 32 };

/* Like require(), for a condition that a query for the workspace's size checks too. */
static void require_always(struct solver_problem *problem, enum solver_parameter parameter,
                           bool valid)
{
    require_argument(problem, parameter, valid);
    problem->fails_query |= !valid;
}

struct solver_problem problem_begin(const char *name, enum element type,
                                    int (*solve)(const struct solver_problem *))
{
    bool known = element_size(type) && element_blas_type(type) == type;
    struct solver_problem problem = {
        .name = name, .solve = solve, .type = known ? type : ELEMENT_S, .batch = 1};
    require_always(&problem, ARG_TYPE, known);
    return problem;
}

void require_argument(struct solver_problem *problem, enum solver_parameter parameter, bool valid)
{
    if (!valid && !problem->first_bad)
        problem->first_bad = parameter;
}

void require_type(struct solver_problem *problem, enum solver_parameter parameter, int given,
                  int wanted)
{
    require_argument(problem, parameter, given == wanted);
}

int take_size(struct solver_problem *problem, enum solver_parameter parameter, int64_t size)
{
    require_always(problem, parameter, size >= 0);
    problem->too_large |= size > INT_MAX;
    return (int)MAX(0, MIN(size, INT_MAX));
}

struct solver_operand take_array(enum solver_parameter parameter, enum access access,
                                 const void *start, int count, size_t element_bytes)
{
    count = MAX(count, 0);
    return (struct solver_operand){
        .parameter = parameter,
        .access = access,
        .start = (void *)start,
        .rows = count,
        .columns = 1,
        .ld = MAX(count, 1),
        .element_bytes = (int)element_bytes,
        .stride = count,
    };
}

struct solver_operand take_vector(const struct solver_problem *problem,
                                  enum solver_parameter parameter, enum access access,
                                  const void *start, int count)
{
    return take_array(parameter, access, start, count, element_size(problem->type));
}

struct solver_operand take_real_vector(const struct solver_problem *problem,
                                       enum solver_parameter parameter, enum access access,
                                       const void *start, int count)
{
    return take_array(parameter, access, start, count,
                      element_size(element_real_type(problem->type)));
}

struct solver_operand take_matrix(struct solver_problem *problem, enum solver_parameter parameter,
                                  enum solver_parameter ld_parameter, enum access access,
                                  const void *start, int rows, int columns, int64_t ld)
{
    require_argument(problem, ld_parameter, ld >= MAX(rows, 1));
    struct solver_operand matrix = take_vector(problem, parameter, access, start, rows);
    matrix.columns = columns;
    matrix.ld = take_size(problem, ld_parameter, ld);
    matrix.stride = (int64_t)matrix.ld * columns;
    return matrix;
}

/* cuBLAS numbers the values of each option from 0. */
static char take_letter(struct solver_problem *problem, enum solver_parameter parameter,
                        unsigned value, const char *letters)
{
    bool known = value < strlen(letters);
    require_always(problem, parameter, known);
    return letters[known ? value : 0];
}

char take_uplo(struct solver_problem *problem, cublasFillMode_t uplo)
{
    return take_letter(problem, ARG_UPLO, uplo, "LU");
}

char take_side(struct solver_problem *problem, cublasSideMode_t side)
{
    return take_letter(problem, ARG_SIDE, side, "LR");
}

char take_trans(struct solver_problem *problem, cublasOperation_t trans)
{
    return take_letter(problem, ARG_TRANS, trans,
                       element_is_complex(problem->type) ? "NTC" : "NTT");
}

char take_job(struct solver_problem *problem, enum solver_parameter parameter,
              cusolverEigMode_t job)
{
    return take_letter(problem, parameter, job, "NV");
}

struct solver_problem problem_on_triangle(const char *name, enum element type,
                                          int (*solve)(const struct solver_problem *),
                                          cublasFillMode_t uplo, int64_t n, const void *a,
                                          int64_t lda)
{
    struct solver_problem problem = problem_begin(name, type, solve);
    problem.uplo = take_uplo(&problem, uplo);
    int order = take_size(&problem, ARG_N, n);
    problem.a = take_matrix(&problem, ARG_A, ARG_LDA, ACCESS_UPDATE, a, order, order, lda);
    return problem;
}

void take_system(struct solver_problem *problem, int64_t n, int64_t nrhs, const void *a,
                 int64_t lda, void *b, int64_t ldb)
{
    int order = take_size(problem, ARG_N, n), columns = take_size(problem, ARG_NRHS, nrhs);
    problem->a = take_matrix(problem, ARG_A, ARG_LDA, ACCESS_READ, a, order, order, lda);
    problem->b = take_matrix(problem, ARG_B, ARG_LDB, ACCESS_UPDATE, b, order, columns, ldb);
}

void take_batch(struct solver_problem *problem, int64_t batch)
{
    problem->batch = take_size(problem, ARG_BATCH, batch);
}

void take_jacobi(struct solver_problem *problem, void *params, bool batched)
{
    struct solver_jacobi_info *jacobi = jacobi_find(params);
    require_argument(problem, ARG_PARAMS, jacobi);
    if (!problem->first_bad)
        jacobi->last_was_batched = batched;
}

/* The size depends only on the larger dimension of A, because every query is given that. */
static size_t workspace_needed(const struct solver_problem *problem)
{
    double elements = (double)PANEL_WIDTH * MAX(problem->a.rows, problem->a.columns);
    return workspace_size_for(elements * (double)element_size(problem->type));
}

void take_unsized_workspace(struct solver_problem *problem, const void *start)
{
    bool has_work = problem->a.rows && problem->a.columns && problem->batch;
    problem->workspace =
        (struct workspace){start, .needed = has_work ? workspace_needed(problem) : 0};
}

static void take_workspace(struct solver_problem *problem, const void *start, int64_t bytes)
{
    take_unsized_workspace(problem, start);
    require_argument(problem, ARG_WORK_SIZE,
                     bytes >= (int64_t)problem->workspace.needed || problem->too_large);
    problem->workspace.stated = problem->workspace.needed ? (size_t)bytes : 0;
}

void take_workspace_elements(struct solver_problem *problem, const void *start, int elements)
{
    take_workspace(problem, start, elements * (int64_t)element_size(problem->type));
}

void take_workspace_bytes(struct solver_problem *problem, const void *start, size_t bytes)
{
    take_workspace(problem, start, (int64_t)MIN(bytes, INT64_MAX));
}

struct problem_batch {
    struct solver_problem problem; /* its operands have the addresses that the routine may use */
    _Atomic enum status fault;
    const char *_Atomic why;
};

/* What is kept while one member of the batch is being solved. */
struct solver_member_state {
    struct problem_batch *batch;
    VEC(void *) scratch;
    jmp_buf abandon;
};

void problem_abandon(const struct solver_problem *problem, enum status fault, const char *why)
{
    problem->member_state->batch->why = why;
    problem->member_state->batch->fault = fault;
    longjmp(problem->member_state->abandon, 1);
}

void *problem_scratch(const struct solver_problem *problem, size_t count, size_t size)
{
    void *block = reallocarray(NULL, MAX(count, 1), size);
    if (!block)
        problem_abandon(problem,
                        work_not_done(STATUS_LAUNCH_FAILED,
                                      "the host lacks the memory for cuSOLVER to work in"),
                        "was not done");
    VEC_PUSH(&problem->member_state->scratch, block);
    return block;
}

static void solve_unless_abandoned(const struct solver_problem *problem)
{
    if (setjmp(problem->member_state->abandon))
        return;
    int info = is_empty(&problem->a) ? 0 : problem->solve(problem);
    if (problem->info && !(problem->one_info && problem->member))
        problem->info[problem->member] = info;
}

static void solve_member(const void *context, size_t member)
{
    struct solver_member_state member_state = {.batch = (struct problem_batch *)context};
    struct solver_problem problem = member_state.batch->problem;
    problem.member = (int)member;
    problem.member_state = &member_state;
    for (struct solver_operand *o = problem.operands;
         o < problem.operands + COUNT_OF(problem.operands); o++)
        if (!is_empty(o))
            o->start = o->is_pointer_array
                           ? ((void **)o->start)[member]
                           : (char *)o->start + member * o->stride * o->element_bytes;
    solve_unless_abandoned(&problem);
    VEC_EACH (block, &member_state.scratch)
        free(*block);
    VEC_FREE(&member_state.scratch);
}

static void *access_operand(const struct solver_operand *operand, void *start, int members)
{
    __int128 elements = (__int128)operand->stride * (members - 1) +
                        (int64_t)operand->ld * (operand->columns - 1) + operand->rows;
    return bytes_access(start, MIN(elements * operand->element_bytes, PTRDIFF_MAX),
                        operand->access);
}

static void *access_pointer_array(const struct solver_operand *operand, int members)
{
    void *const *given = routine_reads(operand->start, members * sizeof *given);
    void **addresses = routine_scratch(members, sizeof *addresses);
    for (int i = 0; i < members; i++)
        addresses[i] = access_operand(operand, given[i], 1);
    return addresses;
}

static void run(const void *arguments)
{
    struct problem_batch batch = {.problem = *(const struct solver_problem *)arguments};
    struct solver_problem *problem = &batch.problem;
    for (struct solver_operand *o = problem->operands;
         o < problem->operands + COUNT_OF(problem->operands); o++)
        if (!is_empty(o))
            o->start = o->is_pointer_array ? access_pointer_array(o, problem->batch)
                                           : access_operand(o, o->start, problem->batch);
    if (problem->info)
        problem->info =
            routine_writes(problem->info, (problem->one_info ? 1 : problem->batch) * sizeof(int));

    if (problem->batch == 1)
        solve_member(&batch, 0);
    else
        parallel_for(problem->batch, lapack_nanoseconds(problem), solve_member, &batch);
    if (batch.fault)
        routine_fault(batch.fault, "%s", batch.why);
}

static cusolverStatus_t solve_on_host(const struct solver_problem *problem)
{
    if (!openblas_load())
        return face_codes.backend_missing;
    struct problem_batch batch = {.problem = *problem};
    parallel_for(problem->batch, lapack_nanoseconds(problem), solve_member, &batch);
    return batch.fault == STATUS_OK                ? CUSOLVER_STATUS_SUCCESS
           : batch.fault == STATUS_ILLEGAL_ADDRESS ? CUSOLVER_STATUS_INVALID_VALUE
                                                   : CUSOLVER_STATUS_ALLOC_FAILED;
}

struct info_store {
    int *info, value;
};

static void store_info(const void *arguments)
{
    const struct info_store *store = arguments;
    *(int *)routine_writes(store->info, sizeof(int)) = store->value;
}

/* Stores minus the position of the bad argument in `info`, in stream order, if that is device
 * memory. */
static void report_bad_argument(struct libcall call, enum solver_parameter bad,
                                const enum solver_parameter *parameters, int *info)
{
    if (!parameters ||
        memory_locate(info, sizeof *info, &(struct allocation){0}) != PLACE_ALLOCATED)
        return;
    int index = 0;
    while (parameters[index] && parameters[index] != bad)
        index++;
    const struct info_store store = {info, -(index + 1)};
    libcall_submit(&call, store_info, &store, sizeof store);
}

cusolverStatus_t problem_submit(cusolverDnHandle_t handle, struct solver_problem *problem,
                                const enum solver_parameter *parameters, int *info)
{
    struct libcall call = begin_call(problem->name, handle);
    TRY(call.status);
    for (struct solver_operand *o = problem->operands;
         o < problem->operands + COUNT_OF(problem->operands); o++)
        require_argument(problem, o->parameter, o->start || is_empty(o) || !problem->batch);
    if (problem->first_bad)
        report_bad_argument(call, problem->first_bad, parameters, info);
    libcall_require(&call, !problem->first_bad);
    if (problem->too_large)
        libcall_refuse(&call, "cuSOLVER with a dimension of 2^31 or more");
    if (!problem->batch)
        return call.status;
    if (problem->on_host)
        return call.status ?: (int)solve_on_host(problem);

    problem->info = info;
    call.workspace = problem->workspace;
    call.load_backend = openblas_load;
    call.waits = problem->host_result;
    return libcall_submit(&call, run, problem, sizeof *problem);
}

cusolverStatus_t query_bytes(cusolverDnHandle_t handle, struct solver_problem problem,
                             size_t *bytes)
{
    struct libcall call = begin_call(problem.name, handle);
    libcall_require(&call, !problem.fails_query && bytes);
    TRY(call.status);
    *bytes = workspace_needed(&problem);
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t query_elements(cusolverDnHandle_t handle, struct solver_problem problem,
                                int *elements)
{
    size_t size;
    require_always(&problem, ARG_OTHER, elements);
    TRY(query_bytes(handle, problem, &size));
    *elements = (int)(size / element_size(problem.type));
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t query_device_and_host_bytes(cusolverDnHandle_t handle,
                                             struct solver_problem problem, size_t *device_bytes,
                                             size_t *host_bytes)
{
    require_always(&problem, ARG_OTHER, host_bytes);
    TRY(query_bytes(handle, problem, device_bytes));
    *host_bytes = 0;
    return CUSOLVER_STATUS_SUCCESS;
}
