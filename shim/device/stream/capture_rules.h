/* How the layers below graphs take part in stream capture. They offer each command to it, and ask
 * before each call that CUDA forbids during a capture. A forbidden call fails, and invalidates the
 * captures that it concerns. While nothing is being captured, each function here costs one load. */
#pragma once

#include "base/macros.h"
#include "shim/device/status.h"

struct command;
struct pool_properties;
struct stream;

typedef bool (*stream_filter)(const void *stream, const void *key);

/* graph/capture.c implements these. The functions below say what each means. */
struct capture_hooks {
    enum status (*submit)(struct stream *stream, const struct command *command, bool *taken);
    enum status (*allocate)(struct stream *stream, const struct pool_properties *properties,
                            size_t size, void **start);
    enum status (*forbid_in)(struct stream *stream);
    enum status (*forbid_among)(stream_filter match, const void *key);
    enum status (*forbid_event)(const void *event, enum status why);
    enum status (*forbid_unsafe_call)(void);
    void (*forget_stream)(struct stream *stream);
    void (*forget_streams)(stream_filter match, const void *key);
};

/* NULL whenever no capture is in progress. */
extern const struct capture_hooks *_Atomic active_capture_hooks;

/* Offers a command to capture, which sets `taken` if the command is not to run. */
static inline enum status capture_submit(struct stream *stream, const struct command *command,
                                         bool *taken)
{
    const struct capture_hooks *hooks = active_capture_hooks;
    return UNLIKELY(hooks) ? hooks->submit(stream, command, taken) : STATUS_OK;
}

/* Adds an allocation node to the graph that a stream is capturing. */
enum status capture_allocation(struct stream *stream, const struct pool_properties *properties,
                               size_t size, void **start);

/* These precede a call on one stream, or on all that `match`, which a graph could not replay. */
enum status capture_forbid_in(struct stream *stream);
enum status capture_forbid_among(stream_filter match, const void *key);
/* Precedes a call that needs a real event. Fails with `why` if a capture has recorded the event. */
enum status capture_forbid_event(const void *event, enum status why);
/* Precedes what CUDA calls a potentially unsafe call, such as cudaMalloc. */
enum status capture_forbid_unsafe_call(void);

/* These precede the destruction of one stream, or of all that `match`. */
void capture_forget_stream(struct stream *stream);
void captures_forget_streams(stream_filter match, const void *key);
