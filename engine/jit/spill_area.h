/* Moves a warp between compiled code's spill area and the interpreter's state. */
#pragma once

#include "engine/jit/native.h"

static inline struct jit_state *jit_state_of(const struct thread_block *block)
{
    return (struct jit_state *)block->jit_state.bytes;
}

static inline struct spill_header *spill_area_of(const struct warp *warp)
{
    struct jit_state *jit_state = jit_state_of(warp->block);
    return (struct spill_header *)(jit_state->spill_areas +
                                   (size_t)warp->index * jit_state->plan->spill_area_bytes);
}

static inline const struct safepoint *safepoint_of(const struct warp *warp)
{
    return &jit_state_of(warp->block)->plan->safepoints.items[spill_area_of(warp)->safepoint];
}

/* The interpreter's step for an instruction of a basic block, or for the next that has one. */
const struct step *step_of(const struct thread_block *block, uint32_t basic_block,
                           const struct ir_insn *insn);
const struct step *step_at_safepoint(const struct warp *warp, const struct safepoint *safepoint);

/* Sets the warp's live lanes from its spill area. */
void restore_live_lanes(struct warp *warp);

/* Parks the warp's paths where its spill area has them. That is not for a barrier's safepoint. */
void restore_paths(struct warp *warp);

/* Fills in the rows that the warp's paths need. */
void restore_registers(struct warp *warp);

/* Writes the spill area of a warp whose live lanes are all at a safepoint. Returns false if their
 * values do not have the forms that the code was compiled for. */
bool spill_converged_warp(struct warp *warp, uint32_t safepoint);
