/* A job describes one call, with copies of all that its descriptors said. It remembers the first
 * argument that was wrong, so a call takes them all and then submits, or answers a query. */
#pragma once

#include "shim/face/refusal.h"
#include "shim/libs/cusparse/objects.h"

struct job {
    const char *name;
    void (*run)(const struct job *job);
    struct context context;
    cusparseStatus_t status;

    enum element compute;
    const void *given[2]; /* where the program has the first `given_count` of the scalars */
    unsigned given_count;
    struct scalar scalars[2];
    number alpha, beta; /* their values, while it runs */
    struct sparse a, b, c;
    struct dense x, y, z;
    struct report *report;
    int *list; /* a permutation, or a count for each row */

    /* One number that the job finds. The call waits for it unless it goes to device memory. */
    void *answer;
    size_t answer_size;
    bool answer_on_device;

    struct workspace buffer;
    int64_t extent; /* what the size of the buffer grows with, if not the entries of A and B */

    /* Banded systems. */
    const void *diagonals[5];
    int half_band;
};

static inline bool scalars_are_on_device(const struct job *job)
{
    return job->context.pointer_mode == CUSPARSE_POINTER_MODE_DEVICE;
}

struct job job_begin(cusparseHandle_t handle, const char *name, void (*run)(const struct job *));

void job_fail(struct job *job, cusparseStatus_t status);
#define require(job, valid) job_fail(job, (valid) ? 0 : CUSPARSE_STATUS_INVALID_VALUE)
/* For a combination that NVIDIA's library lacks too. */
#define support(job, known) \
    job_fail(job, (known) ? 0 : NVIDIA_REFUSES_TOO(CUSPARSE_STATUS_NOT_SUPPORTED))
/* For a limit of our own, which fails the run unless the job was wrong already. */
void job_refuse(struct job *job, const char *what);

/* Each gives its operand as the operation makes it look. After a failure it is empty. */
struct sparse take_sparse(struct job *job, enum handle_kind kind, const void *handle,
                          cusparseOperation_t operation);
struct dense take_dense(struct job *job, enum handle_kind kind, const void *handle,
                        cusparseOperation_t operation);
#define AS_IS CUSPARSE_OPERATION_NON_TRANSPOSE

/* The classic routines' operands, which are bare arrays of the job's `compute` type. */
struct sparse take_csr(struct job *job, int rows, int columns, int count, cusparseMatDescr_t traits,
                       const void *values, const int *offsets, const int *indices);
struct sparse take_arrays(struct job *job, int rows, int columns, int count,
                          cusparseIndexBase_t base, const void *values, const int *offsets,
                          const int *indices);
void take_blocks(struct job *job, struct sparse *matrix, cusparseDirection_t direction, int size,
                 cusparseOperation_t operation);
/* `rows` and `columns` are the shape after the operation. */
struct dense take_columns(struct job *job, int64_t rows, int64_t columns, const void *start,
                          int64_t leading, cusparseOperation_t operation);

/* Alpha and then beta, of the job's `compute` type. Neither is read unless the job is submitted. */
void take_scalar(struct job *job, const void *given);
void take_report(struct job *job, const void *handle);
struct phases *take_phases(struct job *job, const void *handle);
/* The pointer mode says where it is. */
void take_answer(struct job *job, void *answer, size_t size);
/* An answer for our own use, whatever the pointer mode. */
#define TAKE_HOST_ANSWER(job, variable) \
    ((job)->answer = &(variable), (job)->answer_size = sizeof(variable))

/* Sets `compute`, if inputs and an output of these types can be computed in it. */
void take_types(struct job *job, enum element first, enum element second, enum element output,
                cudaDataType compute);

cusparseStatus_t job_submit(struct job job);

/* The program's buffer, which has to be as large as a query about this job would answer. */
struct workspace job_buffer(const struct job *job, const void *start);
cusparseStatus_t job_submit_with(struct job job, const void *buffer);

/* These answer a query for the size of the buffer. */
cusparseStatus_t job_size(struct job job, size_t *bytes);
cusparseStatus_t job_small_size(struct job job, int *bytes);

/* For `run`. */
_Noreturn void job_refuse_large_result(void);
void job_answer(const struct job *job, enum element type, number value);

/* In single entries, as the job sees it. */
static inline int64_t rows_of(const struct sparse *matrix)
{
    return matrix->transposed ? matrix->columns * matrix->block_columns
                              : matrix->rows * matrix->block_rows;
}

static inline int64_t columns_of(const struct sparse *matrix)
{
    return matrix->transposed ? matrix->rows * matrix->block_rows
                              : matrix->columns * matrix->block_columns;
}
