/* Keeps vector clocks for each device's kinds of stream and for the host, and assigns each activity
 * to a chain. */
#include "shim/device/check/stream_order.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "shim/device/stream/stream.h"

struct device_order {
    /* Each comes after the work in the device's streams of that kind. */
    struct vector_clock blocking, legacy, all;
};

/* Per process, since the host and events order work across devices. */
static struct process_order {
    struct vector_clock chain_ends, host, settled;
    uint64_t last_time, version;
    size_t holds;
} order;

void order_init_device(struct device *device)
{
    device->order = xcalloc(1, sizeof *device->order);
}

/* Chooses the chain for new work. Of the chains whose last work `clock` comes after, it takes the
 * newest, which is most often the stream's own. If there is none, the work is taken to come after
 * the oldest chain. */
static unsigned choose_chain(const struct vector_clock *clock)
{
    unsigned newest = CHAINS, oldest = 0;
    for (unsigned i = 0; i < CHAINS; i++) {
        uint64_t end = order.chain_ends.of[i];
        if (clock->of[i] == end && (newest == CHAINS || end > order.chain_ends.of[newest]))
            newest = i;
        if (end < order.chain_ends.of[oldest])
            oldest = i;
    }
    return newest == CHAINS ? oldest : newest;
}

struct activity *activity_create(struct vector_clock *clock)
{
    struct activity *activity = xcalloc(1, sizeof *activity);
    activity->references = 1;
    activity->chain = choose_chain(clock);
    clock->of[activity->chain] = order.chain_ends.of[activity->chain] = ++order.last_time;
    activity->clock = *clock;
    return activity;
}

void activity_release(struct activity *activity)
{
    if (!--activity->references)
        free(activity);
}

/* CUDA describes work in the legacy stream as making each blocking stream wait for it, even an
 * empty one. */
void order_at_end_of(const struct stream *stream, struct vector_clock *clock)
{
    const struct device_order *device = stream->device->order;
    clock_join(clock, &stream->clock);
    if (!stream->non_blocking)
        clock_join(clock, stream_is_legacy(stream) ? &device->blocking : &device->legacy);
}

void order_before_work(const struct stream *stream, struct vector_clock *clock)
{
    order_at_end_of(stream, clock);
    clock_join(clock, &order.host);
}

void order_after_work(struct stream *stream, const struct vector_clock *clock)
{
    struct device_order *device = stream->device->order;
    clock_join(&stream->clock, clock);
    clock_join(&device->all, clock);
    if (!stream->non_blocking)
        clock_join(stream_is_legacy(stream) ? &device->legacy : &device->blocking, clock);
}

const struct vector_clock *order_of_device(const struct device *device)
{
    return &device->order->all;
}

bool order_host_learns(const struct vector_clock *clock)
{
    if (clock_includes(&order.host, clock))
        return false;
    clock_join(&order.host, clock);
    if (!order.holds)
        clock_join(&order.settled, &order.host);
    order.version++;
    return true;
}

const struct vector_clock *order_of_host(void)
{
    return &order.host;
}

void order_settle(const struct vector_clock *clock)
{
    order.version += !clock_includes(&order.settled, clock);
    clock_join(&order.settled, clock);
}

bool order_is_settled(const struct activity *activity)
{
    return clock_follows(&order.settled, activity);
}

bool order_precedes_host(const struct activity *activity)
{
    return clock_follows(&order.host, activity) || order_is_settled(activity);
}

uint64_t order_version(void)
{
    return order.version;
}

void order_work_begins(void)
{
    order.holds++;
}

void order_work_ends(void)
{
    if (!--order.holds)
        clock_join(&order.settled, &order.host);
}
