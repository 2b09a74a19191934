/* CUDA streams: creating them, destroying them and finding them by handle. submit.h puts work in
 * them. */
#pragma once

#include "base/threads/lock.h"
#include "shim/device/context.h"
#include "shim/device/stream/command.h"
#include "shim/device/stream/vector_clock.h"

/* Handles to which CUDA gives a meaning. For the null handle, see default_stream.h. */
#define STREAM_LEGACY ((void *)1)
#define STREAM_PER_THREAD ((void *)2)

/* Tuning that changes nothing on a CPU, kept for the program to read back. */
struct stream_hints {
    int priority;
    int wait_policy;
    int domain, link_scheduling;
    bool has_domain_map;
    uint8_t domain_map[2]; /* for the default domain and the remote one */
    struct {               /* laid out as in CUDA */
        void *start;
        size_t size;
        float hit_ratio;
        int on_hit, on_miss;
    } cache_window;
};

/* Takes a stream's commands in place of their being run. */
struct command_sink {
    enum status (*take)(struct command_sink *sink, const struct context *context,
                        const struct command *command);
};

struct stream {
    struct device *device;
    void *context; /* NULL for a default stream */
    void *green;   /* the green context that it was made in, or NULL */
    uint64_t id;   /* unique in the process */
    bool non_blocking, is_default;
    struct stream_hints hints;
    struct mutex run_lock; /* held while a command runs */

    /* While either of these is set, commands go into a graph in place of being run. */
    struct capture_member *_Atomic capture_member;
    struct command_sink *sink;

    struct vector_clock clock; /* what its work so far comes after; only for --check=stream */
};

struct device_streams {
    struct stream legacy;
    /* Work in the legacy stream overlaps no work in a blocking stream. So the legacy stream holds
     * this lock for writing while a command runs, and the blocking streams hold it for reading. */
    struct rwlock exclusion;
};

void streams_init_device(struct device *device);

/* Both clamp the priority to the device's range. */
enum status stream_create(const struct context *context, bool non_blocking, int priority,
                          void **handle);
void stream_set_priority(struct stream *stream, int priority);

enum status stream_destroy(const void *handle);
void streams_reset(const struct device *device);
void streams_end_with(const void *context);
void streams_detach_from(const void *green);

static inline bool stream_is_default(const void *handle)
{
    return !handle || handle == STREAM_LEGACY || handle == STREAM_PER_THREAD;
}

/* Looks a stream up. A default stream's handle means that of `device`. Fails with the sticky error
 * of the stream's device. */
enum status stream_find(const void *handle, struct device *device, struct stream **stream);
/* stream_find() for a runtime call, with the current device. */
enum status stream_enter(const void *handle, struct stream **stream);

bool stream_is_on(const void *stream, const void *device);
static inline bool stream_is_legacy(const struct stream *stream)
{
    return stream == &stream->device->streams->legacy;
}

/* The context that the stream's work runs in, which may be a green context. */
const struct context *stream_context(const struct stream *stream);
