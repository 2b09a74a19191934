/* Happens-before within a thread block, by vector clocks. A warp releases and acquires as a whole,
 * and all synchronisation through memory shares one clock. So some races are missed, but no false
 * race is reported. */
#include "engine/check/checker.h"

static size_t clocks_bytes(const struct checker *checker)
{
    return sizeof *checker->order +
           warp_count(checker->block) * WARP_SIZE * sizeof *checker->order->lanes_known;
}

void clocks_create(struct checker *checker)
{
    if (checker->checks & CHECK_RACE)
        checker->order = xcalloc(1, clocks_bytes(checker));
}

/* Advances the block's clock. When the clock overflows, all earlier accesses are forgotten. */
static uint32_t tick(struct checker *checker)
{
    struct block_order *order = checker->order;
    if (UNLIKELY(order->now == IN_FLIGHT - 1)) {
        block_shadow_free(checker);
        memset(order, 0, clocks_bytes(checker));
        order->last_barrier = 1;
        VEC_EACH (region, &checker->regions)
            if (region->race_shadow) {
                memset(region->race_shadow, 0, region->race_shadow_bytes);
                region->reads->count = region->reads->last_write = 0;
            }
    }
    return ++order->now;
}

void clocks_pass_barrier(struct checker *checker)
{
    if (checker->order)
        checker->order->last_barrier = tick(checker);
}

static void join(uint32_t *restrict to, const uint32_t *restrict from)
{
    _Static_assert((int)MAX_WARPS == WARP_SIZE, "clocks of warps and of lanes are alike");
    for (unsigned i = 0; i < MAX_WARPS; i++)
        to[i] = MAX(to[i], from[i]);
}

void clocks_release(struct checker *checker, unsigned warp, struct warp_vector_clock *to)
{
    uint32_t now = tick(checker);
    join(to->of, checker->order->known[warp].of);
    to->of[warp] = now;
}

void clocks_acquire(struct checker *checker, unsigned warp, const struct warp_vector_clock *from)
{
    join(checker->order->known[warp].of, from->of);
}

void clocks_sync_lanes(struct checker *checker, const struct warp *warp, uint32_t lanes)
{
    struct block_order *order = checker->order;
    if (!order)
        return;
    uint32_t now = tick(checker);
    if (lanes == warp->live) {
        order->known[warp->index].of[warp->index] = now;
        return;
    }
    uint32_t common[WARP_SIZE] = {0};
    EACH_BIT (lane, lanes) {
        join(common, order->lanes_known[thread_of(warp, lane)]);
        common[lane] = now;
    }
    EACH_BIT (lane, lanes)
        memcpy(order->lanes_known[thread_of(warp, lane)], common, sizeof common);
}

bool clocks_precedes(const struct block_order *order, union shadow_cell earlier, uint32_t thread)
{
    unsigned warp = thread / WARP_SIZE, earlier_warp = earlier.thread / WARP_SIZE;
    if (earlier.time == IN_FLIGHT)
        return false;
    return earlier.thread == thread || earlier.time < order->last_barrier ||
           earlier.time < order->known[warp].of[earlier_warp] ||
           (warp == earlier_warp &&
            earlier.time < order->lanes_known[thread][earlier.thread % WARP_SIZE]);
}
