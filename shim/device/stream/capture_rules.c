/* Passes each question about stream capture to its hook, if any capture is in progress. */
#include "shim/device/stream/capture_rules.h"

#include "shim/device/memory/pool.h"

const struct capture_hooks *_Atomic active_capture_hooks;

enum status capture_allocation(struct stream *stream, const struct pool_properties *properties,
                               size_t size, void **start)
{
    const struct capture_hooks *hooks = active_capture_hooks;
    return hooks ? hooks->allocate(stream, properties, size, start) : STATUS_ILLEGAL_STATE;
}

enum status capture_forbid_in(struct stream *stream)
{
    const struct capture_hooks *hooks = active_capture_hooks;
    return hooks ? hooks->forbid_in(stream) : STATUS_OK;
}

enum status capture_forbid_among(stream_filter match, const void *key)
{
    const struct capture_hooks *hooks = active_capture_hooks;
    return hooks ? hooks->forbid_among(match, key) : STATUS_OK;
}

enum status capture_forbid_event(const void *event, enum status why)
{
    const struct capture_hooks *hooks = active_capture_hooks;
    return hooks ? hooks->forbid_event(event, why) : STATUS_OK;
}

enum status capture_forbid_unsafe_call(void)
{
    const struct capture_hooks *hooks = active_capture_hooks;
    return hooks ? hooks->forbid_unsafe_call() : STATUS_OK;
}

void capture_forget_stream(struct stream *stream)
{
    const struct capture_hooks *hooks = active_capture_hooks;
    if (hooks)
        hooks->forget_stream(stream);
}

void captures_forget_streams(stream_filter match, const void *key)
{
    const struct capture_hooks *hooks = active_capture_hooks;
    if (hooks)
        hooks->forget_streams(match, key);
}
