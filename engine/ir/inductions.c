/* The pass that gives a loop its own copy of each induction variable that is needed after it.
 *
 * Lanes leave a loop in different rounds, so afterwards their counters follow no pattern. Those
 * that are still in the loop have all made the same number of rounds, so the copy keeps its
 * pattern, and addresses that are made from it stay cheap. Every write goes to both registers, so
 * either may be read anywhere. The code up to the end of the loop reads the copy. */
#include "engine/ir/analysis.h"
#include "engine/ir/passes.h"

struct induction {
    uint32_t outlives; /* the head of the latest loop after which the register is needed */
    ir_value copy;
    uint32_t latch; /* the last block of the copy's loop */
};

static bool is_induction(const struct ir_insn *insn)
{
    return insn->op == OP_ADD && (insn->src[0] == insn->dst[0] || insn->src[1] == insn->dst[0]);
}

static void find_in_loop(struct ir_function *fn, const struct ir_lists *live_in, uint32_t head,
                         uint32_t latch, struct induction *inductions)
{
    for (uint32_t index = head; index <= latch; index++) {
        const struct ir_block *block = &fn->blocks.items[index];
        for (unsigned i = 0; i < ir_succ_count(block); i++)
            if (block->succ[i] > latch)
                EACH_MEMBER (reg, live_in, block->succ[i])
                    inductions[*reg].outlives = head;
    }
    for (uint32_t index = head; index <= latch; index++) {
        VEC_EACH (insn, &fn->blocks.items[index].insns) {
            struct induction *found = is_induction(insn) ? &inductions[insn->dst[0]] : NULL;
            if (found && found->outlives == head && !found->copy)
                *found =
                    (struct induction){head, ir_register(fn, ir_class_of(fn, insn->dst[0])), latch};
        }
    }
}

static void find_in_innermost_loops(struct ir_function *fn, struct induction *inductions)
{
    struct ir_lists live_in = ir_live_in(fn);
    uint32_t previous_latch = 0;
    for (uint32_t index = 0; index < fn->blocks.count; index++) {
        const struct ir_block *block = &fn->blocks.items[index];
        for (unsigned i = 0; i < ir_succ_count(block); i++) {
            if (block->succ[i] > index)
                continue;
            if (block->succ[i] > previous_latch)
                find_in_loop(fn, &live_in, block->succ[i], index, inductions);
            previous_latch = index;
        }
    }
    ir_lists_free(&live_in);
}

static void use_copies(struct ir_function *fn, uint32_t index, const struct induction *inductions)
{
    struct ir_block *block = &fn->blocks.items[index], rewritten = {0};
    VEC_EACH (insn, &block->insns) {
        for (unsigned i = 0; i < insn->src_count; i++) {
            const struct induction *read = &inductions[insn->src[i]];
            if (read->copy && index <= read->latch)
                insn->src[i] = read->copy;
        }
        VEC_PUSH(&rewritten.insns, *insn);
        for (unsigned i = 0; i < insn->dst_count; i++) {
            ir_value reg = insn->dst[i], copy = inductions[reg].copy;
            if (!copy)
                continue;
            bool is_early = index <= inductions[reg].latch;
            insn->dst[i] = is_early ? copy : reg;
            VEC_PUSH(&rewritten.insns, ir_make_move(fn, is_early ? reg : copy, insn->dst[i]));
        }
    }
    VEC_FREE(&block->insns);
    block->insns = rewritten.insns;
}

void ir_copy_inductions(struct ir_function *fn)
{
    size_t count = fn->values.count;
    struct induction *inductions = xcalloc(count, sizeof *inductions);
    find_in_innermost_loops(fn, inductions);
    VEC_EACH (param, &fn->params) /* no instruction writes their first values */
        inductions[*param].copy = 0;
    for (uint32_t index = 0; fn->values.count > count && index < fn->blocks.count; index++)
        use_copies(fn, index, inductions);
    free(inductions);
}
