/* Finds the operands of a wgmma, for the handler and for the checker. */
#pragma once

#include "engine/interp/shared_matrix.h"
#include "engine/ir/wgmma.h"

static inline const void *wgmma_source(const struct warp *warp, const struct step *step,
                                       enum wgmma_source source)
{
    return listed_row(warp, step, step->insn->dst_count + source);
}

/* `source` is one of the descriptors. A has the rows of all four warps. */
static inline struct shared_matrix wgmma_matrix(const struct warp *warp, const struct step *step,
                                                enum wgmma_source source)
{
    union wgmma_immediate wgmma = {.imm = step->insn->imm};
    uint64_t descriptor = *(const uint64_t *)wgmma_source(warp, step, source);
    bool is_a = source == WGMMA_A_DESCRIPTOR;
    struct shared_matrix matrix = {
        .width = descriptor >> 62 ? 256 >> (descriptor >> 62) : PIECE_BYTES,
        .is_transposed = is_a ? wgmma.transposes_a : wgmma.transposes_b,
        .element_bits = 32 / wgmma.per_register,
        .lines = is_a ? WARPGROUP_WARPS * WGMMA_WARP_ROWS
                      : step->insn->dst_count / ACCUMULATORS * TILE_LINES,
        .k = 8 * wgmma.per_register << (wgmma.is_sparse && !is_a),
    };
    shared_matrix_place(&matrix, warp->block, descriptor);
    return matrix;
}
