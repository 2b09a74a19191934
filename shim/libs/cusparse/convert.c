/* From one format to another. */
#include <complex.h>
#include <limits.h>

#include "shim/device/stream/routine.h"
#include "shim/libs/cusparse/csr.h"
#include "shim/libs/cusparse/indices.h"

/* CSC is the CSR of the transpose, so a dense matrix that goes with it is turned. */
static struct job conversion(cusparseHandle_t handle, const char *name,
                             void (*run)(const struct job *), const void *sparse, const void *dense)
{
    struct job job = job_begin(handle, name, run);
    job.a = take_sparse(&job, HANDLE_SPMAT, sparse, AS_IS);
    job.x = take_dense(&job, HANDLE_DNMAT, dense, AS_IS);
    require(&job, job.x.rows == rows_of(&job.a) && job.x.columns == columns_of(&job.a));
    support(&job, job.a.values.type == job.x.matrix.type);
    if (job.a.format == CUSPARSE_FORMAT_BSR)
        job_refuse(&job, "cuSPARSE's conversion between BSR and a dense matrix");
    if (job.a.batch > 1 || job.x.batch > 1)
        job_refuse(&job, "cuSPARSE's conversion of a batch");
    job.extent = 1 + job.x.rows + job.x.columns;
    if (job.a.format == CUSPARSE_FORMAT_CSC) {
        job.a.transposed = true;
        job.x = dense_transposed(job.x);
    }
    return job;
}

static void spread_out(const struct job *job)
{
    const enum element type = job->a.values.type;
    const size_t size = element_size(type);
    const struct rows rows = rows_open(&job->a, 0, type, ACCESS_READ);
    const struct matrix to = matrix_reach(job->x.matrix, rows.count, rows.columns, 1, ACCESS_WRITE);
    const int lines = to.transposed ? rows.count : rows.columns,
              length = to.transposed ? rows.columns : rows.count;
    for (int line = 0; line < lines && length; line++)
        memset(element_at(type, to.start, line * to.leading), 0, length * size);
    for (int row = 0; row < rows.count; row++)
        for (int i = rows.offsets[row]; i < rows.offsets[row + 1]; i++)
            memcpy(matrix_from(to, row, rows.indices[i]).start, (char *)rows.values + i * size,
                   size);
}

cusparseStatus_t sparse_cusparseSparseToDense_bufferSize(cusparseHandle_t handle,
                                                         cusparseConstSpMatDescr_t from,
                                                         cusparseDnMatDescr_t to,
                                                         cusparseSparseToDenseAlg_t algorithm,
                                                         size_t *bytes)
{
    return job_size(conversion(handle, NULL, NULL, from, to), bytes);
}

cusparseStatus_t sparse_cusparseSparseToDense(cusparseHandle_t handle,
                                              cusparseConstSpMatDescr_t from,
                                              cusparseDnMatDescr_t to,
                                              cusparseSparseToDenseAlg_t algorithm, void *buffer)
{
    return job_submit_with(conversion(handle, "cusparseSparseToDense", spread_out, from, to),
                           buffer);
}

/* Writes the columns of a row that are not zero, and counts them. */
static int find_nonzeros(const struct panel *panel, int row, int *columns)
{
    const void *start = element_at(panel->type, panel->start, row * panel->step);
    const bool single = element_part(panel->type) == ELEMENT_S;
    const size_t parts = element_is_complex(panel->type) ? 2 : 1;
    int count = 0;
    for (int j = 0; j < panel->width; j++) {
        bool nonzero = false;
        for (size_t i = j * parts; i < (j + 1) * parts; i++)
            nonzero |= single ? ((const float *)start)[i] != 0 : ((const double *)start)[i] != 0;
        if (nonzero)
            columns[count++] = j;
    }
    return count;
}

static struct rows count_nonzeros(const struct panel *panel, int count)
{
    int *offsets = scratch_zeros((size_t)count + 1), *columns = scratch_integers(panel->width);
    for (int row = 0; row < count; row++)
        if (__builtin_add_overflow(offsets[row], find_nonzeros(panel, row, columns),
                                   &offsets[row + 1]))
            job_refuse_large_result();
    return (struct rows){.count = count, .columns = panel->width, .offsets = offsets};
}

static struct panel open_dense(const struct job *job)
{
    return panel_open(&job->x, 0, element_native(job->x.matrix.type), ACCESS_READ);
}

static void measure_dense(const struct job *job)
{
    const struct panel panel = open_dense(job);
    const struct rows rows = count_nonzeros(&panel, job->x.rows);
    if (job->a.format != CUSPARSE_FORMAT_COO && job->a.major.start)
        rows_store_offsets(&job->a, &rows);
    *(int64_t *)job->answer = entries_of(&rows);
}

static void pack_dense(const struct job *job)
{
    const struct panel panel = open_dense(job);
    struct rows rows = count_nonzeros(&panel, job->x.rows);
    if (entries_of(&rows) > job->a.count)
        routine_fault(STATUS_ILLEGAL_ADDRESS, "has %d entries to store, and room for %lld",
                      entries_of(&rows), (long long)job->a.count);
    const size_t size = element_size(panel.type);
    int *indices = scratch_integers(entries_of(&rows));
    char *values = routine_scratch(entries_of(&rows), size);
    for (int row = 0; row < rows.count; row++) {
        int *columns = indices + rows.offsets[row], count = find_nonzeros(&panel, row, columns);
        gather(values + rows.offsets[row] * size,
               element_at(panel.type, panel.start, row * panel.step), columns, count, size);
    }
    rows.indices = indices;
    rows.values = values;
    rows.type = panel.type;
    rows_store(&job->a, &rows);
}

cusparseStatus_t sparse_cusparseDenseToSparse_bufferSize(cusparseHandle_t handle,
                                                         cusparseConstDnMatDescr_t from,
                                                         cusparseSpMatDescr_t to,
                                                         cusparseDenseToSparseAlg_t algorithm,
                                                         size_t *bytes)
{
    return job_size(conversion(handle, NULL, NULL, to, from), bytes);
}

cusparseStatus_t sparse_cusparseDenseToSparse_analysis(cusparseHandle_t handle,
                                                       cusparseConstDnMatDescr_t from,
                                                       cusparseSpMatDescr_t to,
                                                       cusparseDenseToSparseAlg_t algorithm,
                                                       void *buffer)
{
    struct job job = conversion(handle, "cusparseDenseToSparse_analysis", measure_dense, to, from);
    TRY(job.status);
    TAKE_HOST_ANSWER(&job, ((struct sparse *)handle_lookup(HANDLE_SPMAT, to))->count);
    return job_submit_with(job, buffer);
}

cusparseStatus_t sparse_cusparseDenseToSparse_convert(cusparseHandle_t handle,
                                                      cusparseConstDnMatDescr_t from,
                                                      cusparseSpMatDescr_t to,
                                                      cusparseDenseToSparseAlg_t algorithm,
                                                      void *buffer)
{
    return job_submit_with(
        conversion(handle, "cusparseDenseToSparse_convert", pack_dense, to, from), buffer);
}

static void report_lengths(const struct job *job, const struct rows *rows)
{
    int *lengths = routine_writes(job->list, rows->count * sizeof *lengths);
    for (int row = 0; row < rows->count; row++)
        lengths[row] = rows->offsets[row + 1] - rows->offsets[row];
    job_answer(job, ELEMENT_I32, entries_of(rows));
}

static void measure_lines(const struct job *job)
{
    const struct panel panel = open_dense(job);
    const struct rows rows = count_nonzeros(&panel, job->x.rows);
    report_lengths(job, &rows);
}

cusparseStatus_t sparse_nnz(enum element type, cusparseHandle_t handle,
                            cusparseDirection_t direction, int m, int n, cusparseMatDescr_t traits,
                            const void *a, int lda, int *lengths, int *total)
{
    struct job job = job_begin(handle, "cuSPARSE's nnz", measure_lines);
    job.compute = type;
    take_csr(&job, m, n, 0, traits, NULL, NULL, NULL);
    require(&job, direction <= CUSPARSE_DIRECTION_COLUMN);
    job.x = take_columns(&job, m, n, a, lda, AS_IS);
    if (direction == CUSPARSE_DIRECTION_COLUMN)
        job.x = dense_transposed(job.x);
    job.list = lengths;
    take_answer(&job, total, sizeof *total);
    return job_submit(job);
}

/* Drops the values whose magnitude is within the tolerance, and the indices if there are any. */
static struct rows drop_small(const struct job *job, struct rows rows)
{
    const size_t size = element_size(rows.type);
    int *offsets = scratch_zeros((size_t)rows.count + 1),
        *kept = scratch_integers(entries_of(&rows));
    int count = 0;
    for (int row = 0; row < rows.count; offsets[++row] = count)
        for (int i = rows.offsets[row]; i < rows.offsets[row + 1]; i++)
            if (!(cabs(element_get(rows.type, (char *)rows.values + i * size)) <=
                  creal(job->alpha)))
                kept[count++] = i;

    struct rows result = {
        rows.count, rows.columns, offsets, kept, NULL, routine_scratch(count, size), rows.type};
    gather(result.values, rows.values, kept, count, size);
    if (rows.indices)
        gather(kept, rows.indices, kept, count, sizeof *kept);
    return result;
}

/* This call is told neither the indices nor how many there are. */
static void measure_large(const struct job *job)
{
    struct rows rows = {.count = job->a.rows, .type = job->compute};
    rows.offsets =
        offsets_read(job->a.major, rows.count, job->a.traits.base, rows.count ? INT_MAX - 1 : 0);
    rows.values =
        (void *)routine_reads(job->a.values.start, entries_of(&rows) * element_size(rows.type));
    rows = drop_small(job, rows);
    report_lengths(job, &rows);
}

static void keep_large(const struct job *job)
{
    const struct rows rows = drop_small(job, rows_open(&job->a, 0, job->compute, ACCESS_READ));
    rows_store(&job->c, &rows);
}

static void take_tolerance(struct job *job, const void *given)
{
    const number tolerance = element_get(job->compute, given);
    require(job, creal(tolerance) >= 0);
    job->scalars[0] = scalar_of(job->compute, tolerance);
}

static cusparseStatus_t nnz_compress(enum element type, cusparseHandle_t handle, int m,
                                     cusparseMatDescr_t traits, const void *values,
                                     const int *offsets, int *lengths, int *total,
                                     const void *tolerance)
{
    struct job job = job_begin(handle, "cuSPARSE's nnz_compress", measure_large);
    job.compute = type;
    job.a = take_csr(&job, m, 0, 0, traits, values, offsets, NULL);
    take_tolerance(&job, tolerance);
    job.list = lengths;
    take_answer(&job, total, sizeof *total);
    return job_submit(job);
}

static cusparseStatus_t csr_compress(enum element type, cusparseHandle_t handle, int m, int n,
                                     cusparseMatDescr_t traits, const void *values,
                                     const int *indices, const int *offsets, int count,
                                     void *c_values, int *c_indices, int *c_offsets,
                                     const void *tolerance)
{
    struct job job = job_begin(handle, "cuSPARSE's csr2csr_compress", keep_large);
    job.compute = type;
    job.a = take_csr(&job, m, n, count, traits, values, offsets, indices);
    operation.c = take_csr(&job, m, n, 0, traits, c_values, c_offsets, c_indices);
    take_tolerance(&job, tolerance);
    return job_submit(job);
}

/* The tolerance comes by value, so each type needs its own. */
#define COMPRESSING(X, T)                                                                       \
    cusparseStatus_t sparse_cusparse##X##nnz_compress(                                          \
        cusparseHandle_t handle, int m, cusparseMatDescr_t traits, const T *values,             \
        const int *offsets, int *lengths, int *total, T tolerance)                              \
    {                                                                                           \
        return nnz_compress(ELEMENT_##X, handle, m, traits, values, offsets, lengths, total,    \
                            &tolerance);                                                        \
    }                                                                                           \
    cusparseStatus_t sparse_cusparse##X##csr2csr_compress(                                      \
        cusparseHandle_t handle, int m, int n, cusparseMatDescr_t traits, const T *values,      \
        const int *indices, const int *offsets, int count, const int *lengths, T *c_values,     \
        int *c_indices, int *c_offsets, T tolerance)                                            \
    {                                                                                           \
        return csr_compress(ELEMENT_##X, handle, m, n, traits, values, indices, offsets, count, \
                            c_values, c_indices, c_offsets, &tolerance);                        \
    }

COMPRESSING(S, float)
COMPRESSING(D, double)
COMPRESSING(C, cuComplex)
COMPRESSING(Z, cuDoubleComplex)

static void transpose(const struct job *job)
{
    const struct rows rows = job->c.values.start ? rows_open(&job->a, 0, job->compute, ACCESS_READ)
                                                 : rows_pattern(&job->a, 0);
    rows_store(&job->c, &rows);
}

#define CSR2CSC_PARAMETERS                                                                     \
    cusparseHandle_t handle, int m, int n, int count, const void *values, const int *offsets,  \
        const int *indices, void *c_values, int *c_offsets, int *c_indices, cudaDataType type, \
        cusparseAction_t action, cusparseIndexBase_t base, cusparseCsr2CscAlg_t algorithm
#define CSR2CSC                                                                                  \
    transposition(handle, m, n, count, values, offsets, indices, c_values, c_offsets, c_indices, \
                  type, action, base, algorithm)

static struct job transposition(CSR2CSC_PARAMETERS)
{
    struct job job = job_begin(handle, "cusparseCsr2cscEx2", transpose);
    const bool numeric = action == CUSPARSE_ACTION_NUMERIC;
    require(&job, numeric || action == CUSPARSE_ACTION_SYMBOLIC);
    support(&job, element_size((int)type));
    job.compute = (int)type;
    job.a = take_arrays(&job, m, n, count, base, values, offsets, indices);
    job.a.transposed = true;
    operation.c =
        take_arrays(&job, n, m, count, base, numeric ? c_values : NULL, c_offsets, c_indices);
    return job;
}

cusparseStatus_t sparse_cusparseCsr2cscEx2_bufferSize(CSR2CSC_PARAMETERS, size_t *bytes)
{
    return job_size(CSR2CSC, bytes);
}

cusparseStatus_t sparse_cusparseCsr2cscEx2(CSR2CSC_PARAMETERS, void *buffer)
{
    struct job job = CSR2CSC;
    require(&job, c_values || !count || action == CUSPARSE_ACTION_SYMBOLIC);
    return job_submit_with(job, buffer);
}

/* For these two, `major` is the offsets and `minor` each entry's row. */

static void compress_rows(const struct job *job)
{
    const struct sparse *a = &job->a;
    const int *rows = indices_read(a->minor, a->count, a->traits.base, a->rows);
    if (a->rows || a->major.start)
        indices_write(a->major, offsets_count(rows, a->count, a->rows), a->rows + 1,
                      a->traits.base);
}

static void expand_rows(const struct job *job)
{
    const struct sparse *a = &job->a;
    const int *offsets = offsets_read(a->major, a->rows, a->traits.base, a->count);
    indices_write(a->minor, offsets_expand(offsets, a->rows), offsets[a->rows], a->traits.base);
}

cusparseStatus_t sparse_cusparseXcoo2csr(cusparseHandle_t handle, const int *rows, int count, int m,
                                         int *offsets, cusparseIndexBase_t base)
{
    struct job job = job_begin(handle, "cusparseXcoo2csr", compress_rows);
    job.a = take_arrays(&job, m, 0, count, base, NULL, offsets, rows);
    return job_submit(job);
}

cusparseStatus_t sparse_cusparseXcsr2coo(cusparseHandle_t handle, const int *offsets, int count,
                                         int m, int *rows, cusparseIndexBase_t base)
{
    struct job job = job_begin(handle, "cusparseXcsr2coo", expand_rows);
    job.a = take_arrays(&job, m, 0, count, base, NULL, offsets, rows);
    return job_submit(job);
}
