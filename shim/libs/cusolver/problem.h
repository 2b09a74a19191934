/* A task describes one call: its checked arguments, and the function that solves one member of its
 * batch. The classic, generic and batched forms of a routine, and the queries for their workspace,
 * all start from the same task. */
#pragma once

#include "shim/device/status.h"
#include "shim/libs/backend/matrix.h"
#include "shim/libs/cusolver/entry.h"
#include "shim/libs/framework/workspace.h"

/* A matrix in the program's memory, stored by columns. A vector is one column. */
struct operand {
    const char *name;
    enum access access;
    void *start;
    int rows, columns, ld;
    int element_bytes;

    /* From one member of a batch to the next, unless `start` is a list of where each is. */
    int64_t stride;
    bool listed;
};

struct task {
    const char *name;
    int (*solve)(const struct task *task); /* returns `info` */
    enum element type;
    int batch;

    const char *wrong; /* the name of the first bad argument */
    bool senseless;    /* bad in itself, whatever the others are */
    bool too_large;    /* for LAPACK's integers */

    union {
        struct {
            struct operand a, b, x, u, v, values, off_diagonal, tau, right_tau, pivots;
            struct operand offsets, indices; /* if `a` is the values of a sparse matrix */
        };
        struct operand operands[12];
    };
    struct workspace workspace;
    int *info;
    bool one_info; /* for the whole batch */
    void *answer;  /* in host memory, so the call waits for it */

    /* Options, in LAPACK's letters. */
    char uplo, trans, side, diag, job, range;
    int reflectors, problem, first, last, step;
    double low, high;

    /* While it runs. */
    int member;
    struct attempt *attempt;
};

/* Describing. Each of these checks the arguments that it takes, which must be taken in order. */

struct task task_begin(const char *name, enum element type, int (*solve)(const struct task *));

void require(struct task *task, const char *argument, bool valid);
#define REQUIRE_TYPE(task, argument, type) require(task, #argument, (int)(argument) == (int)(type))

#define SIZE(task, size) take_size(task, #size, size)
#define MATRIX(task, access, start, rows, columns, ld) \
    take_matrix(task, #start, #ld, access, start, rows, columns, ld)
#define VECTOR(task, access, start, count) \
    take_vector(#start, access, start, count, element_size((task)->type))
#define REAL_VECTOR(task, access, start, count) \
    take_vector(#start, access, start, count, element_size(element_part((task)->type)))
#define INTEGERS(access, start, count) take_vector(#start, access, start, count, sizeof *(start))

int take_size(struct task *task, const char *name, int64_t size);
struct operand take_matrix(struct task *task, const char *name, const char *ld_name,
                           enum access access, const void *start, int rows, int columns,
                           int64_t ld);
struct operand take_vector(const char *name, enum access access, const void *start, int count,
                           size_t element_bytes);
char take_uplo(struct task *task, cublasFillMode_t uplo);
char take_side(struct task *task, cublasSideMode_t side);
char take_trans(struct task *task, cublasOperation_t trans);
char take_job(struct task *task, const char *name, cusolverEigMode_t job);

/* Two common runs of parameters. */
struct task task_on_triangle(const char *name, enum element type, int (*solve)(const struct task *),
                             cublasFillMode_t uplo, int64_t n, const void *a, int64_t lda);
void take_system(struct task *task, int64_t n, int64_t nrhs, const void *a, int64_t lda, void *b,
                 int64_t ldb);

/* Makes it a batch of members that follow one another. */
void take_batch(struct task *task, int64_t batch);
/* Takes a syevjInfo_t or a gesvdjInfo_t. */
void take_jacobi(struct task *task, void *params, bool batched);

/* Takes the workspace, whose size the classic forms count in elements and the others in bytes. */
#define WORKSPACE(task, start, elements)   \
    take_workspace(task, #elements, start, \
                   (int64_t)(elements) * (int64_t)element_size((task)->type))
#define WORKSPACE_BYTES(task, start, bytes) \
    take_workspace(task, #bytes, start, (int64_t)MIN(bytes, INT64_MAX))
void take_workspace(struct task *task, const char *size_name, const void *start, int64_t bytes);
/* For getrf, which is not told the size. */
void take_unsized_workspace(struct task *task, const void *start);

/* Finishing. `signature` names the call's parameters after the handle, as far as the last that may
 * be wrong: cuSOLVER reports a bad one by its position. */

cusolverStatus_t task_submit(cusolverDnHandle_t handle, struct task *task, const char *signature,
                             int *info);

/* These answer a query for the size of the workspace, in its three shapes. They let arguments
 * disagree, as NVIDIA's do: CuPy asks about geqrf with a leading dimension that is too small. */
cusolverStatus_t task_size(cusolverDnHandle_t handle, struct task task, int *elements);
cusolverStatus_t task_bytes(cusolverDnHandle_t handle, struct task task, size_t *bytes);
cusolverStatus_t task_sizes(cusolverDnHandle_t handle, struct task task, size_t *device_bytes,
                            size_t *host_bytes);

/* Parameters that end most generic forms. */
#define WORKSPACES void *device_work, size_t device_bytes, void *host_work, size_t host_bytes

/* Solving, on any thread. */

/* Not cleared, and freed when `solve` returns. */
void *task_scratch(const struct task *task, size_t count, size_t size);

/* Ends the call with a device fault. */
_Noreturn void task_abandon(const struct task *task, enum status fault, const char *why);
