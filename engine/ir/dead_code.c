/* Dead code elimination: removes the instructions that have no effect and whose results are
 * unused. */
#include "engine/ir/analysis.h"
#include "engine/ir/passes.h"

static bool is_needed(const struct ir_insn *insn, const bool *needed)
{
    /* A volatile load may be there to wait, or to fault. */
    if (ir_has(insn, OP_EFFECT) || insn->access.is_volatile)
        return true;
    if (ir_is_move(insn) && insn->dst[0] == insn->src[0])
        return false;
    for (unsigned i = 0; i < insn->dst_count; i++)
        if (needed[insn->dst[i]])
            return true;
    return false;
}

static bool *find_needed_values(const struct ir_function *fn)
{
    bool *needed = xcalloc(fn->values.count, sizeof *needed);
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t b = fn->blocks.count; b-- > 0;) {
            const struct ir_block *block = &fn->blocks.items[b];
            for (size_t i = block->insns.count; i-- > 0;) {
                const struct ir_insn *insn = &block->insns.items[i];
                for (unsigned s = 0; s < insn->src_count && is_needed(insn, needed); s++) {
                    changed |= !needed[insn->src[s]];
                    needed[insn->src[s]] = true;
                }
            }
        }
    }
    return needed;
}

void ir_remove_dead_code(struct ir_function *fn)
{
    bool *needed = find_needed_values(fn);
    VEC_EACH (block, &fn->blocks) {
        size_t kept = 0;
        VEC_EACH (insn, &block->insns) {
            /* An atomic whose result nobody reads is cheaper, and no loop can be waiting on it. */
            if (insn->op == OP_ATOMIC && insn->dst_count == 1 && !needed[insn->dst[0]])
                insn->dst_count = 0;
            if (is_needed(insn, needed))
                block->insns.items[kept++] = *insn;
        }
        block->insns.count = kept;
    }
    free(needed);
}
