/* The pass that splits registers into webs, the connected sets of definitions and uses, and gives
 * each web its own register. It uses union-find. */
#include "engine/ir/analysis.h"
#include "engine/ir/passes.h"

/* A node is one write, or one register at the start of one block. Nodes of the second kind come
 * first, numbered by their place in the live-in lists. */
struct union_find_node {
    uint32_t parent;
    ir_value renamed;
};

struct webs {
    struct ir_function *fn;
    struct ir_lists live_in;
    VEC(struct union_find_node) nodes;
    uint32_t *current; /* for each register, its node at this point of the block */
    VEC(struct ir_value_info) old_values;
};

static uint32_t find(struct webs *w, uint32_t node)
{
    struct union_find_node *nodes = w->nodes.items;
    while (nodes[node].parent != node)
        node = nodes[node].parent = nodes[nodes[node].parent].parent;
    return node;
}

static uint32_t add_node(struct webs *w)
{
    return VEC_PUSH(&w->nodes, (struct union_find_node){.parent = (uint32_t)w->nodes.count})
        ->parent;
}

static uint32_t node_of(const struct webs *w, const uint32_t *live_value)
{
    return (uint32_t)(live_value - w->live_in.items);
}

/* The values are numbered afresh, which also forgets those that are no longer used. */
static ir_value renamed(struct webs *w, ir_value old)
{
    const struct ir_value_info *info = &w->old_values.items[old];
    if (info->constant)
        return ir_constant(w->fn, info->class, info->bits);
    struct union_find_node *web = &w->nodes.items[find(w, w->current[old])];
    if (!web->renamed)
        web->renamed = ir_register(w->fn, info->class);
    return web->renamed;
}

static void start_block(struct webs *w, uint32_t block)
{
    EACH_MEMBER (value, &w->live_in, block)
        w->current[*value] = node_of(w, value);
}

static void connect(struct webs *w, uint32_t index)
{
    const struct ir_block *block = &w->fn->blocks.items[index];
    start_block(w, index);
    VEC_EACH (insn, &block->insns)
        for (unsigned i = 0; i < insn->dst_count; i++)
            w->current[insn->dst[i]] = add_node(w);
    for (unsigned i = 0; i < ir_succ_count(block); i++) {
        EACH_MEMBER (value, &w->live_in, block->succ[i]) {
            uint32_t theirs = find(w, node_of(w, value));
            w->nodes.items[theirs].parent = find(w, w->current[*value]);
        }
    }
}

static void rename_block(struct webs *w, uint32_t index, uint32_t *next_write)
{
    start_block(w, index);
    VEC_EACH (insn, &w->fn->blocks.items[index].insns) {
        for (unsigned i = 0; i < insn->src_count; i++)
            insn->src[i] = renamed(w, insn->src[i]);
        for (unsigned i = 0; i < insn->dst_count; i++) {
            w->current[insn->dst[i]] = (*next_write)++;
            insn->dst[i] = renamed(w, insn->dst[i]);
        }
    }
}

/* Renames what is live at the entry. Any such register that is not a parameter starts as zero.
 * Returns the moves that zero them. */
static struct ir_block rename_entry(struct webs *w)
{
    struct ir_function *fn = w->fn;
    struct ir_block prologue = {0};
    bool *is_param = xcalloc(w->old_values.count, sizeof *is_param);
    VEC_EACH (param, &fn->params) {
        is_param[*param] = true;
        w->current[*param] = add_node(w);
    }
    start_block(w, 0);
    VEC_EACH (param, &fn->params)
        *param = renamed(w, *param);
    EACH_MEMBER (old, &w->live_in, 0) {
        if (is_param[*old])
            continue;
        ir_value value = renamed(w, *old);
        ir_value zero = ir_constant(fn, ir_class_of(fn, value), 0);
        VEC_PUSH(&prologue.insns, ir_make_move(fn, value, zero));
    }
    free(is_param);
    return prologue;
}

void ir_split_registers(struct ir_function *fn)
{
    struct webs w = {
        .fn = fn,
        .live_in = ir_live_in(fn),
        .current = xcalloc(fn->values.count, sizeof *w.current),
        .old_values = {.items = fn->values.items, .count = fn->values.count},
    };
    uint32_t next_write = w.live_in.starts[fn->blocks.count];
    while (w.nodes.count < next_write)
        add_node(&w);
    for (uint32_t block = 0; block < fn->blocks.count; block++)
        connect(&w, block);

    fn->values = (__typeof__(fn->values)){0};
    ir_constant(fn, CLASS_32, 0);
    struct ir_block prologue = rename_entry(&w);
    for (uint32_t block = 0; block < fn->blocks.count; block++)
        rename_block(&w, block, &next_write);

    struct ir_block *entry = &fn->blocks.items[0];
    VEC_EACH (insn, &entry->insns)
        VEC_PUSH(&prologue.insns, *insn);
    VEC_FREE(&entry->insns);
    entry->insns = prologue.insns;

    ir_lists_free(&w.live_in);
    VEC_FREE(&w.nodes);
    VEC_FREE(&w.old_values);
    free(w.current);
}
