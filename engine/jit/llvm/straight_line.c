/* Emits the instructions inside a basic block. Most warps are full even where the compiler cannot
 * know it, so a stretch of accesses that gain by that is emitted twice: without masks, and with. */
#include "engine/jit/llvm/emitter.h"

/* Lengths count an instruction as 1, and an access as ACCESS_LENGTH. */
enum { ACCESS_LENGTH = 4, LONGEST_STRETCH = 256 };

/* The most instructions that are emitted twice only to join two accesses into one stretch. */
enum { LONGEST_GAP = 48 };

struct cursor {
    const struct ir_insn *insn;
    uint32_t safepoint; /* the next to be emitted */
};

static const struct ir_block *current_block(const struct emitter *e)
{
    return &e->fn->blocks.items[e->block];
}

static unsigned length_of(const struct ir_insn *insn)
{
    return ir_has(insn, OP_MEMORY) ? ACCESS_LENGTH : 1;
}

static void emit_safepoints(struct emitter *e, struct cursor *at)
{
    const struct jit_plan *plan = e->plan;
    uint32_t index = (uint32_t)(at->insn - current_block(e)->insns.items);
    e->insn_index = plan->blocks[e->block].first_insn + index;
    for (; at->safepoint < plan->safepoints.count &&
           plan->safepoints.items[at->safepoint].block == e->block &&
           plan->safepoints.items[at->safepoint].insn == index;
         at->safepoint++)
        emit_safepoint(e, at->safepoint, at->insn);
}

static void emit_insn(struct emitter *e, const struct ir_insn *insn)
{
    if (plan_only_stops_at(e->plan, insn) ||
        (ir_has(insn, OP_PURE | OP_STABLE) &&
         e->plan->values[insn->dst[0]].storage == STORAGE_REMATERIALISED))
        return;
    if (ir_has(insn, OP_STABLE)) {
        struct affine_form form = plan_derive(e->plan, insn).form;
        write_register(e, insn->dst[0], &form, stable_instruction(e, insn, &form));
    } else if (!emit_pure(e, insn) && !emit_access(e, insn) && !emit_collective(e, insn)) {
        call_handler(e, insn);
    }
}

static void emit_until(struct emitter *e, struct cursor *at, const struct ir_insn *end)
{
    for (; at->insn < end; at->insn++) {
        emit_safepoints(e, at);
        emit_insn(e, at->insn);
    }
}

/* Returns the end of the stretch that begins at `first` and is worth emitting twice, or NULL. */
static const struct ir_insn *find_stretch(struct emitter *e, const struct ir_insn *first)
{
    if (LLVMIsConstant(e->mask) || !access_prefers_full_warp(e, first))
        return NULL;
    const struct ir_insn *end = first + 1;
    unsigned length = 0;
    for (const struct ir_insn *insn = end;
         !ir_has(insn, OP_TERMINATOR) && !plan_only_stops_at(e->plan, insn) &&
         insn->op != OP_MBARRIER && insn - end < LONGEST_GAP && length < LONGEST_STRETCH;
         length += length_of(insn++))
        if (access_prefers_full_warp(e, insn))
            end = insn + 1;
    return end;
}

/* A register that a stretch names, with its state before the stretch and after the first version.
 */
struct named_register {
    ir_value reg;
    bool is_written;
    struct variable_state before, when_full;
};

typedef VEC(struct named_register) named_registers;

static void name_register(const struct emitter *e, named_registers *names, ir_value reg,
                          bool is_written)
{
    is_written &= e->plan->values[reg].storage != STORAGE_REMATERIALISED;
    VEC_EACH (name, names) {
        if (name->reg == reg) {
            name->is_written |= is_written;
            return;
        }
    }
    VEC_PUSH(names, (struct named_register){reg, is_written, .before = e->variables[reg]});
}

/* A register that was only read goes back to its earlier state, since each version may have
 * reloaded it in a place that the code after them cannot see. */
static void merge_versions(struct emitter *e, const struct named_register *name,
                           LLVMBasicBlockRef *ends)
{
    if (!name->is_written) {
        e->variables[name->reg] = name->before;
        return;
    }
    struct emitted_value merged = e->variables[name->reg].value;
    for (unsigned i = 0; i < MAX_GROUPS && merged.parts[i]; i++) {
        LLVMValueRef versions[] = {name->when_full.value.parts[i], merged.parts[i]};
        merged.parts[i] = LLVMBuildPhi(e->b, LLVMTypeOf(versions[0]), "");
        LLVMAddIncoming(merged.parts[i], versions, ends, 2);
    }
    set_variable(e, name->reg, merged);
}

static void emit_twice(struct emitter *e, struct cursor *at, const struct ir_insn *end)
{
    named_registers names = {0};
    for (const struct ir_insn *insn = at->insn; insn < end; insn++) {
        for (unsigned i = 0; i < insn->src_count; i++)
            name_register(e, &names, insn->src[i], false);
        for (unsigned i = 0; i < insn->dst_count; i++)
            name_register(e, &names, insn->dst[i], true);
    }
    LLVMBasicBlockRef partial = new_block(e), done = new_block(e), ends[2];
    LLVMValueRef mask = e->mask;
    unsigned prefetch_count = e->prefetch_count;
    branch_rarely(e, LLVMBuildNot(e->b, warp_is_full(e), ""), partial);
    e->mask = word(e, ALL_LANES);
    e->last_address = 0;
    emit_until(e, &(struct cursor){at->insn, at->safepoint}, end);
    ends[0] = LLVMGetInsertBlock(e->b);
    LLVMBuildBr(e->b, done);

    VEC_EACH (name, &names) {
        name->when_full = e->variables[name->reg];
        e->variables[name->reg] = name->before;
    }
    LLVMPositionBuilderAtEnd(e->b, partial);
    e->mask = mask;
    e->last_address = 0;
    e->prefetch_count = prefetch_count;
    emit_until(e, at, end);
    ends[1] = LLVMGetInsertBlock(e->b);
    LLVMBuildBr(e->b, done);

    LLVMPositionBuilderAtEnd(e->b, done);
    VEC_EACH (name, &names)
        merge_versions(e, name, ends);
    e->uniformity.predicate = 0;
    VEC_FREE(&names);
}

/* LLVM's code generator takes more than linear time over one basic block. So a long one is cut, by
 * a branch that is never taken and that LLVM cannot remove. */
static void cut_basic_block(struct emitter *e)
{
    LLVMValueRef warp = load_at(e, e->i32, e->jit_state, offsetof(struct jit_state, warp.index));
    LLVMSetVolatile(warp, true);
    branch_rarely(e, LLVMBuildICmp(e->b, LLVMIntEQ, warp, word(e, UINT32_MAX), ""), e->deopt);
}

void emit_straight_line(struct emitter *e)
{
    struct cursor at = {current_block(e)->insns.items, e->plan->blocks[e->block].first_safepoint};
    unsigned length = 0;
    for (emit_safepoints(e, &at); !ir_has(at.insn, OP_TERMINATOR); emit_safepoints(e, &at)) {
        const struct ir_insn *end = find_stretch(e, at.insn);
        if (end) {
            emit_twice(e, &at, end);
            length = 0;
            continue;
        }
        if (length > LONGEST_STRETCH) {
            cut_basic_block(e);
            length = 0;
        }
        length += length_of(at.insn);
        emit_insn(e, at.insn++);
    }
}
