/* cuSPARSE's conversions: between dense and sparse matrices, between CSR, CSC and COO, and the
 * routines that count or drop small entries. */
#include <complex.h>
#include <limits.h>

#include "shim/device/stream/routine.h"
#include "shim/libs/cusparse/csr.h"
#include "shim/libs/cusparse/indices.h"

/* Begins a conversion between a sparse and a dense matrix. CSC is the CSR of the transpose, so for
 * CSC both are viewed transposed. */
static struct sparse_problem conversion(cusparseHandle_t handle, const char *name,
                                        void (*run)(const struct sparse_problem *),
                                        const void *sparse, const void *dense)
{
    struct sparse_problem problem = problem_begin(handle, name, run);
    problem.a = take_sparse(&problem, DESCRIPTOR_SPMAT, sparse, NO_TRANSPOSE);
    problem.x = take_dense(&problem, DESCRIPTOR_DNMAT, dense, NO_TRANSPOSE);
    libcall_require(&problem.call, problem.x.rows == rows_of(&problem.a) &&
                                       problem.x.columns == columns_of(&problem.a));
    libcall_require_supported(&problem.call, problem.a.values.type == problem.x.matrix.type);
    libcall_require_supported(&problem.call, problem.a.format != CUSPARSE_FORMAT_SLICED_ELLPACK);
    if (problem.a.batch > 1 || problem.x.batch > 1)
        libcall_refuse(&problem.call, "cuSPARSE's conversion of a batch");
    problem.buffer_elements = 1 + problem.x.rows + problem.x.columns;
    if (problem.a.format == CUSPARSE_FORMAT_CSC) {
        problem.a.transposed = true;
        problem.x = dense_transposed(problem.x);
    }
    return problem;
}

static struct sparse_problem packing(cusparseHandle_t handle, const char *name,
                                     void (*run)(const struct sparse_problem *), const void *sparse,
                                     const void *dense)
{
    struct sparse_problem problem = conversion(handle, name, run, sparse, dense);
    if (problem.a.format == CUSPARSE_FORMAT_BSR)
        libcall_refuse(&problem.call, "cuSPARSE's conversion of a dense matrix to BSR");
    return problem;
}

static void expand_to_dense(const struct sparse_problem *problem)
{
    const enum element type = problem->a.values.type;
    const size_t size = element_size(type);
    const struct csr_matrix csr = csr_open(&problem->a, 0, type, ACCESS_READ);
    const struct matrix to =
        matrix_access(problem->x.matrix, csr.rows, csr.columns, 1, ACCESS_WRITE);
    const int lines = to.transposed ? csr.rows : csr.columns,
              length = to.transposed ? csr.columns : csr.rows;
    for (int line = 0; line < lines && length; line++)
        memset(element_at(type, to.start, line * to.leading), 0, length * size);
    for (int row = 0; row < csr.rows; row++)
        for (int i = csr.offsets[row]; i < csr.offsets[row + 1]; i++)
            memcpy(submatrix(to, row, csr.indices[i]).start, (char *)csr.values + i * size, size);
}

cusparseStatus_t sparse_cusparseSparseToDense_bufferSize(cusparseHandle_t handle,
                                                         cusparseConstSpMatDescr_t from,
                                                         cusparseDnMatDescr_t to,
                                                         cusparseSparseToDenseAlg_t algorithm,
                                                         size_t *bytes)
{
    return query_buffer_size(conversion(handle, NULL, NULL, from, to), bytes);
}

cusparseStatus_t sparse_cusparseSparseToDense(cusparseHandle_t handle,
                                              cusparseConstSpMatDescr_t from,
                                              cusparseDnMatDescr_t to,
                                              cusparseSparseToDenseAlg_t algorithm, void *buffer)
{
    return problem_submit_with_buffer(
        conversion(handle, "cusparseSparseToDense", expand_to_dense, from, to), buffer);
}

/* Writes the column numbers of a row's non-zero entries to `columns`, and returns how many there
 * are. */
static int find_nonzeros(const struct dense_panel *panel, int row, int *columns)
{
    const void *start = element_at(panel->type, panel->start, row * panel->step);
    const bool single = element_real_type(panel->type) == ELEMENT_S;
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

static struct csr_matrix count_nonzeros(const struct dense_panel *panel, int count)
{
    int *offsets = scratch_zeros((size_t)count + 1), *columns = scratch_integers(panel->width);
    for (int row = 0; row < count; row++)
        if (__builtin_add_overflow(offsets[row], find_nonzeros(panel, row, columns),
                                   &offsets[row + 1]))
            refuse_large_result();
    return (struct csr_matrix){.rows = count, .columns = panel->width, .offsets = offsets};
}

static struct dense_panel open_dense(const struct sparse_problem *problem)
{
    return panel_open(&problem->x, 0, element_blas_type(problem->x.matrix.type), ACCESS_READ);
}

static void measure_dense(const struct sparse_problem *problem)
{
    const struct dense_panel panel = open_dense(problem);
    const struct csr_matrix csr = count_nonzeros(&panel, problem->x.rows);
    if (problem->a.format != CUSPARSE_FORMAT_COO && problem->a.major.start)
        csr_store_offsets(&problem->a, &csr);
    *(int64_t *)problem->result = entries_of(&csr);
}

/* In blocked ELL the program has chosen the blocks, and only their values are stored. */
static void sample_dense(const struct sparse_problem *problem)
{
    const struct dense_panel panel = open_dense(problem);
    struct csr_matrix csr = csr_pattern(&problem->a, 0);
    csr.type = panel.type;
    csr.values = routine_scratch(entries_of(&csr), element_size(panel.type));
    for (int row = 0; row < csr.rows; row++)
        gather(element_at(csr.type, csr.values, csr.offsets[row]),
               element_at(panel.type, panel.start, row * panel.step),
               csr.indices + csr.offsets[row], csr.offsets[row + 1] - csr.offsets[row],
               element_size(panel.type));
    csr_close(&problem->a, 0, &csr);
}

static void pack_dense(const struct sparse_problem *problem)
{
    const struct dense_panel panel = open_dense(problem);
    struct csr_matrix csr = count_nonzeros(&panel, problem->x.rows);
    if (entries_of(&csr) > problem->a.count)
        routine_fault(STATUS_ILLEGAL_ADDRESS, "has %d entries to store, and room for %lld",
                      entries_of(&csr), (long long)problem->a.count);
    const size_t size = element_size(panel.type);
    int *indices = scratch_integers(entries_of(&csr));
    char *values = routine_scratch(entries_of(&csr), size);
    for (int row = 0; row < csr.rows; row++) {
        int *columns = indices + csr.offsets[row], count = find_nonzeros(&panel, row, columns);
        gather(values + csr.offsets[row] * size,
               element_at(panel.type, panel.start, row * panel.step), columns, count, size);
    }
    csr.indices = indices;
    csr.values = values;
    csr.type = panel.type;
    csr_store(&problem->a, &csr);
}

cusparseStatus_t sparse_cusparseDenseToSparse_bufferSize(cusparseHandle_t handle,
                                                         cusparseConstDnMatDescr_t from,
                                                         cusparseSpMatDescr_t to,
                                                         cusparseDenseToSparseAlg_t algorithm,
                                                         size_t *bytes)
{
    return query_buffer_size(packing(handle, NULL, NULL, to, from), bytes);
}

cusparseStatus_t sparse_cusparseDenseToSparse_analysis(cusparseHandle_t handle,
                                                       cusparseConstDnMatDescr_t from,
                                                       cusparseSpMatDescr_t to,
                                                       cusparseDenseToSparseAlg_t algorithm,
                                                       void *buffer)
{
    struct sparse_problem problem =
        packing(handle, "cusparseDenseToSparse_analysis", measure_dense, to, from);
    if (problem.call.status || is_ell(&problem.a))
        return problem.call.status;
    struct sparse_matrix *matrix = find_descriptor(DESCRIPTOR_SPMAT, to);
    take_host_result(&problem, &matrix->count, sizeof matrix->count);
    return problem_submit_with_buffer(problem, buffer);
}

cusparseStatus_t sparse_cusparseDenseToSparse_convert(cusparseHandle_t handle,
                                                      cusparseConstDnMatDescr_t from,
                                                      cusparseSpMatDescr_t to,
                                                      cusparseDenseToSparseAlg_t algorithm,
                                                      void *buffer)
{
    struct sparse_problem problem =
        packing(handle, "cusparseDenseToSparse_convert", pack_dense, to, from);
    if (is_ell(&problem.a))
        problem.run = sample_dense;
    return problem_submit_with_buffer(problem, buffer);
}

static void report_lengths(const struct sparse_problem *problem, const struct csr_matrix *csr)
{
    int *lengths = routine_writes(problem->list, csr->rows * sizeof *lengths);
    for (int row = 0; row < csr->rows; row++)
        lengths[row] = csr->offsets[row + 1] - csr->offsets[row];
    store_result(problem, ELEMENT_I32, entries_of(csr));
}

static void measure_lines(const struct sparse_problem *problem)
{
    const struct dense_panel panel = open_dense(problem);
    const struct csr_matrix csr = count_nonzeros(&panel, problem->x.rows);
    report_lengths(problem, &csr);
}

cusparseStatus_t sparse_nnz(const struct sparse_overload *overload, cusparseHandle_t handle,
                            cusparseDirection_t direction, int m, int n, cusparseMatDescr_t descr,
                            const void *a, int lda, int *lengths, int *total)
{
    struct sparse_problem problem = problem_begin(handle, "cuSPARSE's nnz", measure_lines);
    problem.compute = overload->type;
    take_csr(&problem, m, n, 0, descr, NULL, NULL, NULL);
    libcall_require(&problem.call, direction <= CUSPARSE_DIRECTION_COLUMN);
    problem.x = take_columns(&problem, m, n, a, lda, NO_TRANSPOSE);
    if (direction == CUSPARSE_DIRECTION_COLUMN)
        problem.x = dense_transposed(problem.x);
    problem.list = lengths;
    take_result(&problem, total, sizeof *total);
    return problem_submit(problem);
}

/* Drops the entries whose magnitude is within the tolerance. The matrix may have no indices. */
static struct csr_matrix drop_small(const struct sparse_problem *problem, struct csr_matrix csr)
{
    const size_t size = element_size(csr.type);
    int *offsets = scratch_zeros((size_t)csr.rows + 1), *kept = scratch_integers(entries_of(&csr));
    int count = 0;
    for (int row = 0; row < csr.rows; offsets[++row] = count)
        for (int i = csr.offsets[row]; i < csr.offsets[row + 1]; i++)
            if (!(cabs(element_get(csr.type, (char *)csr.values + i * size)) <=
                  creal(problem->alpha)))
                kept[count++] = i;

    struct csr_matrix result = {
        csr.rows, csr.columns, offsets, kept, NULL, routine_scratch(count, size), csr.type};
    gather(result.values, csr.values, kept, count, size);
    if (csr.indices)
        gather(kept, csr.indices, kept, count, sizeof *kept);
    return result;
}

/* nnz_compress is given neither the column indices nor their number. */
static void measure_large(const struct sparse_problem *problem)
{
    struct csr_matrix csr = {.rows = problem->a.rows, .type = problem->compute};
    csr.offsets =
        offsets_read(problem->a.major, csr.rows, problem->a.descr.base, csr.rows ? INT_MAX - 1 : 0);
    csr.values =
        (void *)routine_reads(problem->a.values.start, entries_of(&csr) * element_size(csr.type));
    csr = drop_small(problem, csr);
    report_lengths(problem, &csr);
}

static void keep_large(const struct sparse_problem *problem)
{
    const struct csr_matrix csr =
        drop_small(problem, csr_open(&problem->a, 0, problem->compute, ACCESS_READ));
    csr_store(&problem->c, &csr);
}

static void take_tolerance(struct sparse_problem *problem, const void *given)
{
    const number tolerance = element_get(problem->compute, given);
    libcall_require(&problem->call, creal(tolerance) >= 0);
    problem->scalars[0] = scalar_of(problem->compute, tolerance);
}

static cusparseStatus_t nnz_compress(enum element type, cusparseHandle_t handle, int m,
                                     cusparseMatDescr_t descr, const void *values,
                                     const int *offsets, int *lengths, int *total,
                                     const void *tolerance)
{
    struct sparse_problem problem = problem_begin(handle, "cuSPARSE's nnz_compress", measure_large);
    problem.compute = type;
    problem.a = take_csr(&problem, m, 0, 0, descr, values, offsets, NULL);
    take_tolerance(&problem, tolerance);
    problem.list = lengths;
    take_result(&problem, total, sizeof *total);
    return problem_submit(problem);
}

static cusparseStatus_t csr_compress(enum element type, cusparseHandle_t handle, int m, int n,
                                     cusparseMatDescr_t descr, const void *values,
                                     const int *indices, const int *offsets, int count,
                                     void *c_values, int *c_indices, int *c_offsets,
                                     const void *tolerance)
{
    struct sparse_problem problem =
        problem_begin(handle, "cuSPARSE's csr2csr_compress", keep_large);
    problem.compute = type;
    problem.a = take_csr(&problem, m, n, count, descr, values, offsets, indices);
    problem.c = take_csr(&problem, m, n, 0, descr, c_values, c_offsets, c_indices);
    take_tolerance(&problem, tolerance);
    return problem_submit(problem);
}

/* The tolerance is passed by value, so each element type needs entry points of its own. */
#define COMPRESSING(X, T)                                                                      \
    cusparseStatus_t sparse_cusparse##X##nnz_compress(                                         \
        cusparseHandle_t handle, int m, cusparseMatDescr_t descr, const T *values,             \
        const int *offsets, int *lengths, int *total, T tolerance)                             \
    {                                                                                          \
        return nnz_compress(ELEMENT_##X, handle, m, descr, values, offsets, lengths, total,    \
                            &tolerance);                                                       \
    }                                                                                          \
    cusparseStatus_t sparse_cusparse##X##csr2csr_compress(                                     \
        cusparseHandle_t handle, int m, int n, cusparseMatDescr_t descr, const T *values,      \
        const int *indices, const int *offsets, int count, const int *lengths, T *c_values,    \
        int *c_indices, int *c_offsets, T tolerance)                                           \
    {                                                                                          \
        return csr_compress(ELEMENT_##X, handle, m, n, descr, values, indices, offsets, count, \
                            c_values, c_indices, c_offsets, &tolerance);                       \
    }

COMPRESSING(S, float)
COMPRESSING(D, double)
COMPRESSING(C, cuComplex)
COMPRESSING(Z, cuDoubleComplex)

static void transpose(const struct sparse_problem *problem)
{
    const struct csr_matrix csr = problem->c.values.start
                                      ? csr_open(&problem->a, 0, problem->compute, ACCESS_READ)
                                      : csr_pattern(&problem->a, 0);
    csr_store(&problem->c, &csr);
}

cusparseStatus_t sparse_csr2csc(const struct sparse_overload *overload, cusparseHandle_t handle,
                                int m, int n, int count, const void *values, const int *offsets,
                                const int *indices, void *c_values, int *c_offsets, int *c_indices,
                                cudaDataType type, cusparseAction_t action,
                                cusparseIndexBase_t base, cusparseCsr2CscAlg_t algorithm,
                                void *buffer_or_size)
{
    struct sparse_problem problem = problem_begin(handle, "cusparseCsr2cscEx2", transpose);
    const bool numeric = action == CUSPARSE_ACTION_NUMERIC;
    libcall_require(&problem.call, numeric || action == CUSPARSE_ACTION_SYMBOLIC);
    libcall_require_supported(&problem.call, element_size((int)type));
    problem.compute = (int)type;
    problem.a = take_arrays(&problem, m, n, count, base, values, offsets, indices);
    problem.a.transposed = true;
    problem.c =
        take_arrays(&problem, n, m, count, base, numeric ? c_values : NULL, c_offsets, c_indices);
    if (overload->step == STEP_RUN)
        libcall_require(&problem.call, c_values || !count || !numeric);
    return problem_finish(problem, overload->step, buffer_or_size);
}

/* In the next two routines, `major` holds the row offsets and `minor` the row of each entry. */

static void compress_rows(const struct sparse_problem *problem)
{
    const struct sparse_matrix *a = &problem->a;
    const int *rows = indices_read(a->minor, a->count, a->descr.base, a->rows);
    if (a->rows || a->major.start)
        indices_write(a->major, offsets_count(rows, a->count, a->rows), a->rows + 1, a->descr.base);
}

static void expand_rows(const struct sparse_problem *problem)
{
    const struct sparse_matrix *a = &problem->a;
    const int *offsets = offsets_read(a->major, a->rows, a->descr.base, a->count);
    indices_write(a->minor, offsets_expand(offsets, a->rows), offsets[a->rows], a->descr.base);
}

cusparseStatus_t sparse_cusparseXcoo2csr(cusparseHandle_t handle, const int *rows, int count, int m,
                                         int *offsets, cusparseIndexBase_t base)
{
    struct sparse_problem problem = problem_begin(handle, "cusparseXcoo2csr", compress_rows);
    problem.a = take_arrays(&problem, m, 0, count, base, NULL, offsets, rows);
    return problem_submit(problem);
}

cusparseStatus_t sparse_cusparseXcsr2coo(cusparseHandle_t handle, const int *offsets, int count,
                                         int m, int *rows, cusparseIndexBase_t base)
{
    struct sparse_problem problem = problem_begin(handle, "cusparseXcsr2coo", expand_rows);
    problem.a = take_arrays(&problem, m, 0, count, base, NULL, offsets, rows);
    return problem_submit(problem);
}
