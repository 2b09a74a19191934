/* Reconvergence analysis: finds for each basic block its thread frontier (Diamos and others, 2011),
 * the set of later basic blocks where other lanes of the warp may be waiting while it runs. The
 * analysis mirrors the jumps that llvm/control_flow.c emits. */
#include <string.h>

#include "engine/extent.h"
#include "engine/jit/plan.h"

struct frontier_search {
    struct jit_plan *plan;
    size_t words;   /* in a bit set of basic blocks */
    uint64_t *sets; /* a frontier for each basic block */
    uint64_t *pending;
    uint32_t from;
    bool changed;
};

static void add(uint64_t *set, uint32_t block)
{
    if (block != NO_BLOCK)
        set[block / 64] |= 1ULL << block % 64;
}

static uint32_t first_of(const struct frontier_search *s, const uint64_t *set)
{
    for (size_t word = 0; word < s->words; word++)
        if (set[word])
            return (uint32_t)(64 * word) + (uint32_t)__builtin_ctzll(set[word]);
    return NO_BLOCK;
}

static void worsen(struct frontier_search *s, bool *fact, bool bad, bool happens)
{
    s->changed |= happens && *fact != bad;
    *fact = happens ? bad : *fact;
}

/* Follows control to the earliest basic block that may have lanes: `sure`, which has some,
 * `unsure`, which may have, or a member of the frontier. Either argument may be NO_BLOCK. */
static void flow(struct frontier_search *s, uint32_t sure, uint32_t unsure, bool lanes_exit)
{
    memcpy(s->pending, &s->sets[s->from * s->words], s->words * sizeof *s->pending);
    add(s->pending, sure);
    add(s->pending, unsure);
    uint32_t to = first_of(s, s->pending);
    if (to == NO_BLOCK)
        return;
    s->pending[to / 64] &= ~(1ULL << to % 64);
    for (size_t word = 0; word < s->words; word++) {
        uint64_t *theirs = &s->sets[to * s->words + word];
        s->changed |= (s->pending[word] & ~*theirs) != 0;
        *theirs |= s->pending[word];
    }
    struct basic_block_plan *target = &s->plan->blocks[to];
    worsen(s, &target->may_be_empty, true, to != sure);
    worsen(s, &target->all_alive, false, lanes_exit || !s->plan->blocks[s->from].all_alive);
    target->first_entry = MIN(target->first_entry, s->from);
    if (to <= s->from)
        target->loop_end = MAX(target->loop_end, s->from);
}

static void flow_from(struct frontier_search *s)
{
    const struct basic_block_plan *block = &s->plan->blocks[s->from];
    unsigned count = ir_succ_count(&s->plan->fn->blocks.items[s->from]);
    uint32_t next[2] = {NO_BLOCK, NO_BLOCK};
    for (unsigned i = 0; i < count; i++)
        next[i] = plan_successor(s->plan, s->from, i);
    uint32_t earlier = MIN(next[0], next[1]), later = MAX(next[0], next[1]);

    if (block->may_be_empty)
        flow(s, NO_BLOCK, NO_BLOCK, false);
    if (!block->diverges || earlier == NO_BLOCK) {
        for (unsigned i = 0; i < MAX(count, 1U); i++)
            flow(s, next[i], NO_BLOCK, next[i] == NO_BLOCK);
    } else {
        flow(s, earlier, later, later == NO_BLOCK);
        flow(s, later, NO_BLOCK, later == NO_BLOCK);
    }
}

static void list_frontiers(const struct frontier_search *s)
{
    struct jit_plan *plan = s->plan;
    ir_pairs pairs = {0};
    for (uint32_t block = 0; block < plan->fn->blocks.count; block++) {
        size_t before = pairs.count;
        for (uint32_t word = 0; word < s->words; word++)
            for (uint64_t rest = s->sets[block * s->words + word]; rest; rest &= rest - 1)
                VEC_PUSH(&pairs,
                         (struct ir_pair){block, 64 * word + (uint32_t)__builtin_ctzll(rest)});
        /* A basic block with an empty frontier always has lanes, since they have nowhere else to
         * be. */
        plan->blocks[block].may_be_empty &= pairs.count > before;
    }
    ir_lists_free(&plan->frontiers);
    plan->frontiers = ir_group(&pairs, plan->fn->blocks.count);
}

void plan_find_frontiers(struct jit_plan *plan)
{
    uint32_t count = (uint32_t)plan->fn->blocks.count;
    struct frontier_search s = {.plan = plan, .words = (count + 63) / 64, .changed = true};
    s.sets = xcalloc(count * s.words, sizeof *s.sets);
    s.pending = xcalloc(s.words, sizeof *s.pending);
    for (struct basic_block_plan *block = plan->blocks; block < plan->blocks + count; block++) {
        block->may_be_empty = false;
        block->all_alive = extent_volume(plan->specialisation.shape) % WARP_SIZE == 0;
        block->first_entry = block == plan->blocks ? 0 : NO_BLOCK;
        block->loop_end = 0;
    }
    while (s.changed) {
        s.changed = false;
        for (s.from = 0; s.from < count; s.from++)
            if (plan->blocks[s.from].first_entry != NO_BLOCK)
                flow_from(&s);
    }
    list_frontiers(&s);
    free(s.sets);
    free(s.pending);
}
