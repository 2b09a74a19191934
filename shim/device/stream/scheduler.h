/* Tracks the queued commands, what each must wait for, and which may run next. No call takes time
 * in proportion to the number of streams. Under --streams late, a command runs only once a wait has
 * demanded it. The caller holds the queues' lock. */
#pragma once

#include <stdatomic.h>

#include "base/list.h"
#include "base/vec.h"
#include "shim/device/stream/stream.h"

/* The bits of a fence's `kinds`. */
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
    atomic_bool is_done; /* set just before the command is released */
    bool is_awaited;     /* a thread waits for it, and must be woken when it ends */

    /* The rest is private to the scheduler. */
    struct fence after;
    struct stream_queue *queue;
    struct stream_task *previous; /* in its queue */
    struct list_link in_group;
    struct list blocked; /* the queues to look at again when this task ends */

    /* Only for --streams late. */
    uint64_t newest_work; /* its seqno, or for an event that of the newest work that it follows */
    uint64_t run_order;   /* its place among the demanded tasks; 0 until it is demanded */
    /* For a legacy task: the blocking streams' work since the previous one. */
    VEC(struct fence) implied;
};

void scheduler_init_device(struct device *device);

/* Takes over a task from malloc, whose seqno is the highest yet. scheduler_remove() frees it. */
void scheduler_add(struct stream_task *task, const struct stream *stream, struct fence after);

/* Whether scheduler_take() has a task to give. A late task counts only once it has been
 * demanded. */
bool scheduler_has_runnable(void);
struct stream_task *scheduler_take(void);
void scheduler_remove(struct stream_task *taken);
/* Whether any task is free to start, demanded or not. */
bool scheduler_can_advance(void);

/* Returns a task that keeps the fence from being reached, or NULL. */
struct stream_task *scheduler_blocker(struct fence fence);

/* Schedules the late work that the fence needs. Returns false if all of it was scheduled
 * already. */
bool scheduler_demand(struct fence fence);
/* Demands every queued command that may block. */
void scheduler_demand_may_block(void);
/* Notes a poll of this task's stream. Returns whether there has been another since the stream last
 * had a task scheduled. */
bool scheduler_note_poll(const struct stream_task *blocker);

size_t scheduler_queue_length(const struct stream *stream);
/* The seqno of the task that has `index` others ahead of it in the stream. */
uint64_t scheduler_seqno_at(const struct stream *stream, size_t index);

void scheduler_visit(void (*visit)(const struct stream_task *task, void *context), void *context);
