/* cuSPARSE's sums (csrgeam2) and products (SpGEMM) of two sparse matrices. Each row of the result
 * merges scaled rows of the inputs. One call counts the result's entries, so that the program can
 * allocate it, and a later call computes it. */
#include <limits.h>
#include <stdlib.h>

#include "shim/device/stream/routine.h"
#include "shim/libs/cusparse/csr.h"
#include "shim/libs/cusparse/indices.h"

enum { INSERTION_SORT_LIMIT = 32 };

struct merger {
    struct csr_matrix a, b; /* without values while counting */
    number alpha, beta;

    int row, found;
    int *last_row; /* for each column, one more than the last row that had it */
    int *columns;  /* the current row's columns, in the order in which they were found */
    number *sums;  /* by column */
};

typedef void (*row_merge)(struct merger *merger);

static void add_row(struct merger *m, const struct csr_matrix *from, int row, number scale)
{
    const number *values = from->values;
    for (int i = from->offsets[row]; i < from->offsets[row + 1]; i++) {
        const int column = from->indices[i];
        const bool first = m->last_row[column] <= m->row;
        if (first) {
            m->last_row[column] = m->row + 1;
            m->columns[m->found++] = column;
        }
        if (values)
            m->sums[column] = scale * values[i] + (first ? 0 : m->sums[column]);
    }
}

static void merge_sum(struct merger *m)
{
    add_row(m, &m->a, m->row, m->alpha);
    add_row(m, &m->b, m->row, m->beta);
}

static void merge_product(struct merger *m)
{
    const number *values = m->a.values;
    for (int i = m->a.offsets[m->row]; i < m->a.offsets[m->row + 1]; i++)
        add_row(m, &m->b, m->a.indices[i], values ? m->alpha * values[i] : 0);
}

static int compare_columns(const void *first, const void *second)
{
    return *(const int *)first - *(const int *)second;
}

static void sort_columns(int *columns, int count)
{
    if (count > INSERTION_SORT_LIMIT) {
        qsort(columns, count, sizeof *columns, compare_columns);
        return;
    }
    for (int i = 1; i < count; i++) {
        int column = columns[i], place = i;
        for (; place && columns[place - 1] > column; place--)
            columns[place] = columns[place - 1];
        columns[place] = column;
    }
}

/* The result's row offsets, without its indices or values. */
static struct csr_matrix count_merged(const struct sparse_problem *problem, row_merge merge)
{
    struct merger m = {.a = csr_pattern(&problem->a, 0), .b = csr_pattern(&problem->b, 0)};
    int *offsets = scratch_zeros((size_t)m.a.rows + 1);
    m.last_row = scratch_zeros(m.b.columns);
    m.columns = scratch_integers(m.b.columns);
    for (; m.row < m.a.rows; m.row++) {
        m.found = 0;
        merge(&m);
        if (m.found >= INT_MAX - offsets[m.row])
            refuse_large_result();
        offsets[m.row + 1] = offsets[m.row] + m.found;
    }
    return (struct csr_matrix){.rows = m.a.rows, .columns = m.b.columns, .offsets = offsets};
}

static struct csr_matrix compute_merged(const struct sparse_problem *problem, row_merge merge,
                                        bool with_values)
{
    struct csr_matrix result = count_merged(problem, merge);
    int *indices = scratch_integers(entries_of(&result));
    number *values = routine_scratch(entries_of(&result), sizeof *values);
    struct merger m = {
        .a = with_values ? csr_open(&problem->a, 0, ELEMENT_Z, ACCESS_READ)
                         : csr_pattern(&problem->a, 0),
        .b = with_values ? csr_open(&problem->b, 0, ELEMENT_Z, ACCESS_READ)
                         : csr_pattern(&problem->b, 0),
        .alpha = problem->alpha,
        .beta = problem->beta,
        .last_row = scratch_zeros(result.columns),
        .sums = routine_scratch(result.columns, sizeof(number)),
    };
    for (; m.row < result.rows; m.row++) {
        m.found = 0;
        m.columns = indices + result.offsets[m.row];
        merge(&m);
        sort_columns(m.columns, m.found);
        if (with_values)
            gather(values + result.offsets[m.row], m.sums, m.columns, m.found, sizeof *values);
    }
    result.indices = indices;
    result.values = with_values ? values : NULL;
    result.type = ELEMENT_Z;
    return result;
}

static void count_sum(const struct sparse_problem *problem)
{
    const struct csr_matrix result = count_merged(problem, merge_sum);
    csr_store_offsets(&problem->c, &result);
    store_result(problem, ELEMENT_I32, entries_of(&result));
}

static void compute_sum(const struct sparse_problem *problem)
{
    const struct csr_matrix result = compute_merged(problem, merge_sum, true);
    csr_store(&problem->c, &result);
}

cusparseStatus_t sparse_cusparseXcsrgeam2Nnz(
    cusparseHandle_t handle, int m, int n, cusparseMatDescr_t a, int a_count, const int *a_offsets,
    const int *a_indices, cusparseMatDescr_t b, int b_count, const int *b_offsets,
    const int *b_indices, cusparseMatDescr_t c, int *c_offsets, int *c_count, void *buffer)
{
    struct sparse_problem problem = problem_begin(handle, "cusparseXcsrgeam2Nnz", count_sum);
    problem.a = take_csr(&problem, m, n, a_count, a, NULL, a_offsets, a_indices);
    problem.b = take_csr(&problem, m, n, b_count, b, NULL, b_offsets, b_indices);
    problem.c = take_csr(&problem, m, n, 0, c, NULL, c_offsets, NULL);
    take_result(&problem, c_count, sizeof *c_count);
    return problem_submit_with_buffer(problem, buffer);
}

cusparseStatus_t sparse_csrgeam(const struct sparse_overload *overload, cusparseHandle_t handle,
                                int m, int n, const void *alpha, cusparseMatDescr_t a, int a_count,
                                const void *a_values, const int *a_offsets, const int *a_indices,
                                const void *beta, cusparseMatDescr_t b, int b_count,
                                const void *b_values, const int *b_offsets, const int *b_indices,
                                cusparseMatDescr_t c, const void *c_values, const int *c_offsets,
                                const int *c_indices, void *buffer_or_size)
{
    struct sparse_problem problem = problem_begin(handle, "cuSPARSE's csrgeam2", compute_sum);
    problem.compute = overload->type;
    problem.a = take_csr(&problem, m, n, a_count, a, a_values, a_offsets, a_indices);
    problem.b = take_csr(&problem, m, n, b_count, b, b_values, b_offsets, b_indices);
    problem.c = take_csr(&problem, m, n, 0, c, c_values, c_offsets, c_indices);
    take_scalar(&problem, alpha);
    take_scalar(&problem, beta);
    return problem_finish(problem, overload->step, buffer_or_size);
}

static void count_multiplications(const struct sparse_problem *problem)
{
    const struct csr_matrix a = csr_pattern(&problem->a, 0), b = csr_pattern(&problem->b, 0);
    int64_t count = 0;
    for (int i = 0; i < entries_of(&a); i++)
        count += b.offsets[a.indices[i] + 1] - b.offsets[a.indices[i]];
    *(int64_t *)problem->result = count;
}

static void count_product(const struct sparse_problem *problem)
{
    const struct csr_matrix result = count_merged(problem, merge_product);
    *(int64_t *)problem->result = entries_of(&result);
}

static struct csr_matrix product_for_c(const struct sparse_problem *problem, bool with_values)
{
    const struct csr_matrix result = compute_merged(problem, merge_product, with_values);
    if (entries_of(&result) != problem->c.count)
        routine_fault(STATUS_ILLEGAL_ADDRESS, "the product has %d entries, and C has %lld",
                      entries_of(&result), (long long)problem->c.count);
    return result;
}

static void store_pattern(const struct sparse_problem *problem)
{
    const struct csr_matrix result = product_for_c(problem, false);
    csr_store(&problem->c, &result);
}

/* C must already have the product's pattern if beta is to keep its values. */
static void compute_product(const struct sparse_problem *problem)
{
    const struct csr_matrix result = product_for_c(problem, true);
    const struct sparse_values old = problem->c.values;
    const int count = entries_of(&result);
    if (problem->beta != 0) {
        const void *start = routine_reads(old.start, count * element_size(old.type));
        for (int i = 0; i < count; i++)
            ((number *)result.values)[i] +=
                problem->beta * element_get(old.type, element_at(old.type, start, i));
    }
    csr_store(&problem->c, &result);
}

static struct sparse_problem product(void (*run)(const struct sparse_problem *),
                                     cusparseHandle_t handle, cusparseOperation_t op_a,
                                     cusparseOperation_t op_b, const void *alpha,
                                     cusparseConstSpMatDescr_t a, cusparseConstSpMatDescr_t b,
                                     const void *beta, cusparseSpMatDescr_t c, cudaDataType compute,
                                     cusparseSpGEMMDescr_t descriptor)
{
    struct sparse_problem problem = problem_begin(handle, "cusparseSpGEMM", run);
    problem.a = take_sparse(&problem, DESCRIPTOR_SPMAT, a, op_a);
    problem.b = take_sparse(&problem, DESCRIPTOR_SPMAT, b, op_b);
    problem.c = take_sparse(&problem, DESCRIPTOR_SPMAT, c, NO_TRANSPOSE);
    find_phases(&problem, descriptor);
    libcall_require_supported(&problem.call, op_a == NO_TRANSPOSE && op_b == NO_TRANSPOSE);
    libcall_require(&problem.call, problem.a.columns == problem.b.rows &&
                                       problem.c.rows == problem.a.rows &&
                                       problem.c.columns == problem.b.columns);
    const struct sparse_matrix *all[] = {&problem.a, &problem.b, &problem.c};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        libcall_require_supported(&problem.call, all[i]->format == CUSPARSE_FORMAT_CSR &&
                                                     all[i]->values.type == (enum element)compute);
    problem.compute = problem.a.values.type;
    take_scalar(&problem, alpha);
    take_scalar(&problem, beta);
    return problem;
}

static cusparseStatus_t take_sized_buffer(struct sparse_problem *problem, const void *buffer,
                                          const size_t *bytes)
{
    REQUIRE(bytes);
    problem->call.workspace = problem_buffer(problem, buffer);
    problem->call.workspace.stated = *bytes;
    return *bytes < problem->call.workspace.needed ? CUSPARSE_STATUS_INSUFFICIENT_RESOURCES
                                                   : CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t sparse_cusparseSpGEMM_workEstimation(
    cusparseHandle_t handle, cusparseOperation_t op_a, cusparseOperation_t op_b, const void *alpha,
    cusparseConstSpMatDescr_t a, cusparseConstSpMatDescr_t b, const void *beta,
    cusparseSpMatDescr_t c, cudaDataType compute, cusparseSpGEMMAlg_t algorithm,
    cusparseSpGEMMDescr_t descriptor, size_t *bytes, void *buffer)
{
    struct sparse_problem problem = product(count_multiplications, handle, op_a, op_b, alpha, a, b,
                                            beta, c, compute, descriptor);
    if (!buffer || problem.call.status)
        return query_buffer_size(problem, bytes);
    TRY(take_sized_buffer(&problem, buffer, bytes));
    struct sparse_phases *phases = find_phases(&problem, descriptor);
    take_host_result(&problem, &phases->products, sizeof phases->products);
    return problem_submit(problem);
}

cusparseStatus_t sparse_cusparseSpGEMM_getNumProducts(cusparseSpGEMMDescr_t descriptor,
                                                      int64_t *products)
{
    const struct sparse_phases *phases = typed_handle_find(&phases_type, descriptor);
    REQUIRE(phases && products);
    *products = phases->products;
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t sparse_cusparseSpGEMM_estimateMemory(
    cusparseHandle_t handle, cusparseOperation_t op_a, cusparseOperation_t op_b, const void *alpha,
    cusparseConstSpMatDescr_t a, cusparseConstSpMatDescr_t b, const void *beta,
    cusparseSpMatDescr_t c, cudaDataType compute, cusparseSpGEMMAlg_t algorithm,
    cusparseSpGEMMDescr_t descriptor, float chunk_fraction, size_t *bytes, void *buffer,
    size_t *compute_bytes)
{
    return query_buffer_size(
        product(NULL, handle, op_a, op_b, alpha, a, b, beta, c, compute, descriptor),
        buffer ? compute_bytes : bytes);
}

/* Gives C's descriptor the number of the product's entries. */
static cusparseStatus_t size_result(struct sparse_problem problem, cusparseSpMatDescr_t c,
                                    cusparseSpGEMMDescr_t descriptor, const void *buffer,
                                    const size_t *bytes)
{
    TRY(take_sized_buffer(&problem, buffer, bytes));
    struct sparse_matrix *result = find_descriptor(DESCRIPTOR_SPMAT, c);
    take_host_result(&problem, &result->count, sizeof result->count);
    TRY(problem_submit(problem));
    struct sparse_phases *phases = find_phases(&problem, descriptor);
    phases->analysed = true;
    phases->buffer = problem.call.workspace;
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t sparse_cusparseSpGEMM_compute(
    cusparseHandle_t handle, cusparseOperation_t op_a, cusparseOperation_t op_b, const void *alpha,
    cusparseConstSpMatDescr_t a, cusparseConstSpMatDescr_t b, const void *beta,
    cusparseSpMatDescr_t c, cudaDataType compute, cusparseSpGEMMAlg_t algorithm,
    cusparseSpGEMMDescr_t descriptor, size_t *bytes, void *buffer)
{
    struct sparse_problem problem =
        product(count_product, handle, op_a, op_b, alpha, a, b, beta, c, compute, descriptor);
    if (!buffer || problem.call.status)
        return query_buffer_size(problem, bytes);
    return size_result(problem, c, descriptor, buffer, bytes);
}

cusparseStatus_t sparse_cusparseSpGEMM_copy(cusparseHandle_t handle, cusparseOperation_t op_a,
                                            cusparseOperation_t op_b, const void *alpha,
                                            cusparseConstSpMatDescr_t a,
                                            cusparseConstSpMatDescr_t b, const void *beta,
                                            cusparseSpMatDescr_t c, cudaDataType compute,
                                            cusparseSpGEMMAlg_t algorithm,
                                            cusparseSpGEMMDescr_t descriptor)
{
    struct sparse_problem problem =
        product(compute_product, handle, op_a, op_b, alpha, a, b, beta, c, compute, descriptor);
    TRY(problem.call.status);
    const struct sparse_phases *phases = find_phases(&problem, descriptor);
    libcall_require(&problem.call, phases->analysed);
    problem.call.workspace = phases->buffer;
    return problem_submit(problem);
}

/* SpGEMMreuse, whose first three phases need only the patterns. */

static struct sparse_problem pattern_product(void (*run)(const struct sparse_problem *),
                                             cusparseHandle_t handle, cusparseOperation_t op_a,
                                             cusparseOperation_t op_b, cusparseConstSpMatDescr_t a,
                                             cusparseConstSpMatDescr_t b, cusparseSpMatDescr_t c,
                                             cusparseSpGEMMDescr_t descriptor)
{
    const struct sparse_matrix *result = find_descriptor(DESCRIPTOR_SPMAT, c);
    struct sparse_problem problem = product(run, handle, op_a, op_b, NULL, a, b, NULL, c,
                                            result ? (int)result->values.type : 0, descriptor);
    problem.given_count = 0;
    return problem;
}

cusparseStatus_t sparse_cusparseSpGEMMreuse_workEstimation(
    cusparseHandle_t handle, cusparseOperation_t op_a, cusparseOperation_t op_b,
    cusparseConstSpMatDescr_t a, cusparseConstSpMatDescr_t b, cusparseSpMatDescr_t c,
    cusparseSpGEMMAlg_t algorithm, cusparseSpGEMMDescr_t descriptor, size_t *bytes, void *buffer)
{
    struct sparse_problem problem = pattern_product(NULL, handle, op_a, op_b, a, b, c, descriptor);
    return !buffer || problem.call.status ? query_buffer_size(problem, bytes)
                                          : take_sized_buffer(&problem, buffer, bytes);
}

/* Of the three buffers, the last must be kept for as long as the product is computed. */
cusparseStatus_t sparse_cusparseSpGEMMreuse_nnz(
    cusparseHandle_t handle, cusparseOperation_t op_a, cusparseOperation_t op_b,
    cusparseConstSpMatDescr_t a, cusparseConstSpMatDescr_t b, cusparseSpMatDescr_t c,
    cusparseSpGEMMAlg_t algorithm, cusparseSpGEMMDescr_t descriptor, size_t *first_bytes,
    void *first, size_t *second_bytes, void *second, size_t *bytes, void *buffer)
{
    struct sparse_problem problem =
        pattern_product(count_product, handle, op_a, op_b, a, b, c, descriptor);
    if (!first || !second || !buffer || problem.call.status)
        return query_buffer_size(problem, first_bytes) ?: query_buffer_size(problem, second_bytes) ?: query_buffer_size(problem, bytes);
    TRY(take_sized_buffer(&problem, first, first_bytes));
    TRY(take_sized_buffer(&problem, second, second_bytes));
    return size_result(problem, c, descriptor, buffer, bytes);
}

cusparseStatus_t sparse_cusparseSpGEMMreuse_copy(
    cusparseHandle_t handle, cusparseOperation_t op_a, cusparseOperation_t op_b,
    cusparseConstSpMatDescr_t a, cusparseConstSpMatDescr_t b, cusparseSpMatDescr_t c,
    cusparseSpGEMMAlg_t algorithm, cusparseSpGEMMDescr_t descriptor, size_t *bytes, void *buffer)
{
    struct sparse_problem problem =
        pattern_product(store_pattern, handle, op_a, op_b, a, b, c, descriptor);
    if (!buffer || problem.call.status)
        return query_buffer_size(problem, bytes);
    REQUIRE(find_phases(&problem, descriptor)->analysed);
    TRY(take_sized_buffer(&problem, buffer, bytes));
    return problem_submit(problem);
}

cusparseStatus_t
sparse_cusparseSpGEMMreuse_compute(cusparseHandle_t handle, cusparseOperation_t op_a,
                                   cusparseOperation_t op_b, const void *alpha,
                                   cusparseConstSpMatDescr_t a, cusparseConstSpMatDescr_t b,
                                   const void *beta, cusparseSpMatDescr_t c, cudaDataType compute,
                                   cusparseSpGEMMAlg_t algorithm, cusparseSpGEMMDescr_t descriptor)
{
    return sparse_cusparseSpGEMM_copy(handle, op_a, op_b, alpha, a, b, beta, c, compute, algorithm,
                                      descriptor);
}
