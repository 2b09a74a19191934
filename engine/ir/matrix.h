/* The register layout of the IR's matrix operations.
 *
 * A register, across a warp, is a tile of 8 lines: lane 4g + t holds the t-th quarter of line g.
 * OP_MMA multiplies 16 rows by 8 columns, and every shape of mma and wmma is made of that. A chunk
 * is as much of the shared dimension k as one line holds.
 *
 * - A has two registers for each chunk, for rows g and g + 8.
 * - B has one register for each chunk, and its lines are columns.
 * - C and D have four, of one element each: rows g and g + 8 by columns 2t and 2t + 1.
 *
 * A sparse A is expanded to this layout, with zeros where it stores nothing. For floating types, a
 * mask for each register of A then follows B, with ones in the elements that are stored. */
#pragma once

#include "base/macros.h"

enum { MAX_CHUNKS = 4, ACCUMULATORS = 4, TILE_LINES = 8, TILE_LINE_BYTES = 16 };

enum multiplicand {
    MULTIPLY_F16,
    MULTIPLY_BF16,
    MULTIPLY_TF32,
    MULTIPLY_E4M3,
    MULTIPLY_E5M2,
    MULTIPLY_E2M3, /* this and the next are in the low bits of a byte */
    MULTIPLY_E3M2,
    MULTIPLY_E2M1,
    MULTIPLY_F64,
    /* The rest accumulate as signed words. */
    MULTIPLY_S8,
    MULTIPLY_U8,
    MULTIPLY_S4,
    MULTIPLY_U4,
    MULTIPLY_AND, /* of single bits */
    MULTIPLY_XOR,
};

/* The immediate of an MMA. */
union mma_immediate {
    struct {
        uint8_t a, b;         /* each a multiplicand */
        uint8_t per_register; /* elements of A or B in a register */
        uint8_t chunks;
        bool saturates;
        bool repeats_rows; /* for 8 rows: rows 8 to 15 repeat them, and their results are unused */
        bool has_masks;    /* only the elements of A that are stored are multiplied */
    };
    int64_t imm;
};
