/* A block's tensor memory, and the operands of the instructions that use it, decoded for the
 * handlers and for the checker. Each function that decodes faults if the operands are invalid. */
#pragma once

#include "engine/interp/shared_matrix.h"
#include "engine/ir/tcgen05.h"

enum { TMEM_UNIT_COLUMNS = 32, TMEM_UNITS = TMEM_COLUMNS / TMEM_UNIT_COLUMNS, MAX_TMEM_K = 128 };

struct tensor_memory {
    _Alignas(64) uint32_t cells[TMEM_QUARTERS][TMEM_COLUMNS][WARP_SIZE];

    /* A product's operands, as the panels of simd/panels.h. They are too large for a stack. */
    _Alignas(64) float a[TMEM_QUARTERS][MAX_TMEM_K][WARP_SIZE];
    _Alignas(64) float masks[TMEM_QUARTERS][MAX_TMEM_K][WARP_SIZE], b[MAX_TMEM_K][WARP_SIZE];

    struct tmem_allocations {
        /* A pair's blocks allocate together, but do not wait for each other here. The first to ask
         * allocates for both, perhaps a unit that its peer is still to free. */
        uint8_t holders[TMEM_UNITS];
        uint16_t from_peer[TMEM_UNITS]; /* columns that this block has yet to ask for */
        unsigned from_peer_count;
        bool is_relinquished;
        const struct step *last_step; /* that allocated */
        struct warp *last_warp;
    } allocations;
};

void tensor_memory_start(struct thread_block *block);

/* Faults if the block, whose threads have all exited, still holds columns. */
void tensor_memory_finish(struct thread_block *block);

struct column_span {
    unsigned first, count;
};

/* A warp's load or store. */
struct tmem_transfer {
    union tmem_immediate form;
    unsigned registers;
    unsigned quarter, first_lane;
    uint32_t lanes;
    struct column_span spans[2]; /* only SHAPE_16X32_TWICE has a second */
};

struct tmem_transfer tmem_decode_transfer(struct warp *warp, const struct step *step);

/* The blocks that a copy or a product works on: one, or the even and the odd one of a pair. */
struct tmem_group {
    struct thread_block *blocks[2];
    unsigned count;
};

struct tmem_copy {
    struct tmem_group group;
    struct shared_matrix source;
    struct column_span target;
};

struct tmem_copy tmem_decode_copy(struct warp *warp, const struct step *step, unsigned lane);

/* The columns that a product uses in each quarter. */
enum tmem_span { SPAN_D, SPAN_A, SPAN_METADATA, SPAN_A_SCALES, SPAN_B_SCALES, SPAN_COUNT };

/* The lanes of a quarter hold 32 or 16 rows of D. If a block has fewer than 128 rows, the quarters
 * either have 16 each, or repeat the rows and share out the columns. */
struct tmem_product {
    union tmem_immediate form;
    struct tmem_group group;
    struct shared_matrix a, b; /* the issuing block's part */
    enum multiplicand a_type, b_type;
    unsigned quarter_rows, first_lane;
    unsigned row_quarters;                /* how many quarters have different rows */
    uint32_t lanes[2][TMEM_QUARTERS];     /* those of each block that are updated */
    struct column_span spans[SPAN_COUNT]; /* empty if unused */
    unsigned a_scale_byte, b_scale_byte;
    bool has_e4m3_scales;
    bool gives_halves, accumulates, negates, saturates;
};

void tmem_decode_product(struct tmem_product *product, struct warp *warp, const struct step *step,
                         unsigned lane);
