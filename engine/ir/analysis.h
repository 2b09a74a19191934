/* Analyses of an IR function: predecessors, liveness, dominators and use counts. Each result is
 * valid until the function is changed. */
#pragma once

#include "engine/ir/ir.h"

/* A list of numbers for each of a range of keys. */
struct ir_lists {
    uint32_t *starts, *items;
};

struct ir_pair {
    uint32_t key, item;
};

typedef VEC(struct ir_pair) ir_pairs;

/* Groups the pairs by key, keeping their order, and frees `pairs`. */
struct ir_lists ir_group(ir_pairs *pairs, size_t key_count);
void ir_lists_free(struct ir_lists *lists);

#define EACH_MEMBER(item, lists, key)                                              \
    for (const uint32_t *item = &(lists)->items[(lists)->starts[key]],             \
                        *item##_end = &(lists)->items[(lists)->starts[(key) + 1]]; \
         item < item##_end; item++)

static inline uint32_t ir_list_length(const struct ir_lists *lists, uint32_t key)
{
    return lists->starts[key + 1] - lists->starts[key];
}

struct ir_lists ir_predecessors(const struct ir_function *fn);

/* For each block, the registers whose values are needed at its start, in rising order. */
struct ir_lists ir_live_in(const struct ir_function *fn);

/* For each block, its immediate dominator. Needs ir_order_blocks(). The caller frees the result. */
uint32_t *ir_dominators(const struct ir_function *fn);

struct ir_usage {
    struct ir_insn *def; /* the last one seen; NULL for a parameter */
    uint32_t def_count, use_count;
};

/* Counts the definitions and uses of each value. The caller frees the result. */
struct ir_usage *ir_count_usage(const struct ir_function *fn);
