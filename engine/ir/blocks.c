/* The passes on the control flow graph: removing and merging basic blocks, and ordering them so
 * that diverged lanes reconverge. */
#include "engine/ir/analysis.h"
#include "engine/ir/passes.h"

typedef VEC(uint32_t) block_list;

/* Keeps only the listed blocks, in that order. */
static void rearrange(struct ir_function *fn, const uint32_t *order, size_t count)
{
    struct ir_block *blocks = xcalloc(count, sizeof *blocks);
    uint32_t *new_index = xcalloc(fn->blocks.count, sizeof *new_index);
    for (uint32_t i = 0; i < count; i++) {
        new_index[order[i]] = i;
        blocks[i] = fn->blocks.items[order[i]];
        fn->blocks.items[order[i]] = (struct ir_block){0};
    }
    for (struct ir_block *block = blocks; block < blocks + count; block++)
        for (unsigned i = 0; i < ir_succ_count(block); i++)
            block->succ[i] = new_index[block->succ[i]];

    VEC_EACH (dropped, &fn->blocks)
        VEC_FREE(&dropped->insns);
    free(fn->blocks.items);
    free(new_index);
    fn->blocks.items = blocks;
    fn->blocks.count = fn->blocks.capacity = count;
}

static void drop_unreachable(struct ir_function *fn)
{
    bool *seen = xcalloc(fn->blocks.count, sizeof *seen);
    block_list reached = {0};
    VEC_PUSH(&reached, 0);
    for (size_t next = 0; next < reached.count; next++) {
        const struct ir_block *block = &fn->blocks.items[reached.items[next]];
        for (unsigned i = 0; i < ir_succ_count(block); i++) {
            if (!seen[block->succ[i]])
                VEC_PUSH(&reached, block->succ[i]);
            seen[block->succ[i]] = true;
        }
    }
    rearrange(fn, reached.items, reached.count);
    VEC_FREE(&reached);
    free(seen);
}

static bool holds_only(const struct ir_block *block, enum ir_op op)
{
    return block->insns.count == 1 && ir_terminator(block)->op == op;
}

static uint32_t skip_empty(const struct ir_function *fn, uint32_t target)
{
    /* Bounded, because empty blocks can form an endless loop. */ enum { MAX_HOPS = 64 };
    for (int hops = 0; hops < MAX_HOPS && holds_only(&fn->blocks.items[target], OP_JUMP); hops++)
        target = fn->blocks.items[target].succ[0];
    return target;
}

static void shorten_exits(const struct ir_function *fn, struct ir_block *block)
{
    struct ir_insn *last = ir_terminator(block);
    for (unsigned i = 0; i < ir_succ_count(block); i++)
        block->succ[i] = skip_empty(fn, block->succ[i]);

    if (last->op == OP_BRANCH &&
        (ir_is_constant(fn, last->src[0]) || block->succ[0] == block->succ[1])) {
        block->succ[0] = block->succ[ir_equals(fn, last->src[0], 0)];
        last->op = OP_JUMP;
        last->src_count = 0;
    }
    if (last->op == OP_JUMP && holds_only(&fn->blocks.items[block->succ[0]], OP_EXIT))
        last->op = OP_EXIT;
}

static void join_sequences(struct ir_function *fn)
{
    struct ir_lists preds = ir_predecessors(fn);
    VEC_EACH (block, &fn->blocks) {
        while (block->insns.count && ir_terminator(block)->op == OP_JUMP &&
               ir_list_length(&preds, block->succ[0]) == 1) {
            struct ir_block *next = &fn->blocks.items[block->succ[0]];
            block->insns.count--;
            VEC_EACH (insn, &next->insns)
                VEC_PUSH(&block->insns, *insn);
            block->succ[0] = next->succ[0];
            block->succ[1] = next->succ[1];
            next->insns.count = 0;
        }
    }
    ir_lists_free(&preds);
}

void ir_tidy_blocks(struct ir_function *fn)
{
    VEC_EACH (block, &fn->blocks)
        shorten_exits(fn, block);
    drop_unreachable(fn);
    join_sequences(fn);
    drop_unreachable(fn);
}

/* The ordering is Bourdoncle's: sort the strongly connected components of a region, then take each
 * one that is a loop, put its head first, and treat the rest as a region. Nothing recurses, because
 * we run on the host's stacks. */

struct block_node {
    uint32_t region; /* only edges within a region count */
    uint32_t visit, lowest;
    unsigned next_succ;
    bool stacked;
};

struct order_range {
    uint32_t start, end; /* in the order */
};

struct block_ordering {
    const struct ir_function *fn;
    struct block_node *nodes;
    uint32_t *order;
    VEC(struct order_range) loops; /* still to be sorted */
    block_list path, stack;
    uint32_t visits, regions;
    uint32_t free_end; /* components are found last first, and placed before this */
};

static void enter(struct block_ordering *o, uint32_t block)
{
    o->visits++;
    o->nodes[block].visit = o->nodes[block].lowest = o->visits;
    o->nodes[block].stacked = true;
    VEC_PUSH(&o->path, block);
    VEC_PUSH(&o->stack, block);
}

static void place_component(struct block_ordering *o, uint32_t head)
{
    uint32_t end = o->free_end, block;
    do {
        block = VEC_POP(&o->stack);
        o->nodes[block].stacked = false;
        o->order[--o->free_end] = block;
    } while (block != head);
    if (end - o->free_end > 2)
        VEC_PUSH(&o->loops, (struct order_range){o->free_end, end});
}

/* Tarjan's search from the region's head. Edges back to the head are left out. */
static void sort_region(struct block_ordering *o, struct order_range region)
{
    uint32_t head = o->order[region.start];
    o->regions++;
    for (uint32_t i = region.start; i < region.end; i++)
        o->nodes[o->order[i]] = (struct block_node){.region = o->regions};
    o->free_end = region.end;

    for (enter(o, head); o->path.count;) {
        uint32_t at = VEC_LAST(&o->path);
        struct block_node *node = &o->nodes[at];
        const struct ir_block *block = &o->fn->blocks.items[at];
        if (node->next_succ < ir_succ_count(block)) {
            uint32_t succ = block->succ[node->next_succ++];
            const struct block_node *next = &o->nodes[succ];
            if (succ == head || next->region != o->regions)
                continue;
            if (!next->visit)
                enter(o, succ);
            else if (next->stacked)
                node->lowest = MIN(node->lowest, next->visit);
            continue;
        }
        o->path.count--;
        if (node->lowest == node->visit) {
            place_component(o, at);
        } else {
            struct block_node *parent = &o->nodes[VEC_LAST(&o->path)];
            parent->lowest = MIN(parent->lowest, node->lowest);
        }
    }
}

/* Gives a loop with several back edges a single one, from a new block at its end. Otherwise lanes
 * that take an early back edge would run whole iterations while the others wait, and never
 * reconverge. */
static void unify_back_edges(struct ir_function *fn)
{
    size_t count = fn->blocks.count;
    struct ir_lists preds = ir_predecessors(fn);
    ir_pairs placement = {0};
    for (uint32_t block = 0; block < count; block++)
        VEC_PUSH(&placement, (struct ir_pair){block, block});

    for (uint32_t head = (uint32_t)count; head-- > 0;) {
        /* Any later block that leads back into the loop belongs to it. */
        uint32_t end = head, last_latch = 0, latches = 0;
        EACH_MEMBER (pred, &preds, head) {
            latches += *pred >= head;
            last_latch = end = MAX(end, *pred);
        }
        for (uint32_t inner = head + 1; inner <= end; inner++)
            EACH_MEMBER (pred, &preds, inner)
                end = MAX(end, *pred);
        if (latches == 0 || (latches == 1 && end == last_latch))
            continue;

        uint32_t latch = ir_add_block(fn);
        VEC_PUSH(&fn->blocks.items[latch].insns, ir_make(fn, OP_JUMP, 0, 0));
        fn->blocks.items[latch].succ[0] = head;
        VEC_PUSH(&placement, (struct ir_pair){end, latch});
        EACH_MEMBER (pred, &preds, head)
            for (unsigned i = 0; i < 2 && *pred >= head; i++)
                if (fn->blocks.items[*pred].succ[i] == head)
                    fn->blocks.items[*pred].succ[i] = latch;
    }
    struct ir_lists order = ir_group(&placement, count);
    rearrange(fn, order.items, fn->blocks.count);
    ir_lists_free(&order);
    ir_lists_free(&preds);
}

void ir_order_blocks(struct ir_function *fn)
{
    uint32_t count = (uint32_t)fn->blocks.count;
    struct block_ordering o = {
        .fn = fn,
        .nodes = xcalloc(count, sizeof *o.nodes),
        .order = xcalloc(count, sizeof *o.order),
    };
    for (uint32_t block = 0; block < count; block++)
        o.order[block] = block;
    VEC_PUSH(&o.loops, (struct order_range){0, count});
    while (o.loops.count)
        sort_region(&o, VEC_POP(&o.loops));

    rearrange(fn, o.order, count);
    unify_back_edges(fn);
    VEC_FREE(&o.loops);
    VEC_FREE(&o.path);
    VEC_FREE(&o.stack);
    free(o.nodes);
    free(o.order);
}
