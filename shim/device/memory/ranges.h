/* Sets of disjoint address ranges, with every operation in O(log n). Not thread-safe. */
#pragma once

#include "base/macros.h"

/* Embed one in whatever owns the addresses. `start` and `size` are fixed while it is in a set. */
struct range {
    uintptr_t start;
    size_t size; /* not 0 */
    struct range *left, *right;
    size_t largest; /* the largest size in this subtree */
};

/* A zeroed set is empty. */
struct ranges {
    struct range *root;
};

void ranges_insert(struct ranges *set, struct range *range);
void ranges_remove(struct ranges *set, struct range *range);

/* The lowest range that ends above `address`, or NULL. */
struct range *ranges_from(const struct ranges *set, uintptr_t address);
/* The highest range that ends at or below `address`, or NULL. */
struct range *ranges_below(const struct ranges *set, uintptr_t address);
/* The range that contains `address`, or NULL. */
struct range *ranges_find(const struct ranges *set, uintptr_t address);

static inline uintptr_t range_end(const struct range *range)
{
    return range->start + range->size;
}

/* The rest use a set as a free list, which owns its ranges. It allocates by first fit, and merges
 * neighbours. */

/* Takes `size` bytes off the list and returns their start, or 0 if no range is that large. */
uintptr_t ranges_take(struct ranges *free_list, size_t size);
/* Puts bytes on the list, and returns the merged free range that contains them. */
struct range *ranges_give(struct ranges *free_list, uintptr_t start, size_t size);
/* Removes and frees one range. */
void ranges_discard(struct ranges *set, struct range *range);
