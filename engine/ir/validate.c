/* The IR validator, which checks a function against the opcode table. A failure is a bug of ours,
 * not of the PTX. */
#include <string.h>

#include "engine/ir/ir.h"

static bool operands_fit(const struct ir_function *fn, const char *letters, const ir_value *values,
                         size_t count, bool wide)
{
    size_t kinds = strcspn(letters, "+?");
    char repeat = letters[kinds];
    if (repeat ? count < kinds - (repeat == '?') : count != kinds)
        return false;
    for (size_t i = 0; i < count; i++) {
        char letter = letters[MIN(i, kinds - 1)];
        if (!values[i] || values[i] >= fn->values.count)
            return false;
        if (letter != '*' && ir_class_of(fn, values[i]) != ir_letter_class(letter, wide))
            return false;
    }
    return true;
}

static const char *check_access(const struct ir_function *fn, const struct ir_insn *insn)
{
    enum ir_class element = insn->access.size == 8 ? CLASS_64 : CLASS_32;
    if (ir_class_of(fn, insn->src[0]) != (insn->access.space == SPACE_GLOBAL ? CLASS_64 : CLASS_32))
        return "the address does not suit the space";
    for (unsigned i = 0; i < insn->dst_count; i++)
        if (ir_class_of(fn, insn->dst[i]) != element)
            return "a result does not suit the access";
    for (unsigned i = 1; i < insn->src_count; i++)
        if (ir_class_of(fn, insn->src[i]) != element)
            return "a source does not suit the access";
    unsigned count = ir_element_count(insn);
    return count == 1 || count == 2 || count == 4 ? NULL : "the vector has an odd length";
}

static const char *check_insn(const struct ir_kernel *kernel, const struct ir_function *fn,
                              const struct ir_insn *insn)
{
    const struct ir_op_info *info = &ir_ops[insn->op];
    if (!operands_fit(fn, info->dsts, insn->dst, insn->dst_count, insn->wide) ||
        !operands_fit(fn, info->srcs, insn->src, insn->src_count, insn->wide))
        return "the operands do not suit the opcode";
    for (unsigned i = 0; i < insn->dst_count; i++) {
        if (ir_is_constant(fn, insn->dst[i]))
            return "a constant is written";
        if (!ir_may_write(insn, insn->dst[i]))
            return "a result is also a source";
    }
    if (ir_has(insn, OP_LISTED) && (insn->op < OP_WGMMA || insn->op > OP_TMEM_MMA) &&
        insn->dst_count + insn->src_count > MAX_LISTED_OPERANDS)
        return "too many operands";
    if (insn->rounding && !ir_has(insn, OP_ROUNDS))
        return "the opcode does not round";
    if (insn->op == OP_RETURN && insn->src_count != fn->result_count)
        return "the results do not suit the function";
    if (insn->op == OP_CALL && (size_t)insn->imm >= kernel->functions.count)
        return "no such function";
    return ir_has(insn, OP_MEMORY) ? check_access(fn, insn) : NULL;
}

static const char *check_block(const struct ir_function *fn, const struct ir_block *block)
{
    if (!block->insns.count)
        return "empty";
    VEC_EACH (insn, &block->insns)
        if (ir_has(insn, OP_TERMINATOR) != (insn == ir_terminator(block)))
            return "not ended by its one terminator";
    for (unsigned i = 0; i < ir_succ_count(block); i++)
        if (block->succ[i] == 0 || block->succ[i] >= fn->blocks.count)
            return "followed by no valid block";
    return NULL;
}

bool ir_validate(const struct ir_kernel *kernel, const struct ir_function *fn, struct diag *diag)
{
    VEC_EACH (block, &fn->blocks) {
        ptrdiff_t index = block - fn->blocks.items;
        const char *problem = check_block(fn, block);
        if (problem)
            return diag_fail(diag, "internal error: block %td of %s is %s", index, fn->name,
                             problem);
        VEC_EACH (insn, &block->insns)
            if ((problem = check_insn(kernel, fn, insn)))
                return diag_fail(diag, "internal error: %s in block %td of %s: %s",
                                 ir_ops[insn->op].name, index, fn->name, problem);
    }
    return true;
}
