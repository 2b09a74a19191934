/* cuSPARSE's conversions to, from and between matrices of blocks. CSR counts as blocks of one
 * entry, so all but the transposition are one conversion. */
#include <limits.h>
#include <stdlib.h>

#include "shim/device/stream/routine.h"
#include "shim/libs/cusparse/csr.h"
#include "shim/libs/cusparse/indices.h"

/* Most of these calls are not told the number of entries, which the last offset gives. */
static struct sparse_matrix counted(struct sparse_matrix matrix)
{
    const int *offsets =
        offsets_read(matrix.major, matrix.rows, matrix.descr.base, matrix.rows ? INT_MAX - 1 : 0);
    matrix.count = offsets[matrix.rows];
    if (matrix.count * matrix.block_rows * matrix.block_columns >= INT_MAX)
        refuse_large_result();
    return matrix;
}

static int compare_integers(const void *first, const void *second)
{
    return *(const int *)first - *(const int *)second;
}

/* The pattern of the blocks of `to` that hold an entry of `from`. */
static struct csr_matrix find_blocks(const struct csr_matrix *from, const struct sparse_matrix *to)
{
    int *offsets = scratch_zeros(to->rows + 1), *indices = scratch_integers(entries_of(from));
    int *last_row = scratch_zeros(to->columns); /* one more than the last row with the column */
    int count = 0;
    for (int row = 0; row < to->rows; offsets[++row] = count) {
        const int end = from->offsets[MIN((row + 1) * to->block_rows, from->rows)];
        for (int i = from->offsets[row * to->block_rows]; i < end; i++) {
            const int column = from->indices[i] / to->block_columns;
            if (last_row[column] <= row)
                indices[count++] = column;
            last_row[column] = row + 1;
        }
        qsort(indices + offsets[row], count - offsets[row], sizeof *indices, compare_integers);
    }
    return (struct csr_matrix){to->rows, to->columns, offsets, .indices = indices};
}

static void count_blocks(const struct sparse_problem *problem)
{
    const struct sparse_matrix a = counted(problem->a);
    const struct csr_matrix from = csr_pattern(&a, 0), blocks = find_blocks(&from, &problem->c);
    csr_store_offsets(&problem->c, &blocks);
    store_result(problem, ELEMENT_I32, entries_of(&blocks));
}

static void fill_blocks(const struct sparse_problem *problem)
{
    const struct sparse_matrix a = counted(problem->a), *to = &problem->c;
    const struct csr_matrix from = csr_open(&a, 0, problem->compute, ACCESS_READ),
                            blocks = find_blocks(&from, to);
    const size_t high = to->block_rows, wide = to->block_columns, size = element_size(from.type);
    if (entries_of(&blocks) * high * wide >= INT_MAX)
        refuse_large_result();
    const size_t bytes = entries_of(&blocks) * high * wide * size;
    char *values = routine_writes(to->values.start, bytes);
    if (bytes)
        memset(values, 0, bytes);
    int *block_of_column = scratch_integers(to->columns);
    for (int row = 0; row < from.rows; row++) {
        if (row % high == 0)
            for (int k = blocks.offsets[row / high]; k < blocks.offsets[row / high + 1]; k++)
                block_of_column[blocks.indices[k]] = k;
        for (int k = from.offsets[row]; k < from.offsets[row + 1]; k++) {
            const size_t i = row % high, j = from.indices[k] % wide;
            const size_t place = block_of_column[from.indices[k] / wide] * high * wide +
                                 (to->blocks_by_column ? i + j * high : i * wide + j);
            memcpy(values + place * size, (char *)from.values + k * size, size);
        }
    }
    csr_store(to, &blocks);
}

/* A matrix as a call describes it. */
struct operand {
    cusparseMatDescr_t descr;
    const void *values;
    const int *offsets, *indices;
    int high, wide;
};

/* `m` and `n` count the blocks of A. */
static struct sparse_problem reblocking(cusparseHandle_t handle, enum element type,
                                        cusparseDirection_t direction, int m, int n,
                                        struct operand a, struct operand c)
{
    struct sparse_problem problem =
        problem_begin(handle, "cuSPARSE's conversion of blocks", fill_blocks);
    problem.compute = type;
    problem.a = take_csr(&problem, m, n, 0, a.descr, a.values, a.offsets, a.indices);
    take_general_blocks(&problem, &problem.a, direction, a.high, a.wide);
    const int64_t high = MAX(c.high, 1), wide = MAX(c.wide, 1);
    problem.c = take_csr(&problem, (rows_of(&problem.a) + high - 1) / high,
                         (columns_of(&problem.a) + wide - 1) / wide, 0, c.descr, c.values,
                         c.offsets, c.indices);
    take_general_blocks(&problem, &problem.c, direction, c.high, c.wide);
    problem.buffer_elements = 1 + problem.a.rows;
    return problem;
}

static struct sparse_problem counting(cusparseHandle_t handle, cusparseDirection_t direction, int m,
                                      int n, struct operand a, struct operand c, int *total)
{
    struct sparse_problem problem = reblocking(handle, ELEMENT_S, direction, m, n, a, c);
    problem.run = count_blocks;
    take_result(&problem, total, sizeof *total);
    return problem;
}

/* These name the parameters that every call has. */
#define FROM(values, high, wide) ((struct operand){a, values, offsets, indices, high, wide})
#define TO(high, wide) ((struct operand){c, c_values, c_offsets, c_indices, high, wide})
#define TO_OFFSETS(descr, offsets, high, wide) \
    ((struct operand){descr, NULL, offsets, NULL, high, wide})

cusparseStatus_t sparse_cusparseXcsr2bsrNnz(cusparseHandle_t handle, cusparseDirection_t direction,
                                            int m, int n, cusparseMatDescr_t a, const int *offsets,
                                            const int *indices, int block, cusparseMatDescr_t c,
                                            int *c_offsets, int *total)
{
    return problem_submit(counting(handle, direction, m, n, FROM(NULL, 1, 1),
                                   TO_OFFSETS(c, c_offsets, block, block), total));
}

cusparseStatus_t sparse_cusparseXcsr2gebsrNnz(cusparseHandle_t handle,
                                              cusparseDirection_t direction, int m, int n,
                                              cusparseMatDescr_t a, const int *offsets,
                                              const int *indices, cusparseMatDescr_t c,
                                              int *c_offsets, int high, int wide, int *total,
                                              void *buffer)
{
    return sparse_cusparseXgebsr2gebsrNnz(handle, direction, m, n, 0, a, offsets, indices, 1, 1, c,
                                          c_offsets, high, wide, total, buffer);
}

cusparseStatus_t sparse_cusparseXgebsr2gebsrNnz(cusparseHandle_t handle,
                                                cusparseDirection_t direction, int m, int n,
                                                int count, cusparseMatDescr_t a, const int *offsets,
                                                const int *indices, int high, int wide,
                                                cusparseMatDescr_t c, int *c_offsets, int c_high,
                                                int c_wide, int *total, void *buffer)
{
    REQUIRE(count >= 0);
    return problem_submit_with_buffer(counting(handle, direction, m, n, FROM(NULL, high, wide),
                                               TO_OFFSETS(c, c_offsets, c_high, c_wide), total),
                                      buffer);
}

cusparseStatus_t sparse_csr2bsr(const struct sparse_overload *overload, cusparseHandle_t handle,
                                cusparseDirection_t direction, int m, int n, cusparseMatDescr_t a,
                                const void *values, const int *offsets, const int *indices,
                                int block, cusparseMatDescr_t c, void *c_values, int *c_offsets,
                                int *c_indices)
{
    return problem_submit(
        reblocking(handle, overload->type, direction, m, n, FROM(values, 1, 1), TO(block, block)));
}

cusparseStatus_t sparse_gebsr2csr(const struct sparse_overload *overload, cusparseHandle_t handle,
                                  cusparseDirection_t direction, int m, int n, cusparseMatDescr_t a,
                                  const void *values, const int *offsets, const int *indices,
                                  int high, int wide, cusparseMatDescr_t c, void *c_values,
                                  int *c_offsets, int *c_indices)
{
    return problem_submit(
        reblocking(handle, overload->type, direction, m, n, FROM(values, high, wide), TO(1, 1)));
}

cusparseStatus_t sparse_bsr2csr(const struct sparse_overload *overload, cusparseHandle_t handle,
                                cusparseDirection_t direction, int m, int n, cusparseMatDescr_t a,
                                const void *values, const int *offsets, const int *indices,
                                int block, cusparseMatDescr_t c, void *c_values, int *c_offsets,
                                int *c_indices)
{
    return sparse_gebsr2csr(overload, handle, direction, m, n, a, values, offsets, indices, block,
                            block, c, c_values, c_offsets, c_indices);
}

cusparseStatus_t sparse_gebsr2gebsr(const struct sparse_overload *overload, cusparseHandle_t handle,
                                    cusparseDirection_t direction, int m, int n, int count,
                                    cusparseMatDescr_t a, const void *values, const int *offsets,
                                    const int *indices, int high, int wide, cusparseMatDescr_t c,
                                    void *c_values, int *c_offsets, int *c_indices, int c_high,
                                    int c_wide, void *buffer)
{
    REQUIRE(count >= 0);
    return problem_submit_with_buffer(reblocking(handle, overload->type, direction, m, n,
                                                 FROM(values, high, wide), TO(c_high, c_wide)),
                                      buffer);
}

cusparseStatus_t sparse_csr2gebsr(const struct sparse_overload *overload, cusparseHandle_t handle,
                                  cusparseDirection_t direction, int m, int n, cusparseMatDescr_t a,
                                  const void *values, const int *offsets, const int *indices,
                                  cusparseMatDescr_t c, void *c_values, int *c_offsets,
                                  int *c_indices, int high, int wide, void *buffer)
{
    return sparse_gebsr2gebsr(overload, handle, direction, m, n, 0, a, values, offsets, indices, 1,
                              1, c, c_values, c_offsets, c_indices, high, wide, buffer);
}

cusparseStatus_t sparse_gebsr2gebsr_size(cusparseHandle_t handle, cusparseDirection_t direction,
                                         int m, int n, int count, cusparseMatDescr_t a,
                                         const void *values, const int *offsets, const int *indices,
                                         int high, int wide, int c_high, int c_wide, int *bytes)
{
    REQUIRE(count >= 0);
    return query_buffer_size_int(reblocking(handle, ELEMENT_S, direction, m, n,
                                            FROM(values, high, wide),
                                            TO_OFFSETS(a, NULL, c_high, c_wide)),
                                 bytes);
}

cusparseStatus_t sparse_csr2gebsr_size(cusparseHandle_t handle, cusparseDirection_t direction,
                                       int m, int n, cusparseMatDescr_t a, const void *values,
                                       const int *offsets, const int *indices, int high, int wide,
                                       int *bytes)
{
    return sparse_gebsr2gebsr_size(handle, direction, m, n, 0, a, values, offsets, indices, 1, 1,
                                   high, wide, bytes);
}

/* Each block moves as a whole, as if it were one entry. C has their shape. */
static void transpose_blocks(const struct sparse_problem *problem)
{
    const struct sparse_matrix *to = &problem->c;
    const struct csr_matrix blocks = csr_pattern(&problem->a, 0);
    csr_store(to, &blocks);
    const size_t size = to->block_rows * to->block_columns * element_size(problem->compute);
    const size_t bytes = to->values.start ? entries_of(&blocks) * size : 0;
    const void *from = routine_reads(problem->a.values.start, bytes);
    void *values = routine_writes(to->values.start, bytes);
    if (bytes && blocks.sources)
        gather(values, from, blocks.sources, entries_of(&blocks), size);
    else if (bytes)
        memmove(values, from, bytes);
}

cusparseStatus_t sparse_gebsr2gebsc(const struct sparse_overload *overload, cusparseHandle_t handle,
                                    int m, int n, int count, const void *values, const int *offsets,
                                    const int *indices, int high, int wide, void *c_values,
                                    int *c_indices, int *c_offsets, cusparseAction_t action,
                                    cusparseIndexBase_t base, void *buffer)
{
    struct sparse_problem problem =
        problem_begin(handle, "cuSPARSE's gebsr2gebsc", transpose_blocks);
    problem.compute = overload->type;
    libcall_require(&problem.call, action <= CUSPARSE_ACTION_NUMERIC);
    problem.a = take_arrays(&problem, m, n, count, base, values, offsets, indices);
    problem.a.transposed = true;
    problem.c =
        take_arrays(&problem, n, m, count, base,
                    action == CUSPARSE_ACTION_NUMERIC ? c_values : NULL, c_offsets, c_indices);
    take_general_blocks(&problem, &problem.c, CUSPARSE_DIRECTION_ROW, high, wide);
    return problem_submit_with_buffer(problem, buffer);
}

cusparseStatus_t sparse_gebsr2gebsc_size(cusparseHandle_t handle, int m, int n, int count,
                                         const void *values, const int *offsets, const int *indices,
                                         int high, int wide, int *bytes)
{
    struct sparse_problem problem = problem_begin(handle, NULL, NULL);
    problem.a = take_arrays(&problem, m, n, count, 0, values, offsets, indices);
    take_general_blocks(&problem, &problem.a, CUSPARSE_DIRECTION_ROW, high, wide);
    return query_buffer_size_int(problem, bytes);
}
