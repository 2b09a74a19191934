/* A problem describes one cuSOLVER call: its checked arguments, and the function that solves one
 * member of its batch. The classic, generic (`X`) and batched forms of a routine, and the queries
 * for their workspace, all start from the same problem. */
#pragma once

#include "shim/libs/backend/matrix.h"
#include "shim/libs/cusolver/entry.h"
#include "shim/libs/cusolver/parameters.h"
#include "shim/libs/framework/libcall.h"

/* A matrix in the program's memory, stored by columns. A vector is one column. */
struct solver_operand {
    enum solver_parameter parameter; /* that gave `start` */
    enum access access;
    void *start;
    int rows, columns, ld;
    int element_bytes;

    /* The distance in elements from one member of a batch to the next. If `is_pointer_array` is
     * set, `start` points to an array of the members' addresses instead. */
    int64_t stride;
    bool is_pointer_array;
};

struct solver_problem {
    const char *name;
    int (*solve)(const struct solver_problem *problem); /* returns `info` */
    enum element type;
    int batch;

    enum solver_parameter first_bad; /* ARG_NONE if every argument so far is valid */
    bool fails_query; /* an argument is bad whatever the others are, so a size query fails too */
    bool too_large;   /* for LAPACK's 32-bit integers */

    union {
        struct {
            struct solver_operand a, b, x, u, v, values, off_diagonal, tau, right_tau, pivots;
            struct solver_operand offsets, indices; /* if `a` is the values of a sparse matrix */
        };
        struct solver_operand operands[12];
    };
    struct workspace workspace;
    int *info;
    bool one_info;     /* the whole batch has one `info`, and not each member */
    void *host_result; /* a result in host memory, for which the call waits */
    bool on_host;      /* the operands are in host memory, and the call solves the problem itself */

    /* Options, in LAPACK's letters. */
    char uplo, trans, side, diag, job, range;
    int reflectors, itype, first, last, step;
    double low, high;
    number shift;

    /* Set while the routine runs: the index of the member being solved, and what is kept for it. */
    int member;
    struct solver_member_state *member_state;
};

/* Describing a problem. Each function checks the arguments that it takes, and the problem remembers
 * the first bad one, so they are to be taken in the order of the call's parameters. */

struct solver_problem problem_begin(const char *name, enum element type,
                                    int (*solve)(const struct solver_problem *));

void require_argument(struct solver_problem *problem, enum solver_parameter parameter, bool valid);
/* Each type is a cudaDataType or an `enum element`. */
void require_type(struct solver_problem *problem, enum solver_parameter parameter, int given,
                  int wanted);

/* Returns the size, limited to the range from 0 to INT_MAX. */
int take_size(struct solver_problem *problem, enum solver_parameter parameter, int64_t size);
struct solver_operand take_matrix(struct solver_problem *problem, enum solver_parameter parameter,
                                  enum solver_parameter ld_parameter, enum access access,
                                  const void *start, int rows, int columns, int64_t ld);

/* Vectors of elements of any size, of the problem's type, and of the real type that goes with it.
 */
struct solver_operand take_array(enum solver_parameter parameter, enum access access,
                                 const void *start, int count, size_t element_bytes);
struct solver_operand take_vector(const struct solver_problem *problem,
                                  enum solver_parameter parameter, enum access access,
                                  const void *start, int count);
struct solver_operand take_real_vector(const struct solver_problem *problem,
                                       enum solver_parameter parameter, enum access access,
                                       const void *start, int count);

/* These return LAPACK's letter for the option. */
char take_uplo(struct solver_problem *problem, cublasFillMode_t uplo);
char take_side(struct solver_problem *problem, cublasSideMode_t side);
char take_trans(struct solver_problem *problem, cublasOperation_t trans);
char take_job(struct solver_problem *problem, enum solver_parameter parameter,
              cusolverEigMode_t job);

/* Begins a problem that updates one triangle of a square matrix. */
struct solver_problem problem_on_triangle(const char *name, enum element type,
                                          int (*solve)(const struct solver_problem *),
                                          cublasFillMode_t uplo, int64_t n, const void *a,
                                          int64_t lda);
/* Takes the A and B of a linear system, whose solution replaces B. */
void take_system(struct solver_problem *problem, int64_t n, int64_t nrhs, const void *a,
                 int64_t lda, void *b, int64_t ldb);

/* Makes the problem a batch whose members follow one another in memory. */
void take_batch(struct solver_problem *problem, int64_t batch);
/* Takes a syevjInfo_t or a gesvdjInfo_t. */
void take_jacobi(struct solver_problem *problem, void *params, bool batched);

/* Takes the workspace, whose size the classic forms count in elements and the others in bytes. */
void take_workspace_elements(struct solver_problem *problem, const void *start, int elements);
void take_workspace_bytes(struct solver_problem *problem, const void *start, size_t bytes);
/* For getrf, which is not told the size. */
void take_unsized_workspace(struct solver_problem *problem, const void *start);

/* Submits the problem, or reports its first bad argument through `info`. `parameters` comes from
 * PARAMETERS(). A call that has no `info` passes NULL for both. */
cusolverStatus_t problem_submit(cusolverDnHandle_t handle, struct solver_problem *problem,
                                const enum solver_parameter *parameters, int *info);

/* These answer a query for the size of the workspace: in elements, in bytes, and in bytes of both
 * device and host memory. They let arguments disagree with each other, as NVIDIA's do: CuPy asks
 * about geqrf with a leading dimension that is too small. */
cusolverStatus_t query_elements(cusolverDnHandle_t handle, struct solver_problem problem,
                                int *elements);
cusolverStatus_t query_bytes(cusolverDnHandle_t handle, struct solver_problem problem,
                             size_t *bytes);
cusolverStatus_t query_device_and_host_bytes(cusolverDnHandle_t handle,
                                             struct solver_problem problem, size_t *device_bytes,
                                             size_t *host_bytes);

/* The functions below are for `solve`, which may run on any thread. */

/* Memory that is not cleared, and is freed when `solve` returns. */
void *problem_scratch(const struct solver_problem *problem, size_t count, size_t size);

/* Ends the call with a device fault. */
_Noreturn void problem_abandon(const struct solver_problem *problem, enum status fault,
                               const char *why);
