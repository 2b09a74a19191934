/* The operands of OP_WGMMA, which is one warp's part of a wgmma: 16 rows by all the columns.
 *
 * Registers have the layout of matrix.h. A has two chunks, B has two or for a sparse A four, and
 * each tile of 8 columns has four accumulators. Halves are widened to singles beforehand. */
#pragma once

#include "engine/ir/matrix.h"

enum { WARPGROUP_WARPS = 4, WGMMA_WARP_ROWS = 16, MAX_WGMMA_TILES = 32, WGMMA_A_REGISTERS = 4 };

enum wgmma_source {
    WGMMA_A_DESCRIPTOR,
    WGMMA_B_DESCRIPTOR,
    WGMMA_ACCUMULATES, /* a predicate */
    WGMMA_METADATA,
    WGMMA_FIRST_A,
    WGMMA_FIRST_C = WGMMA_FIRST_A + WGMMA_A_REGISTERS,
};

union wgmma_immediate {
    struct {
        uint8_t a, b;         /* each a multiplicand */
        uint8_t per_register; /* elements of A or B in a register */
        uint8_t selector;     /* which pair of lanes has the metadata */
        bool is_sparse : 1;
        bool has_a_in_registers : 1;
        bool transposes_a : 1, transposes_b : 1;
        bool negates : 1;
        bool saturates : 1;
    };
    int64_t imm;
};
