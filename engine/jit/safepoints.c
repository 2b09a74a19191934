/* Places the safepoints at which compiled code yields to another warp or deoptimises, finds the
 * registers that are live at each, and lays out their spill slots. */
#include "engine/extent.h"
#include "engine/jit/plan.h"

static bool is_plain_barrier(const struct ir_function *fn, const struct ir_insn *insn,
                             struct extent shape)
{
    return insn->op != OP_BARRIER_ARRIVE && ir_equals(fn, insn->src[0], 0) &&
           (ir_equals(fn, insn->src[1], 0) ||
            ir_equals(fn, insn->src[1], align_up(extent_volume(shape), WARP_SIZE)));
}

bool plan_needs_scheduler(const struct ir_kernel *kernel, struct extent shape)
{
    const struct ir_function *fn = kernel->functions.items[0];
    bool needs = kernel->uses_cluster_barrier;
    EACH_INSN (insn, fn)
        needs |= insn->op == OP_MBARRIER ||
                 (ir_has(insn, OP_BARRIER_KIND) && !is_plain_barrier(fn, insn, shape));
    return needs;
}

static bool calls_run_alone(const struct ir_kernel *kernel)
{
    bool alone = true;
    for (size_t index = 1; index < kernel->functions.count; index++)
        EACH_INSN (insn, kernel->functions.items[index])
            alone &= !ir_has(insn, OP_BARRIER_KIND | OP_COLLECTIVE) && !ir_polls(insn) &&
                     insn->op != OP_EXIT && insn->op != OP_MBARRIER;
    return alone;
}

static bool deoptimises_at_call(const struct jit_plan *plan, const struct ir_insn *insn)
{
    return (insn->op == OP_CALL || insn->op == OP_CALL_INDIRECT) &&
           (!plan->calls_run_alone || insn->dst_count + insn->src_count > MAX_LISTED_OPERANDS);
}

bool plan_only_stops_at(const struct jit_plan *plan, const struct ir_insn *insn)
{
    return ir_has(insn, OP_BARRIER_KIND) || deoptimises_at_call(plan, insn);
}

static bool same_operand(const struct jit_plan *plan, ir_value a, ir_value b)
{
    return (a == b && plan->values[a].def) ||
           (ir_is_constant(plan->fn, a) && ir_equals(plan->fn, b, ir_bits(plan->fn, a)));
}

static void add_safepoint(struct jit_plan *plan, enum safepoint_kind kind, uint32_t block,
                          size_t insn)
{
    VEC_PUSH(&plan->safepoints, (struct safepoint){kind, block, (uint32_t)insn});
}

static bool strides_over_grid(const struct jit_plan *plan, const struct ir_insn *insn)
{
    if (insn->op != OP_ADD && insn->op != OP_MAD && insn->op != OP_MAD_WIDE_S &&
        insn->op != OP_MAD_WIDE_U)
        return false;
    return !plan->values[insn->dst[0]].def && (plan->values[insn->src[0]].scales_with_grid ||
                                               plan->values[insn->src[1]].scales_with_grid);
}

static bool ever_polls(const struct ir_function *fn)
{
    bool polls = false;
    EACH_INSN (insn, fn)
        polls |= ir_polls(insn);
    return polls;
}

static void inspect_loop(struct jit_plan *plan, uint32_t head)
{
    struct basic_block_plan *loop = &plan->blocks[head];
    bool is_scheduled = plan->specialisation.is_scheduled;
    bool polls = false, has_barrier = false, strides = false, accesses_global = false;
    for (uint32_t block = head; block <= loop->loop_end; block++) {
        loop->loop_is_open |= block > head && plan->blocks[block].first_entry < head;
        VEC_EACH (insn, &plan->fn->blocks.items[block].insns) {
            strides |= strides_over_grid(plan, insn);
            accesses_global |= ir_has(insn, OP_MEMORY) && insn->access.space == SPACE_GLOBAL;
            polls |= ir_polls(insn);
            has_barrier |= ir_has(insn, OP_BARRIER_KIND);
        }
    }
    /* Yielding resets the count of spins, so it would hide a spin loop around this loop. */
    strides &= accesses_global && !has_barrier && plan->warp_count > 1 && !is_scheduled;
    if (strides && !ever_polls(plan->fn)) {
        add_safepoint(plan, SAFEPOINT_GRID_STRIDE, head, 0);
        plan->yields = plan->strides = true;
    }
    if (polls)
        add_safepoint(plan, is_scheduled ? SAFEPOINT_POLLING : SAFEPOINT_SPINNING, head, 0);
    if (plan->specialisation.is_timed)
        add_safepoint(plan, SAFEPOINT_TIMEOUT, head, 0);
}

static void find_safepoints_in(struct jit_plan *plan, uint32_t index)
{
    const struct ir_block *block = &plan->fn->blocks.items[index];
    bool may_be_split = plan_first_pending(plan, index) != NO_BLOCK;
    ir_value checked_members = 0;
    plan->blocks[index].first_safepoint = (uint32_t)plan->safepoints.count;
    if (plan->blocks[index].loop_end)
        inspect_loop(plan, index);

    for (size_t i = 0; i < block->insns.count; i++) {
        const struct ir_insn *insn = &block->insns.items[i];
        if (deoptimises_at_call(plan, insn)) {
            add_safepoint(plan, SAFEPOINT_CALL, index, i);
        } else if (ir_has(insn, OP_BARRIER_KIND)) {
            if (may_be_split)
                add_safepoint(plan, SAFEPOINT_DIVERGED, index, i);
            add_safepoint(plan, SAFEPOINT_BARRIER, index, i);
            plan->yields = true;
            may_be_split = false;
        } else if (insn->op == OP_MBARRIER) {
            add_safepoint(plan, SAFEPOINT_SIGNAL, index, i);
        } else if (ir_has(insn, OP_COLLECTIVE)) {
            if (may_be_split &&
                !(checked_members && same_operand(plan, insn->src[0], checked_members)))
                add_safepoint(plan, SAFEPOINT_DIVERGED, index, i);
            checked_members = insn->src[0];
        } else if (ir_has(insn, OP_PURE) && plan_derive(plan, insn).unproven_sources) {
            add_safepoint(plan, SAFEPOINT_WRAPPED, index, i);
        }
    }
}

/* Marks the loops that can be entered in the middle, by resuming at a safepoint inside them. */
static void open_loops(struct jit_plan *plan)
{
    VEC_EACH (safepoint, &plan->safepoints)
        for (uint32_t head = 0; safepoint_yields(safepoint) && head <= safepoint->block; head++)
            plan->blocks[head].loop_is_open |= plan->blocks[head].loop_end >= safepoint->block;
}

/* The registers that are live, as a basic block is walked backwards. */
struct live_set {
    VEC(ir_value) listed; /* some may have died since */
    enum { ABSENT, DEAD, ALIVE } * states;
};

static void revive(struct live_set *set, ir_value value)
{
    if (set->states[value] == ABSENT)
        VEC_PUSH(&set->listed, value);
    set->states[value] = ALIVE;
}

static void step_back(const struct jit_plan *plan, struct live_set *set, const struct ir_insn *insn)
{
    for (unsigned i = 0; i < insn->dst_count; i++)
        if (set->states[insn->dst[i]] == ALIVE)
            set->states[insn->dst[i]] = DEAD;
    for (unsigned i = 0; i < insn->src_count; i++)
        if (!ir_is_constant(plan->fn, insn->src[i]))
            revive(set, insn->src[i]);
}

/* Lists the registers that the active lanes need at each safepoint of a basic block. Waiting lanes
 * need the live-in registers of the basic blocks where they wait. */
static void list_live_at_safepoints(const struct jit_plan *plan, uint32_t index,
                                    struct live_set *set, ir_pairs *pairs, uint32_t end_safepoint)
{
    const struct ir_block *block = &plan->fn->blocks.items[index];
    for (unsigned i = 0; i < ir_succ_count(block); i++)
        EACH_MEMBER (value, &plan->live_in, block->succ[i])
            revive(set, *value);
    size_t walked = block->insns.count;
    for (uint32_t safepoint = end_safepoint; safepoint-- > plan->blocks[index].first_safepoint;) {
        while (walked > plan->safepoints.items[safepoint].insn)
            step_back(plan, set, &block->insns.items[--walked]);
        VEC_EACH (value, &set->listed)
            if (set->states[*value] == ALIVE)
                VEC_PUSH(pairs, (struct ir_pair){safepoint, *value});
    }
    while (set->listed.count)
        set->states[VEC_POP(&set->listed)] = ABSENT;
}

static void find_live_at_safepoints(struct jit_plan *plan)
{
    struct live_set set = {.states = xcalloc(plan->fn->values.count, sizeof *set.states)};
    ir_pairs pairs = {0};
    uint32_t end_safepoint = (uint32_t)plan->safepoints.count;
    for (uint32_t block = (uint32_t)plan->fn->blocks.count; block-- > 0;
         end_safepoint = plan->blocks[block].first_safepoint)
        if (plan->blocks[block].first_safepoint < end_safepoint)
            list_live_at_safepoints(plan, block, &set, &pairs, end_safepoint);
    plan->safepoint_live = ir_group(&pairs, plan->safepoints.count);
    VEC_FREE(&set.listed);
    free(set.states);
}

uint32_t plan_slot_bytes(const struct jit_plan *plan, ir_value value)
{
    enum ir_class class = ir_class_of(plan->fn, value);
    const struct affine_form *form = plan_form(plan, value);
    return class == CLASS_PRED
               ? 4
               : (class == CLASS_64 ? 8 : 4) * (form->varying ? WARP_SIZE : form->groups);
}

static uint32_t take_slot(struct jit_plan *plan, uint32_t bytes)
{
    plan->spill_area_bytes =
        (uint32_t)align_up(plan->spill_area_bytes, MIN(bytes, (uint32_t)CACHE_LINE)) + bytes;
    return plan->spill_area_bytes - bytes;
}

enum slot_group { YIELD_SCALARS, YIELD_VECTORS, DEOPT_ONLY };

static void give_slots(struct jit_plan *plan, const struct ir_lists *lists, uint32_t key,
                       enum slot_group group)
{
    EACH_MEMBER (index, lists, key) {
        struct value_plan *value = &plan->values[*index];
        uint32_t bytes = plan_slot_bytes(plan, *index);
        if (value->slot || value->storage == STORAGE_REMATERIALISED ||
            (group == YIELD_SCALARS && bytes >= CACHE_LINE))
            continue;
        value->slot = take_slot(plan, bytes);
        if (group != DEOPT_ONLY && value->def && !value->blended)
            value->storage = STORAGE_SPILLED;
    }
}

/* Slots that are used at every yield come first, scalars together. Those that only deoptimising
 * uses come last, and are hardly ever touched. */
static void lay_out_spill_area(struct jit_plan *plan)
{
    plan->spill_area_bytes = sizeof(struct spill_header);
    for (enum slot_group group = YIELD_SCALARS; group <= DEOPT_ONLY; group++) {
        for (uint32_t index = 0; index < plan->safepoints.count; index++) {
            const struct safepoint *safepoint = &plan->safepoints.items[index];
            if (safepoint_yields(safepoint) == (group == DEOPT_ONLY))
                continue;
            give_slots(plan, &plan->safepoint_live, index, group);
            if (safepoint->kind == SAFEPOINT_BARRIER) /* no lanes wait elsewhere at a barrier */
                continue;
            EACH_MEMBER (pending, &plan->frontiers, safepoint->block) {
                struct basic_block_plan *block = &plan->blocks[*pending];
                block->slot = block->slot ?: take_slot(plan, sizeof(uint32_t));
                give_slots(plan, &plan->live_in, *pending, group);
            }
        }
    }
    /* The size is an odd number of cache lines, so that the warps' spill areas fall in different
     * cache sets. */
    plan->spill_area_bytes = (uint32_t)align_up(plan->spill_area_bytes, CACHE_LINE) | CACHE_LINE;
}

void plan_find_safepoints(struct jit_plan *plan)
{
    const struct ir_function *fn = plan->fn;
    struct ir_usage *usage = ir_count_usage(fn);
    for (ir_value index = 1; index < fn->values.count; index++) {
        struct value_plan *value = &plan->values[index];
        value->def = usage[index].def_count == 1 ? usage[index].def : NULL;
        bool is_stable = value->def && ir_has(value->def, OP_STABLE) &&
                         value->def->op != OP_FRAME && !value->blended;
        if (is_stable || (!value->form.varying && !value->form.groups))
            value->storage = STORAGE_REMATERIALISED;
    }
    free(usage);
    plan->yields = plan->specialisation.is_scheduled;
    plan->calls_run_alone = calls_run_alone(plan->kernel);
    for (uint32_t block = 0; block < fn->blocks.count; block++)
        find_safepoints_in(plan, block);
    open_loops(plan);
    find_live_at_safepoints(plan);
    lay_out_spill_area(plan);
}
