/* Places the safepoints at which compiled code yields to another warp or deoptimises, finds the
 * registers that are live at each, and lays out their spill slots. */
#include "engine/extent.h"
#include "engine/jit/plan.h"

static bool is_plain_barrier(const struct plan *plan, const struct ir_insn *insn)
{
    return insn->op != OP_BARRIER_ARRIVE && ir_equals(plan->fn, insn->src[0], 0) &&
           (ir_equals(plan->fn, insn->src[1], 0) ||
            ir_equals(plan->fn, insn->src[1], (uint64_t)plan->warp_count * WARP_SIZE));
}

static bool same_operand(const struct plan *plan, ir_value a, ir_value b)
{
    return (a == b && plan->values[a].def) ||
           (ir_is_constant(plan->fn, a) && ir_equals(plan->fn, b, ir_bits(plan->fn, a)));
}

static void add_site(struct plan *plan, enum site_kind kind, uint32_t block, size_t insn)
{
    VEC_PUSH(&plan->sites, (struct site){kind, block, (uint32_t)insn});
}

static bool strides_over_grid(const struct plan *plan, const struct ir_insn *insn)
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

static void inspect_loop(struct plan *plan, uint32_t head)
{
    struct block_plan *loop = &plan->blocks[head];
    bool polls = false, has_barrier = false, strides = false, streams = false;
    for (uint32_t block = head; block <= loop->loop_end; block++) {
        loop->loop_is_open |= block > head && plan->blocks[block].first_entry < head;
        VEC_EACH (insn, &plan->fn->blocks.items[block].insns) {
            strides |= strides_over_grid(plan, insn);
            streams |= ir_has(insn, OP_MEMORY) && insn->access.space == SPACE_GLOBAL;
            polls |= ir_polls(insn);
            has_barrier |= ir_has(insn, OP_BARRIER_KIND);
        }
    }
    /* Yielding resets the count of spins, so it would hide a spin loop around this loop. */
    strides &= streams && !has_barrier && plan->warp_count > 1;
    if (strides && !ever_polls(plan->fn)) {
        add_site(plan, SITE_STRIDE, head, 0);
        plan->takes_turns = plan->strides = true;
    }
    if (polls)
        add_site(plan, SITE_SPINNING, head, 0);
    if (plan->specialisation.is_timed)
        add_site(plan, SITE_TIMEOUT, head, 0);
}

static void find_sites_in(struct plan *plan, uint32_t index)
{
    const struct ir_block *block = &plan->fn->blocks.items[index];
    bool may_be_split = plan_first_pending(plan, index) != NO_BLOCK;
    ir_value checked_members = 0;
    plan->blocks[index].first_site = (uint32_t)plan->sites.count;
    if (plan->blocks[index].loop_end)
        inspect_loop(plan, index);

    for (size_t i = 0; i < block->insns.count; i++) {
        const struct ir_insn *insn = &block->insns.items[i];
        if (insn->op == OP_CALL || insn->op == OP_CALL_INDIRECT) {
            add_site(plan, SITE_CALL, index, i);
        } else if (ir_has(insn, OP_BARRIER_KIND) && !is_plain_barrier(plan, insn)) {
            add_site(plan, SITE_NAMED_BARRIER, index, i);
        } else if (ir_has(insn, OP_BARRIER_KIND)) {
            if (may_be_split)
                add_site(plan, SITE_DIVERGED, index, i);
            add_site(plan, SITE_BARRIER, index, i);
            plan->takes_turns = true;
            may_be_split = false;
        } else if (ir_has(insn, OP_COLLECTIVE)) {
            if (may_be_split &&
                !(checked_members && same_operand(plan, insn->src[0], checked_members)))
                add_site(plan, SITE_DIVERGED, index, i);
            checked_members = insn->src[0];
        } else if (ir_has(insn, OP_PURE) && plan_derive(plan, insn).unproven_sources) {
            add_site(plan, SITE_WRAPPED, index, i);
        }
    }
}

/* Marks the loops that can be entered in the middle, by resuming at a safepoint inside them. */
static void open_loops(struct plan *plan)
{
    VEC_EACH (site, &plan->sites)
        for (uint32_t head = 0; site_resumes(site) && head <= site->block; head++)
            plan->blocks[head].loop_is_open |= plan->blocks[head].loop_end >= site->block;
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

static void step_back(const struct plan *plan, struct live_set *set, const struct ir_insn *insn)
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
static void list_site_values(const struct plan *plan, uint32_t index, struct live_set *set,
                             ir_pairs *pairs, uint32_t end_site)
{
    const struct ir_block *block = &plan->fn->blocks.items[index];
    for (unsigned i = 0; i < ir_succ_count(block); i++)
        EACH_MEMBER (value, &plan->live_in, block->succ[i])
            revive(set, *value);
    size_t walked = block->insns.count;
    for (uint32_t site = end_site; site-- > plan->blocks[index].first_site;) {
        while (walked > plan->sites.items[site].insn)
            step_back(plan, set, &block->insns.items[--walked]);
        VEC_EACH (value, &set->listed)
            if (set->states[*value] == ALIVE)
                VEC_PUSH(pairs, (struct ir_pair){site, *value});
    }
    while (set->listed.count)
        set->states[VEC_POP(&set->listed)] = ABSENT;
}

static void find_site_values(struct plan *plan)
{
    struct live_set set = {.states = xcalloc(plan->fn->values.count, sizeof *set.states)};
    ir_pairs pairs = {0};
    uint32_t end_site = (uint32_t)plan->sites.count;
    for (uint32_t block = (uint32_t)plan->fn->blocks.count; block-- > 0;
         end_site = plan->blocks[block].first_site)
        if (plan->blocks[block].first_site < end_site)
            list_site_values(plan, block, &set, &pairs, end_site);
    plan->site_values = ir_group(&pairs, plan->sites.count);
    VEC_FREE(&set.listed);
    free(set.states);
}

uint32_t plan_slot_bytes(const struct plan *plan, ir_value value)
{
    enum ir_class class = ir_class_of(plan->fn, value);
    const struct form *form = plan_form(plan, value);
    return class == CLASS_PRED
               ? 4
               : (class == CLASS_64 ? 8 : 4) * (form->varying ? WARP_SIZE : form->groups);
}

static uint32_t take_slot(struct plan *plan, uint32_t bytes)
{
    plan->record_bytes = (uint32_t)align_up(plan->record_bytes, MIN(bytes, 64U)) + bytes;
    return plan->record_bytes - bytes;
}

enum tier { RESUMED_SCALARS, RESUMED_VECTORS, THE_REST };

static void give_slots(struct plan *plan, const struct ir_lists *lists, uint32_t key,
                       enum tier tier)
{
    EACH_MEMBER (index, lists, key) {
        struct value_plan *value = &plan->values[*index];
        uint32_t bytes = plan_slot_bytes(plan, *index);
        if (value->slot || value->storage == STORAGE_REMADE ||
            (tier == RESUMED_SCALARS && bytes >= 64))
            continue;
        value->slot = take_slot(plan, bytes);
        if (tier != THE_REST && value->def && !value->blended)
            value->storage = STORAGE_HOMED;
    }
}

/* Slots that are used at every yield come first, scalars together. Those that only deoptimising
 * uses come last, and are hardly ever touched. */
static void lay_out_record(struct plan *plan)
{
    plan->record_bytes = sizeof(struct record_header);
    for (enum tier tier = RESUMED_SCALARS; tier <= THE_REST; tier++) {
        for (uint32_t index = 0; index < plan->sites.count; index++) {
            const struct site *site = &plan->sites.items[index];
            if (site_resumes(site) == (tier == THE_REST))
                continue;
            give_slots(plan, &plan->site_values, index, tier);
            if (site->kind == SITE_BARRIER) /* no lanes wait elsewhere at a barrier */
                continue;
            EACH_MEMBER (pending, &plan->frontiers, site->block) {
                struct block_plan *block = &plan->blocks[*pending];
                block->slot = block->slot ?: take_slot(plan, sizeof(uint32_t));
                give_slots(plan, &plan->live_in, *pending, tier);
            }
        }
    }
    /* The size is an odd number of cache lines, so that the warps' spill areas fall in different
     * cache sets. */
    plan->record_bytes = (uint32_t)align_up(plan->record_bytes, 64) | 64;
}

void plan_find_sites(struct plan *plan)
{
    const struct ir_function *fn = plan->fn;
    struct ir_usage *usage = ir_count_usage(fn);
    for (ir_value index = 1; index < fn->values.count; index++) {
        struct value_plan *value = &plan->values[index];
        value->def = usage[index].def_count == 1 ? usage[index].def : NULL;
        bool is_stable = value->def && ir_has(value->def, OP_STABLE) &&
                         value->def->op != OP_FRAME && !value->blended;
        if (is_stable || (!value->form.varying && !value->form.groups))
            value->storage = STORAGE_REMADE;
    }
    free(usage);
    for (uint32_t block = 0; block < fn->blocks.count; block++)
        find_sites_in(plan, block);
    open_loops(plan);
    find_site_values(plan);
    lay_out_record(plan);
}
