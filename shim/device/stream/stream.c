#include "shim/device/stream/stream.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "shim/device/check/stream_races.h"
#include "shim/device/context.h"
#include "shim/device/graph/capture.h"
#include "shim/device/handle.h"
#include "shim/device/properties.h"
#include "shim/device/stream/default_stream.h"
#include "shim/device/stream/event.h"
#include "shim/device/transfer/mem_ops.h"

static struct legacy_stream {
    struct stream stream;
    /* Work in the legacy stream overlaps no work in a blocking one, so the first holds this alone
     * and the others share it. */
    pthread_rwlock_t exclusion;
} legacy_streams[MAX_DEVICES];

_Thread_local bool default_stream_is_per_thread;

static pthread_key_t per_thread_streams; /* an array by device, freed with its thread */
static _Atomic uint64_t patience = 2 * SECOND;

static void initialize(struct stream *stream, struct device *device, bool is_default)
{
    static _Atomic uint64_t last_id;
    *stream = (struct stream){.device = device,
                              .id = ++last_id,
                              .is_default = is_default,
                              .turn = PTHREAD_MUTEX_INITIALIZER};
}

void stream_set_priority(struct stream *stream, int priority)
{
    priority = MIN(priority, LEAST_STREAM_PRIORITY);
    stream->hints.priority = MAX(priority, GREATEST_STREAM_PRIORITY);
}

enum status stream_create(const struct context *context, bool non_blocking, int priority,
                          void **handle)
{
    struct stream *stream = xcalloc(1, sizeof *stream);
    initialize(stream, context->device, false);
    stream->context = context_owner(context);
    stream->green = context->green ? context->handle : NULL;
    stream->non_blocking = non_blocking;
    stream_set_priority(stream, priority);
    *handle = handle_create(HANDLE_STREAM, stream);
    if (*handle)
        return STATUS_OK;
    free(stream);
    return STATUS_OUT_OF_MEMORY;
}

/* Another thread may be in the middle of a command, which CUDA lets finish. So does a queue. */
static void finish_and_free(void *object)
{
    struct stream *stream = object;
    pthread_mutex_lock(&stream->turn);
    pthread_mutex_unlock(&stream->turn);
    free(stream);
}

enum status stream_destroy(const void *handle)
{
    TRY(devices_start());
    struct stream *stream = handle_revoke(HANDLE_STREAM, handle);
    if (!stream)
        return STATUS_INVALID_HANDLE;
    enum status sticky = device_sticky_error(stream->device);
    capture_forget_stream(stream);
    finish_and_free(stream);
    return sticky;
}

bool stream_is_on(const void *stream, const void *device)
{
    return ((const struct stream *)stream)->device == device;
}

void streams_reset(const struct device *device)
{
    captures_forget_streams(stream_is_on, device);
    handle_revoke_all(HANDLE_STREAM, stream_is_on, device, finish_and_free);
}

static bool stream_is_in(const void *stream, const void *context)
{
    const struct stream *candidate = stream;
    return candidate->context == context || candidate->green == context;
}

void streams_end_with(const void *context)
{
    captures_forget_streams(stream_is_in, context);
    handle_revoke_all(HANDLE_STREAM, stream_is_in, context, finish_and_free);
}

void streams_detach_from(const void *green)
{
    captures_forget_streams(stream_is_in, green);
}

static void free_per_thread_streams(void *streams)
{
    for (int ordinal = 0; ordinal < devices_count(); ordinal++)
        capture_forget_stream((struct stream *)streams + ordinal);
    free(streams);
}

static void create_default_streams(void)
{
    pthread_key_create(&per_thread_streams, free_per_thread_streams);
    struct device *device;
    for (int ordinal = 0; device_get(ordinal, &device) == STATUS_OK; ordinal++) {
        initialize(&legacy_streams[ordinal].stream, device, true);
        /* Writers first, or busy streams could keep the legacy one waiting for ever. */
        legacy_streams[ordinal].exclusion =
            (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    }
}

static struct stream *per_thread_stream(struct device *device)
{
    struct stream *streams = pthread_getspecific(per_thread_streams);
    if (!streams) {
        streams = xcalloc((size_t)devices_count(), sizeof *streams);
        pthread_setspecific(per_thread_streams, streams);
    }
    if (!streams[device->ordinal].device)
        initialize(&streams[device->ordinal], device, true);
    return &streams[device->ordinal];
}

enum status stream_enter(const void *handle, struct stream **stream)
{
    struct device *device;
    TRY(device_current(&device));
    context_use_implicitly(device);
    return stream_find(handle, device, stream);
}

enum status stream_find(const void *handle, struct device *device, struct stream **stream)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_default_streams);

    if (!handle)
        handle = default_stream_is_per_thread ? STREAM_PER_THREAD : STREAM_LEGACY;
    if (handle == STREAM_LEGACY)
        *stream = &legacy_streams[device->ordinal].stream;
    else if (handle == STREAM_PER_THREAD)
        *stream = per_thread_stream(device);
    else
        *stream = handle_lookup(HANDLE_STREAM, handle);
    if (!*stream)
        return STATUS_INVALID_HANDLE;
    if (UNLIKELY((*stream)->green) && !context_as_green((*stream)->green))
        return STATUS_STREAM_DETACHED;
    return device_sticky_error((*stream)->device);
}

bool stream_is_legacy(const struct stream *stream)
{
    return stream == &legacy_streams[stream->device->ordinal].stream;
}

const struct context *stream_context(const struct stream *stream)
{
    const struct context *own = handle_lookup(HANDLE_CONTEXT, stream->green ?: stream->context);
    return own ?: context_in_use(stream->device);
}

/* Threads that share a stream rely on it to keep their commands apart. */
static void take_turn(struct stream *stream)
{
    struct legacy_stream *legacy = &legacy_streams[stream->device->ordinal];
    if (stream_is_legacy(stream)) {
        pthread_rwlock_wrlock(&legacy->exclusion);
    } else {
        pthread_mutex_lock(&stream->turn);
        if (!stream->non_blocking)
            pthread_rwlock_rdlock(&legacy->exclusion);
    }
}

static void end_turn(struct stream *stream)
{
    if (!stream->non_blocking)
        pthread_rwlock_unlock(&legacy_streams[stream->device->ordinal].exclusion);
    if (!stream_is_legacy(stream))
        pthread_mutex_unlock(&stream->turn);
}

static bool must_queue(const struct stream *stream)
{
    return options()->streams != STREAMS_SYNC ||
           (!queues_are_empty() && queue_is_in_the_way(stream));
}

bool stream_would_queue(const struct stream *stream)
{
    return checks_streams() || must_queue(stream);
}

uint64_t streams_patience(void)
{
    return options()->streams == STREAMS_SYNC ? patience : 0;
}

void streams_lose_patience(void)
{
    patience = patience / 2;
}

static bool may_wait_for_host(const struct command *command)
{
    return command->kind == COMMAND_HOST_FUNCTION ||
           (command->kind == COMMAND_OPERATIONS && operations_may_wait(command->operations));
}

static void linger(const struct command *command, struct mark done)
{
    static atomic_flag explained = ATOMIC_FLAG_INIT;
    uint64_t limit = check_watches_host() ? patience : streams_patience();
    if (!limit || command_line(command) || mark_wait_for(done, limit))
        return;
    streams_lose_patience();
    if (options()->streams == STREAMS_SYNC && may_wait_for_host(command) && limit >= SECOND &&
        !atomic_flag_test_and_set(&explained))
        log_message("a %s has not returned, and may be waiting for the thread that "
                    "enqueued it, which now goes on; --streams async avoids this delay",
                    command->kind == COMMAND_HOST_FUNCTION ? "host function" : "wait for a value");
}

/* A free that overtook another stream's work would leave --check=stream nothing to compare. */
static void let_work_precede_free(const struct device *device)
{
    if (!queues_are_empty() && !mark_wait_for(mark_of_device(device), patience))
        streams_lose_patience();
}

static void dispatch(struct stream *stream, struct device *device, const struct command *command,
                     struct mark after, struct vector_clock *branch,
                     void (*run)(struct device *, const struct command *))
{
    bool may_block = may_wait_for_host(command) || command_line(command);
    struct mark done = {0};
    struct command placed;
    if (checks_streams() && command->kind == COMMAND_FREE)
        let_work_precede_free(device);
    take_turn(stream);
    if (checks_streams()) {
        placed = *command;
        check_place_command(stream, branch, &placed);
        command = &placed;
    }
    if (may_block || must_queue(stream) || !mark_is_reached(after))
        done = queue_push(stream, device, command, after);
    else
        run(device, command);
    end_turn(stream);

    if (command->kind == COMMAND_RECORD_EVENT)
        event_set_mark(command->event.handle, done);
    if (done.ticket) {
        queue_make_room(stream);
        linger(command, done);
    }
}

/* A wait is for what the event stands for now, whatever is recorded in it later. */
static struct mark prerequisite_of(const struct command *command)
{
    return command->kind == COMMAND_WAIT_EVENT ? event_mark(command->event.handle)
                                               : (struct mark){0};
}

void stream_run_kept(struct stream *stream, struct device *device, const struct command *command,
                     struct vector_clock *branch)
{
    dispatch(stream, device, command, prerequisite_of(command), branch, command_run_kept);
}

void stream_hold_until(struct stream *stream, struct mark mark)
{
    if (!mark.stream && mark.device)
        check_stream_follows_device(stream, mark.device);
    if (mark.stream != stream->id && !mark_is_reached(mark))
        dispatch(stream, stream->device, &(struct command){.kind = COMMAND_WAIT_EVENT}, mark, NULL,
                 command_run);
}

enum status check_outside_host_function(void)
{
    return queue_runs_on_this_thread() ? STATUS_NOT_PERMITTED : STATUS_OK;
}

enum status submit(struct stream *stream, const struct command *command)
{
    TRY(check_outside_host_function());
    struct command traced;
    if (UNLIKELY(checks_on)) {
        traced = *command;
        traced.origin = command_backtrace();
        command = &traced;
    }
    if (UNLIKELY(stream->draft))
        return draft_submit(stream->draft, stream_context(stream), command);
    bool captured = false;
    TRY(capture_submit(stream, command, &captured));
    if (!captured)
        dispatch(stream, stream->device, command, prerequisite_of(command), NULL, command_run);
    return STATUS_OK;
}

void stream_wait(const struct stream *stream)
{
    struct mark end = mark_of_stream(stream);
    check_host_follows_stream(stream);
    mark_wait(end);
}

enum status stream_synchronize(struct stream *stream)
{
    TRY(check_outside_host_function());
    TRY(capture_forbid_in(stream));
    struct device *device = stream->device; /* another thread may destroy the stream meanwhile */
    stream_wait(stream);
    return device_report(device);
}

/* Finding that the work is done counts as synchronising. */
enum status stream_query(struct stream *stream)
{
    TRY(check_outside_host_function());
    TRY(capture_forbid_in(stream));
    if (!mark_poll(mark_of_stream(stream)))
        return STATUS_NOT_READY;
    check_host_follows_stream(stream);
    return device_report(stream->device);
}
