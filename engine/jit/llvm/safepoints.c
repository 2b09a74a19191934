/* Emits the code at safepoints: spilling a warp's state, then either yielding to the next warp and
 * reloading later, or deoptimising when an assumption fails. */
#include "engine/jit/llvm/emitter.h"

static void save_carried(struct emitter *e, const struct ir_lists *lists, uint32_t key)
{
    EACH_MEMBER (reg, lists, key)
        if (e->plan->values[*reg].storage == STORAGE_CARRIED && has_variable(e, *reg) &&
            !e->variables[*reg].is_in_slot)
            save_register(e, *reg);
}

static void save_warp(struct emitter *e, uint32_t site)
{
    save_carried(e, &e->plan->site_values, site);
    store_at(e, word(e, site), e->record, offsetof(struct record_header, site));
    if (!e->plan->blocks[e->block].all_alive)
        store_at(e, get_variable(e, live_variable(e)).parts[0], e->record,
                 offsetof(struct record_header, live));
}

static void save_paths(struct emitter *e)
{
    store_at(e, e->mask, e->record, offsetof(struct record_header, active));
    EACH_MEMBER (pending, &e->plan->frontiers, e->block) {
        store_at(e, get_variable(e, pending_variable(e, *pending)).parts[0], e->record,
                 e->plan->blocks[*pending].slot);
        save_carried(e, &e->plan->live_in, *pending);
    }
}

static void stop_if(struct emitter *e, uint32_t site, LLVMValueRef condition)
{
    LLVMBasicBlockRef stop = new_block(e);
    branch_rarely(e, condition, stop);
    LLVMBasicBlockRef onward = LLVMGetInsertBlock(e->b);
    LLVMPositionBuilderAtEnd(e->b, stop);
    save_warp(e, site);
    save_paths(e);
    LLVMBuildBr(e->b, e->stop);
    LLVMPositionBuilderAtEnd(e->b, onward);
}

static void restore_carried(struct emitter *e, const struct ir_lists *lists, uint32_t key)
{
    EACH_MEMBER (reg, lists, key)
        if (e->plan->values[*reg].storage == STORAGE_CARRIED)
            restore_register(e, *reg);
}

/* Spills the warp, sets `flag` and yields. Leaves the builder where the warp resumes, with all its
 * live lanes active. */
static void end_turn(struct emitter *e, uint32_t site, LLVMValueRef flag)
{
    save_warp(e, site);
    store_at(e, word(e, 1), flag, 0);
    LLVMBuildBr(e->b, e->next_warp);

    LLVMBasicBlockRef resume = new_block(e);
    LLVMAddCase(e->dispatch, word(e, site), resume);
    LLVMPositionBuilderAtEnd(e->b, resume);
    e->epoch++;
    e->last_address = 0;
    e->mask = e->plan->blocks[e->block].all_alive
                  ? word(e, ALL_LANES)
                  : load_at(e, e->i32, e->record, offsetof(struct record_header, live));
    set_variable(e, live_variable(e), (struct value){{e->mask}});
    restore_carried(e, &e->plan->site_values, site);
}

static void let_others_stride(struct emitter *e, uint32_t site)
{
    save_paths(e);
    end_turn(e, site, e->any_striding);
    EACH_MEMBER (pending, &e->plan->frontiers, e->block) {
        LLVMValueRef lanes = load_at(e, e->i32, e->record, e->plan->blocks[*pending].slot);
        set_variable(e, pending_variable(e, *pending), (struct value){{lanes}});
        restore_carried(e, &e->plan->live_in, *pending);
    }
    if (plan_first_pending(e->plan, e->block) != NO_BLOCK)
        e->mask = load_at(e, e->i32, e->record, offsetof(struct record_header, active));
}

static LLVMValueRef add_to(struct emitter *e, LLVMValueRef counter, LLVMValueRef amount)
{
    LLVMValueRef sum = LLVMBuildAdd(e->b, load_at(e, e->i32, counter, 0), amount, "");
    store_at(e, sum, counter, 0);
    return sum;
}

static void wait_at_barrier(struct emitter *e, uint32_t site, const struct ir_insn *insn)
{
    if (insn->op == OP_BARRIER_COUNT) {
        LLVMValueRef votes =
            LLVMBuildAnd(e->b, lanes_to_mask(e, read_vector(e, insn->src[2])), e->mask, "");
        add_to(e, e->votes, call_intrinsic(e, "llvm.ctpop", TYPES(e->i32), VALUES(votes)));
    }
    end_turn(e, site, e->any_waiting);
    if (e->plan->strides) {
        LLVMBasicBlockRef open = new_block(e);
        LLVMValueRef holding =
            load_at(e, e->i32, e->workspace, offsetof(struct workspace, holding));
        LLVMBuildCondBr(e->b, is_nonzero(e, holding), e->next_warp, open);
        LLVMPositionBuilderAtEnd(e->b, open);
    }
    if (insn->op == OP_BARRIER_COUNT)
        write_plain(e, insn->dst[0],
                    load_at(e, e->i32, e->workspace, offsetof(struct workspace, votes)));
}

static LLVMValueRef members_are_elsewhere(struct emitter *e, const struct ir_insn *insn)
{
    LLVMValueRef elsewhere =
        LLVMBuildXor(e->b, get_variable(e, live_variable(e)).parts[0], e->mask, "");
    if (ir_has(insn, OP_COLLECTIVE))
        elsewhere = LLVMBuildAnd(e->b, elsewhere, wanted_members(e, insn), "");
    return is_nonzero(e, elsewhere);
}

static LLVMValueRef wraps_around(struct emitter *e, const struct ir_insn *insn)
{
    unsigned unproven = plan_derive(e->plan, insn).unproven_sources;
    uint32_t lowest = insn->op == OP_SEXT || insn->op == OP_MAD_WIDE_S ? 1U << 31 : 0;
    LLVMValueRef wraps = constant_of(e->i1, 0);
    EACH_BIT (source, unproven) {
        const struct form *form = plan_form(e->plan, insn->src[source]);
        for (unsigned first = 0; first < WARP_SIZE; first += form_group_lanes(form)) {
            struct span span = form_span(form, first, form_group_lanes(form));
            LLVMValueRef least = LLVMBuildAdd(e->b, read_lane(e, insn->src[source], first),
                                              word(e, (uint32_t)span.low - lowest), "");
            LLVMValueRef limit = word(e, UINT32_MAX - (uint32_t)(span.high - span.low));
            wraps = LLVMBuildOr(e->b, LLVMBuildICmp(e->b, LLVMIntUGT, least, limit, ""), wraps, "");
        }
    }
    return wraps;
}

/* A barrier in a polling loop ends each turn early, so there is a limit for the whole block too.
 * That limit is high, because a block that takes its work from a queue looks the same. */
static LLVMValueRef has_spun_too_long(struct emitter *e)
{
    enum { BLOCK_SPIN_LIMIT = 1 << 22 };
    LLVMValueRef in_turn =
        LLVMBuildNot(e->b, is_nonzero(e, add_to(e, e->spins_left, word(e, UINT32_MAX))), "");
    if (!e->plan->takes_turns)
        return in_turn;
    LLVMValueRef in_block = LLVMBuildICmp(e->b, LLVMIntEQ, add_to(e, e->block_spins, word(e, 1)),
                                          word(e, BLOCK_SPIN_LIMIT), "");
    return LLVMBuildOr(e->b, in_turn, in_block, "");
}

static LLVMValueRef has_run_out_of_time(struct emitter *e)
{
    LLVMValueRef flag =
        load_unchanging(e, e->pointer, e->thread_block, offsetof(struct block, expired));
    LLVMValueRef expired = load_at(e, e->i32, flag, 0);
    LLVMSetVolatile(expired, true);
    return is_nonzero(e, expired);
}

void emit_site(struct emitter *e, uint32_t site, const struct ir_insn *insn)
{
    switch (e->plan->sites.items[site].kind) {
    case SITE_STRIDE: let_others_stride(e, site); break;
    case SITE_BARRIER: wait_at_barrier(e, site, insn); break;
    case SITE_DIVERGED: stop_if(e, site, members_are_elsewhere(e, insn)); break;
    case SITE_WRAPPED: stop_if(e, site, wraps_around(e, insn)); break;
    case SITE_SPINNING: stop_if(e, site, has_spun_too_long(e)); break;
    case SITE_TIMEOUT: stop_if(e, site, has_run_out_of_time(e)); break;
    default: stop_if(e, site, constant_of(e->i1, 1));
    }
}
