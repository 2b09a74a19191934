/* Appends instructions to a basic block, inferring their register classes from the opcode table. */
#include "engine/ir/build.h"

#include <string.h>

#include "engine/ir/semantics.h"

struct ir_insn *ir_append(struct ir_builder *b, struct ir_insn insn)
{
    insn.position = b->position;
    return VEC_PUSH(&b->fn->blocks.items[b->block].insns, insn);
}

ir_value ir_emit(struct ir_builder *b, enum ir_op op, const ir_value sources[static 4])
{
    const struct ir_op_info *info = &ir_ops[op];
    struct ir_insn insn = ir_make(b->fn, op, strlen(info->dsts), strlen(info->srcs));
    for (unsigned i = 0; i < insn.src_count; i++) {
        insn.src[i] = sources[i];
        if (strchr("if*", info->srcs[i]))
            insn.wide = ir_is_wide(b, sources[i]);
    }
    if (insn.dst_count)
        insn.dst[0] = ir_register(b->fn, ir_letter_class(info->dsts[0], insn.wide));
    ir_append(b, insn);
    return insn.dst_count ? insn.dst[0] : 0;
}

ir_value ir_emit_as(struct ir_builder *b, enum ir_op op, enum ir_class class, ir_value source,
                    int64_t imm)
{
    struct ir_insn insn = ir_make(b->fn, op, 1, source != 0);
    insn.wide = class == CLASS_64;
    insn.imm = imm;
    insn.dst[0] = ir_register(b->fn, class);
    if (source)
        insn.src[0] = source;
    return ir_append(b, insn)->dst[0];
}

ir_value ir_special(struct ir_builder *b, enum ir_special special)
{
    return ir_emit_as(b, OP_SPECIAL, special >= SPECIAL_GRID_ID ? CLASS_64 : CLASS_32, 0, special);
}

void ir_move(struct ir_builder *b, ir_value dst, ir_value src)
{
    ir_append(b, ir_make_move(b->fn, dst, src));
}

void ir_jump(struct ir_builder *b, uint32_t target)
{
    EMIT(b, OP_JUMP, 0);
    b->fn->blocks.items[b->block].succ[0] = target;
}

void ir_fault(struct ir_builder *b, int fault_kind)
{
    EMIT(b, OP_FAULT, 0);
    ir_last(b)->imm = fault_kind;
    EMIT(b, OP_EXIT, 0);
}

void ir_branch(struct ir_builder *b, ir_value condition, uint32_t if_true, uint32_t if_false)
{
    EMIT(b, OP_BRANCH, condition);
    b->fn->blocks.items[b->block].succ[0] = if_true;
    b->fn->blocks.items[b->block].succ[1] = if_false;
}

ir_value ir_float_like(struct ir_builder *b, ir_value model, double value)
{
    return ir_is_wide(b, model) ? ir_long(b, AS(U64, value)) : ir_word(b, AS(U32, (float)value));
}

ir_value ir_not(struct ir_builder *b, ir_value value)
{
    return ir_emit_with(b, ir_class_of(b->fn, value) == CLASS_PRED ? OP_PXOR : OP_XOR, value,
                        UINT64_MAX);
}

ir_value ir_select(struct ir_builder *b, ir_value condition, ir_value if_true, ir_value if_false)
{
    enum ir_op op = ir_class_of(b->fn, if_true) == CLASS_PRED ? OP_PSELECT : OP_SELECT;
    return EMIT(b, op, condition, if_true, if_false);
}

ir_value ir_emit_with(struct ir_builder *b, enum ir_op op, ir_value value, uint64_t constant)
{
    enum ir_class class = ir_letter_class(ir_ops[op].srcs[1], ir_is_wide(b, value));
    return EMIT(b, op, value, ir_constant(b->fn, class, constant));
}
