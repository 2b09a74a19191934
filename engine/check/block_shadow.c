/* A block's private shadow memory for global memory, covering its accesses since the last barrier.
 * It serves to find races among the block's own threads, which the one global cell for each word
 * has no room for. Most regions are only read, so loads are deferred until the block stores to
 * their region. */
#include "engine/check/checker.h"

/* What goes beyond these limits is not recorded, which can only hide a race. */
enum { MAX_LINES = 1 << 14, MAX_NOTED_LOADS = 2048, MAX_WRITTEN_REGIONS = 32, FIRST_SLOTS = 64 };

struct line_slot {
    uint64_t line;
    uint32_t since; /* the barrier after which it was filled; older slots are free */
    uint32_t index;
};

static struct line_slot *slot_for(const struct recent *recent, uint64_t line, uint32_t since)
{
    for (uint64_t at = line * 0x9e3779b97f4a7c15 >> 32;; at++) {
        struct line_slot *slot = &recent->slots[at & (recent->slot_count - 1)];
        if (slot->since != since || slot->line == line)
            return slot;
    }
}

static void grow(struct recent *recent, uint32_t since)
{
    struct line_slot *old = recent->slots;
    uint32_t old_count = recent->slot_count;
    recent->slot_count = old_count ? 2 * old_count : FIRST_SLOTS;
    recent->slots = xcalloc(recent->slot_count, sizeof *recent->slots);
    for (uint32_t i = 0; i < old_count; i++)
        if (old[i].since == since)
            *slot_for(recent, old[i].line, since) = old[i];
    free(old);
    recent->lines = xreallocarray(recent->lines, recent->slot_count / 2, sizeof *recent->lines);
}

/* A line that is reused needs no clearing, since its cells are older than the barrier. */
struct recent_line *recent_find_line(struct checker *checker, uint64_t line)
{
    struct recent *recent = &checker->recent;
    uint32_t since = checker->order->last_barrier;
    if (recent->line_count == recent->slot_count / 2 && recent->line_count < MAX_LINES)
        grow(recent, since);
    struct line_slot *slot = slot_for(recent, line, since);
    if (slot->since != since) {
        if (recent->line_count == MAX_LINES)
            return NULL;
        if (recent->line_count == recent->cleared_lines)
            memset(&recent->lines[recent->cleared_lines++], 0, sizeof *recent->lines);
        *slot = (struct line_slot){line, since, recent->line_count++};
    }
    return &recent->lines[slot->index];
}

static bool is_written(const struct recent *recent, const struct region *region)
{
    VEC_EACH (written, &recent->written)
        if (*written == region)
            return true;
    return recent->written.count == MAX_WRITTEN_REGIONS;
}

bool recent_first_write(struct checker *checker, const struct region *region)
{
    if (is_written(&checker->recent, region))
        return false;
    VEC_PUSH(&checker->recent.written, region);
    return true;
}

bool recent_note_load(struct warp *warp, const struct step *step, const struct region *region,
                      uint32_t lanes, const uint64_t *addresses, int64_t offset)
{
    struct checker *checker = checker_of(warp);
    struct recent *recent = &checker->recent;
    if (is_written(recent, region))
        return false;
    if (recent->load_count == MAX_NOTED_LOADS)
        return true;
    if (recent->load_count == recent->load_capacity) {
        recent->load_capacity = MAX(2 * recent->load_capacity, 16U);
        recent->loads = xreallocarray(recent->loads, recent->load_capacity, sizeof *recent->loads);
    }
    struct noted_load *load = &recent->loads[recent->load_count++];
    memcpy(load->addresses, addresses, sizeof load->addresses);
    load->offset = offset;
    load->region = region;
    load->step = step;
    load->time = checker->order->now;
    load->warp = warp->index;
    load->lanes = lanes;
    return true;
}

void recent_pass_barrier(struct checker *checker)
{
    checker->recent.line_count = checker->recent.load_count = 0;
}

void recent_free(struct checker *checker)
{
    struct recent *recent = &checker->recent;
    free(recent->slots);
    free(recent->lines);
    free(recent->loads);
    VEC_FREE(&recent->written);
    *recent = (struct recent){0};
}
