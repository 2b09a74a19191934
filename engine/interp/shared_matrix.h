/* A matrix in shared memory, as a descriptor of wgmma or tcgen05 gives it, for the handlers and for
 * the checker.
 *
 * A line is a row of A or a column of B. The memory is rows of 16-byte pieces. A row is a line, or
 * in a transposed matrix it is one k of every line. */
#pragma once

#include "engine/interp/block.h"

enum { PIECE_BYTES = 16 };

struct shared_matrix {
    char *window;
    uint32_t start, leading_offset, stride_offset, base_offset;
    uint32_t width;      /* of the swizzle, or 16 for none */
    bool keeps_32_bytes; /* the swizzle moves pairs of pieces, and repeats after 4 rows, not 8 */
    bool is_transposed;
    uint8_t element_bits; /* with any padding */
    uint8_t packed_bits;  /* 4 or 6 if a piece is 16 such elements and then padding, or else 0 */
    uint16_t lines, k;
};

/* Reads the fields that both kinds of descriptor have. The caller has set the matrix's shape and
 * swizzle. */
static inline void shared_matrix_place(struct shared_matrix *matrix,
                                       const struct thread_block *block, uint64_t descriptor)
{
    uint32_t leading = (descriptor >> 16 & 0x3fff) * PIECE_BYTES;
    uint32_t stride = (descriptor >> 32 & 0x3fff) * PIECE_BYTES;
    bool swaps = matrix->is_transposed && matrix->width == PIECE_BYTES;
    matrix->window = (char *)block->special[SPECIAL_SHARED_WINDOW];
    matrix->start = (descriptor & 0x3fff) * PIECE_BYTES;
    matrix->leading_offset = swaps ? stride : leading;
    matrix->stride_offset = swaps ? leading : stride;
    matrix->base_offset = descriptor >> 49 & 7;
}

static inline unsigned shared_matrix_rows(const struct shared_matrix *matrix)
{
    return matrix->is_transposed ? matrix->k : matrix->lines;
}

static inline unsigned shared_matrix_row_pieces(const struct shared_matrix *matrix)
{
    return (matrix->is_transposed ? matrix->lines : matrix->k) * matrix->element_bits /
           (8U * PIECE_BYTES);
}

/* The shared address that a piece would have with no swizzle. */
static inline uint32_t unswizzled_piece(const struct shared_matrix *matrix, unsigned row,
                                        unsigned piece)
{
    unsigned row_bits = 3 - matrix->keeps_32_bytes, offset = piece * PIECE_BYTES;
    return matrix->start + (row >> row_bits) * matrix->stride_offset +
           (row & ((1U << row_bits) - 1)) * matrix->width + (offset & (matrix->width - 1)) +
           (offset >> __builtin_ctz(matrix->width)) * matrix->leading_offset;
}

/* Returns a generic address. */
static inline char *swizzled(const struct shared_matrix *matrix, uint32_t address)
{
    enum { SWIZZLE_LINE_BYTES = 128, DESCRIPTOR_REACH = 1 << 18 };
    uint32_t line = address / SWIZZLE_LINE_BYTES - matrix->base_offset;
    uint32_t turn = line * (PIECE_BYTES << matrix->keeps_32_bytes) & (matrix->width - PIECE_BYTES);
    return matrix->window + (address ^ turn) % DESCRIPTOR_REACH;
}

/* Numbers the pieces row by row. */
static inline unsigned shared_matrix_pieces(const struct shared_matrix *matrix)
{
    return shared_matrix_rows(matrix) * shared_matrix_row_pieces(matrix);
}

static inline char *shared_matrix_piece(const struct shared_matrix *matrix, unsigned number)
{
    unsigned across = shared_matrix_row_pieces(matrix);
    return swizzled(matrix, unswizzled_piece(matrix, number / across, number % across));
}
