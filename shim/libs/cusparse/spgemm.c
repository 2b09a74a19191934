/* Sums and products of two sparse matrices. Each row of the result merges scaled rows of them. One
 * call counts its entries, so that the program can allocate, and a later one computes it. */
#include <limits.h>
#include <stdlib.h>

#include "shim/device/stream/routine.h"
#include "shim/libs/cusparse/csr.h"
#include "shim/libs/cusparse/indices.h"

enum { INSERTION_SORT_LIMIT = 32 };

struct merger {
    struct rows a, b; /* without values while counting */
    number alpha, beta;

    int row, found;
    int *last_row; /* for each column, one more than the last row that had it */
    int *columns;  /* those of this row, as they were found */
    number *sums;  /* by column */
};

typedef void (*row_merge)(struct merger *merger);

static void add_row(struct merger *m, const struct rows *from, int row, number scale)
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

/* Only the offsets. */
static struct rows count_merged(const struct job *job, row_merge merge)
{
    struct merger m = {.a = rows_pattern(&job->a, 0), .b = rows_pattern(&job->b, 0)};
    int *offsets = scratch_zeros((size_t)m.a.count + 1);
    m.last_row = scratch_zeros(m.b.columns);
    m.columns = scratch_integers(m.b.columns);
    for (; m.row < m.a.count; m.row++) {
        m.found = 0;
        merge(&m);
        if (m.found >= INT_MAX - offsets[m.row])
            job_refuse_large_result();
        offsets[m.row + 1] = offsets[m.row] + m.found;
    }
    return (struct rows){.count = m.a.count, .columns = m.b.columns, .offsets = offsets};
}

static struct rows compute_merged(const struct job *job, row_merge merge)
{
    struct rows result = count_merged(job, merge);
    int *indices = scratch_integers(entries_of(&result));
    number *values = routine_scratch(entries_of(&result), sizeof *values);
    struct merger m = {
        .a = rows_open(&job->a, 0, ELEMENT_Z, ACCESS_READ),
        .b = rows_open(&job->b, 0, ELEMENT_Z, ACCESS_READ),
        .alpha = job->alpha,
        .beta = job->beta,
        .last_row = scratch_zeros(result.columns),
        .sums = routine_scratch(result.columns, sizeof(number)),
    };
    for (; m.row < result.count; m.row++) {
        m.found = 0;
        m.columns = indices + result.offsets[m.row];
        merge(&m);
        sort_columns(m.columns, m.found);
        gather(values + result.offsets[m.row], m.sums, m.columns, m.found, sizeof *values);
    }
    result.indices = indices;
    result.values = values;
    result.type = ELEMENT_Z;
    return result;
}

static void count_sum(const struct job *job)
{
    const struct rows result = count_merged(job, merge_sum);
    rows_store_offsets(&job->c, &result);
    job_answer(job, ELEMENT_I32, entries_of(&result));
}

static void compute_sum(const struct job *job)
{
    const struct rows result = compute_merged(job, merge_sum);
    rows_store(&job->c, &result);
}

cusparseStatus_t sparse_cusparseXcsrgeam2Nnz(
    cusparseHandle_t handle, int m, int n, cusparseMatDescr_t a, int a_count, const int *a_offsets,
    const int *a_indices, cusparseMatDescr_t b, int b_count, const int *b_offsets,
    const int *b_indices, cusparseMatDescr_t c, int *c_offsets, int *c_count, void *buffer)
{
    struct job job = job_begin(handle, "cusparseXcsrgeam2Nnz", count_sum);
    job.a = take_csr(&job, m, n, a_count, a, NULL, a_offsets, a_indices);
    job.b = take_csr(&job, m, n, b_count, b, NULL, b_offsets, b_indices);
    operation.c = take_csr(&job, m, n, 0, c, NULL, c_offsets, NULL);
    take_answer(&job, c_count, sizeof *c_count);
    return job_submit_with(job, buffer);
}

#define SUM_PARAMETERS                                                                          \
    enum element type, cusparseHandle_t handle, int m, int n, const void *alpha,                \
        cusparseMatDescr_t a, int a_count, const void *a_values, const int *a_offsets,          \
        const int *a_indices, const void *beta, cusparseMatDescr_t b, int b_count,              \
        const void *b_values, const int *b_offsets, const int *b_indices, cusparseMatDescr_t c, \
        const void *c_values, const int *c_offsets, const int *c_indices
#define SUM                                                                                      \
    sum(type, handle, m, n, alpha, a, a_count, a_values, a_offsets, a_indices, beta, b, b_count, \
        b_values, b_offsets, b_indices, c, c_values, c_offsets, c_indices)

static struct job sum(SUM_PARAMETERS)
{
    struct job job = job_begin(handle, "cuSPARSE's csrgeam2", compute_sum);
    job.compute = type;
    job.a = take_csr(&job, m, n, a_count, a, a_values, a_offsets, a_indices);
    job.b = take_csr(&job, m, n, b_count, b, b_values, b_offsets, b_indices);
    operation.c = take_csr(&job, m, n, 0, c, c_values, c_offsets, c_indices);
    take_scalar(&job, alpha);
    take_scalar(&job, beta);
    return job;
}

cusparseStatus_t sparse_csrgeam_size(SUM_PARAMETERS, size_t *bytes)
{
    return job_size(SUM, bytes);
}

cusparseStatus_t sparse_csrgeam(SUM_PARAMETERS, void *buffer)
{
    return job_submit_with(SUM, buffer);
}

static void count_multiplications(const struct job *job)
{
    const struct rows a = rows_pattern(&job->a, 0), b = rows_pattern(&job->b, 0);
    int64_t count = 0;
    for (int i = 0; i < entries_of(&a); i++)
        count += b.offsets[a.indices[i] + 1] - b.offsets[a.indices[i]];
    *(int64_t *)job->answer = count;
}

static void count_product(const struct job *job)
{
    const struct rows result = count_merged(job, merge_product);
    *(int64_t *)job->answer = entries_of(&result);
}

/* C must already have the product's pattern if beta is to keep its values. */
static void compute_product(const struct job *job)
{
    const struct rows result = compute_merged(job, merge_product);
    const struct array old = job->c.values;
    const int count = entries_of(&result);
    if (count != job->c.count)
        routine_fault(STATUS_ILLEGAL_ADDRESS, "the product has %d entries, and C has %lld", count,
                      (long long)job->c.count);
    if (job->beta != 0) {
        const void *start = routine_reads(old.start, count * element_size(old.type));
        for (int i = 0; i < count; i++)
            ((number *)result.values)[i] +=
                job->beta * element_get(old.type, element_at(old.type, start, i));
    }
    rows_store(&job->c, &result);
}

#define SPGEMM_PARAMETERS                                                            \
    cusparseHandle_t handle, cusparseOperation_t op_a, cusparseOperation_t op_b,     \
        const void *alpha, cusparseConstSpMatDescr_t a, cusparseConstSpMatDescr_t b, \
        const void *beta, cusparseSpMatDescr_t c, cudaDataType compute,              \
        cusparseSpGEMMAlg_t algorithm, cusparseSpGEMMDescr_t descriptor
#define SPGEMM(run) \
    product(run, handle, op_a, op_b, alpha, a, b, beta, c, compute, algorithm, descriptor)

static struct job product(void (*run)(const struct job *), SPGEMM_PARAMETERS)
{
    struct job job = job_begin(handle, "cusparseSpGEMM", run);
    job.a = take_sparse(&job, HANDLE_SPMAT, a, op_a);
    job.b = take_sparse(&job, HANDLE_SPMAT, b, op_b);
    operation.c = take_sparse(&job, HANDLE_SPMAT, c, AS_IS);
    take_phases(&job, descriptor);
    support(&job, op_a == AS_IS && op_b == AS_IS);
    require(&job, job.a.columns == job.b.rows && operation.c.rows == job.a.rows &&
                      operation.c.columns == job.b.columns);
    const struct sparse *all[] = {&job.a, &job.b, &job.c};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        support(&job, all[i]->format == CUSPARSE_FORMAT_CSR &&
                          all[i]->values.type == (enum element)compute);
    job.compute = job.a.values.type;
    take_scalar(&job, alpha);
    take_scalar(&job, beta);
    return job;
}

static cusparseStatus_t take_sized_buffer(struct job *job, const void *buffer, const size_t *bytes)
{
    REQUIRE(bytes);
    job->buffer = job_buffer(job, buffer);
    job->buffer.stated = *bytes;
    return *bytes < job->buffer.needed ? CUSPARSE_STATUS_INSUFFICIENT_RESOURCES
                                       : CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t sparse_cusparseSpGEMM_workEstimation(SPGEMM_PARAMETERS, size_t *bytes,
                                                      void *buffer)
{
    struct job job = SPGEMM(count_multiplications);
    if (!buffer || job.status)
        return job_size(job, bytes);
    TRY(take_sized_buffer(&job, buffer, bytes));
    TAKE_HOST_ANSWER(&job, take_phases(&job, descriptor)->products);
    return job_submit(job);
}

cusparseStatus_t sparse_cusparseSpGEMM_getNumProducts(cusparseSpGEMMDescr_t descriptor,
                                                      int64_t *products)
{
    const struct phases *phases = handle_lookup(HANDLE_SPARSE_PHASES, descriptor);
    REQUIRE(phases && products);
    *products = phases->products;
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t sparse_cusparseSpGEMM_estimateMemory(SPGEMM_PARAMETERS, float chunk_fraction,
                                                      size_t *bytes, void *buffer,
                                                      size_t *compute_bytes)
{
    return job_size(SPGEMM(NULL), buffer ? compute_bytes : bytes);
}

cusparseStatus_t sparse_cusparseSpGEMM_compute(SPGEMM_PARAMETERS, size_t *bytes, void *buffer)
{
    struct job job = SPGEMM(count_product);
    if (!buffer || job.status)
        return job_size(job, bytes);
    TRY(take_sized_buffer(&job, buffer, bytes));
    TAKE_HOST_ANSWER(&job, ((struct sparse *)handle_lookup(HANDLE_SPMAT, c))->count);
    TRY(job_submit(job));
    struct phases *phases = take_phases(&job, descriptor);
    phases->analysed = true;
    phases->buffer = job.buffer;
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t sparse_cusparseSpGEMM_copy(SPGEMM_PARAMETERS)
{
    struct job job = SPGEMM(compute_product);
    TRY(job.status);
    const struct phases *phases = take_phases(&job, descriptor);
    require(&job, phases->analysed);
    job.buffer = phases->buffer;
    return job_submit(job);
}
