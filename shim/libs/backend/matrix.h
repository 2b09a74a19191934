/* A view of a dense matrix of any element type, or of a batch of them. */
#pragma once

#include "shim/libs/backend/elements.h"

/* Element (i, j) of the view lies at i + j * leading, or if it is transposed at j + i * leading. So
 * a row-major matrix is a transposed one. */
struct matrix {
    void *start;
    enum element type;
    int64_t leading;
    bool transposed, conjugated;

    /* Each member of a batch starts `stride` elements after the one before. If `is_pointer_array`
     * is set, `start` points to an array of the members' addresses instead. */
    bool is_pointer_array;
    int64_t stride;
};

struct matrix matrix_member(struct matrix batch, size_t index);

/* The submatrix that begins at (row, column). */
static inline struct matrix submatrix(struct matrix matrix, int64_t row, int64_t column)
{
    int64_t offset =
        matrix.transposed ? column + row * matrix.leading : row + column * matrix.leading;
    matrix.start = element_at(matrix.type, matrix.start, offset);
    return matrix;
}

static inline struct matrix matrix_transposed(struct matrix matrix)
{
    matrix.transposed = !matrix.transposed;
    return matrix;
}

/* The number of bytes from the first element to the end of the last, or SIZE_MAX if that overflows.
 */
size_t matrix_extent(struct matrix matrix, int64_t rows, int64_t columns);

enum access { ACCESS_READ, ACCESS_WRITE, ACCESS_UPDATE };

/* For a running routine. These call routine_reads(), routine_writes() or routine_updates(), on a
 * range of bytes or on each member of a batch, and return the addresses to use. */
void *bytes_access(const void *start, size_t size, enum access access);
struct matrix matrix_access(struct matrix matrix, int64_t rows, int64_t columns, size_t batch,
                            enum access access);

/* Copies and converts, on the calling thread. If `from` is conjugated, `to` must have one of BLAS's
 * types. */
void matrix_copy(struct matrix to, struct matrix from, int64_t rows, int64_t columns);

/* to = alpha * from + beta * to, where `to` has one of BLAS's types and is not transposed. What is
 * multiplied by zero is not read, and `from` may be `to`. */
void matrix_add(struct matrix to, number beta, struct matrix from, number alpha, int64_t rows,
                int64_t columns);
