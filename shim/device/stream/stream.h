/* Streams, and the one way to put work in them. */
#pragma once

#include <pthread.h>

#include "shim/device/context.h"
#include "shim/device/stream/command.h"
#include "shim/device/stream/vector_clock.h"

/* Handles that CUDA gives a meaning. For a null one, see default_stream.h. */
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

struct stream {
    struct device *device;
    void *context; /* NULL for a default stream */
    void *green;   /* the green context that it was made in, or NULL */
    uint64_t id;   /* unique in the process */
    bool non_blocking, is_default;
    struct stream_hints hints;
    pthread_mutex_t turn; /* held while a command runs */

    /* With either of these, commands are kept for a graph in place of being run. */
    struct capturer *_Atomic capturer;
    struct draft *draft;

    struct vector_clock clock; /* after its work, which only --check=stream keeps up */
};

/* Both clamp the priority. */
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

/* Default streams are those of `device`. Fails with the sticky error of the stream's device. */
enum status stream_find(const void *handle, struct device *device, struct stream **stream);
/* The same for a runtime call, with the current device. */
enum status stream_enter(const void *handle, struct stream **stream);

bool stream_is_on(const void *stream, const void *device);
bool stream_is_legacy(const struct stream *stream);
/* The context that its work runs in, which may be a green one. */
const struct context *stream_context(const struct stream *stream);

/* Every piece of stream work comes through here, already checked. Unless a graph takes it, it runs
 * at once or is queued, as --streams says. A fault does not show in the result: as on a GPU, the
 * next synchronising call reports it. */
enum status submit(struct stream *stream, const struct command *command);

/* The same for a graph's node, which may be on another device than the stream's. Under
 * --check=stream, `branch` has what the node follows, and is moved past it. */
void stream_run_kept(struct stream *stream, struct device *device, const struct command *command,
                     struct vector_clock *branch);

/* Whether `submit` would queue a command now. Another thread can change that. Under
 * --check=stream it says yes, so that a call waits only where CUDA promises that it does. */
bool stream_would_queue(const struct stream *stream);

/* Keeps the stream's later work from starting before the mark is reached. */
void stream_hold_until(struct stream *stream, struct mark mark);

/* Synchronous streams wait even for queued work, but not for ever: it may need the caller to go on.
 * Each time that their patience runs out, they have half as much. */
uint64_t streams_patience(void);
void streams_lose_patience(void);

/* Waits as CUDA promises to, but reports no fault. */
void stream_wait(const struct stream *stream);
enum status stream_synchronize(struct stream *stream);
enum status stream_query(struct stream *stream);

/* A host function may not give the device work, or wait for it. */
enum status check_outside_host_function(void);
