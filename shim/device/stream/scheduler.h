/* The commands that are queued, what each must wait for, and which may run next. No call goes
 * through all the streams. The caller locks. */
#pragma once

#include <stdatomic.h>

#include "base/list.h"
#include "base/vec.h"
#include "shim/device/stream/stream.h"

/* The bits of a mark's `kinds`. */
enum stream_kind {
    STREAM_KIND_LEGACY = 1,
    STREAM_KIND_BLOCKING = 2,
    STREAM_KIND_NON_BLOCKING = 4,
    ALL_STREAM_KINDS = 7
};

static inline enum stream_kind stream_kind(const struct stream *stream)
{
    return stream_is_legacy(stream) ? STREAM_KIND_LEGACY
           : stream->non_blocking   ? STREAM_KIND_NON_BLOCKING
                                    : STREAM_KIND_BLOCKING;
}

static inline unsigned kinds_ordered_with(enum stream_kind kind)
{
    return kind == STREAM_KIND_LEGACY     ? STREAM_KIND_BLOCKING
           : kind == STREAM_KIND_BLOCKING ? STREAM_KIND_LEGACY
                                          : 0;
}

struct stream_task {
    uint64_t seqno;
    struct device *device;
    struct command command;
    atomic_bool is_done; /* after which the command is released */
    bool is_awaited;     /* by a thread, which must be told of its end */

    /* The rest is the backlog's own. */
    struct fence after;
    struct stream_queue *queue;
    struct stream_task *previous; /* in its queue */
    struct list_link in_group;
    struct list blocked; /* the queues that are looked at again when it ends */

    /* For late work. */
    uint64_t newest_work;      /* its ticket, or for an event that of the newest work it follows */
    uint64_t run_order;        /* 0 until it is wanted */
    VEC(struct fence) implied; /* in the legacy stream, the blocking work since its last task */
};

void scheduler_init_device(struct device *device);

/* Keeps a task from malloc, whose ticket is the highest yet, until `scheduler_remove` frees it. */
void scheduler_add(struct stream_task *task, const struct stream *stream, struct fence after);

/* Whether `scheduler_take` has a task to give. Late work must have been wanted. */
bool scheduler_has_runnable(void);
struct stream_task *scheduler_take(void);
void scheduler_remove(struct stream_task *taken);
/* Whether any task is free to start, wanted or not. */
bool scheduler_can_advance(void);

/* A task that keeps the mark from being reached, or NULL. */
struct stream_task *scheduler_blocker(struct fence fence);

/* Gives turns to the late work that the mark needs. False if all of it had them already. */
bool scheduler_demand(struct fence fence);
/* Does so for every exchange between the ranks of a communicator. */
void scheduler_demand_may_block(void);
/* Whether the program has asked about this task's stream before, since it was last given a turn. */
bool scheduler_note_poll(const struct stream_task *blocker);

size_t scheduler_queue_length(const struct stream *stream);
/* Of the task that has `index` others ahead of it in the stream. */
uint64_t scheduler_seqno_at(const struct stream *stream, size_t index);

void scheduler_visit(void (*visit)(const struct stream_task *task, void *context), void *context);
