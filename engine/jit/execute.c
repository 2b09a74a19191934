/* Calls compiled code for a thread block, has the interpreter run the functions that it calls, and
 * deoptimises: rebuilds the interpreter's warps from the spill areas that the code left. */
#include <string.h>

#include "engine/interp/handlers.h"
#include "engine/jit/spill_area.h"

/* The handler of a call to a function that waits for no other thread. It borrows the interpreter's
 * warp of the same index, whose registers are not in use. */
static const struct step *interpret_call(struct warp *caller, const struct step *step)
{
    struct thread_block *block = caller->block;
    struct jit_state *jit_state = jit_state_of(block);
    bool is_scheduled = jit_state->plan->specialisation.is_scheduled;
    if (!is_scheduled && !jit_state->has_started_block)
        block_start(block);
    jit_state->has_started_block = true;
    struct warp *warp = block->running =
        is_scheduled ? &block->warps[caller->index] : block_start_warp(block, caller->index);
    warp->active = caller->active;
    warp->reconverge_at = NO_STEP;
    warp->poll_budget = FULL_POLL_BUDGET;
    warp_enter_frame(warp, &(struct call_frame){0});

    const struct ir_insn *insn = step->insn;
    const struct step *call = step_of(block, step->target, insn), *next = call;
    for (unsigned i = insn->dst_count; i < insn->dst_count + insn->src_count; i++) {
        enum bank bank = call->list->operands[i] % BANK_COUNT;
        if (bank <= BANK_64)
            memcpy(listed_row(warp, call, i), jit_state->rows[i],
                   bank == BANK_64 ? ROW_BYTES_64 : ROW_BYTES_32);
    }
    /* The deepest path runs first, so all the lanes have returned when one is back in the kernel.
     */
    do
        next = next->run(warp, next);
    while (warp->frame.depth);
    for (unsigned i = 0; i < insn->dst_count; i++)
        memcpy(jit_state->rows[i], listed_row(warp, call, i), ROW_BYTES_32);
    if (!is_scheduled)
        block->spare_files[block->spare_file_count++] = warp->file;
    return step + 1;
}

void native_make_steps(struct native_code *native)
{
    struct step *step = native->steps =
        ARENA_NEW(&native->arena, struct step, native->plan->insn_count);
    struct operand_list *rows =
        arena_alloc(&native->arena, sizeof *rows + MAX_LISTED_OPERANDS * sizeof(row_ref));
    for (unsigned i = 0; i < MAX_LISTED_OPERANDS; i++)
        rows->operands[i] = i * ROW_BYTES_64 + BANK_INVARIANT;
    EACH_INSN (insn, native->plan->fn) {
        *step = (struct step){.imm = insn->imm, .insn = insn};
        memcpy(step->operands, rows->operands, sizeof step->operands);
        if (ir_has(insn, OP_LISTED))
            step->list = rows;
        choose_handler(step);
        if (insn->op == OP_CALL || insn->op == OP_CALL_INDIRECT) {
            step->run = interpret_call;
            step->target = (uint32_t)(block_of_insn - native->plan->fn->blocks.items);
        }
        step++;
    }
}

unsigned native_running_warp(const struct thread_block *block)
{
    return jit_state_of(block)->warp.index;
}

struct jit_state *native_prepare(const struct native_code *native, struct thread_block *block)
{
    const struct jit_plan *plan = native->plan;
    buffer_reserve(&block->jit_state,
                   sizeof(struct jit_state) + (size_t)plan->warp_count * plan->spill_area_bytes);
    struct jit_state *jit_state = jit_state_of(block);
    struct warp *warp = &jit_state->warp;
    warp->banks[BANK_INVARIANT] = jit_state->rows[0] - BANK_INVARIANT;
    warp->steps = native->steps;
    warp->block = block;
    warp->file = &jit_state->unused_file;
    warp->parked_count = 0;
    jit_state->plan = plan;
    jit_state->run = native->run;
    jit_state->barrier_held = jit_state->has_started_block = false;
    return jit_state;
}

bool native_call(struct thread_block *block)
{
    struct jit_state *jit_state = jit_state_of(block);
    block->in_compiled_code = true;
    enum jit_outcome outcome = jit_state->run(jit_state, block, jit_state->spill_areas);
    if (outcome == OUTCOME_MISALIGNED) {
        block->fault = (struct thread_fault){.kind = FAULT_MISALIGNED_ADDRESS};
        siglongjmp(block->guard->escape, 1);
    }
    block->in_compiled_code = false;
    return outcome == OUTCOME_FINISHED;
}

/* A warp that has had its turn in this round arrives at its barrier again in the interpreter. A
 * warp that has not is still at the last round's barrier, and passes it unless the barrier is being
 * held shut. */
static void restore_warp(struct warp *warp, const struct jit_state *jit_state)
{
    const struct call_frame outermost = {0};
    restore_live_lanes(warp);
    restore_registers(warp);
    if (safepoint_of(warp)->kind != SAFEPOINT_BARRIER) {
        restore_paths(warp);
        return;
    }
    const struct step *step = step_at_safepoint(warp, safepoint_of(warp));
    if (warp->index > jit_state->warp.index && !jit_state->barrier_held) {
        if (step->insn->op == OP_BARRIER_COUNT)
            EACH_BIT (lane, warp->live)
                lane_set(row_in_frame(warp, &outermost, step->operands[0]), false, lane,
                         jit_state->votes);
        step++;
    }
    warp_park(warp, (uint32_t)(step - warp->steps), warp->live, &outermost, PATH_READY);
}

static uint32_t safepoint_of_warp(const struct thread_block *block, unsigned index)
{
    /* If no safepoint yields, only the warp that deoptimised has written its spill area. */
    const struct jit_state *jit_state = jit_state_of(block);
    if (!jit_state->plan->yields && index != jit_state->warp.index)
        return index < jit_state->warp.index ? WARP_FINISHED : WARP_NOT_STARTED;
    return spill_area_of(&block->warps[index])->safepoint;
}

enum safepoint_kind native_deoptimise(struct thread_block *block)
{
    const struct jit_state *jit_state = jit_state_of(block);
    block_start(block);
    for (unsigned index = 0; index < jit_state->plan->warp_count; index++) {
        uint32_t safepoint = safepoint_of_warp(block, index);
        if (safepoint == WARP_FINISHED) {
            block->live &= ~(1U << index);
            block->runnable = block->live;
        } else if (safepoint != WARP_NOT_STARTED) {
            restore_warp(block_start_warp(block, index), jit_state);
        }
    }
    return safepoint_of(&block->warps[jit_state->warp.index])->kind;
}
