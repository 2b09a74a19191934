/* Floating-point contraction: a mul whose only use is an add or a sub becomes a fused multiply-add.
 * This runs before common subexpressions are merged and constants folded, so that the outcome
 * depends only on the PTX as it is written. */
#include "engine/ir/analysis.h"
#include "engine/ir/build.h"
#include "engine/ir/passes.h"

/* Returns the OP_PRODUCT that reaches one term of a sum through copies and has no other use, or
 * NULL. */
static const struct ir_insn *sole_product(const struct ir_usage *usage, const struct ir_insn *sum,
                                          unsigned term)
{
    const struct ir_insn *def = usage[sum->src[term]].def;
    while (def && def->op == OP_MOV) {
        const struct ir_usage *source = &usage[def->src[0]];
        def = source->def_count == 1 && source->use_count == 1 ? source->def : NULL;
    }
    if (!def || def->op != OP_PRODUCT)
        return NULL;
    union ir_fusible made = {def->imm}, wanted = {sum->imm};
    return made.format == wanted.format ? def : NULL;
}

/* If both terms are products, the first is fused. */
static ir_value emit_sum(struct ir_builder *b, const struct ir_usage *usage,
                         const struct ir_insn *sum)
{
    union ir_fusible fusible = {sum->imm};
    const ir_value *terms = sum->src + 2;
    for (unsigned term = 0; term < 2; term++) {
        const struct ir_insn *product = sole_product(usage, sum, term);
        if (!product)
            continue;
        ir_value x = product->src[1 + 2 * fusible.element],
                 y = product->src[2 + 2 * fusible.element];
        ir_value other = terms[!term];
        if (!fusible.half_fma)
            return EMIT(b, !fusible.subtracts ? OP_FMA : term ? OP_FNMA : OP_FMS, x, y, other);
        ir_value *subtracted = term ? &x : &other;
        if (fusible.subtracts)
            *subtracted = EMIT(b, OP_FNEG, *subtracted);
        return EMIT(b, fusible.half_fma, x, y, other);
    }
    return EMIT(b, fusible.subtracts ? OP_FSUB : OP_FADD, terms[0], terms[1]);
}

/* A product that has been fused is left for ir_remove_dead_code. */
void ir_fuse_products(struct ir_function *fn)
{
    struct ir_usage *usage = ir_count_usage(fn);
    VEC(struct ir_block) old = {0}; /* kept to the end, since `usage` points into the blocks */
    for (struct ir_builder b = {.fn = fn}; b.block < fn->blocks.count; b.block++) {
        struct ir_block *block = &fn->blocks.items[b.block], *before = VEC_PUSH(&old, *block);
        block->insns = (__typeof__(block->insns)){0};
        VEC_EACH (insn, &before->insns) {
            b.position = insn->position;
            if (insn->op == OP_PRODUCT) {
                ir_move(&b, insn->dst[0], insn->src[0]);
            } else if (insn->op == OP_SUM) {
                emit_sum(&b, usage, insn);
                ir_last(&b)->dst[0] = insn->dst[0];
            } else {
                ir_append(&b, *insn);
            }
        }
    }
    VEC_EACH (block, &old)
        VEC_FREE(&block->insns);
    VEC_FREE(&old);
    free(usage);
}
