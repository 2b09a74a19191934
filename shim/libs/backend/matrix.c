/* Copies and adds views of matrices, converting between element types, and declares a routine's
 * access to them. */
#include "shim/libs/backend/matrix.h"

#include <complex.h>

#include "shim/device/stream/routine.h"

/* A transposed copy works in squares small enough for both sides to stay in the L1 cache. */
enum { SQUARE = 32, CHUNK = SQUARE * SQUARE };

struct matrix matrix_member(struct matrix batch, size_t index)
{
    batch.start = batch.is_pointer_array
                      ? ((void **)batch.start)[index]
                      : element_at(batch.type, batch.start, (int64_t)index * batch.stride);
    batch.is_pointer_array = false;
    return batch;
}

size_t matrix_extent(struct matrix matrix, int64_t rows, int64_t columns)
{
    if (!rows || !columns)
        return 0;
    size_t lines = matrix.transposed ? rows : columns, length = matrix.transposed ? columns : rows;
    size_t extent;
    if (__builtin_mul_overflow(lines - 1, matrix.leading, &extent) ||
        __builtin_add_overflow(extent, length, &extent) ||
        __builtin_mul_overflow(extent, element_size(matrix.type), &extent))
        return SIZE_MAX;
    return extent;
}

void *bytes_access(const void *start, size_t size, enum access access)
{
    switch (access) {
    case ACCESS_READ: return (void *)routine_reads(start, size);
    case ACCESS_WRITE: return routine_writes((void *)start, size);
    default: return routine_updates((void *)start, size);
    }
}

struct matrix matrix_access(struct matrix matrix, int64_t rows, int64_t columns, size_t batch,
                            enum access access)
{
    size_t extent = matrix_extent(matrix, rows, columns);
    if (!extent || !batch) {
        matrix.is_pointer_array = false;
        return matrix;
    }
    if (!matrix.is_pointer_array && (batch == 1 || !matrix.stride)) {
        matrix.start = bytes_access(matrix.start, extent, access);
        return matrix;
    }
    void **members = routine_scratch(batch, sizeof *members);
    if (matrix.is_pointer_array)
        matrix.start = bytes_access(matrix.start, batch * sizeof *members, ACCESS_READ);
    for (size_t i = 0; i < batch; i++)
        members[i] = bytes_access(matrix_member(matrix, i).start, extent, access);
    matrix.start = members;
    matrix.is_pointer_array = true;
    return matrix;
}

static void copy_columns(struct matrix to, struct matrix from, int64_t rows, int64_t columns)
{
    int64_t step = from.transposed ? from.leading : 1;
    for (int64_t j = 0; j < columns; j++) {
        void *column = submatrix(to, 0, j).start;
        elements_convert_strided(column, to.type, 1, submatrix(from, 0, j).start, from.type, step,
                                 rows);
        if (from.conjugated)
            elements_conjugate(column, to.type, rows);
    }
}

void matrix_copy(struct matrix to, struct matrix from, int64_t rows, int64_t columns)
{
    if (to.transposed) {
        matrix_copy(matrix_transposed(to), matrix_transposed(from), columns, rows);
    } else if (from.transposed) {
        for (int64_t j = 0; j < columns; j += SQUARE)
            for (int64_t i = 0; i < rows; i += SQUARE)
                copy_columns(submatrix(to, i, j), submatrix(from, i, j), MIN(rows - i, SQUARE),
                             MIN(columns - j, SQUARE));
    } else if (to.leading == rows && from.leading == rows) {
        copy_columns(to, from, rows * columns, 1);
    } else {
        copy_columns(to, from, rows, columns);
    }
}

/* Defines y = alpha * x + beta * y for one type. It does not multiply by a factor of one, because a
 * complex product would turn an infinity into NaN. */
#define ADDER(name, type)                                                              \
    static void name(void *to, number beta, const void *from, number alpha, int64_t n) \
    {                                                                                  \
        type *y = to, a = (type)alpha, b = (type)beta;                                 \
        const type *x = from;                                                          \
        for (int64_t i = 0; i < n; i++) {                                              \
            type added = a == 0 ? 0 : a == 1 ? x[i] : a * x[i];                        \
            y[i] = b == 0 ? added : added + (b == 1 ? y[i] : b * y[i]);                \
        }                                                                              \
    }

ADDER(add_s, float)
ADDER(add_d, double)
ADDER(add_c, float complex)
ADDER(add_z, double complex)

static void add_columns(struct matrix to, number beta, struct matrix from, number alpha,
                        int64_t rows, int64_t columns)
{
    static void (*const adders[])(void *, number, const void *, number, int64_t) = {
        [ELEMENT_S] = add_s, [ELEMENT_D] = add_d, [ELEMENT_C] = add_c, [ELEMENT_Z] = add_z};
    if (to.leading == rows && from.leading == rows) {
        rows *= columns;
        columns = 1;
    }
    for (int64_t j = 0; j < columns; j++)
        adders[to.type](submatrix(to, 0, j).start, beta, submatrix(from, 0, j).start, alpha, rows);
}

void matrix_add(struct matrix to, number beta, struct matrix from, number alpha, int64_t rows,
                int64_t columns)
{
    if (alpha == 0 || (from.type == to.type && !from.transposed && !from.conjugated)) {
        add_columns(to, beta, alpha == 0 ? to : from, alpha, rows, columns);
        return;
    }
    struct any_element buffer[CHUNK];
    int64_t height = from.transposed ? SQUARE : CHUNK, width = CHUNK / height;
    struct matrix piece = {.start = buffer, .type = to.type, .leading = height};
    for (int64_t j = 0; j < columns; j += width)
        for (int64_t i = 0; i < rows; i += height) {
            int64_t some_rows = MIN(rows - i, height), some_columns = MIN(columns - j, width);
            matrix_copy(piece, submatrix(from, i, j), some_rows, some_columns);
            add_columns(submatrix(to, i, j), beta, piece, alpha, some_rows, some_columns);
        }
}
