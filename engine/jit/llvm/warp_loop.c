/* Emits the function around a kernel's code: a loop that runs each warp until it yields or
 * finishes, in rounds, until all the warps have finished. Scheduled code has no such loop. */
#include <string.h>

#include "engine/extent.h"
#include "engine/jit/llvm/emitter.h"

/* The iterations of polling loops allowed in one turn. After that, the warp may be waiting for
 * another warp of its own block, so the code deoptimises. The limit is enough to outlast a wait for
 * another host thread. */
enum { SPIN_LIMIT = 1 << 14 };

/* The arguments of a compiled_block. */
enum { JIT_STATE_ARGUMENT, BLOCK_ARGUMENT, SPILL_AREAS_ARGUMENT };

static void add_attribute(struct emitter *e, LLVMAttributeIndex index, const char *name)
{
    unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
    LLVMAddAttributeAtIndex(e->function, index, LLVMCreateEnumAttribute(e->context, kind, 0));
}

static void declare_function(struct emitter *e)
{
    LLVMTypeRef type =
        LLVMFunctionType(e->i32, TYPES(e->pointer, e->pointer, e->pointer), 3, false);
    e->function = LLVMAddFunction(e->module, ENTRY_NAME, type);
    e->jit_state = LLVMGetParam(e->function, JIT_STATE_ARGUMENT);
    e->thread_block = LLVMGetParam(e->function, BLOCK_ARGUMENT);
    add_attribute(e, LLVMAttributeFunctionIndex, "nounwind");
    /* A null access must fault. */
    add_attribute(e, LLVMAttributeFunctionIndex, "null_pointer_is_valid");
    add_attribute(e, SPILL_AREAS_ARGUMENT + 1, "noalias"); /* attributes count from 1 */
    LLVMAddTargetDependentFunctionAttr(e->function, "prefer-vector-width", "512");
    LLVMAddTargetDependentFunctionAttr(e->function, "probe-stack", "inline-asm");
}

static LLVMValueRef new_counter(struct emitter *e)
{
    LLVMValueRef counter = LLVMBuildAlloca(e->b, e->i32, "");
    store_at(e, word(e, 0), counter, 0);
    return counter;
}

static void leave_with(struct emitter *e, enum jit_outcome outcome)
{
    LLVMValueRef misaligned = is_nonzero(e, load_at(e, e->i32, e->misaligned_bits, 0));
    LLVMBuildRet(
        e->b, LLVMBuildSelect(e->b, misaligned, word(e, OUTCOME_MISALIGNED), word(e, outcome), ""));
}

/* After the last warp, starts another round if any warp has yielded. The barrier opens once no warp
 * is in a grid-stride loop, because all have then reached it. */
static void end_round(struct emitter *e, LLVMBasicBlockRef round)
{
    LLVMBasicBlockRef opens = new_block(e), finished = new_block(e);
    LLVMValueRef striding = load_at(e, e->i32, e->any_striding, 0);
    if (e->plan->strides)
        store_at(e, striding, e->jit_state, offsetof(struct jit_state, barrier_held));
    store_at(e, word(e, 0), e->any_striding, 0);
    LLVMBuildCondBr(e->b, is_nonzero(e, striding), round, opens);

    LLVMPositionBuilderAtEnd(e->b, opens);
    LLVMValueRef again = is_nonzero(e, load_at(e, e->i32, e->any_waiting, 0));
    store_at(e, load_at(e, e->i32, e->votes, 0), e->jit_state, offsetof(struct jit_state, votes));
    store_at(e, word(e, 0), e->votes, 0);
    store_at(e, word(e, 0), e->any_waiting, 0);
    LLVMBuildCondBr(e->b, again, round, finished);
    LLVMPositionBuilderAtEnd(e->b, finished);
    leave_with(e, OUTCOME_FINISHED);
}

/* Emits the loops over rounds and warps, and leaves the builder where a warp's first turn
 * starts. */
static void emit_turns(struct emitter *e)
{
    const struct jit_plan *plan = e->plan;
    LLVMValueRef spill_areas = LLVMGetParam(e->function, SPILL_AREAS_ARGUMENT);
    LLVMBasicBlockRef round = new_block(e), turn = new_block(e), last = new_block(e),
                      fresh = new_block(e);
    for (int64_t warp = 0; warp < plan->warp_count && plan->yields; warp++)
        store_at(e, word(e, WARP_NOT_STARTED), spill_areas, warp * plan->spill_area_bytes);
    LLVMBuildBr(e->b, round);
    LLVMPositionBuilderAtEnd(e->b, round);
    LLVMBuildBr(e->b, turn);

    LLVMPositionBuilderAtEnd(e->b, turn);
    e->warp = LLVMBuildPhi(e->b, e->i32, "warp");
    e->spill_area = LLVMBuildPhi(e->b, e->pointer, "record");
    LLVMSetVolatile(store_at(e, e->warp, e->jit_state, offsetof(struct jit_state, warp.index)),
                    true);
    store_at(e, word(e, SPIN_LIMIT), e->spins_left, 0);
    LLVMValueRef safepoint =
        plan->yields ? load_at(e, e->i32, e->spill_area, 0) : word(e, WARP_NOT_STARTED);
    e->dispatch = LLVMBuildSwitch(e->b, safepoint, e->next_warp, 4);
    LLVMAddCase(e->dispatch, word(e, WARP_NOT_STARTED), fresh);

    LLVMPositionBuilderAtEnd(e->b, e->finish_warp);
    if (plan->yields)
        store_at(e, word(e, WARP_FINISHED), e->spill_area, 0);
    LLVMBuildBr(e->b, e->next_warp);

    LLVMPositionBuilderAtEnd(e->b, e->next_warp);
    LLVMValueRef next = LLVMBuildNUWAdd(e->b, e->warp, word(e, 1), "");
    LLVMBasicBlockRef sources[] = {round, e->next_warp};
    LLVMAddIncoming(e->warp, VALUES(word(e, 0), next), sources, 2);
    LLVMAddIncoming(e->spill_area,
                    VALUES(spill_areas, byte_offset(e, e->spill_area, plan->spill_area_bytes)),
                    sources, 2);
    LLVMBuildCondBr(e->b, LLVMBuildICmp(e->b, LLVMIntULT, next, word(e, plan->warp_count), ""),
                    turn, last);

    LLVMPositionBuilderAtEnd(e->b, last);
    end_round(e, round);
    LLVMPositionBuilderAtEnd(e->b, e->deopt);
    leave_with(e, OUTCOME_DEOPTIMISED);
    LLVMPositionBuilderAtEnd(e->b, fresh);
}

/* For scheduled code. Leaves the builder where a warp's first turn starts. */
static void emit_one_turn(struct emitter *e)
{
    LLVMBasicBlockRef fresh = new_block(e);
    e->warp = load_at(e, e->i32, e->jit_state, offsetof(struct jit_state, warp.index));
    e->spill_area = at_offset(e, LLVMGetParam(e->function, SPILL_AREAS_ARGUMENT),
                              LLVMBuildMul(e->b, e->warp, word(e, e->plan->spill_area_bytes), ""));
    store_at(e, word(e, SPINS_IN_TURN), e->spins_left, 0);
    e->dispatch = LLVMBuildSwitch(e->b, load_at(e, e->i32, e->spill_area, 0), fresh, 4);

    LLVMPositionBuilderAtEnd(e->b, e->finish_warp);
    store_at(e, word(e, WARP_FINISHED), e->spill_area, 0);
    LLVMBuildBr(e->b, e->next_warp);
    LLVMPositionBuilderAtEnd(e->b, e->next_warp);
    store_at(e, load_at(e, e->i32, e->votes, 0), e->jit_state, offsetof(struct jit_state, votes));
    store_at(e, load_at(e, e->i32, e->spins_left, 0), e->jit_state,
             offsetof(struct jit_state, spins_left));
    leave_with(e, OUTCOME_FINISHED);
    LLVMPositionBuilderAtEnd(e->b, e->deopt);
    leave_with(e, OUTCOME_DEOPTIMISED);
    LLVMPositionBuilderAtEnd(e->b, fresh);
}

static void start_warp(struct emitter *e)
{
    uint64_t in_last = extent_volume(e->plan->specialisation.shape) % WARP_SIZE;
    LLVMValueRef live = word(e, ALL_LANES);
    if (in_last) {
        LLVMValueRef is_last =
            LLVMBuildICmp(e->b, LLVMIntEQ, e->warp, word(e, e->plan->warp_count - 1), "");
        live = LLVMBuildSelect(e->b, is_last, word(e, (1U << in_last) - 1), live, "");
    }
    set_variable(e, live_variable(e), (struct emitted_value){{live}});
}

LLVMModuleRef emit_kernel(LLVMContextRef context, const struct jit_plan *plan,
                          const struct jit_target *target)
{
    struct emitter e = {
        .plan = plan,
        .fn = plan->fn,
        .target = target,
        .context = context,
        .module = LLVMModuleCreateWithNameInContext(ENTRY_NAME, context),
        .b = LLVMCreateBuilderInContext(context),
        .i1 = LLVMInt1TypeInContext(context),
        .i32 = LLVMInt32TypeInContext(context),
        .i64 = LLVMInt64TypeInContext(context),
        .pointer = LLVMPointerTypeInContext(context, 0),
        .generation = 1,
    };
    e.variables = ARENA_NEW(&e.arena, struct variable_state, live_variable(&e) + 1);
    declare_function(&e);
    LLVMPositionBuilderAtEnd(e.b, new_block(&e));
    e.misaligned_bits = new_counter(&e);
    e.spins_left = new_counter(&e);
    e.block_spins = new_counter(&e);
    e.votes = new_counter(&e);
    e.any_waiting = new_counter(&e);
    e.any_striding = new_counter(&e);
    e.next_warp = new_block(&e);
    e.finish_warp = new_block(&e);
    e.deopt = new_block(&e);

    (plan->specialisation.is_scheduled ? emit_one_turn : emit_turns)(&e);
    start_warp(&e);
    emit_blocks(&e);
    LLVMDisposeBuilder(e.b);
    arena_free(&e.arena);
    return e.module;
}
