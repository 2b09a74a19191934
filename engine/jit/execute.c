/* Calls compiled code for a thread block, and deoptimises: rebuilds the interpreter's warps from
 * the spill areas that the code left. */
#include <string.h>

#include "engine/interp/handlers.h"
#include "engine/jit/native.h"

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
        choose_handler(step++);
    }
}

static struct jit_state *workspace_of(const struct thread_block *block)
{
    return (struct jit_state *)block->jit_state.bytes;
}

unsigned native_running_warp(const struct thread_block *block)
{
    return workspace_of(block)->warp.index;
}

enum jit_outcome native_run(const struct native_code *native, struct thread_block *block)
{
    const struct jit_plan *plan = native->plan;
    buffer_reserve(&block->jit_state,
                   sizeof(struct jit_state) + (size_t)plan->warp_count * plan->spill_area_bytes);
    struct jit_state *jit_state = workspace_of(block);
    struct warp *warp = &jit_state->warp;
    warp->banks[BANK_INVARIANT] = jit_state->rows[0] - BANK_INVARIANT;
    warp->steps = native->steps;
    warp->block = block;
    warp->file = &jit_state->unused_file;
    warp->parked_count = 0;
    jit_state->barrier_held = false;
    return native->run(jit_state, block, jit_state->spill_areas);
}

struct deopt_state {
    const struct jit_plan *plan;
    const struct procedure *procedure;
    const char *spill_area;
    struct warp *warp;
};

static uint64_t spilled_lane(const struct deopt_state *h, ir_value reg, unsigned lane)
{
    const struct value_plan *value = &h->plan->values[reg];
    const char *slot = h->spill_area + value->slot;
    enum ir_class class = ir_class_of(h->plan->fn, reg);
    if (!value->form.varying && !value->form.groups)
        return (uint64_t)value->form.offsets[lane];
    if (class == CLASS_PRED)
        return -(uint64_t)(*(const uint32_t *)slot >> lane & 1);
    if (value->form.varying)
        return lane_get(slot, class == CLASS_64, lane);
    return lane_get(slot, class == CLASS_64, lane / affine_group_lanes(&value->form)) +
           (uint64_t)value->form.offsets[lane];
}

/* Restores registers lane by lane, since registers that different paths need may share a row. */
static void restore_values(const struct deopt_state *h, const struct ir_lists *lists, uint32_t key,
                           uint32_t lanes)
{
    EACH_MEMBER (reg, lists, key) {
        row_ref row = h->procedure->rows[*reg];
        if (row % BANK_COUNT > BANK_64) /* the interpreter computes invariant rows itself */
            continue;
        EACH_BIT (lane, lanes)
            lane_set(row_in_frame(h->warp, &(struct call_frame){0}, row),
                     row % BANK_COUNT == BANK_64, lane, spilled_lane(h, *reg, lane));
    }
}

static const struct step *step_at(const struct deopt_state *h, const struct safepoint *safepoint)
{
    const struct ir_insn *insn =
        &h->plan->fn->blocks.items[safepoint->block].insns.items[safepoint->insn];
    const struct step *step = h->warp->steps + h->procedure->block_steps[safepoint->block];
    while (step->insn < insn) /* not every instruction has a step */
        step++;
    return step;
}

static void park_at(const struct deopt_state *h, const struct step *step, uint32_t lanes)
{
    warp_park(h->warp, (uint32_t)(step - h->warp->steps), lanes, &(struct call_frame){0},
              PATH_READY);
}

static void restore_pending(const struct deopt_state *h, const struct safepoint *safepoint)
{
    EACH_MEMBER (block, &h->plan->frontiers, safepoint->block) {
        uint32_t lanes = *(const uint32_t *)(h->spill_area + h->plan->blocks[*block].slot);
        restore_values(h, &h->plan->live_in, *block, lanes);
        if (lanes)
            park_at(h, h->warp->steps + h->procedure->block_steps[*block], lanes);
    }
}

/* A warp that has had its turn in this round arrives at its barrier again in the interpreter. A
 * warp that has not is still at the last round's barrier, and passes it unless the barrier is being
 * held shut. */
static void restore_warp(const struct deopt_state *h, const struct jit_state *jit_state)
{
    const struct spill_header *header = (const struct spill_header *)h->spill_area;
    const struct safepoint *safepoint = &h->plan->safepoints.items[header->safepoint];
    const struct step *step = step_at(h, safepoint);
    struct warp *warp = h->warp;
    if (!h->plan->blocks[safepoint->block].all_alive)
        warp->live = header->live;
    uint32_t lanes = safepoint->kind == SAFEPOINT_BARRIER ? warp->live : header->active;
    restore_values(h, &h->plan->safepoint_live, header->safepoint, lanes);

    if (safepoint->kind != SAFEPOINT_BARRIER) {
        restore_pending(h, safepoint);
    } else if (warp->index > jit_state->warp.index && !jit_state->barrier_held) {
        if (step->insn->op == OP_BARRIER_COUNT)
            EACH_BIT (lane, lanes)
                lane_set(row_in_frame(warp, &(struct call_frame){0}, step->operands[0]), false,
                         lane, jit_state->votes);
        step++;
    }
    park_at(h, step, lanes);
}

static uint32_t safepoint_of_warp(const struct jit_plan *plan, const struct jit_state *jit_state,
                                  unsigned index)
{
    /* If no safepoint yields, only the warp that deoptimised has written its spill area. */
    if (!plan->yields && index != jit_state->warp.index)
        return index < jit_state->warp.index ? WARP_FINISHED : WARP_NOT_STARTED;
    return ((const struct spill_header *)(jit_state->spill_areas +
                                          (size_t)index * plan->spill_area_bytes))
        ->safepoint;
}

enum safepoint_kind native_deoptimise(const struct native_code *native, struct thread_block *block)
{
    const struct jit_plan *plan = native->plan;
    const struct jit_state *jit_state = workspace_of(block);
    block_start(block);
    for (unsigned index = 0; index < plan->warp_count; index++) {
        uint32_t safepoint = safepoint_of_warp(plan, jit_state, index);
        if (safepoint == WARP_FINISHED) {
            block->live &= ~(1U << index);
            block->runnable = block->live;
        } else if (safepoint != WARP_NOT_STARTED) {
            struct deopt_state h = {plan, block->code->procedures,
                                    jit_state->spill_areas + (size_t)index * plan->spill_area_bytes,
                                    block_start_warp(block, index)};
            restore_warp(&h, jit_state);
        }
    }
    return plan->safepoints.items[safepoint_of_warp(plan, jit_state, jit_state->warp.index)].kind;
}
