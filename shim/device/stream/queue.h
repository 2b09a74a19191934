/* Queues hold the work that is not done by the time stream_submit() returns. A stream has a queue
 * for as long as it has such work. Threads of ours, the runners, run the commands at the heads.
 * This header also has the operations on fences. */
#pragma once

#include "shim/device/stream/fence.h"

struct command;
struct device;
struct stream;

/* Costs one load. */
bool queues_are_empty(void);

/* Whether a command that joined the stream now would have queued work ahead of it. */
bool queue_has_work_ahead(const struct stream *stream);

/* Queues a retained copy of the command, which will not start before `after` is reached. Returns
 * the fence of its end. */
struct fence queue_push(const struct stream *stream, struct device *device,
                        const struct command *command, struct fence after);

/* Waits while the stream's queue is full. */
void queue_make_room(const struct stream *stream);

/* Each gives the fence that stands for all the work so far in a stream, a device or a sequence. */
struct fence fence_of_stream(const struct stream *stream);
struct fence fence_of_device(const struct device *device);
struct fence fence_of_sequence(const struct command_sequence *sequence);

bool fence_is_reached(struct fence fence);

/* fence_is_reached() for a program that polls. Under --streams late, repeated polling starts the
 * work, so that the answer does change. */
bool fence_poll(struct fence fence);

/* These wait for a fence. On a runner they return at once, since it could be waiting for itself. */
void fence_wait(struct fence fence);
bool fence_wait_for(struct fence fence, uint64_t nanoseconds);

/* Waits for all queued work, before code is unloaded or the process ends. Gives up on work that has
 * stalled. */
void queues_finish(void);

/* Call this when the process is about to end. If that would drop work, it names the work and
 * returns true, and queues_finish() waits no more until queues_resume(). A signal handler may call
 * it. */
bool queues_abandon(void);
void queues_resume(void);

bool queue_runs_on_this_thread(void);

/* Asked by a running command: whether no other command can run, while some thread waits without a
 * time limit for queued work. */
bool queues_are_awaited_and_blocked(void);
