/* A block's private shadow memory for global memory, covering its accesses since the last barrier.
 * It serves to find races among the block's own threads, which the one global cell for each word
 * has no room for. Most regions are only read, so loads are deferred until the block stores to
 * their region. */
#include "engine/check/checker.h"

/* What goes beyond these limits is not recorded, which can only hide a race. */
enum { MAX_LINES = 1 << 14, MAX_DEFERRED_LOADS = 2048, MAX_WRITTEN_REGIONS = 32, FIRST_SLOTS = 64 };

struct line_slot {
    uint64_t line;
    uint32_t since; /* the barrier after which it was filled; older slots are free */
    uint32_t index;
};

static struct line_slot *slot_for(const struct block_shadow *block_shadow, uint64_t line,
                                  uint32_t since)
{
    for (uint64_t at = line * 0x9e3779b97f4a7c15 >> 32;; at++) {
        struct line_slot *slot = &block_shadow->slots[at & (block_shadow->slot_count - 1)];
        if (slot->since != since || slot->line == line)
            return slot;
    }
}

static void grow(struct block_shadow *block_shadow, uint32_t since)
{
    struct line_slot *old = block_shadow->slots;
    uint32_t old_count = block_shadow->slot_count;
    block_shadow->slot_count = old_count ? 2 * old_count : FIRST_SLOTS;
    block_shadow->slots = xcalloc(block_shadow->slot_count, sizeof *block_shadow->slots);
    for (uint32_t i = 0; i < old_count; i++)
        if (old[i].since == since)
            *slot_for(block_shadow, old[i].line, since) = old[i];
    free(old);
    block_shadow->lines = xreallocarray(block_shadow->lines, block_shadow->slot_count / 2,
                                        sizeof *block_shadow->lines);
}

/* A line that is reused needs no clearing, since its cells are older than the barrier. */
struct block_shadow_line *block_shadow_find_line(struct checker *checker, uint64_t line)
{
    struct block_shadow *block_shadow = &checker->block_shadow;
    uint32_t since = checker->order->last_barrier;
    if (block_shadow->line_count == block_shadow->slot_count / 2 &&
        block_shadow->line_count < MAX_LINES)
        grow(block_shadow, since);
    struct line_slot *slot = slot_for(block_shadow, line, since);
    if (slot->since != since) {
        if (block_shadow->line_count == MAX_LINES)
            return NULL;
        if (block_shadow->line_count == block_shadow->cleared_lines)
            memset(&block_shadow->lines[block_shadow->cleared_lines++], 0,
                   sizeof *block_shadow->lines);
        *slot = (struct line_slot){line, since, block_shadow->line_count++};
    }
    return &block_shadow->lines[slot->index];
}

static bool is_written(const struct block_shadow *block_shadow, const struct region *region)
{
    VEC_EACH (written, &block_shadow->written)
        if (*written == region)
            return true;
    return block_shadow->written.count == MAX_WRITTEN_REGIONS;
}

bool block_shadow_first_write(struct checker *checker, const struct region *region)
{
    if (is_written(&checker->block_shadow, region))
        return false;
    VEC_PUSH(&checker->block_shadow.written, region);
    return true;
}

bool block_shadow_defer_load(struct warp *warp, const struct step *step,
                             const struct region *region, uint32_t lanes, const uint64_t *addresses,
                             int64_t offset)
{
    struct checker *checker = checker_of(warp);
    struct block_shadow *block_shadow = &checker->block_shadow;
    if (is_written(block_shadow, region))
        return false;
    if (block_shadow->load_count == MAX_DEFERRED_LOADS)
        return true;
    if (block_shadow->load_count == block_shadow->load_capacity) {
        block_shadow->load_capacity = MAX(2 * block_shadow->load_capacity, 16U);
        block_shadow->loads = xreallocarray(block_shadow->loads, block_shadow->load_capacity,
                                            sizeof *block_shadow->loads);
    }
    struct deferred_global_load *load = &block_shadow->loads[block_shadow->load_count++];
    memcpy(load->addresses, addresses, sizeof load->addresses);
    load->offset = offset;
    load->region = region;
    load->step = step;
    load->time = checker->order->now;
    load->warp = warp->index;
    load->lanes = lanes;
    return true;
}

void block_shadow_pass_barrier(struct checker *checker)
{
    checker->block_shadow.line_count = checker->block_shadow.load_count = 0;
}

void block_shadow_free(struct checker *checker)
{
    struct block_shadow *block_shadow = &checker->block_shadow;
    free(block_shadow->slots);
    free(block_shadow->lines);
    free(block_shadow->loads);
    VEC_FREE(&block_shadow->written);
    *block_shadow = (struct block_shadow){0};
}
