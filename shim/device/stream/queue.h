/* Work that is not done by the time `submit` returns. A stream has a queue for as long as it has
 * such work, and threads of ours run what is at the heads. */
#pragma once

#include "shim/device/stream/fence.h"

struct command;
struct device;
struct stream;

/* One load. */
bool queues_are_empty(void);

/* Whether a command that joined the stream now would have queued work ahead of it. */
bool queue_is_in_the_way(const struct stream *stream);

/* Keeps a copy of the command, to run in its turn and not before `after`. */
struct mark queue_push(const struct stream *stream, struct device *device,
                       const struct command *command, struct mark after);

/* Waits while the stream's queue is full. */
void queue_make_room(const struct stream *stream);

/* What synchronising each has to wait for. */
struct mark mark_of_stream(const struct stream *stream);
struct mark mark_of_device(const struct device *device);
struct mark fence_of_sequence(const struct command_sequence *sequence);

bool mark_is_reached(struct mark mark);

/* The same for a program that asks. If it goes on asking, the answer changes. */
bool mark_poll(struct mark mark);

/* On a thread that runs commands, these return at once: it would be waiting for itself. */
void mark_wait(struct mark mark);
bool mark_wait_for(struct mark mark, uint64_t nanoseconds);

/* For when code is unloaded or the process ends. It gives up on work that has stalled. */
void queues_finish(void);

/* The process is about to end. If that drops work, this names it and gives true, and
 * queues_finish() waits no more until queues_resume(). A signal handler may call it. */
bool queues_abandon(void);
void queues_resume(void);

bool queue_runs_on_this_thread(void);

/* For a command that is running: whether no other can run, and some thread is waiting, without a
 * limit, for work. */
bool queues_are_awaited_and_blocked(void);
