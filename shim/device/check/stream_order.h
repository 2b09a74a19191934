/* Happens-before among streams and the host, as CUDA promises it and whatever order the work really
 * runs in. Where it cannot be exact it assumes more order, which hides races but invents none.
 * Not thread-safe. */
#pragma once

#include "shim/device/stream/vector_clock.h"

struct device;
struct stream;

/* One piece of work, for as long as it has yet to finish or an access of its is on record. */
struct activity {
    size_t references;
    unsigned chain;
    struct vector_clock clock;      /* which includes the activity itself */
    const struct access_site *site; /* says what kind of work it is */
    struct backtrace *origin;
};

static inline uint64_t activity_time(const struct activity *activity)
{
    return activity->clock.of[activity->chain];
}

static inline bool clock_follows(const struct vector_clock *clock, const struct activity *activity)
{
    return clock->of[activity->chain] >= activity_time(activity);
}

void order_init_device(struct device *device);

/* Makes an activity that follows `clock`, and moves the clock past it. The caller has a reference.
 */
struct activity *activity_create(struct vector_clock *clock);
void activity_release(struct activity *activity);

/* Both add to `clock`: what new work in the stream follows, and what synchronising it waits for. */
void order_before_work(const struct stream *stream, struct vector_clock *clock);
void order_at_end_of(const struct stream *stream, struct vector_clock *clock);
/* The stream's later work follows `clock`. */
void order_after_work(struct stream *stream, const struct vector_clock *clock);
/* Follows all the work that has been submitted to the device. */
const struct vector_clock *order_of_device(const struct device *device);

/* All the host's threads share one clock, since we do not see how they synchronise. False if it had
 * included this already. */
bool order_host_learns(const struct vector_clock *clock);
const struct vector_clock *order_of_host(void);

/* Settled work counts as preceding everything, even work that has its clock already. That stands
 * for order which shows only as the work runs, as when one kernel waits for another's flag. */
void order_settle(const struct vector_clock *clock);
bool order_is_settled(const struct activity *activity);
bool order_precedes_host(const struct activity *activity);
/* Changes whenever the answer of that last one may have. */
uint64_t order_version(void);

/* These bracket the time from taking a clock until the work that has it is finished. Outside all
 * such times, what the host follows is settled. */
void order_work_begins(void);
void order_work_ends(void);
