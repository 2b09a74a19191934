/* Synchronises with a context by synchronising with its whole device, which is always enough. */
#include "shim/device/stream/context_sync.h"

#include "shim/device/stream/capture_rules.h"
#include "shim/device/stream/device_sync.h"
#include "shim/device/stream/event.h"
#include "shim/device/stream/queue.h"
#include "shim/device/stream/stream.h"
#include "shim/device/stream/submit.h"

/* A primary context's work includes that of its green contexts. */
static bool stream_works_in(const void *stream, const void *context)
{
    const struct context *own = stream_context(stream);
    return own == context || (own->green && context_primary(own->device) == context);
}

enum status context_synchronize(const struct context *context)
{
    TRY(forbid_in_host_function());
    TRY(capture_forbid_among(stream_works_in, context));
    return device_synchronize(context->device);
}

static enum status stream_for_all(const struct context *context, struct stream **stream)
{
    TRY(capture_forbid_among(stream_works_in, context));
    return stream_find(STREAM_LEGACY, context->device, stream);
}

enum status context_record_event(const struct context *context, const void *event)
{
    struct stream *stream;
    TRY(stream_for_all(context, &stream));
    stream_hold_until(stream, fence_of_device(context->device));
    return event_record(event, stream, false);
}

enum status context_wait_event(const struct context *context, const void *event)
{
    struct stream *stream;
    TRY(stream_for_all(context, &stream));
    TRY(capture_forbid_event(event, STATUS_CAPTURE_UNSUPPORTED));
    event_await(event); /* the host waits, which holds back every stream, even future ones */
    return event_wait(event, stream, false);
}
