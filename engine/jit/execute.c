/* Calls compiled code for a thread block, and deoptimises: rebuilds the interpreter's warps from
 * the spill areas that the code left. */
#include <string.h>

#include "engine/interp/handlers.h"
#include "engine/jit/native.h"

void native_make_steps(struct native *native)
{
    struct step *step = native->steps =
        ARENA_NEW(&native->arena, struct step, native->plan->insn_count);
    struct call_site *rows =
        arena_alloc(&native->arena, sizeof *rows + MAX_LISTED_OPERANDS * sizeof(row_ref));
    for (unsigned i = 0; i < MAX_LISTED_OPERANDS; i++)
        rows->operands[i] = i * ROW_BYTES_64 + BANK_INVARIANT;
    EACH_INSN (insn, native->plan->fn) {
        *step = (struct step){.imm = insn->imm, .insn = insn};
        memcpy(step->operands, rows->operands, sizeof step->operands);
        if (ir_has(insn, OP_LISTED))
            step->site = rows;
        choose_handler(step++);
    }
}

static struct workspace *workspace_of(const struct block *block)
{
    return (struct workspace *)block->workspace.bytes;
}

unsigned native_running_warp(const struct block *block)
{
    return workspace_of(block)->warp.index;
}

enum outcome native_run(const struct native *native, struct block *block)
{
    const struct plan *plan = native->plan;
    buffer_reserve(&block->workspace,
                   sizeof(struct workspace) + (size_t)plan->warp_count * plan->record_bytes);
    struct workspace *workspace = workspace_of(block);
    struct warp *warp = &workspace->warp;
    warp->banks[BANK_INVARIANT] = workspace->rows[0] - BANK_INVARIANT;
    warp->steps = native->steps;
    warp->block = block;
    warp->file = &workspace->unused_file;
    warp->parked_count = 0;
    workspace->holding = false;
    return native->code.run(workspace, block, workspace->records);
}

struct handover {
    const struct plan *plan;
    const struct procedure *procedure;
    const char *record;
    struct warp *warp;
};

static uint64_t saved_lane(const struct handover *h, ir_value reg, unsigned lane)
{
    const struct value_plan *value = &h->plan->values[reg];
    const char *slot = h->record + value->slot;
    enum ir_class class = ir_class_of(h->plan->fn, reg);
    if (!value->form.varying && !value->form.groups)
        return (uint64_t)value->form.offsets[lane];
    if (class == CLASS_PRED)
        return -(uint64_t)(*(const uint32_t *)slot >> lane & 1);
    if (value->form.varying)
        return lane_get(slot, class == CLASS_64, lane);
    return lane_get(slot, class == CLASS_64, lane / form_group_lanes(&value->form)) +
           (uint64_t)value->form.offsets[lane];
}

/* Restores registers lane by lane, since registers that different paths need may share a row. */
static void restore_values(const struct handover *h, const struct ir_lists *lists, uint32_t key,
                           uint32_t lanes)
{
    EACH_MEMBER (reg, lists, key) {
        row_ref row = h->procedure->rows[*reg];
        if (row % BANK_COUNT > BANK_64) /* the interpreter computes invariant rows itself */
            continue;
        EACH_BIT (lane, lanes)
            lane_set(row_in_frame(h->warp, &(struct frame){0}, row), row % BANK_COUNT == BANK_64,
                     lane, saved_lane(h, *reg, lane));
    }
}

static const struct step *step_at(const struct handover *h, const struct site *site)
{
    const struct ir_insn *insn = &h->plan->fn->blocks.items[site->block].insns.items[site->insn];
    const struct step *step = h->warp->steps + h->procedure->block_steps[site->block];
    while (step->insn < insn) /* not every instruction has a step */
        step++;
    return step;
}

static void park_at(const struct handover *h, const struct step *step, uint32_t lanes)
{
    warp_park(h->warp, (uint32_t)(step - h->warp->steps), lanes, &(struct frame){0}, PATH_READY);
}

static void restore_pending(const struct handover *h, const struct site *site)
{
    EACH_MEMBER (block, &h->plan->frontiers, site->block) {
        uint32_t lanes = *(const uint32_t *)(h->record + h->plan->blocks[*block].slot);
        restore_values(h, &h->plan->live_in, *block, lanes);
        if (lanes)
            park_at(h, h->warp->steps + h->procedure->block_steps[*block], lanes);
    }
}

/* A warp that has had its turn in this round arrives at its barrier again in the interpreter. A
 * warp that has not is still at the last round's barrier, and passes it unless the barrier is being
 * held shut. */
static void restore_warp(const struct handover *h, const struct workspace *workspace)
{
    const struct record_header *header = (const struct record_header *)h->record;
    const struct site *site = &h->plan->sites.items[header->site];
    const struct step *step = step_at(h, site);
    struct warp *warp = h->warp;
    if (!h->plan->blocks[site->block].all_alive)
        warp->live = header->live;
    uint32_t lanes = site->kind == SITE_BARRIER ? warp->live : header->active;
    restore_values(h, &h->plan->site_values, header->site, lanes);

    if (site->kind != SITE_BARRIER) {
        restore_pending(h, site);
    } else if (warp->index > workspace->warp.index && !workspace->holding) {
        if (step->insn->op == OP_BARRIER_COUNT)
            EACH_BIT (lane, lanes)
                lane_set(row_in_frame(warp, &(struct frame){0}, step->operands[0]), false, lane,
                         workspace->votes);
        step++;
    }
    park_at(h, step, lanes);
}

static uint32_t site_of_warp(const struct plan *plan, const struct workspace *workspace,
                             unsigned index)
{
    /* If no safepoint yields, only the warp that deoptimised has written its spill area. */
    if (!plan->takes_turns && index != workspace->warp.index)
        return index < workspace->warp.index ? RECORD_FINISHED : RECORD_FRESH;
    return ((const struct record_header *)(workspace->records + (size_t)index * plan->record_bytes))
        ->site;
}

enum site_kind native_hand_over(const struct native *native, struct block *block)
{
    const struct plan *plan = native->plan;
    const struct workspace *workspace = workspace_of(block);
    block_start(block);
    for (unsigned index = 0; index < plan->warp_count; index++) {
        uint32_t site = site_of_warp(plan, workspace, index);
        if (site == RECORD_FINISHED) {
            block->live &= ~(1U << index);
            block->runnable = block->live;
        } else if (site != RECORD_FRESH) {
            struct handover h = {plan, block->code->procedures,
                                 workspace->records + (size_t)index * plan->record_bytes,
                                 block_start_warp(block, index)};
            restore_warp(&h, workspace);
        }
    }
    return plan->sites.items[site_of_warp(plan, workspace, workspace->warp.index)].kind;
}
