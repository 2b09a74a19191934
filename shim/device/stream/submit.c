/* Decides where each command goes: into a graph, into a queue, or straight to command_run() on the
 * calling thread, which is the usual case. */
#include "shim/device/stream/submit.h"

#include <stdatomic.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/threads/lock.h"
#include "shim/device/checks.h"
#include "shim/device/stream/capture_rules.h"
#include "shim/device/stream/device_sync.h"
#include "shim/device/stream/observer.h"
#include "shim/device/stream/queue.h"

/* Per process: nanoseconds, for streams_wait_limit(). */
static _Atomic uint64_t wait_limit = 2 * SECOND;

/* Takes the locks under which a command runs. Threads that share a stream rely on it to run their
 * commands one at a time. */
static void lock_stream(struct stream *stream)
{
    if (stream_is_legacy(stream)) {
        rwlock_write(&stream->device->streams->exclusion);
    } else {
        mutex_lock(&stream->run_lock);
        if (!stream->non_blocking)
            rwlock_read(&stream->device->streams->exclusion);
    }
}

static void unlock_stream(struct stream *stream)
{
    if (!stream->non_blocking)
        rwlock_unlock(&stream->device->streams->exclusion);
    if (!stream_is_legacy(stream))
        mutex_unlock(&stream->run_lock);
}

static bool must_queue(const struct stream *stream)
{
    return options()->streams != STREAMS_SYNC ||
           (!queues_are_empty() && queue_has_work_ahead(stream));
}

bool stream_would_queue(const struct stream *stream)
{
    return checks_streams() || must_queue(stream);
}

uint64_t streams_wait_limit(void)
{
    return options()->streams == STREAMS_SYNC ? wait_limit : 0;
}

void streams_halve_wait_limit(void)
{
    wait_limit = wait_limit / 2;
}

/* Under --streams sync, and while --check=stream watches the host, waits for a queued command as
 * long as the wait limit allows. */
static void wait_up_to_limit(const struct command *command, struct fence done)
{
    static atomic_flag explained = ATOMIC_FLAG_INIT;
    uint64_t limit =
        order_observer && order_observer->watches_host() ? wait_limit : streams_wait_limit();
    if (!limit || command_may_block(command) || fence_wait_for(done, limit))
        return;
    streams_halve_wait_limit();
    if (options()->streams == STREAMS_SYNC && command->may_wait_for_host && limit >= SECOND &&
        !atomic_flag_test_and_set(&explained))
        log_message("a %s has not returned, and may be waiting for the thread that "
                    "enqueued it, which now goes on; --streams async avoids this delay",
                    command->ops->kind == COMMAND_HOST_FUNCTION ? "host function"
                                                                : "wait for a value");
}

/* Gives the device's queued work time to run before a free. A free that overtook another stream's
 * work would leave --check=stream nothing to compare. */
static void let_work_precede_free(const struct device *device)
{
    if (!queues_are_empty() && !fence_wait_for(fence_of_device(device), wait_limit))
        streams_halve_wait_limit();
}

/* Runs the command now if nothing is in its way, and queues it otherwise. */
static void dispatch(struct stream *stream, struct device *device, const struct command *command,
                     struct fence after, struct vector_clock *branch,
                     void (*run)(struct device *, const struct command *))
{
    bool is_always_queued = command->may_wait_for_host || command_may_block(command);
    struct fence done = {0};
    struct command placed;
    if (checks_streams() && command->ops->kind == COMMAND_FREE)
        let_work_precede_free(device);
    lock_stream(stream);
    if (checks_streams()) {
        placed = *command;
        order_observer->place_command(stream, branch, &placed);
        command = &placed;
    }
    if (is_always_queued || must_queue(stream) || !fence_is_reached(after))
        done = queue_push(stream, device, command, after);
    else
        run(device, command);
    unlock_stream(stream);

    if (command->ops->dispatched)
        command->ops->dispatched(command, done);
    if (done.seqno) {
        queue_make_room(stream);
        wait_up_to_limit(command, done);
    }
}

static struct fence prerequisite_of(const struct command *command)
{
    return command->ops->prerequisite ? command->ops->prerequisite(command) : (struct fence){0};
}

void stream_submit_retained(struct stream *stream, struct device *device,
                            const struct command *command, struct vector_clock *branch)
{
    dispatch(stream, device, command, prerequisite_of(command), branch, command_run_retained);
}

void stream_hold_until(struct stream *stream, struct fence fence)
{
    /* A wait with no event, which does nothing when it runs. */
    static const struct command_ops hold_ops = {.kind = COMMAND_WAIT_EVENT};
    if (!fence.stream && fence.device)
        NOTIFY(order_observer, stream_follows_device, stream, fence.device);
    if (fence.stream != stream->id && !fence_is_reached(fence))
        dispatch(stream, stream->device, &(struct command){.ops = &hold_ops}, fence, NULL,
                 command_run);
}

enum status forbid_in_host_function(void)
{
    return queue_runs_on_this_thread() ? STATUS_NOT_PERMITTED : STATUS_OK;
}

enum status stream_submit(struct stream *stream, const struct command *command)
{
    TRY(forbid_in_host_function());
    struct command traced;
    if (UNLIKELY(command_observer)) {
        traced = *command;
        traced.origin = command_observer->origin();
        command = &traced;
    }
    if (UNLIKELY(stream->sink))
        return stream->sink->take(stream->sink, stream_context(stream), command);
    bool captured = false;
    TRY(capture_submit(stream, command, &captured));
    if (!captured)
        dispatch(stream, stream->device, command, prerequisite_of(command), NULL, command_run);
    return STATUS_OK;
}

void stream_wait(const struct stream *stream)
{
    struct fence end = fence_of_stream(stream);
    NOTIFY(order_observer, host_follows_stream, stream);
    fence_wait(end);
}

enum status stream_synchronize(struct stream *stream)
{
    TRY(forbid_in_host_function());
    TRY(capture_forbid_in(stream));
    struct device *device = stream->device; /* another thread may destroy the stream meanwhile */
    stream_wait(stream);
    return device_report(device);
}

/* A query that finds the work done counts as synchronising. */
enum status stream_query(struct stream *stream)
{
    TRY(forbid_in_host_function());
    TRY(capture_forbid_in(stream));
    if (!fence_poll(fence_of_stream(stream)))
        return STATUS_NOT_READY;
    NOTIFY(order_observer, host_follows_stream, stream);
    return device_report(stream->device);
}
