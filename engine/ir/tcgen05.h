/* The operands of the operations on tensor memory, which are PTX's tcgen05 instructions.
 *
 * A block's tensor memory has 128 lanes by 512 columns of words. An address has the lane in its
 * upper half and the column in its lower half. A quarter is the 32 lanes that one warp of a
 * warpgroup can reach. */
#pragma once

#include "base/macros.h"

enum { TMEM_QUARTERS = 4, TMEM_COLUMNS = 512, MAX_TMEM_REGISTERS = 128 };

enum tmem_action { TMEM_ALLOCATE, TMEM_FREE, TMEM_RELINQUISH };

/* The lanes and bits of a load or a store. */
enum tmem_shape { SHAPE_32X32, SHAPE_16X64, SHAPE_16X128, SHAPE_16X256, SHAPE_16X32_TWICE };

/* Which 32 rows of a copy's source go to each quarter. */
enum tmem_spread { SPREAD_0123, SPREAD_0101, SPREAD_0011, SPREAD_0000 };

enum tmem_kind {
    TMEM_F16,
    TMEM_TF32,
    TMEM_F8F6F4,
    TMEM_I8,
    /* The rest have block scales. */
    TMEM_MXF8F6F4,
    TMEM_MXF4,
    TMEM_MXF4NVF4,
};

enum tmem_mma_source {
    TMEM_A_DESCRIPTOR,
    TMEM_B_DESCRIPTOR,
    TMEM_ZERO_COLUMNS,
    TMEM_ACCUMULATES, /* a predicate */
    TMEM_INSTRUCTION, /* the instruction descriptor */
    TMEM_D,           /* this and the next four are addresses */
    TMEM_A,
    TMEM_METADATA,
    TMEM_A_SCALES,
    TMEM_B_SCALES,
    TMEM_DISABLED_LANES, /* a mask for each quarter of each block */
    TMEM_MMA_SOURCES = TMEM_DISABLED_LANES + 2 * TMEM_QUARTERS,
};

union tmem_immediate {
    struct {
        bool is_pair; /* .cta_group::2 */
        union {
            uint8_t action;
            struct {
                uint8_t shape;
                bool packs; /* each register is the low halves of two columns */
                uint16_t second_offset;
            } transfer;
            struct {
                uint8_t spread, columns, packed_bits;
            } copy;
            struct {
                uint8_t kind;
                uint8_t scale_count; /* for each row of A and column of B */
                uint8_t d_shift;     /* D is first divided by 2 to this power */
                bool is_sparse : 1, is_weight_stationary : 1, has_a_in_tmem : 1;
            } mma;
        };
    };
    int64_t imm;
};

_Static_assert(sizeof(union tmem_immediate) == sizeof(int64_t), "it fits in an instruction");
