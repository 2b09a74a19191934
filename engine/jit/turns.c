/* Runs scheduled code: compiled code that takes one turn of one warp, under the interpreter's
 * scheduler. Between turns the warp's paths are the interpreter's, so barriers, waits and reports
 * work as they do there, but its registers stay in the spill area unless the interpreter needs
 * them. A warp that has left compiled code enters it again at a barrier or a polling loop. */
#include "engine/interp/handlers.h"
#include "engine/jit/spill_area.h"

/* A warp spins for this many turns before its other lanes, which it may be waiting for, get to
 * run. Only the interpreter can run them out of order. */
enum { PATIENT_TURNS = 16 };

#define NO_SAFEPOINT UINT32_MAX

/* The step at which all of the warp's live lanes will go on, or NULL if they are apart. */
static const struct step *converged_step(const struct warp *warp)
{
    if (warp->resume)
        return warp->frame.depth ? NULL : warp->resume;
    return warp->parked_count == 1 && !warp->parked->frame.depth ? warp->steps + warp->parked->step
                                                                 : NULL;
}

static uint32_t entry_at(const struct warp *warp, const struct jit_plan *plan,
                         const struct step *step)
{
    VEC_EACH (safepoint, &plan->safepoints) {
        if (!safepoint_yields(safepoint))
            continue;
        /* Lanes that are just after a barrier have come through it, since no basic block starts
         * there. */
        bool is_barrier = safepoint->kind == SAFEPOINT_BARRIER;
        if (step_at_safepoint(warp, safepoint) + is_barrier == step)
            return (uint32_t)(safepoint - plan->safepoints.items);
    }
    return NO_SAFEPOINT;
}

static bool enter(struct warp *warp, const struct jit_plan *plan)
{
    if (warp->resume == warp->steps) {
        spill_area_of(warp)->safepoint = WARP_NOT_STARTED;
        return true;
    }
    const struct step *step = converged_step(warp);
    uint32_t entry = step ? entry_at(warp, plan, step) : NO_SAFEPOINT;
    return entry != NO_SAFEPOINT && spill_converged_warp(warp, entry);
}

static void leave(struct warp *warp, struct jit_state *jit_state)
{
    const struct step *step = step_at_safepoint(warp, safepoint_of(warp));
    jit_state->spilled_warps &= ~(1U << warp->index);
    restore_registers(warp);
    if (safepoint_of(warp)->kind == SAFEPOINT_BARRIER && step->insn->op == OP_BARRIER_COUNT)
        EACH_BIT (lane, warp->live)
            lane_set(operand_row(warp, step, 0), false, lane, warp->votes);
}

static enum turn_end stop_at_barrier(struct warp *warp, const struct jit_state *jit_state)
{
    const struct step *step = step_at_safepoint(warp, safepoint_of(warp));
    warp->active = warp->live;
    warp->reconverge_at = NO_STEP;
    warp_enter_frame(warp, &(struct call_frame){0});
    barrier_arrive_whole(warp, step, jit_state->barrier, jit_state->barrier_threads,
                         jit_state->votes);
    return step->insn->op == OP_BARRIER_ARRIVE ? TURN_PAUSED : TURN_STOPPED;
}

static enum turn_end run_turn(struct warp *warp, struct jit_state *jit_state)
{
    struct thread_block *block = warp->block;
    warp->resume = NULL;
    warp->parked_count = 0;
    jit_state->warp.index = warp->index;
    jit_state->votes = warp->votes;
    jit_state->spilled_warps |= 1U << warp->index;
    native_call(block);
    warp->poll_budget = (int32_t)jit_state->spins_left * (FULL_POLL_BUDGET / SPINS_IN_TURN);

    if (spill_area_of(warp)->safepoint == WARP_FINISHED) {
        warp->live = 0;
        return TURN_STOPPED;
    }
    restore_live_lanes(warp);
    enum safepoint_kind kind = safepoint_of(warp)->kind;
    uint8_t *spun_turns = &jit_state->spun_turns[warp->index];
    if (kind == SAFEPOINT_BARRIER) {
        *spun_turns = 0;
        return stop_at_barrier(warp, jit_state);
    }
    restore_paths(warp);
    *spun_turns = warp->parked_count > 1 ? *spun_turns + (kind == SAFEPOINT_POLLING) : 0;
    block->has_signalled |= kind == SAFEPOINT_SIGNAL;
    if (safepoint_yields(safepoint_of(warp)))
        return TURN_SPUN;
    jit_state->deopt_reason = kind;
    leave(warp, jit_state);
    return TURN_NOT_TAKEN;
}

static enum turn_end try_compiled_turn(struct warp *warp)
{
    struct jit_state *jit_state = jit_state_of(warp->block);
    bool needs_interpreter = warp->block->hashes_inputs;
    if (jit_state->spilled_warps >> warp->index & 1) {
        needs_interpreter |= jit_state->spun_turns[warp->index] == PATIENT_TURNS;
        if (needs_interpreter)
            leave(warp, jit_state);
    } else {
        needs_interpreter = needs_interpreter || !enter(warp, jit_state->plan);
        jit_state->spun_turns[warp->index] = 0;
    }
    return needs_interpreter ? TURN_NOT_TAKEN : run_turn(warp, jit_state);
}

void native_attach(const struct native_code *native, struct thread_block *block)
{
    if (block->try_compiled_turn)
        return;
    struct jit_state *jit_state = native_prepare(native, block);
    jit_state->spilled_warps = 0;
    jit_state->deopt_reason = SAFEPOINT_KIND_COUNT;
    jit_state->was_attached_late = block->started;
    block->try_compiled_turn = try_compiled_turn;
}

bool native_ran_whole(const struct thread_block *block, enum safepoint_kind *deopt_reason)
{
    const struct jit_state *jit_state = block->try_compiled_turn ? jit_state_of(block) : NULL;
    *deopt_reason = jit_state ? jit_state->deopt_reason : SAFEPOINT_KIND_COUNT;
    return jit_state && !jit_state->was_attached_late && *deopt_reason == SAFEPOINT_KIND_COUNT;
}
