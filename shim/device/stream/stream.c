/* Keeps the three sorts of stream: each device's legacy stream, each thread's default streams, and
 * those that the program creates. */
#include "shim/device/stream/stream.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/threads/lock.h"
#include "shim/device/context.h"
#include "shim/device/handle.h"
#include "shim/device/properties.h"
#include "shim/device/stream/capture_rules.h"
#include "shim/device/stream/default_stream.h"

_Thread_local bool default_stream_is_per_thread;

static pthread_key_t per_thread_streams; /* each thread's array of streams, by device */

static void initialize(struct stream *stream, struct device *device, bool is_default)
{
    static _Atomic uint64_t last_id;
    *stream = (struct stream){.device = device,
                              .id = ++last_id,
                              .is_default = is_default,
                              .run_lock = MUTEX(LOCK_STREAM)};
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

/* Another thread may be in the middle of a command, which CUDA lets finish. Queued commands finish
 * too, since a queue outlives its stream. */
static void finish_and_free(void *object)
{
    struct stream *stream = object;
    mutex_lock(&stream->run_lock);
    mutex_unlock(&stream->run_lock);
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

void streams_init_device(struct device *device)
{
    device->streams = xcalloc(1, sizeof *device->streams);
    initialize(&device->streams->legacy, device, true);
    /* Writers go first, or busy streams could keep the legacy stream waiting for ever. */
    device->streams->exclusion = (struct rwlock)RWLOCK_WRITERS_FIRST(LOCK_LEGACY_STREAM);
}

static void create_key(void)
{
    pthread_key_create(&per_thread_streams, free_per_thread_streams);
}

static struct stream *per_thread_stream(struct device *device)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_key);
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
    if (!handle)
        handle = default_stream_is_per_thread ? STREAM_PER_THREAD : STREAM_LEGACY;
    if (handle == STREAM_LEGACY)
        *stream = &device->streams->legacy;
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

const struct context *stream_context(const struct stream *stream)
{
    const struct context *own = handle_lookup(HANDLE_CONTEXT, stream->green ?: stream->context);
    return own ?: context_in_use(stream->device);
}
