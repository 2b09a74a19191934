/* Computes predecessors, live-in sets, dominators and use counts for an IR function. */
#include "engine/ir/analysis.h"

struct ir_lists ir_group(ir_pairs *pairs, size_t key_count)
{
    /* A counting sort. Counts are stored two places up, so that filling leaves each start where it
     * belongs. */
    uint32_t *starts = xcalloc(key_count + 2, sizeof *starts);
    uint32_t *items = xcalloc(pairs->count, sizeof *items);
    VEC_EACH (pair, pairs)
        starts[pair->key + 2]++;
    for (size_t key = 2; key < key_count + 2; key++)
        starts[key] += starts[key - 1];
    VEC_EACH (pair, pairs)
        items[starts[pair->key + 1]++] = pair->item;
    VEC_FREE(pairs);
    return (struct ir_lists){starts, items};
}

void ir_lists_free(struct ir_lists *lists)
{
    free(lists->starts);
    free(lists->items);
}

struct ir_lists ir_predecessors(const struct ir_function *fn)
{
    ir_pairs edges = {0};
    for (uint32_t from = 0; from < fn->blocks.count; from++) {
        const struct ir_block *block = &fn->blocks.items[from];
        for (unsigned i = 0; i < ir_succ_count(block); i++)
            VEC_PUSH(&edges, (struct ir_pair){block->succ[i], from});
    }
    return ir_group(&edges, fn->blocks.count);
}

/* For each register: the blocks that write it, and those that read it before they do. */
static void find_accesses(const struct ir_function *fn, struct ir_lists *writers,
                          struct ir_lists *readers)
{
    ir_pairs writes = {0}, reads = {0};
    struct {
        uint32_t written, read; /* the last block to do so, plus 1 */
    } *last = xcalloc(fn->values.count, sizeof *last);

    for (uint32_t block = 0; block < fn->blocks.count; block++) {
        VEC_EACH (insn, &fn->blocks.items[block].insns) {
            for (const ir_value *src = insn->src; src < insn->src + insn->src_count; src++) {
                if (ir_is_constant(fn, *src) || MAX(last[*src].written, last[*src].read) > block)
                    continue;
                last[*src].read = block + 1;
                VEC_PUSH(&reads, (struct ir_pair){*src, block});
            }
            for (const ir_value *dst = insn->dst; dst < insn->dst + insn->dst_count; dst++) {
                last[*dst].written = block + 1;
                VEC_PUSH(&writes, (struct ir_pair){*dst, block});
            }
        }
    }
    free(last);
    *writers = ir_group(&writes, fn->values.count);
    *readers = ir_group(&reads, fn->values.count);
}

/* Walks back from each register's readers to its writers. Unlike bit sets, this takes time in
 * proportion to the answer's size, which matters for kernels of a hundred thousand registers. */
struct ir_lists ir_live_in(const struct ir_function *fn)
{
    struct ir_lists preds = ir_predecessors(fn), writers, readers;
    find_accesses(fn, &writers, &readers);
    struct {
        ir_value writes, needs;
    } *marks = xcalloc(fn->blocks.count, sizeof *marks);
    VEC(uint32_t) work = {0};
    ir_pairs live = {0};

    for (ir_value value = 1; value < fn->values.count; value++) {
        EACH_MEMBER (block, &writers, value)
            marks[*block].writes = value;
        EACH_MEMBER (block, &readers, value) {
            marks[*block].needs = value;
            VEC_PUSH(&work, *block);
        }
        while (work.count) {
            uint32_t block = VEC_POP(&work);
            VEC_PUSH(&live, (struct ir_pair){block, value});
            EACH_MEMBER (pred, &preds, block) {
                if (marks[*pred].writes != value && marks[*pred].needs != value) {
                    marks[*pred].needs = value;
                    VEC_PUSH(&work, *pred);
                }
            }
        }
    }
    VEC_FREE(&work);
    free(marks);
    ir_lists_free(&preds);
    ir_lists_free(&writers);
    ir_lists_free(&readers);
    return ir_group(&live, fn->blocks.count);
}

static uint32_t common_dominator(const uint32_t *dominators, uint32_t a, uint32_t b)
{
    while (a != b) {
        if (a > b)
            a = dominators[a];
        else
            b = dominators[b];
    }
    return a;
}

/* Cooper, Harvey and Kennedy's iteration. A block's predecessors are met from the last to the
 * first, so that a long run of early returns walks up the tree once, and not once for each return.
 */
uint32_t *ir_dominators(const struct ir_function *fn)
{
    const uint32_t unknown = UINT32_MAX;
    struct ir_lists preds = ir_predecessors(fn);
    uint32_t *dominators = xcalloc(fn->blocks.count, sizeof *dominators);
    for (uint32_t block = 1; block < fn->blocks.count; block++)
        dominators[block] = unknown;

    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t block = 1; block < fn->blocks.count; block++) {
            uint32_t common = unknown;
            for (uint32_t i = preds.starts[block + 1]; i-- > preds.starts[block];) {
                uint32_t pred = preds.items[i];
                if (dominators[pred] != unknown)
                    common = common == unknown ? pred : common_dominator(dominators, common, pred);
            }
            changed |= common != dominators[block];
            dominators[block] = common;
        }
    }
    ir_lists_free(&preds);
    return dominators;
}

struct ir_usage *ir_count_usage(const struct ir_function *fn)
{
    struct ir_usage *usage = xcalloc(fn->values.count, sizeof *usage);
    VEC_EACH (param, &fn->params)
        usage[*param].def_count++;
    EACH_INSN (insn, fn) {
        for (unsigned i = 0; i < insn->src_count; i++)
            usage[insn->src[i]].use_count++;
        for (unsigned i = 0; i < insn->dst_count; i++) {
            usage[insn->dst[i]].def = insn;
            usage[insn->dst[i]].def_count++;
        }
    }
    return usage;
}
