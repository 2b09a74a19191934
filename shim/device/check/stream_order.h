/* For --check=stream: the happens-before order among streams and the host, as CUDA promises it,
 * whatever order the work really runs in. Where it cannot be exact it assumes more order, which
 * hides races but invents none. Not thread-safe. */
#pragma once

#include "shim/device/stream/vector_clock.h"

struct device;
struct stream;

/* An activity is one piece of work with its vector clock. It lasts until the work has finished and
 * the history holds none of its accesses. */
struct activity {
    size_t references;
    unsigned chain;
    struct vector_clock clock;      /* includes the activity itself */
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

/* Creates an activity that comes after `clock`, and advances the clock past it. The caller gets a
 * reference. */
struct activity *activity_create(struct vector_clock *clock);
void activity_release(struct activity *activity);

/* Both add to `clock`. The first adds what new work in the stream comes after, and the second what
 * synchronising the stream waits for. */
void order_before_work(const struct stream *stream, struct vector_clock *clock);
void order_at_end_of(const struct stream *stream, struct vector_clock *clock);
/* Makes the stream's later work come after `clock`. */
void order_after_work(struct stream *stream, const struct vector_clock *clock);
/* A clock that comes after all the work that has been submitted to the device. */
const struct vector_clock *order_of_device(const struct device *device);

/* Makes the host come after `clock`, and returns false if it did already. All the host's threads
 * share one clock, since we do not see how they synchronise. */
bool order_host_learns(const struct vector_clock *clock);
const struct vector_clock *order_of_host(void);

/* Settles the work in `clock`. Settled work counts as preceding everything, even work that has its
 * clock already. That stands for order which shows only as the work runs, as when one kernel waits
 * for another's flag. */
void order_settle(const struct vector_clock *clock);
bool order_is_settled(const struct activity *activity);
bool order_precedes_host(const struct activity *activity);
/* A number that changes whenever the answer of order_precedes_host() may have. */
uint64_t order_version(void);

/* These bracket the time from taking a clock until the work that has it is finished. Outside all
 * such times, whatever the host comes after is settled. */
void order_work_begins(void);
void order_work_ends(void);
