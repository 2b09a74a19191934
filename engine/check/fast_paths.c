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
INLINED bool stays_in_region(const struct warp *warp, const struct step *step,
                             const struct checked_step *checked, enum ir_space space, bool strided)
{
    uint64_t base = (uint64_t)step->imm;
    if (space != SPACE_GLOBAL)
        base += warp->block->special[step->window];
    return !(warp->active & ~lanes_inside(warp, checked->region, row_at(warp, checked->addresses),
                                          space == SPACE_GLOBAL, strided, base, checked->size));
}

static const struct step *check_global_bounds(struct warp *warp, const struct step *step)
{
    const struct checked_step *checked = checked_step_at(warp, step);
    bool is_safe = UNLIKELY(checked->region->stride)
                       ? stays_in_region(warp, step, checked, SPACE_GLOBAL, true)
                       : stays_in_region(warp, step, checked, SPACE_GLOBAL, false);
    return (LIKELY(is_safe) ? checked->run : hook_access)(warp, step);
}

static const struct step *check_shared_bounds(struct warp *warp, const struct step *step)
{
    const struct checked_step *checked = checked_step_at(warp, step);
    bool is_safe = stays_in_region(warp, step, checked, SPACE_SHARED, false);
    return (LIKELY(is_safe) ? checked->run : hook_access)(warp, step);
}

static const struct step *check_local_bounds(struct warp *warp, const struct step *step)
{
    const struct checked_step *checked = checked_step_at(warp, step);
    bool is_safe = stays_in_region(warp, step, checked, SPACE_LOCAL, true);
    return (LIKELY(is_safe) ? checked->run : hook_access)(warp, step);
}

/* A shared tile is mostly read between two barriers with no write in between. Such a load can only
 * race with a later write, so it is deferred until there is one. */
static const struct step *load_shared(struct warp *warp, const struct step *step)
{
    const struct checker *checker = checker_of(warp);
    const struct checked_step *checked = checked_step_at(warp, step);
    const struct region *region = checked->region;
    struct read_log *log = region->reads;
    if (region->written < region->size ||
        !stays_in_region(warp, step, checked, SPACE_SHARED, false) ||
        (log && (log->last_write >= checker->order->last_barrier || log->in_flight ||
                 log->count == log->capacity)))
        return hook_access(warp, step);
    if (log) {
        struct deferred_shared_load *read = &log->items[log->count++];
        memcpy(read->offsets, row_at(warp, checked->addresses), sizeof read->offsets);
        read->step = step;
        read->time = checker->order->now;
        read->warp = warp->index;
        read->lanes = warp->active;
    }
    if (UNLIKELY(checker->origin_count))
        taint_propagate(warp, step);
    return checked->run(warp, step);
}

/* Whether the shadow cell of each lane's word already holds a read from this launch, which another
 * read would not change. */
INLINED bool were_all_read(const struct warp *warp, const struct step *step,
                           const struct checked_step *checked)
{
    const struct region *region = checked->region;
    const uint64_t *addresses = row_at(warp, checked->addresses);
    const uint64_t bias = (uint64_t)step->imm - region->start / sizeof(uint32_t) * sizeof(uint32_t);
    const uint32_t first_epoch = (uint32_t)checker_of(warp)->launch->first_epoch;
    const uint64_t writes = (union shadow_cell){.mode = ACCESS_WRITES}.bits;
    uint64_t all_bits = 0;
    uint32_t oldest = UINT32_MAX;
    EACH_LANE (i) {
        uint64_t bits = region->race_shadow[(addresses[i] + bias) / sizeof(uint32_t)].bits;
        all_bits |= bits;
        oldest = MIN(oldest, (uint32_t)bits);
    }
    return oldest >= first_epoch && !(all_bits & writes);
}

/* The fast path for global loads of at most one word. Stencils and lookup tables read the same
 * words many times. */
static const struct step *load_global(struct warp *warp, const struct step *step)
{
    const struct checked_step *checked = checked_step_at(warp, step);
    const struct region *region = checked->region;
    bool is_known = warp->active == ALL_LANES && region->space == REGION_GLOBAL &&
                    region->written >= region->size && !checker_of(warp)->origin_count &&
                    stays_in_region(warp, step, checked, SPACE_GLOBAL, false) &&
                    (!region->race_shadow ||
                     (were_all_read(warp, step, checked) &&
                      block_shadow_defer_load(warp, step, region, ALL_LANES,
                                              row_at(warp, checked->addresses), step->imm)));
    return (is_known ? checked->run : hook_access)(warp, step);
}

const struct fast_paths IN_THIS_SET(fast_paths) = {
    .lanes_in = lanes_in,
    .check_bounds = {[SPACE_GLOBAL] = check_global_bounds,
                     [SPACE_SHARED] = check_shared_bounds,
                     [SPACE_LOCAL] = check_local_bounds},
    .load_shared = load_shared,
    .load_global = load_global,
};
