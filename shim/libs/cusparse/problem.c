/* Takes and checks the operands of cuSPARSE's calls, and submits the resulting problem to its
 * stream. */
#include "shim/libs/cusparse/problem.h"

#include <limits.h>
#include <stdlib.h>

struct sparse_problem problem_begin(cusparseHandle_t handle, const char *name,
                                    void (*run)(const struct sparse_problem *))
{
    struct sparse_problem problem = {.call = libcall_begin(&face_codes, name), .run = run};
    const struct sparse_context *context = libcall_find(&problem.call, &context_type, handle);
    if (context) {
        problem.call.stream = context->stream;
        problem.call.scalars_on_device = context->pointer_mode == CUSPARSE_POINTER_MODE_DEVICE;
    }
    return problem;
}

void refuse_large_result(void)
{
    routine_fault(
        refuse_work(STATUS_LAUNCH_FAILED, "cuSPARSE with a result of 2^31 or more entries"),
        "was not done");
}

/* Refuses a size that does not fit the `int` with which our routines index. */
static bool fits(struct sparse_problem *problem, __int128 size)
{
    if (size >= INT_MAX)
        libcall_refuse(&problem->call, "cuSPARSE with 2^31 or more rows, columns or entries");
    return size < INT_MAX;
}

static struct sparse_matrix view_sparse(struct sparse_problem *problem, struct sparse_matrix matrix,
                                        cusparseOperation_t operation)
{
    libcall_require(&problem->call, operation <= CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE);
    matrix.transposed = operation != NO_TRANSPOSE;
    matrix.conjugated = operation == CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE &&
                        element_is_complex(matrix.values.type);
    const __int128 high = matrix.block_rows, wide = matrix.block_columns;
    bool usable = fits(problem, matrix.rows * high) && fits(problem, matrix.columns * wide) &&
                  fits(problem, high * wide) && fits(problem, matrix.count * high * wide) &&
                  fits(problem, matrix.ell_values);
    return usable && !problem->call.status ? matrix : (struct sparse_matrix){0};
}

static struct dense_matrix view_dense(struct sparse_problem *problem, struct dense_matrix dense,
                                      cusparseOperation_t operation)
{
    libcall_require(&problem->call, operation <= CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE);
    if (operation != NO_TRANSPOSE)
        dense = dense_transposed(dense);
    dense.matrix.conjugated = operation == CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE &&
                              element_is_complex(dense.matrix.type);
    return fits(problem, MAX(dense.rows, dense.columns)) && !problem->call.status
               ? dense
               : (struct dense_matrix){0};
}

struct sparse_matrix take_sparse(struct sparse_problem *problem, enum sparse_descriptor kind,
                                 const void *handle, cusparseOperation_t operation)
{
    const struct sparse_matrix *found = find_descriptor(kind, handle);
    libcall_require(&problem->call, found);
    const struct sparse_matrix matrix = found ? *found : (struct sparse_matrix){0};
    libcall_require_supported(&problem->call, matrix.major.type != CUSPARSE_INDEX_16U &&
                                                  matrix.minor.type != CUSPARSE_INDEX_16U);
    return view_sparse(problem, matrix, operation);
}

struct dense_matrix take_dense(struct sparse_problem *problem, enum sparse_descriptor kind,
                               const void *handle, cusparseOperation_t operation)
{
    const struct dense_matrix *found = find_descriptor(kind, handle);
    libcall_require(&problem->call, found);
    return view_dense(problem, found ? *found : (struct dense_matrix){0}, operation);
}

struct sparse_matrix take_arrays(struct sparse_problem *problem, int rows, int columns, int count,
                                 cusparseIndexBase_t base, const void *values, const int *offsets,
                                 const int *indices)
{
    libcall_require(&problem->call,
                    rows >= 0 && columns >= 0 && count >= 0 && base <= CUSPARSE_INDEX_BASE_ONE);
    return view_sparse(
        problem, sparse_csr(rows, columns, count, base, offsets, indices, values, problem->compute),
        NO_TRANSPOSE);
}

struct sparse_matrix take_csr(struct sparse_problem *problem, int rows, int columns, int count,
                              cusparseMatDescr_t descr, const void *values, const int *offsets,
                              const int *indices)
{
    const struct sparse_mat_descr *found = typed_handle_find(&mat_descr_type, descr);
    libcall_require(&problem->call, found);
    struct sparse_matrix matrix =
        take_arrays(problem, rows, columns, count, 0, values, offsets, indices);
    if (found)
        matrix.descr = *found;
    if (matrix.descr.kind != CUSPARSE_MATRIX_TYPE_GENERAL)
        libcall_fail(&problem->call, NVIDIA_REFUSES_TOO(CUSPARSE_STATUS_MATRIX_TYPE_NOT_SUPPORTED));
    return matrix;
}

void take_general_blocks(struct sparse_problem *problem, struct sparse_matrix *matrix,
                         cusparseDirection_t direction, int high, int wide)
{
    libcall_require(&problem->call,
                    direction <= CUSPARSE_DIRECTION_COLUMN && high >= 1 && wide >= 1);
    matrix->format = CUSPARSE_FORMAT_BSR;
    matrix->block_rows = high;
    matrix->block_columns = wide;
    matrix->blocks_by_column = direction == CUSPARSE_DIRECTION_COLUMN;
    *matrix = view_sparse(problem, *matrix, NO_TRANSPOSE);
}

void take_blocks(struct sparse_problem *problem, struct sparse_matrix *matrix,
                 cusparseDirection_t direction, int size, cusparseOperation_t operation)
{
    take_general_blocks(problem, matrix, direction, size, size);
    *matrix = view_sparse(problem, *matrix, operation);
}

struct dense_matrix take_columns(struct sparse_problem *problem, int64_t rows, int64_t columns,
                                 const void *start, int64_t leading, cusparseOperation_t operation)
{
    const struct dense_matrix stored = {
        .matrix = {.start = (void *)start, .type = problem->compute, .leading = leading},
        .rows = operation == NO_TRANSPOSE ? rows : columns,
        .columns = operation == NO_TRANSPOSE ? columns : rows,
        .batch = 1,
    };
    libcall_require(&problem->call, rows >= 0 && columns >= 0 && leading >= stored.rows);
    return view_dense(problem, stored, operation);
}

void take_scalar(struct sparse_problem *problem, const void *given)
{
    problem->given[problem->given_count++] = given;
}

void take_info(struct sparse_problem *problem, const void *handle)
{
    problem->info = typed_handle_find(&info_type, handle);
    libcall_require(&problem->call, problem->info);
}

struct sparse_phases *find_phases(struct sparse_problem *problem, const void *handle)
{
    struct sparse_phases *phases = typed_handle_find(&phases_type, handle);
    libcall_require(&problem->call, phases);
    return phases;
}

void take_result(struct sparse_problem *problem, void *result, size_t size)
{
    problem->result = result;
    problem->result_size = size;
    problem->result_on_device = problem->call.scalars_on_device;
}

void take_host_result(struct sparse_problem *problem, void *result, size_t size)
{
    take_result(problem, result, size);
    problem->result_on_device = false;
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

void take_types(struct sparse_problem *problem, enum element first, enum element second,
                enum element output, cudaDataType compute)
{
    libcall_require_supported(&problem->call, can_compute(first, second, output, (int)compute));
    if (!problem->call.status)
        problem->compute = (int)compute;
}

static void run(const void *arguments)
{
    struct sparse_problem problem = *(const struct sparse_problem *)arguments;
    problem.alpha = scalar_value(&problem.scalars[0]);
    problem.beta = scalar_value(&problem.scalars[1]);
    problem.run(&problem);
}

static void retain(const void *arguments)
{
    const struct sparse_problem *problem = arguments;
    if (problem->info)
        problem->info->references++;
}

static void release(const void *arguments)
{
    info_release(((const struct sparse_problem *)arguments)->info);
}

cusparseStatus_t problem_submit(struct sparse_problem problem)
{
    for (unsigned i = 0; i < problem.given_count; i++)
        problem.scalars[i] = libcall_scalar(&problem.call, problem.compute, problem.given[i]);
    if (problem.result && !problem.result_on_device)
        problem.result = libcall_host_result(&problem.call, problem.result, problem.result_size);
    const struct routine routine = {
        .name = problem.call.name,
        .run = run,
        .arguments = &problem,
        .size = sizeof problem,
        .retain = retain,
        .release = release,
    };
    return libcall_submit_routine(&problem.call, &routine);
}

static size_t buffer_size(const struct sparse_problem *problem)
{
    return workspace_size_for(
        (double)(problem->buffer_elements ?: problem->a.count + problem->b.count));
}

struct workspace problem_buffer(const struct sparse_problem *problem, const void *start)
{
    return (struct workspace){start, .needed = buffer_size(problem)};
}

cusparseStatus_t problem_submit_with_buffer(struct sparse_problem problem, const void *buffer)
{
    problem.call.workspace = problem_buffer(&problem, buffer);
    return problem_submit(problem);
}

cusparseStatus_t query_buffer_size(struct sparse_problem problem, size_t *bytes)
{
    libcall_require(&problem.call, bytes);
    TRY(problem.call.status);
    *bytes = buffer_size(&problem);
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t query_buffer_size_int(struct sparse_problem problem, int *bytes)
{
    libcall_require(&problem.call, bytes);
    TRY(problem.call.status);
    *bytes = (int)buffer_size(&problem);
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t problem_finish(struct sparse_problem problem, enum sparse_step step,
                                void *buffer_or_size)
{
    switch (step) {
    case STEP_SIZE: return query_buffer_size(problem, buffer_or_size);
    case STEP_ANALYSIS: return problem.call.status;
    default: return problem_submit_with_buffer(problem, buffer_or_size);
    }
}

void store_result(const struct sparse_problem *problem, enum element type, number value)
{
    if (problem->result)
        element_put(type,
                    problem->result_on_device ? routine_writes(problem->result, element_size(type))
                                              : problem->result,
                    value);
}

void *keep_copy(void *old, const void *bytes, size_t size)
{
    void *copy = realloc(old, size + 1);
    if (!copy)
        routine_fault(work_not_done(STATUS_LAUNCH_FAILED, "the host lacks the memory for cuSPARSE"),
                      "was not done");
    return size ? memcpy(copy, bytes, size) : copy;
}
