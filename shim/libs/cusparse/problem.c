#include "shim/libs/cusparse/problem.h"

#include <limits.h>

#include "shim/device/stream/routine.h"

struct job job_begin(cusparseHandle_t handle, const char *name, void (*run)(const struct job *))
{
    const struct context *context = handle_lookup(HANDLE_SPARSE, handle);
    return (struct job){
        .name = name,
        .run = run,
        .context = context ? *context : (struct context){0},
        .status = context ? CUSPARSE_STATUS_SUCCESS : CUSPARSE_STATUS_NOT_INITIALIZED,
    };
}

void job_fail(struct job *job, cusparseStatus_t status)
{
    job->status = job->status ?: status;
}

void job_refuse(struct job *job, const char *what)
{
    if (!job->status)
        job->status = refuse_work(CUSPARSE_STATUS_NOT_SUPPORTED, "%s", what);
}

void job_refuse_large_result(void)
{
    routine_fault(
        refuse_work(STATUS_LAUNCH_FAILED, "cuSPARSE with a result of 2^31 or more entries"),
        "was not done");
}

/* We index with `int`. */
static bool fits(struct job *job, __int128 size)
{
    if (size >= INT_MAX)
        job_refuse(job, "cuSPARSE with 2^31 or more rows, columns or entries");
    return size < INT_MAX;
}

static struct sparse view_sparse(struct job *job, struct sparse matrix,
                                 cusparseOperation_t operation)
{
    require(job, operation <= CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE);
    matrix.transposed = operation != AS_IS;
    matrix.conjugated = operation == CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE &&
                        element_is_complex(matrix.values.type);
    const __int128 high = matrix.block_rows, wide = matrix.block_columns;
    bool usable = fits(job, matrix.rows * high) && fits(job, matrix.columns * wide) &&
                  fits(job, high * wide) && fits(job, matrix.count * high * wide);
    return usable && !job->status ? matrix : (struct sparse){0};
}

static struct dense view_dense(struct job *job, struct dense dense, cusparseOperation_t operation)
{
    require(job, operation <= CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE);
    if (operation != AS_IS)
        dense = dense_transposed(dense);
    dense.matrix.conjugated = operation == CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE &&
                              element_is_complex(dense.matrix.type);
    return fits(job, MAX(dense.rows, dense.columns)) && !job->status ? dense : (struct dense){0};
}

struct sparse take_sparse(struct job *job, enum handle_kind kind, const void *handle,
                          cusparseOperation_t operation)
{
    const struct sparse *found = handle_lookup(kind, handle);
    require(job, found);
    const struct sparse matrix = found ? *found : (struct sparse){0};
    support(job,
            matrix.major.type != CUSPARSE_INDEX_16U && matrix.minor.type != CUSPARSE_INDEX_16U);
    return view_sparse(job, matrix, operation);
}

struct dense take_dense(struct job *job, enum handle_kind kind, const void *handle,
                        cusparseOperation_t operation)
{
    const struct dense *found = handle_lookup(kind, handle);
    require(job, found);
    return view_dense(job, found ? *found : (struct dense){0}, operation);
}

struct sparse take_arrays(struct job *job, int rows, int columns, int count,
                          cusparseIndexBase_t base, const void *values, const int *offsets,
                          const int *indices)
{
    require(job, rows >= 0 && columns >= 0 && count >= 0 && base <= CUSPARSE_INDEX_BASE_ONE);
    return view_sparse(
        job, sparse_csr(rows, columns, count, base, offsets, indices, values, job->compute), AS_IS);
}

struct sparse take_csr(struct job *job, int rows, int columns, int count, cusparseMatDescr_t traits,
                       const void *values, const int *offsets, const int *indices)
{
    const struct traits *found = handle_lookup(HANDLE_SPARSE_TRAITS, traits);
    require(job, found);
    struct sparse matrix = take_arrays(job, rows, columns, count, 0, values, offsets, indices);
    if (found)
        matrix.traits = *found;
    if (matrix.traits.kind != CUSPARSE_MATRIX_TYPE_GENERAL)
        job_fail(job, NVIDIA_REFUSES_TOO(CUSPARSE_STATUS_MATRIX_TYPE_NOT_SUPPORTED));
    return matrix;
}

void take_blocks(struct job *job, struct sparse *matrix, cusparseDirection_t direction, int size,
                 cusparseOperation_t operation)
{
    require(job, direction <= CUSPARSE_DIRECTION_COLUMN && size >= 1);
    matrix->format = CUSPARSE_FORMAT_BSR;
    matrix->block_rows = matrix->block_columns = size;
    matrix->blocks_by_column = direction == CUSPARSE_DIRECTION_COLUMN;
    *matrix = view_sparse(job, *matrix, operation);
}

struct dense take_columns(struct job *job, int64_t rows, int64_t columns, const void *start,
                          int64_t leading, cusparseOperation_t operation)
{
    const struct dense stored = {
        .matrix = {.start = (void *)start, .type = job->compute, .leading = leading},
        .rows = operation == AS_IS ? rows : columns,
        .columns = operation == AS_IS ? columns : rows,
        .batch = 1,
    };
    require(job, rows >= 0 && columns >= 0 && leading >= stored.rows);
    return view_dense(job, stored, operation);
}

void take_scalar(struct job *job, const void *given)
{
    job->given[job->given_count++] = given;
}

void take_report(struct job *job, const void *handle)
{
    job->report = handle_lookup(HANDLE_SPARSE_REPORT, handle);
    require(job, job->report);
}

struct phases *take_phases(struct job *job, const void *handle)
{
    struct phases *phases = handle_lookup(HANDLE_SPARSE_PHASES, handle);
    require(job, phases);
    return phases;
}

void take_answer(struct job *job, void *answer, size_t size)
{
    job->answer = answer;
    job->answer_size = size;
    job->answer_on_device = scalars_are_on_device(job);
}

static bool can_compute(enum element first, enum element second, enum element output,
                        enum element compute)
{
    const bool uniform = second == compute && output == compute;
    switch (compute) {
    case ELEMENT_I32: return first == ELEMENT_I8 && second == first && output == compute;
    case ELEMENT_D: return uniform && (first == compute || first == ELEMENT_S);
    case ELEMENT_Z: return uniform && (first == compute || first == ELEMENT_D);
    case ELEMENT_S:
        if (first == ELEMENT_F16 || first == ELEMENT_BF16 || first == ELEMENT_I8)
            return second == first &&
                   (output == compute || (output == first && first != ELEMENT_I8));
        return uniform && first == compute;
    case ELEMENT_C:
        if (first == ELEMENT_COMPLEX_F16 || first == ELEMENT_COMPLEX_BF16)
            return second == first && (output == compute || output == first);
        return uniform && (first == compute || first == ELEMENT_S);
    default: return false;
    }
}

void take_types(struct job *job, enum element first, enum element second, enum element output,
                cudaDataType compute)
{
    support(job, can_compute(first, second, output, (int)compute));
    if (!job->status)
        job->compute = (int)compute;
}

static void run(const void *arguments)
{
    struct job job = *(const struct job *)arguments;
    workspace_use(job.name, job.buffer);
    job.alpha = scalar_value(&job.scalars[0]);
    job.beta = scalar_value(&job.scalars[1]);
    job.run(&job);
}

static void retain(const void *arguments)
{
    const struct job *job = arguments;
    if (job->report)
        job->report->references++;
}

static void release(const void *arguments)
{
    report_release(((const struct job *)arguments)->report);
}

cusparseStatus_t job_submit(struct job job)
{
    TRY(job.status);
    for (unsigned i = 0; i < job.given_count; i++)
        REQUIRE(
            scalar_take(&job.scalars[i], job.compute, job.given[i], scalars_are_on_device(&job)));

    /* The caller's own thread stores an answer on the host, and so is the one that a bad pointer
     * stops. */
    struct any_element answer;
    void *destination = job.answer_on_device ? NULL : job.answer;
    if (destination)
        job.answer = &answer;

    const struct routine routine = {
        .name = job.name,
        .run = run,
        .arguments = &job,
        .size = sizeof job,
        .retain = retain,
        .release = release,
    };
    enum status status = destination ? routine_submit_and_wait(job.context.stream, &routine)
                                     : routine_submit(job.context.stream, &routine);
    if (status)
        return CUSPARSE_STATUS_EXECUTION_FAILED;
    if (destination)
        memcpy(destination, &answer, job.answer_size);
    return CUSPARSE_STATUS_SUCCESS;
}

static size_t buffer_size(const struct job *job)
{
    return workspace_size_for((double)(job->extent ?: job->a.count + job->b.count));
}

struct workspace job_buffer(const struct job *job, const void *start)
{
    return (struct workspace){start, .needed = buffer_size(job)};
}

cusparseStatus_t job_submit_with(struct job job, const void *buffer)
{
    job.buffer = job_buffer(&job, buffer);
    return job_submit(job);
}

cusparseStatus_t job_size(struct job job, size_t *bytes)
{
    require(&job, bytes);
    TRY(job.status);
    *bytes = buffer_size(&job);
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t job_small_size(struct job job, int *bytes)
{
    require(&job, bytes);
    TRY(job.status);
    *bytes = (int)buffer_size(&job);
    return CUSPARSE_STATUS_SUCCESS;
}

void job_answer(const struct job *job, enum element type, number value)
{
    if (job->answer)
        element_put(type,
                    job->answer_on_device ? routine_writes(job->answer, element_size(type))
                                          : job->answer,
                    value);
}
