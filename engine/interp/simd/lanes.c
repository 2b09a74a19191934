/* The handlers for branches, special registers and parameters, and the fast paths of collectives
 * whose lanes are all active. */
#include "engine/interp/simd/rows.h"

static const struct step *run_branch(struct warp *warp, const struct step *step)
{
    uint32_t taken = lanes_true(operand_row(warp, step, 0)) & warp->active;
    if (taken == warp->active)
        return warp_jump(warp, step, step->target);
    return taken ? warp_diverge(warp, step, taken) : warp_jump(warp, step, step->other_target);
}

static const struct step *run_stable(struct warp *warp, const struct step *step)
{
    uint64_t value = stable_value(warp->block, step->insn);
    if (step->insn->wide)
        WRITE_ROW(warp, operand_row(warp, step, 0), uint64_t, value);
    else
        WRITE_ROW(warp, operand_row(warp, step, 0), uint32_t, (uint32_t)value);
    return step + 1;
}

static const struct step *run_thread_id(struct warp *warp, const struct step *step)
{
    const uint32_t *ids = warp->block->ids[warp->index][MIN(step->imm, SPECIAL_WARP)];
    WRITE_ROW(warp, operand_row(warp, step, 0), uint32_t, step->imm == SPECIAL_LANE ? i : ids[i]);
    return step + 1;
}

static const struct step *run_frame(struct warp *warp, const struct step *step)
{
    uint32_t stack = (uint32_t)warp->block->special[SPECIAL_STACK_SIZE];
    uint32_t first = warp->index * WARP_SIZE * stack + warp->frame.stack + (uint32_t)step->imm;
    WRITE_ROW(warp, operand_row(warp, step, 0), uint32_t, first + i * stack);
    return step + 1;
}

static const struct step *run_activemask(struct warp *warp, const struct step *step)
{
    uint32_t active = warp->active;
    WRITE_ROW(warp, operand_row(warp, step, 0), uint32_t, active);
    return step + 1;
}

INLINED bool members_are_here(const struct warp *warp, const uint32_t *members)
{
    uint32_t elsewhere = warp->live & ~warp->active, wanted = 0;
    if (LIKELY(!elsewhere))
        return true;
    EACH_LANE (i)
        wanted |= members[i] & -(uint32_t)((warp->active & lane_bits[i]) != 0);
    return !(wanted & elsewhere);
}

static const struct step *run_syncwarp(struct warp *warp, const struct step *step)
{
    return members_are_here(warp, operand_row(warp, step, 0)) ? step + 1
                                                              : run_collective(warp, step);
}

static const struct step *run_ballot(struct warp *warp, const struct step *step)
{
    const uint32_t *members = operand_row(warp, step, 1);
    if (!members_are_here(warp, members))
        return run_collective(warp, step);
    uint32_t votes = lanes_true(operand_row(warp, step, 2)) & warp->active;
    WRITE_ROW(warp, operand_row(warp, step, 0), uint32_t, votes & members[i]);
    return step + 1;
}

/* Reading from a lane that is not active gives 0. */
static const struct step *run_shuffle(struct warp *warp, const struct step *step)
{
    if (!members_are_here(warp, operand_row(warp, step, 1)))
        return run_collective(warp, step);
    const uint32_t *offered = operand_row(warp, step, 2), *from = operand_row(warp, step, 3);
    _Alignas(64) uint32_t present[WARP_SIZE];
    if (warp->active != ALL_LANES) {
        EACH_LANE (i)
            present[i] = offered[i] & -(uint32_t)((warp->active & lane_bits[i]) != 0);
        offered = present;
    }
    WRITE_ROW(warp, operand_row(warp, step, 0), uint32_t, offered[from[i] % WARP_SIZE]);
    return step + 1;
}

handler *IN_THIS_SET(lanes)(const struct ir_insn *insn)
{
    switch (insn->op) {
    case OP_BRANCH: return run_branch;
    case OP_SPECIAL: return insn->imm <= SPECIAL_LANE ? run_thread_id : run_stable;
    case OP_PARAM:
    case OP_SYMBOL: return run_stable;
    case OP_FRAME: return run_frame;
    case OP_ACTIVEMASK: return run_activemask;
    case OP_SYNCWARP: return run_syncwarp;
    case OP_BALLOT: return run_ballot;
    case OP_SHUFFLE: return run_shuffle;
    default: return NULL;
    }
}
