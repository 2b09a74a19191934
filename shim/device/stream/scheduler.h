/* The commands that are queued, what each must wait for, and which may run next. No call goes
 * through all the streams. The caller locks. */
#pragma once

#include <stdatomic.h>

#include "base/list.h"
#include "base/vec.h"
#include "shim/device/stream/stream.h"

/* The bits of a mark's `kinds`. */
enum stream_kind { LEGACY = 1, BLOCKING = 2, NON_BLOCKING = 4, ALL_STREAM_KINDS = 7 };

static inline enum stream_kind stream_kind(const struct stream *stream)
{
    return stream_is_legacy(stream) ? LEGACY : stream->non_blocking ? NON_BLOCKING : BLOCKING;
}

static inline unsigned kinds_ordered_with(enum stream_kind kind)
{
    return kind == LEGACY ? BLOCKING : kind == BLOCKING ? LEGACY : 0;
}

struct task {
    uint64_t ticket;
    struct device *device;
    struct command command;
    atomic_bool is_done; /* after which the command is released */
    bool is_awaited;     /* by a thread, which must be told of its end */

    /* The rest is the backlog's own. */
    struct mark after;
    struct queue *queue;
    struct task *previous; /* in its queue */
    struct list_link in_lane;
    struct list blocked; /* the queues that are looked at again when it ends */

    /* For late work. */
    uint64_t newest_work;     /* its ticket, or for an event that of the newest work it follows */
    uint64_t turn;            /* 0 until it is wanted */
    VEC(struct mark) implied; /* in the legacy stream, the blocking work since its last task */
};

void scheduler_init_device(struct device *device);

/* Keeps a task from malloc, whose ticket is the highest yet, until `backlog_remove` frees it. */
void backlog_add(struct task *task, const struct stream *stream, struct mark after);

/* Whether `backlog_take` has a task to give. Late work must have been wanted. */
bool backlog_has_runnable(void);
struct task *backlog_take(void);
void backlog_remove(struct task *taken);
/* Whether any task is free to start, wanted or not. */
bool backlog_can_advance(void);

/* A task that keeps the mark from being reached, or NULL. */
struct task *backlog_blocker(struct mark mark);

/* Gives turns to the late work that the mark needs. False if all of it had them already. */
bool backlog_want(struct mark mark);
/* Does so for every exchange between the ranks of a communicator. */
void backlog_want_exchanges(void);
/* Whether the program has asked about this task's stream before, since it was last given a turn. */
bool backlog_note_poll(const struct task *blocker);

size_t backlog_length(const struct stream *stream);
/* Of the task that has `index` others ahead of it in the stream. */
uint64_t backlog_ticket_at(const struct stream *stream, size_t index);

void backlog_visit(void (*visit)(const struct task *task, void *context), void *context);
