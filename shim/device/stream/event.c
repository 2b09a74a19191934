/* An event keeps the fence and the time of its latest record. Recording and waiting are
 * commands. */
#include "shim/device/stream/event.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/threads/lock.h"
#include "shim/device/checks.h"
#include "shim/device/context.h"
#include "shim/device/handle.h"
#include "shim/device/stream/capture_rules.h"
#include "shim/device/stream/device_sync.h"
#include "shim/device/stream/observer.h"
#include "shim/device/stream/queue.h"
#include "shim/device/stream/submit.h"

struct event {
    struct device *device;
    const void *context;
    bool timed, exportable;
    _Atomic bool recorded;
    _Atomic bool captured; /* its latest record was in a capture, and so stands for no work */
    _Atomic uint64_t nanoseconds; /* 0 until a timed event is recorded */
    struct fence fence;           /* of its latest record */
    struct vector_clock clock[];  /* of its latest record; present only under --check=stream */
};

/* Per process. Guards the events' fences and clocks, and keeps an event alive while a queue's
 * thread stamps it. */
static struct mutex lock = MUTEX(LOCK_EVENTS);

enum status event_create(struct device *device, bool timed, void **handle)
{
    struct event *event = xcalloc(1, sizeof *event + (checks_streams() ? sizeof *event->clock : 0));
    event->device = device;
    event->context = context_owning(device);
    event->timed = timed;
    *handle = handle_create(HANDLE_EVENT, event);
    if (!*handle)
        free(event);
    return *handle ? STATUS_OK : STATUS_OUT_OF_MEMORY;
}

static enum status event_enter(const void *handle, struct event **event)
{
    TRY(devices_start());
    *event = handle_lookup(HANDLE_EVENT, handle);
    return *event ? device_sticky_error((*event)->device) : STATUS_INVALID_HANDLE;
}

enum status event_destroy(const void *handle)
{
    struct event *event;
    TRY(event_enter(handle, &event));
    HOLD(&lock);
    free(handle_revoke(HANDLE_EVENT, handle));
    return STATUS_OK;
}

void event_make_exportable(const void *handle)
{
    struct event *event = handle_lookup(HANDLE_EVENT, handle);
    if (event)
        event->exportable = true;
}

enum status event_check_exportable(const void *handle)
{
    struct event *event;
    TRY(event_enter(handle, &event));
    return event->exportable ? STATUS_OK : STATUS_INVALID_HANDLE;
}

static bool event_is_on(const void *event, const void *device)
{
    return ((const struct event *)event)->device == device;
}

void events_reset(const struct device *device)
{
    handle_revoke_all(HANDLE_EVENT, event_is_on, device, free);
}

static bool event_is_in(const void *event, const void *context)
{
    return ((const struct event *)event)->context == context;
}

void events_end_with(const void *context)
{
    handle_revoke_all(HANDLE_EVENT, event_is_in, context, free);
}

enum status event_check_for_launch(const void *handle)
{
    struct event *event;
    TRY(event_enter(handle, &event));
    return event->timed || event->exportable ? STATUS_INVALID_VALUE : STATUS_OK;
}

void event_note_captured(const void *handle)
{
    HOLD(&lock);
    struct event *event = handle_lookup(HANDLE_EVENT, handle);
    if (event)
        event->captured = true;
}

static enum status forbid_captured(const void *handle, const struct event *event)
{
    TRY(capture_forbid_event(handle, STATUS_CAPTURED_EVENT));
    return event->captured ? STATUS_CAPTURED_EVENT : STATUS_OK;
}

/* The commands. A graph may outlive an event, so they look its handle up each time. */

static struct fence event_fence(const void *handle)
{
    if (queues_are_empty())
        return (struct fence){0};
    HOLD(&lock);
    const struct event *event = handle_lookup(HANDLE_EVENT, handle);
    return event ? event->fence : (struct fence){0};
}

static void stamp(UNUSED struct device *device, const struct command *command)
{
    HOLD(&lock);
    struct event *event = handle_lookup(HANDLE_EVENT, command->event.handle);
    if (event && event->timed)
        event->nanoseconds = clock_nanoseconds();
}

static void note_recorded(const struct command *command, struct fence done)
{
    HOLD(&lock);
    struct event *event = handle_lookup(HANDLE_EVENT, command->event.handle);
    if (event) {
        event->recorded = true;
        event->captured = false;
        event->fence = done;
    }
}

/* A wait is for what the event stands for when the wait is submitted, whatever is recorded later.
 */
static struct fence awaited_fence(const struct command *command)
{
    return event_fence(command->event.handle);
}

const struct command_ops event_record_ops = {
    .kind = COMMAND_RECORD_EVENT,
    .run = stamp,
    .dispatched = note_recorded,
};

const struct command_ops event_wait_ops = {
    .kind = COMMAND_WAIT_EVENT,
    .prerequisite = awaited_fence,
};

enum status event_record(const void *handle, struct stream *stream, bool external)
{
    struct event *event;
    TRY(event_enter(handle, &event));
    if (event->device != stream->device)
        return STATUS_INVALID_HANDLE;
    if (external && !stream->capture_member)
        return STATUS_ILLEGAL_STATE;
    TRY(stream_submit(stream, &(struct command){&event_record_ops, .event = {handle, external}}));
    if (event->exportable) /* other processes assume that a recorded event is done */
        event_await(handle);
    return STATUS_OK;
}

void event_set_clock(const void *handle, const struct vector_clock *clock)
{
    HOLD(&lock);
    struct event *event = handle_lookup(HANDLE_EVENT, handle);
    if (event)
        *event->clock = *clock;
}

void event_join_clock(const void *handle, struct vector_clock *clock)
{
    HOLD(&lock);
    const struct event *event = handle_lookup(HANDLE_EVENT, handle);
    if (event)
        clock_join(clock, event->clock);
}

static void host_follows(const void *handle)
{
    if (!checks_streams())
        return;
    struct vector_clock clock = {0};
    event_join_clock(handle, &clock);
    NOTIFY(order_observer, host_follows, &clock);
}

void event_await(const void *handle)
{
    host_follows(handle);
    fence_wait(event_fence(handle));
}

static bool poll_event(const void *handle)
{
    if (!fence_poll(event_fence(handle)))
        return false;
    host_follows(handle);
    return true;
}

bool event_was_recorded(const void *handle)
{
    const struct event *event = handle_lookup(HANDLE_EVENT, handle);
    return event && event->recorded;
}

enum status event_wait(const void *handle, struct stream *stream, bool external)
{
    struct event *event;
    TRY(event_enter(handle, &event));
    if (external && !stream->capture_member)
        return STATUS_ILLEGAL_STATE;
    return stream_submit(stream, &(struct command){&event_wait_ops, .event = {handle, external}});
}

enum status event_synchronize(const void *handle)
{
    struct event *event;
    TRY(event_enter(handle, &event));
    TRY(forbid_in_host_function());
    TRY(forbid_captured(handle, event));
    TRY(capture_forbid_unsafe_call());
    struct device *device = event->device; /* another thread may destroy the event meanwhile */
    event_await(handle);
    return device_report(device);
}

/* A query that finds the work done counts as synchronising. */
enum status event_query(const void *handle)
{
    struct event *event;
    TRY(event_enter(handle, &event));
    TRY(forbid_captured(handle, event));
    TRY(capture_forbid_unsafe_call());
    return poll_event(handle) ? device_report(event->device) : STATUS_NOT_READY;
}

enum status event_elapsed(const void *start, const void *end, float *milliseconds)
{
    struct event *first, *last;
    TRY(event_enter(start, &first));
    TRY(event_enter(end, &last));
    TRY(forbid_captured(start, first));
    TRY(forbid_captured(end, last));
    bool is_timed = first->timed && last->timed && first->recorded && last->recorded;
    if (is_timed && !(poll_event(end) && poll_event(start)))
        return STATUS_NOT_READY;
    if (last->device->fault) /* the fault may be why an event has no time */
        return device_report(last->device);
    uint64_t from = first->nanoseconds, to = last->nanoseconds;
    if (!from || !to || first->device != last->device)
        return STATUS_INVALID_HANDLE;
    *milliseconds = (float)((double)(int64_t)(to - from) / 1e6);
    return STATUS_OK;
}
