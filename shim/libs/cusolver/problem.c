#include "shim/libs/cusolver/problem.h"

#include <limits.h>
#include <setjmp.h>

#include "base/vec.h"
#include "shim/device/memory/memory.h"
#include "shim/device/stream/routine.h"
#include "shim/face/refusal.h"
#include "shim/libs/backend/blas.h"
#include "shim/libs/backend/parallel.h"
#include "shim/libs/cusolver/context.h"
#include "shim/libs/cusolver/lapack.h"

/* The workspace is a panel of so many columns, as LAPACK's blocked routines would ask for. */
enum { PANEL_WIDTH = 32 };

static void require_sense(struct task *task, const char *argument, bool valid)
{
    require(task, argument, valid);
    task->senseless |= !valid;
}

struct task task_begin(const char *name, enum element type, int (*solve)(const struct task *))
{
    bool known = element_size(type) && element_native(type) == type;
    struct task task = {.name = name, .solve = solve, .type = known ? type : ELEMENT_S, .batch = 1};
    require_sense(&task, "type", known);
    return task;
}

void require(struct task *task, const char *argument, bool valid)
{
    if (!valid && !task->wrong)
        task->wrong = argument;
}

int take_size(struct task *task, const char *name, int64_t size)
{
    require_sense(task, name, size >= 0);
    task->too_large |= size > INT_MAX;
    return (int)MAX(0, MIN(size, INT_MAX));
}

struct operand take_vector(const char *name, enum access access, const void *start, int count,
                           size_t element_bytes)
{
    count = MAX(count, 0);
    return (struct operand){
        .name = name,
        .access = access,
        .start = (void *)start,
        .rows = count,
        .columns = 1,
        .ld = MAX(count, 1),
        .element_bytes = (int)element_bytes,
        .stride = count,
    };
}

struct operand take_matrix(struct task *task, const char *name, const char *ld_name,
                           enum access access, const void *start, int rows, int columns, int64_t ld)
{
    require(task, ld_name, ld >= MAX(rows, 1));
    struct operand matrix = take_vector(name, access, start, rows, element_size(task->type));
    matrix.columns = columns;
    matrix.ld = take_size(task, ld_name, ld);
    matrix.stride = (int64_t)matrix.ld * columns;
    return matrix;
}

/* cuBLAS numbers the values of each option from 0. */
static char take_letter(struct task *task, const char *name, unsigned value, const char *letters)
{
    bool known = value < strlen(letters);
    require_sense(task, name, known);
    return letters[known ? value : 0];
}

char take_uplo(struct task *task, cublasFillMode_t uplo)
{
    return take_letter(task, "uplo", uplo, "LU");
}

char take_side(struct task *task, cublasSideMode_t side)
{
    return take_letter(task, "side", side, "LR");
}

char take_trans(struct task *task, cublasOperation_t trans)
{
    return take_letter(task, "trans", trans, element_is_complex(task->type) ? "NTC" : "NTT");
}

char take_job(struct task *task, const char *name, cusolverEigMode_t job)
{
    return take_letter(task, name, job, "NV");
}

struct task task_on_triangle(const char *name, enum element type, int (*solve)(const struct task *),
                             cublasFillMode_t uplo, int64_t n, const void *a, int64_t lda)
{
    struct task task = task_begin(name, type, solve);
    task.uplo = take_uplo(&task, uplo);
    int order = SIZE(&task, n);
    task.a = MATRIX(&task, ACCESS_UPDATE, a, order, order, lda);
    return task;
}

void take_system(struct task *task, int64_t n, int64_t nrhs, const void *a, int64_t lda, void *b,
                 int64_t ldb)
{
    int order = SIZE(task, n), columns = SIZE(task, nrhs);
    task->a = MATRIX(task, ACCESS_READ, a, order, order, lda);
    task->b = MATRIX(task, ACCESS_UPDATE, b, order, columns, ldb);
}

void take_batch(struct task *task, int64_t batch)
{
    task->batch = SIZE(task, batch);
}

void take_jacobi(struct task *task, void *params, bool batched)
{
    struct jacobi *jacobi = jacobi_find(params);
    require(task, "params", jacobi);
    if (!task->wrong)
        jacobi->last_was_batched = batched;
}

/* It depends only on the longer side of A, which every query is told. */
static size_t workspace_needed(const struct task *task)
{
    double elements = (double)PANEL_WIDTH * MAX(task->a.rows, task->a.columns);
    return workspace_size_for(elements * (double)element_size(task->type));
}

void take_unsized_workspace(struct task *task, const void *start)
{
    bool has_work = task->a.rows && task->a.columns && task->batch;
    task->workspace = (struct workspace){start, .needed = has_work ? workspace_needed(task) : 0};
}

void take_workspace(struct task *task, const char *size_name, const void *start, int64_t bytes)
{
    take_unsized_workspace(task, start);
    require(task, size_name, bytes >= (int64_t)task->workspace.needed || task->too_large);
    task->workspace.stated = task->workspace.needed ? (size_t)bytes : 0;
}

struct batch {
    struct task task; /* with addresses that we may use */
    _Atomic enum status fault;
    const char *_Atomic why;
};

struct attempt {
    struct batch *batch;
    VEC(void *) scratch;
    jmp_buf abandon;
};

void task_abandon(const struct task *task, enum status fault, const char *why)
{
    task->attempt->batch->why = why;
    task->attempt->batch->fault = fault;
    longjmp(task->attempt->abandon, 1);
}

void *task_scratch(const struct task *task, size_t count, size_t size)
{
    void *block = reallocarray(NULL, MAX(count, 1), size);
    if (!block)
        task_abandon(task,
                     work_not_done(STATUS_LAUNCH_FAILED,
                                   "the host lacks the memory for cuSOLVER to work in"),
                     "was not done");
    VEC_PUSH(&task->attempt->scratch, block);
    return block;
}

static void attempt_to_solve(const struct task *task)
{
    if (setjmp(task->attempt->abandon))
        return;
    int info = is_empty(&task->a) ? 0 : task->solve(task);
    if (task->info && !(task->one_info && task->member))
        task->info[task->member] = info;
}

static void solve_member(const void *context, size_t member)
{
    struct attempt attempt = {.batch = (struct batch *)context};
    struct task task = attempt.batch->task;
    task.member = (int)member;
    task.attempt = &attempt;
    for (struct operand *o = task.operands; o < task.operands + COUNT_OF(task.operands); o++)
        if (!is_empty(o))
            o->start = o->listed ? ((void **)o->start)[member]
                                 : (char *)o->start + member * o->stride * o->element_bytes;
    attempt_to_solve(&task);
    VEC_EACH (block, &attempt.scratch)
        free(*block);
    VEC_FREE(&attempt.scratch);
}

static void *reach(const struct operand *operand, void *start, int members)
{
    __int128 elements = (__int128)operand->stride * (members - 1) +
                        (int64_t)operand->ld * (operand->columns - 1) + operand->rows;
    return bytes_reach(start, MIN(elements * operand->element_bytes, PTRDIFF_MAX), operand->access);
}

static void *reach_listed(const struct operand *operand, int members)
{
    void *const *given = routine_reads(operand->start, members * sizeof *given);
    void **reached = routine_scratch(members, sizeof *reached);
    for (int i = 0; i < members; i++)
        reached[i] = reach(operand, given[i], 1);
    return reached;
}

static void run(const void *arguments)
{
    struct batch batch = {.task = *(const struct task *)arguments};
    struct task *task = &batch.task;
    workspace_use(task->name, task->workspace);
    for (struct operand *o = task->operands; o < task->operands + COUNT_OF(task->operands); o++)
        if (!is_empty(o))
            o->start = o->listed ? reach_listed(o, task->batch) : reach(o, o->start, task->batch);
    if (task->info)
        task->info = routine_writes(task->info, (task->one_info ? 1 : task->batch) * sizeof(int));

    if (task->batch == 1)
        solve_member(&batch, 0);
    else
        parallel_for(task->batch, lapack_nanoseconds(task), solve_member, &batch);
    if (batch.fault)
        routine_fault(batch.fault, "%s", batch.why);
}

struct complaint {
    int *info, position;
};

static void complain(const void *arguments)
{
    const struct complaint *complaint = arguments;
    *(int *)routine_writes(complaint->info, sizeof(int)) = -complaint->position;
}

/* Counting from 1. */
static int position_of(const char *word, const char *words)
{
    int position = 1;
    for (size_t length; (length = strcspn(words, " ")); position++) {
        if (length == strlen(word) && starts_with(words, word))
            break;
        words += length + (words[length] == ' ');
    }
    return position;
}

cusolverStatus_t task_submit(cusolverDnHandle_t handle, struct task *task, const char *signature,
                             int *info)
{
    const struct context *context = context_find(handle);
    if (!context)
        return CUSOLVER_STATUS_NOT_INITIALIZED;
    for (struct operand *o = task->operands; o < task->operands + COUNT_OF(task->operands); o++)
        require(task, o->name, o->start || is_empty(o) || !task->batch);

    struct allocation holder;
    if (task->wrong && memory_locate(info, sizeof *info, &holder) == PLACE_ALLOCATED) {
        struct complaint complaint = {info, position_of(task->wrong, signature)};
        routine_submit(context->stream, ROUTINE(task->name, complain, complaint));
    }
    if (task->wrong)
        return CUSOLVER_STATUS_INVALID_VALUE;
    if (task->too_large)
        return refuse_work(CUSOLVER_STATUS_NOT_SUPPORTED,
                           "cuSOLVER with a dimension of 2^31 or more");
    if (!task->batch)
        return CUSOLVER_STATUS_SUCCESS;
    if (!blas_load())
        return CUSOLVER_STATUS_NOT_INITIALIZED;

    task->info = info;
    const struct routine *routine = ROUTINE(task->name, run, *task);
    enum status status = task->answer ? routine_submit_and_wait(context->stream, routine)
                                      : routine_submit(context->stream, routine);
    return status ? CUSOLVER_STATUS_EXECUTION_FAILED : CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t task_bytes(cusolverDnHandle_t handle, struct task task, size_t *bytes)
{
    if (!context_find(handle))
        return CUSOLVER_STATUS_NOT_INITIALIZED;
    if (task.senseless || !bytes)
        return CUSOLVER_STATUS_INVALID_VALUE;
    *bytes = workspace_needed(&task);
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t task_size(cusolverDnHandle_t handle, struct task task, int *elements)
{
    size_t size;
    require_sense(&task, "elements", elements);
    TRY(task_bytes(handle, task, &size));
    *elements = (int)(size / element_size(task.type));
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t task_sizes(cusolverDnHandle_t handle, struct task task, size_t *device_bytes,
                            size_t *host_bytes)
{
    require_sense(&task, "host_bytes", host_bytes);
    TRY(task_bytes(handle, task, device_bytes));
    *host_bytes = 0;
    return CUSOLVER_STATUS_SUCCESS;
}
