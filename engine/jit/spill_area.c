/* Converts registers between the interpreter's rows and the forms in which the plan keeps them. */
#include "engine/jit/spill_area.h"

#include <string.h>

static const struct call_frame outermost;

static const struct jit_plan *plan_of(const struct warp *warp)
{
    return jit_state_of(warp->block)->plan;
}

static char *slot_at(const struct warp *warp, uint32_t offset)
{
    return (char *)spill_area_of(warp) + offset;
}

const struct step *step_of(const struct thread_block *block, uint32_t basic_block,
                           const struct ir_insn *insn)
{
    const struct interp_code *code = block->code;
    const struct step *first = code->steps.items + code->procedures->block_steps[basic_block];
    size_t count = code->steps.items + code->procedures->block_steps[basic_block + 1] - first;
    for (; count > 0; count /= 2) {
        if (first[count / 2].insn < insn) {
            first += count / 2 + 1;
            count--;
        }
    }
    return first;
}

const struct step *step_at_safepoint(const struct warp *warp, const struct safepoint *safepoint)
{
    const struct ir_block *block = &plan_of(warp)->fn->blocks.items[safepoint->block];
    return step_of(warp->block, safepoint->block, &block->insns.items[safepoint->insn]);
}

void restore_live_lanes(struct warp *warp)
{
    if (!plan_of(warp)->blocks[safepoint_of(warp)->block].all_alive)
        warp->live = spill_area_of(warp)->live;
}

static uint32_t pending_lanes(const struct warp *warp, uint32_t block)
{
    return *(const uint32_t *)slot_at(warp, plan_of(warp)->blocks[block].slot);
}

void restore_paths(struct warp *warp)
{
    const struct safepoint *safepoint = safepoint_of(warp);
    EACH_MEMBER (block, &plan_of(warp)->frontiers, safepoint->block)
        if (pending_lanes(warp, *block))
            warp_park(warp, warp->block->code->procedures->block_steps[*block],
                      pending_lanes(warp, *block), &outermost, PATH_READY);
    warp_park(warp, (uint32_t)(step_at_safepoint(warp, safepoint) - warp->steps),
              spill_area_of(warp)->active, &outermost, PATH_READY);
}

static uint64_t spilled_lane(const struct warp *warp, ir_value reg, unsigned lane)
{
    const struct value_plan *value = &plan_of(warp)->values[reg];
    const char *slot = slot_at(warp, value->slot);
    enum ir_class class = ir_class_of(plan_of(warp)->fn, reg);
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
static void restore_values(const struct warp *warp, const struct ir_lists *lists, uint32_t key,
                           uint32_t lanes)
{
    EACH_MEMBER (reg, lists, key) {
        row_ref row = warp->block->code->procedures->rows[*reg];
        if (row % BANK_COUNT > BANK_64) /* the interpreter computes invariant rows itself */
            continue;
        EACH_BIT (lane, lanes)
            lane_set(row_in_frame(warp, &outermost, row), row % BANK_COUNT == BANK_64, lane,
                     spilled_lane(warp, *reg, lane));
    }
}

void restore_registers(struct warp *warp)
{
    const struct jit_plan *plan = plan_of(warp);
    const struct spill_header *header = spill_area_of(warp);
    bool is_at_barrier = safepoint_of(warp)->kind == SAFEPOINT_BARRIER;
    restore_values(warp, &plan->safepoint_live, header->safepoint,
                   is_at_barrier ? warp->live : header->active);
    if (!is_at_barrier)
        EACH_MEMBER (block, &plan->frontiers, safepoint_of(warp)->block)
            restore_values(warp, &plan->live_in, *block, pending_lanes(warp, *block));
}

/* A group with no live lane gets zero, which has any alignment. */
static void spill_scalars(const struct warp *warp, const struct value_plan *value, const void *row,
                          bool wide)
{
    const struct affine_form *form = &value->form;
    unsigned lanes = affine_group_lanes(form);
    for (unsigned group = 0; group < form->groups; group++) {
        uint32_t members = warp->live & ALL_LANES >> (WARP_SIZE - lanes) << group * lanes;
        unsigned lane = members ? __builtin_ctz(members) : 0;
        uint64_t scalar = members ? lane_get(row, wide, lane) - (uint64_t)form->offsets[lane] : 0;
        if (form->alignment < 64)
            scalar &= UINT64_MAX << form->alignment;
        lane_set(slot_at(warp, value->slot), wide, group, form->alignment < 64 ? scalar : 0);
    }
}

/* Returns false if the register does not have its planned form. Even a constant form may rest on a
 * speculation that the interpreter has not checked. */
static bool spill_value(const struct warp *warp, ir_value reg)
{
    const struct value_plan *value = &plan_of(warp)->values[reg];
    enum ir_class class = ir_class_of(plan_of(warp)->fn, reg);
    const void *row = row_in_frame(warp, &outermost, warp->block->code->procedures->rows[reg]);
    bool is_constant = !value->form.varying && !value->form.groups;
    if (value->storage == STORAGE_REMATERIALISED && !is_constant)
        return true;
    if (class == CLASS_PRED && !is_constant) {
        uint32_t bits = 0;
        EACH_BIT (lane, warp->live)
            bits |= (uint32_t)lane_get(row, false, lane) & 1U << lane;
        *(uint32_t *)slot_at(warp, value->slot) = bits == warp->live ? ALL_LANES : bits;
        return value->form.varying || !bits || bits == warp->live;
    }
    if (value->form.varying) {
        memcpy(slot_at(warp, value->slot), row, plan_slot_bytes(plan_of(warp), reg));
        return true;
    }
    spill_scalars(warp, value, row, class == CLASS_64);
    uint64_t differences = 0;
    EACH_BIT (lane, warp->live)
        differences |= spilled_lane(warp, reg, lane) ^ lane_get(row, class == CLASS_64, lane);
    return !(differences & (class == CLASS_PRED ? 1 : ir_all_ones(class)));
}

bool spill_converged_warp(struct warp *warp, uint32_t safepoint)
{
    const struct jit_plan *plan = plan_of(warp);
    const struct safepoint *at = &plan->safepoints.items[safepoint];
    if (plan->blocks[at->block].all_alive && warp->live != ALL_LANES)
        return false;
    *spill_area_of(warp) = (struct spill_header){safepoint, warp->live, warp->live};
    EACH_MEMBER (reg, &plan->safepoint_live, safepoint)
        if (!spill_value(warp, *reg))
            return false;
    if (at->kind != SAFEPOINT_BARRIER)
        EACH_MEMBER (block, &plan->frontiers, at->block)
            *(uint32_t *)slot_at(warp, plan->blocks[*block].slot) = 0;
    return true;
}
