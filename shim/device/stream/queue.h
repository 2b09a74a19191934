/* Work that is not done by the time stream_submit() returns. A stream has a queue for as long as it
 * has such work, and threads of ours run what is at the heads. */
#pragma once

#include "shim/device/stream/fence.h"

struct command;
struct device;
struct stream;

/* One load. */
bool queues_are_empty(void);

/* Whether a command that joined the stream now would have queued work ahead of it. */
bool queue_has_work_ahead(const struct stream *stream);

/* Keeps a copy of the command, to run in its turn and not before `after`. */
struct fence queue_push(const struct stream *stream, struct device *device,
                        const struct command *command, struct fence after);

/* Waits while the stream's queue is full. */
void queue_make_room(const struct stream *stream);

/* What synchronising each has to wait for. */
struct fence fence_of_stream(const struct stream *stream);
struct fence fence_of_device(const struct device *device);
struct fence fence_of_sequence(const struct command_sequence *sequence);

bool fence_is_reached(struct fence fence);

/* The same for a program that asks. If it goes on asking, the answer changes. */
bool fence_poll(struct fence fence);

/* On a thread that runs commands, these return at once: it would be waiting for itself. */
void fence_wait(struct fence fence);
bool fence_wait_for(struct fence fence, uint64_t nanoseconds);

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
