/* Implements a set of ranges as a treap: a search tree by address and a heap by a hash of the node,
 * which keeps it balanced on average. */
#include "shim/device/memory/ranges.h"

#include <stdlib.h>

#include "base/alloc.h"

static uint64_t priority(const struct range *range)
{
    uint64_t bits = (uintptr_t)range * 0x9E3779B97F4A7C15u;
    return (bits ^ bits >> 32) * 0xD6E8FEB86659FD93u;
}

static size_t largest_in(const struct range *tree)
{
    return tree ? tree->largest : 0;
}

static struct range *refresh(struct range *tree)
{
    size_t below = MAX(largest_in(tree->left), largest_in(tree->right));
    tree->largest = MAX(tree->size, below);
    return tree;
}

/* Joins two trees. Every address in `low` is below every address in `high`. */
static struct range *join(struct range *low, struct range *high)
{
    if (!low || !high)
        return low ? low : high;
    if (priority(low) > priority(high)) {
        low->right = join(low->right, high);
        return refresh(low);
    }
    high->left = join(low, high->left);
    return refresh(high);
}

/* Splits a tree into the ranges that start below `address`, and the rest. */
static void split(struct range *tree, uintptr_t address, struct range **low, struct range **high)
{
    if (!tree) {
        *low = *high = NULL;
    } else if (tree->start < address) {
        split(tree->right, address, &tree->right, high);
        *low = refresh(tree);
    } else {
        split(tree->left, address, low, &tree->left);
        *high = refresh(tree);
    }
}

void ranges_insert(struct ranges *set, struct range *range)
{
    struct range *low, *high;
    split(set->root, range->start, &low, &high);
    range->left = range->right = NULL;
    set->root = join(join(low, refresh(range)), high);
}

static struct range *without(struct range *tree, const struct range *range)
{
    if (tree == range)
        return join(tree->left, tree->right);
    struct range **side = range->start < tree->start ? &tree->left : &tree->right;
    *side = without(*side, range);
    return refresh(tree);
}

void ranges_remove(struct ranges *set, struct range *range)
{
    set->root = without(set->root, range);
}

struct range *ranges_from(const struct ranges *set, uintptr_t address)
{
    struct range *lowest = NULL;
    for (struct range *tree = set->root; tree;) {
        if (range_end(tree) > address) {
            lowest = tree;
            tree = tree->left;
        } else {
            tree = tree->right;
        }
    }
    return lowest;
}

struct range *ranges_below(const struct ranges *set, uintptr_t address)
{
    struct range *highest = NULL;
    for (struct range *tree = set->root; tree;) {
        bool is_below = range_end(tree) <= address;
        highest = is_below ? tree : highest;
        tree = is_below ? tree->right : tree->left;
    }
    return highest;
}

struct range *ranges_find(const struct ranges *set, uintptr_t address)
{
    struct range *range = ranges_from(set, address);
    return range && range->start <= address ? range : NULL;
}

void ranges_discard(struct ranges *set, struct range *range)
{
    ranges_remove(set, range);
    free(range);
}

/* The caller has checked that the tree has a range that is large enough. */
static struct range *first_fit(struct range *tree, size_t size)
{
    if (tree->left && tree->left->largest >= size)
        return first_fit(tree->left, size);
    return tree->size >= size ? tree : first_fit(tree->right, size);
}

uintptr_t ranges_take(struct ranges *free_list, size_t size)
{
    if (!free_list->root || free_list->root->largest < size)
        return 0;
    struct range *range = first_fit(free_list->root, size);
    uintptr_t start = range->start;
    if (range->size == size) {
        ranges_discard(free_list, range);
    } else {
        ranges_remove(free_list, range);
        range->start += size;
        range->size -= size;
        ranges_insert(free_list, range);
    }
    return start;
}

struct range *ranges_give(struct ranges *free_list, uintptr_t start, size_t size)
{
    struct range *before = ranges_find(free_list, start - 1);
    struct range *after = ranges_find(free_list, start + size);
    struct range *merged = xcalloc(1, sizeof *merged);
    merged->start = before ? before->start : start;
    merged->size = (after ? range_end(after) : start + size) - merged->start;
    if (before)
        ranges_discard(free_list, before);
    if (after)
        ranges_discard(free_list, after);
    ranges_insert(free_list, merged);
    return merged;
}
