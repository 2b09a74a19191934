/* Emits the code at safepoints: spilling a warp's state, then either yielding to the next warp and
 * reloading later, or deoptimising when an assumption fails. */
#include "engine/jit/llvm/emitter.h"

static void spill_live(struct emitter *e, const struct ir_lists *lists, uint32_t key)
{
    EACH_MEMBER (reg, lists, key)
        if (e->plan->values[*reg].storage == STORAGE_REGISTER && has_variable(e, *reg) &&
            !e->variables[*reg].is_in_slot)
            spill_register(e, *reg);
}

static void spill_warp(struct emitter *e, uint32_t safepoint)
{
    spill_live(e, &e->plan->safepoint_live, safepoint);
    store_at(e, word(e, safepoint), e->spill_area, offsetof(struct spill_header, safepoint));
    if (!e->plan->blocks[e->block].all_alive)
        store_at(e, get_variable(e, live_variable(e)).parts[0], e->spill_area,
                 offsetof(struct spill_header, live));
}

static void spill_waiting_lanes(struct emitter *e)
{
    store_at(e, e->mask, e->spill_area, offsetof(struct spill_header, active));
    EACH_MEMBER (pending, &e->plan->frontiers, e->block) {
        store_at(e, get_variable(e, pending_variable(e, *pending)).parts[0], e->spill_area,
                 e->plan->blocks[*pending].slot);
        spill_live(e, &e->plan->live_in, *pending);
    }
}

static void leave_if(struct emitter *e, uint32_t safepoint, LLVMValueRef condition)
{
    LLVMBasicBlockRef leave = new_block(e);
    branch_rarely(e, condition, leave);
    LLVMBasicBlockRef onward = LLVMGetInsertBlock(e->b);
    LLVMPositionBuilderAtEnd(e->b, leave);
    spill_warp(e, safepoint);
    spill_waiting_lanes(e);
    LLVMBuildBr(e->b,
                safepoint_yields(&e->plan->safepoints.items[safepoint]) ? e->next_warp : e->deopt);
    LLVMPositionBuilderAtEnd(e->b, onward);
}

static void reload_live(struct emitter *e, const struct ir_lists *lists, uint32_t key)
{
    EACH_MEMBER (reg, lists, key)
        if (e->plan->values[*reg].storage == STORAGE_REGISTER)
            reload_register(e, *reg);
}

/* Leaves the builder where the warp resumes, with all its live lanes active. */
static void resume_warp(struct emitter *e, uint32_t safepoint)
{
    LLVMBasicBlockRef resume = new_block(e);
    LLVMAddCase(e->dispatch, word(e, safepoint), resume);
    LLVMPositionBuilderAtEnd(e->b, resume);
    e->generation++;
    e->last_address = 0;
    e->mask = e->plan->blocks[e->block].all_alive
                  ? word(e, ALL_LANES)
                  : load_at(e, e->i32, e->spill_area, offsetof(struct spill_header, live));
    set_variable(e, live_variable(e), (struct emitted_value){{e->mask}});
    reload_live(e, &e->plan->safepoint_live, safepoint);
}

void resume_with_waiting_lanes(struct emitter *e, uint32_t safepoint)
{
    resume_warp(e, safepoint);
    EACH_MEMBER (pending, &e->plan->frontiers, e->block) {
        LLVMValueRef lanes = load_at(e, e->i32, e->spill_area, e->plan->blocks[*pending].slot);
        set_variable(e, pending_variable(e, *pending), (struct emitted_value){{lanes}});
        reload_live(e, &e->plan->live_in, *pending);
    }
    if (plan_first_pending(e->plan, e->block) != NO_BLOCK)
        e->mask = load_at(e, e->i32, e->spill_area, offsetof(struct spill_header, active));
}

/* Spills the warp, sets `flag` and yields. */
static void yield_warp(struct emitter *e, uint32_t safepoint, LLVMValueRef flag)
{
    spill_warp(e, safepoint);
    store_at(e, word(e, 1), flag, 0);
    LLVMBuildBr(e->b, e->next_warp);
}

static void yield_with_waiting_lanes(struct emitter *e, uint32_t safepoint)
{
    spill_waiting_lanes(e);
    yield_warp(e, safepoint, e->any_striding);
    resume_with_waiting_lanes(e, safepoint);
}

static LLVMValueRef add_to(struct emitter *e, LLVMValueRef counter, LLVMValueRef amount)
{
    LLVMValueRef sum = LLVMBuildAdd(e->b, load_at(e, e->i32, counter, 0), amount, "");
    store_at(e, sum, counter, 0);
    return sum;
}

static void tell_scheduler(struct emitter *e, ir_value operand, int64_t offset)
{
    LLVMValueRef lane = first_lane_of(e, e->mask);
    store_at(e, LLVMBuildExtractElement(e->b, read_vector(e, operand), lane, ""), e->jit_state,
             offset);
}

static void wait_at_barrier(struct emitter *e, uint32_t safepoint, const struct ir_insn *insn)
{
    if (insn->op == OP_BARRIER_COUNT) {
        LLVMValueRef votes =
            LLVMBuildAnd(e->b, lanes_to_mask(e, read_vector(e, insn->src[2])), e->mask, "");
        add_to(e, e->votes, call_intrinsic(e, "llvm.ctpop", TYPES(e->i32), VALUES(votes)));
    }
    if (e->plan->specialisation.is_scheduled) {
        tell_scheduler(e, insn->src[0], offsetof(struct jit_state, barrier));
        tell_scheduler(e, insn->src[1], offsetof(struct jit_state, barrier_threads));
    }
    yield_warp(e, safepoint, e->any_waiting);
    resume_warp(e, safepoint);
    if (e->plan->strides) {
        LLVMBasicBlockRef open = new_block(e);
        LLVMValueRef barrier_held =
            load_at(e, e->i32, e->jit_state, offsetof(struct jit_state, barrier_held));
        LLVMBuildCondBr(e->b, is_nonzero(e, barrier_held), e->next_warp, open);
        LLVMPositionBuilderAtEnd(e->b, open);
    }
    if (insn->op == OP_BARRIER_COUNT)
        write_plain(e, insn->dst[0],
                    load_at(e, e->i32, e->jit_state, offsetof(struct jit_state, votes)));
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
    uint32_t highest = insn->op == OP_SHR_U || insn->op == OP_SHR_S ? INT32_MAX : UINT32_MAX;
    EACH_BIT (source, unproven) {
        const struct affine_form *form = plan_form(e->plan, insn->src[source]);
        for (unsigned first = 0; first < WARP_SIZE; first += affine_group_lanes(form)) {
            struct offset_range span = affine_offset_range(form, first, affine_group_lanes(form));
            LLVMValueRef least = LLVMBuildAdd(e->b, read_lane(e, insn->src[source], first),
                                              word(e, (uint32_t)span.low - lowest), "");
            LLVMValueRef limit = word(e, highest - (uint32_t)(span.high - span.low));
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
    if (!e->plan->yields || e->plan->specialisation.is_scheduled)
        return in_turn;
    LLVMValueRef in_block = LLVMBuildICmp(e->b, LLVMIntEQ, add_to(e, e->block_spins, word(e, 1)),
                                          word(e, BLOCK_SPIN_LIMIT), "");
    return LLVMBuildOr(e->b, in_turn, in_block, "");
}

static LLVMValueRef has_run_out_of_time(struct emitter *e)
{
    LLVMValueRef flag =
        load_invariant(e, e->pointer, e->thread_block, offsetof(struct thread_block, expired));
    LLVMValueRef expired = load_at(e, e->i32, flag, 0);
    LLVMSetVolatile(expired, true);
    return is_nonzero(e, expired);
}

void emit_safepoint(struct emitter *e, uint32_t safepoint, const struct ir_insn *insn)
{
    switch (e->plan->safepoints.items[safepoint].kind) {
    case SAFEPOINT_SIGNAL:
    case SAFEPOINT_GRID_STRIDE: yield_with_waiting_lanes(e, safepoint); break;
    case SAFEPOINT_BARRIER: wait_at_barrier(e, safepoint, insn); break;
    case SAFEPOINT_DIVERGED: leave_if(e, safepoint, members_are_elsewhere(e, insn)); break;
    case SAFEPOINT_WRAPPED: leave_if(e, safepoint, wraps_around(e, insn)); break;
    case SAFEPOINT_POLLING:
    case SAFEPOINT_SPINNING: leave_if(e, safepoint, has_spun_too_long(e)); break;
    case SAFEPOINT_TIMEOUT: leave_if(e, safepoint, has_run_out_of_time(e)); break;
    default: leave_if(e, safepoint, constant_of(e->i1, 1));
    }
}
