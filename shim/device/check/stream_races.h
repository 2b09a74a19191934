/* What the rest of the device tells --check=stream. Those that take or give a clock are only for
 * when it is on; the others are cheap when it is off. */
#pragma once

#include "engine/check/footprint.h"
#include "shim/device/check/checker.h"
#include "shim/device/stream/vector_clock.h"

struct stream;

static inline bool checks_streams(void)
{
    return UNLIKELY(checks_on & CHECK_STREAM);
}

/* Submitting. A `branch` is the clock of a graph's node, and NULL for the stream's own work. */

/* Gives the command its place in the order, which for an event is all that there is to do. The
 * caller has the stream's turn, and the command must go on to command_run(). */
void check_place_command(struct stream *stream, struct vector_clock *branch,
                         struct command *command);
/* An allocation or a free that has a place in the order, but takes effect now. */
void check_place_memory(struct stream *stream, struct vector_clock *branch, enum access_use use,
                        const void *start, size_t size);
/* These bracket the placing of a graph's nodes. The first adds what they all follow to `start`. */
void check_graph_begins(struct stream *stream, struct vector_clock *start);
void check_graph_ends(struct stream *stream, const struct vector_clock *end);
void check_stream_follows_device(struct stream *stream, const struct device *device);

/* Whether submitted work should be done before the host goes on, so that its accesses are known by
 * the time that the host makes its own. */
bool check_watches_host(void);

/* Waiting. The program must be entitled to rely on the wait. Each may be called just before it. */

void check_host_follows(const struct vector_clock *clock);
void check_host_follows_stream(const struct stream *stream);
void check_host_follows_device(const struct device *device);

/* Running. These two are for a command that has an activity. */

void check_activity_begins(const struct command *command);
void check_activity_ends(const struct command *command);
/* The rest are for its thread, in between. The first is for the commands of its kernels too. */
void check_activity_runs(const struct command *command);
/* A routine may leave out any of these bytes but the first and the last. */
void check_activity_spans(const void *start, size_t size, enum access_use use);
/* Gives what a launch of this kernel reports to, or NULL if the check is off. */
struct tracker *check_activity_launches(const char *symbol);

/* The host's accesses are watched by the page, so its small blocks do not share any. */
static inline size_t check_padded_size(const struct allocation *allocation)
{
    enum { LARGEST_PADDED = 512 << 10 };
    bool is_padded =
        checks_streams() && allocation->kind != MEMORY_DEVICE && allocation->size <= LARGEST_PADDED;
    return allocation->size + (is_padded ? FOOTPRINT_PAGE_BYTES : 0);
}

/* Memory is allocated, or has been freed. */
void check_memory_changes(uintptr_t start, size_t size, enum memory_kind kind, bool is_freed);
