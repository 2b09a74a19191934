/* A problem describes one cuSPARSE call, with copies of all that its descriptors said. A call takes
 * all its arguments into a problem, whose libcall keeps the first error, and then submits it or
 * answers a query about it. */
#pragma once

#include "shim/libs/cusparse/objects.h"

struct sparse_problem {
    struct libcall call;
    void (*run)(const struct sparse_problem *problem);

    enum element compute;
    const void *given[2]; /* where the program has the first `given_count` of the scalars */
    unsigned given_count;
    struct scalar scalars[2];
    number alpha, beta; /* the values of the scalars, while the routine runs */
    struct sparse_matrix a, b, c;
    struct dense_matrix x, y, z;
    struct sparse_info *info;
    int *list; /* a permutation, or a count for each row */

    /* One number that the routine finds. The call waits for it unless it goes to device memory. */
    void *result;
    size_t result_size;
    bool result_on_device;

    int64_t
        buffer_elements; /* what the size of the buffer grows with, if not the entries of A and B */

    /* For a banded system: its diagonals, lowest first, and how many lie on each side of the main
     * one. */
    const void *diagonals[5];
    int half_band;
};

struct sparse_problem problem_begin(cusparseHandle_t handle, const char *name,
                                    void (*run)(const struct sparse_problem *));

/* Each returns its operand with the operation applied, or an empty one if the call has an error. */
struct sparse_matrix take_sparse(struct sparse_problem *problem, enum sparse_descriptor kind,
                                 const void *handle, cusparseOperation_t operation);
struct dense_matrix take_dense(struct sparse_problem *problem, enum sparse_descriptor kind,
                               const void *handle, cusparseOperation_t operation);
#define NO_TRANSPOSE CUSPARSE_OPERATION_NON_TRANSPOSE

/* The operands of the classic routines, which are bare arrays of the problem's `compute` type. */
struct sparse_matrix take_csr(struct sparse_problem *problem, int rows, int columns, int count,
                              cusparseMatDescr_t descr, const void *values, const int *offsets,
                              const int *indices);
struct sparse_matrix take_arrays(struct sparse_problem *problem, int rows, int columns, int count,
                                 cusparseIndexBase_t base, const void *values, const int *offsets,
                                 const int *indices);
void take_general_blocks(struct sparse_problem *problem, struct sparse_matrix *matrix,
                         cusparseDirection_t direction, int high, int wide);
void take_blocks(struct sparse_problem *problem, struct sparse_matrix *matrix,
                 cusparseDirection_t direction, int size, cusparseOperation_t operation);
/* `rows` and `columns` are the shape after the operation. */
struct dense_matrix take_columns(struct sparse_problem *problem, int64_t rows, int64_t columns,
                                 const void *start, int64_t leading, cusparseOperation_t operation);

/* Takes alpha, and when called again beta, of the `compute` type. Neither is read unless the
 * problem is submitted. */
void take_scalar(struct sparse_problem *problem, const void *given);
void take_info(struct sparse_problem *problem, const void *handle);
struct sparse_phases *find_phases(struct sparse_problem *problem, const void *handle);
/* Takes the place for the result, which is in host or device memory as the pointer mode says. */
void take_result(struct sparse_problem *problem, void *result, size_t size);
/* Takes a place in host memory for the result, whatever the pointer mode. */
void take_host_result(struct sparse_problem *problem, void *result, size_t size);

/* Sets `compute`, if inputs and an output of these types can be computed in it. */
void take_types(struct sparse_problem *problem, enum element first, enum element second,
                enum element output, cudaDataType compute);

cusparseStatus_t problem_submit(struct sparse_problem problem);

/* The program's buffer, which has to be as large as a query about this problem would answer. */
struct workspace problem_buffer(const struct sparse_problem *problem, const void *start);
cusparseStatus_t problem_submit_with_buffer(struct sparse_problem problem, const void *buffer);

/* These answer a query for the size of the buffer. Some classic routines want it as an `int`. */
cusparseStatus_t query_buffer_size(struct sparse_problem problem, size_t *bytes);
cusparseStatus_t query_buffer_size_int(struct sparse_problem problem, int *bytes);

/* Answers the size query, or submits the problem with the buffer. STEP_ANALYSIS only checks the
 * arguments. */
cusparseStatus_t problem_finish(struct sparse_problem problem, enum sparse_step step,
                                void *buffer_or_size);

/* These are for `run`. The first ends the routine, and the second stores its one number. */
_Noreturn void refuse_large_result(void);
void store_result(const struct sparse_problem *problem, enum element type, number value);

/* The dimensions of a matrix in single entries, not blocks, after any transposition. */
static inline int64_t rows_of(const struct sparse_matrix *matrix)
{
    return matrix->transposed ? matrix->columns * matrix->block_columns
                              : matrix->rows * matrix->block_rows;
}

static inline int64_t columns_of(const struct sparse_matrix *matrix)
{
    return matrix->transposed ? matrix->rows * matrix->block_rows
                              : matrix->columns * matrix->block_columns;
}

/* For `run`: replaces an array that a `struct sparse_info` keeps with a copy of these bytes. */
void *keep_copy(void *old, const void *bytes, size_t size);
