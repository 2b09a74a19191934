/* The checker's vectorised fast paths, which most accesses take: they stay within the region that
 * the instruction last accessed. This file is built once for each SIMD instruction set. */
#include "engine/check/checker.h"
#include "engine/interp/simd/rows.h"

/* Returns the lanes whose access lies in the region. Shared and local addresses have 32 bits, and
 * only local memory has a stride. */
INLINED uint32_t lanes_inside(const struct warp *warp, const struct region *region, const void *row,
                              bool wide, bool strided, uint64_t base, unsigned size)
{
    size_t room = region->size;
    if (room < size)
        return 0;
    uint32_t stride = strided ? region->stride : 0;
    uint64_t bias = base - region->start - (uint64_t)thread_of(warp, 0) * stride,
             limit = room - size;
    _Alignas(64) uint32_t inside[WARP_SIZE];
    if (wide)
        EACH_LANE (i)
            inside[i] = -(uint32_t)(((const uint64_t *)row)[i] + bias - i * stride <= limit);
    else
        EACH_LANE (i)
            inside[i] = -(uint32_t)(((const uint32_t *)row)[i] + (uint32_t)bias - i * stride <=
                                    (uint32_t)limit);
    return lanes_true(inside);
}

static uint32_t lanes_in(const struct warp *warp, const struct region *region,
                         const uint64_t *addresses, unsigned size)
{
    return region->stride ? lanes_inside(warp, region, addresses, true, true, 0, size)
                          : lanes_inside(warp, region, addresses, true, false, 0, size);
}

/* Whether the step is still within the region that it last accessed. */
INLINED bool stays(const struct warp *warp, const struct step *step, const struct post *post,
                   enum ir_space space, bool strided)
{
    uint64_t base = (uint64_t)step->imm;
    if (space != SPACE_GLOBAL)
        base += warp->block->special[step->window];
    return !(warp->active & ~lanes_inside(warp, post->region, row_at(warp, post->addresses),
                                          space == SPACE_GLOBAL, strided, base, post->size));
}

static const struct step *bound_global(struct warp *warp, const struct step *step)
{
    const struct post *post = post_at(warp, step);
    bool is_safe = UNLIKELY(post->region->stride) ? stays(warp, step, post, SPACE_GLOBAL, true)
                                                  : stays(warp, step, post, SPACE_GLOBAL, false);
    return (LIKELY(is_safe) ? post->run : watch_access)(warp, step);
}

static const struct step *bound_shared(struct warp *warp, const struct step *step)
{
    const struct post *post = post_at(warp, step);
    bool is_safe = stays(warp, step, post, SPACE_SHARED, false);
    return (LIKELY(is_safe) ? post->run : watch_access)(warp, step);
}

static const struct step *bound_local(struct warp *warp, const struct step *step)
{
    const struct post *post = post_at(warp, step);
    bool is_safe = stays(warp, step, post, SPACE_LOCAL, true);
    return (LIKELY(is_safe) ? post->run : watch_access)(warp, step);
}

/* A shared tile is mostly read between two barriers with no write in between. Such a load can only
 * race with a later write, so it is deferred until there is one. */
static const struct step *load_shared(struct warp *warp, const struct step *step)
{
    const struct checker *checker = checker_of(warp);
    const struct post *post = post_at(warp, step);
    const struct region *region = post->region;
    struct read_log *log = region->reads;
    if (region->written < region->size || !stays(warp, step, post, SPACE_SHARED, false) ||
        (log && (log->last_write >= checker->order->last_barrier || log->in_flight ||
                 log->count == log->capacity)))
        return watch_access(warp, step);
    if (log) {
        struct noted_read *read = &log->items[log->count++];
        memcpy(read->offsets, row_at(warp, post->addresses), sizeof read->offsets);
        read->step = step;
        read->time = checker->order->now;
        read->warp = warp->index;
        read->lanes = warp->active;
    }
    if (UNLIKELY(checker->origin_count))
        taint_follow(warp, step);
    return post->run(warp, step);
}

/* Whether the shadow cell of each lane's word already holds a read from this launch, which another
 * read would not change. */
INLINED bool were_all_read(const struct warp *warp, const struct step *step,
                           const struct post *post)
{
    const struct region *region = post->region;
    const uint64_t *addresses = row_at(warp, post->addresses);
    const uint64_t bias = (uint64_t)step->imm - region->start / sizeof(uint32_t) * sizeof(uint32_t);
    const uint32_t first_epoch = (uint32_t)checker_of(warp)->launch->first_epoch;
    const uint64_t writes = (union access_record){.mode = ACCESS_WRITES}.bits;
    uint64_t all_bits = 0;
    uint32_t oldest = UINT32_MAX;
    EACH_LANE (i) {
        uint64_t bits = region->history[(addresses[i] + bias) / sizeof(uint32_t)].bits;
        all_bits |= bits;
        oldest = MIN(oldest, (uint32_t)bits);
    }
    return oldest >= first_epoch && !(all_bits & writes);
}

/* The fast path for global loads of at most one word. Stencils and lookup tables read the same
 * words many times. */
static const struct step *load_global(struct warp *warp, const struct step *step)
{
    const struct post *post = post_at(warp, step);
    const struct region *region = post->region;
    bool is_known =
        warp->active == ALL_LANES && region->space == REGION_GLOBAL &&
        region->written >= region->size && !checker_of(warp)->origin_count &&
        stays(warp, step, post, SPACE_GLOBAL, false) &&
        (!region->history || (were_all_read(warp, step, post) &&
                              recent_note_load(warp, step, region, ALL_LANES,
                                               row_at(warp, post->addresses), step->imm)));
    return (is_known ? post->run : watch_access)(warp, step);
}

const struct short_cuts IN_THIS_SET(short_cuts) = {
    .lanes_in = lanes_in,
    .bound =
        {[SPACE_GLOBAL] = bound_global, [SPACE_SHARED] = bound_shared, [SPACE_LOCAL] = bound_local},
    .load_shared = load_shared,
    .load_global = load_global,
};
