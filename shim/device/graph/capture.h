/* Stream capture: the answer to `submit` that adds a node to a graph in place of doing the work.
 * A call that breaks one of its rules fails, and spoils the captures that it concerns. */
#pragma once

#include "shim/device/graph/graph.h"
#include "shim/device/stream/stream.h"

/* Both are numbered as in CUDA. */
enum capture_mode { CAPTURE_GLOBAL, CAPTURE_THREAD_LOCAL, CAPTURE_RELAXED };
enum capture_state { CAPTURE_NONE, CAPTURE_ACTIVE, CAPTURE_SPOILED };

enum status capture_begin(struct stream *stream, enum capture_mode mode);
enum status capture_begin_into(struct stream *stream, graph_handle graph, struct dependencies after,
                               enum capture_mode mode);
enum status capture_end(struct stream *stream, graph_handle *graph);

/* Where to store each answer. All but the state may be NULL. The arrays last until the stream's
 * next call. */
struct capture_query {
    enum capture_state *state;
    void *id; /* 64 bits */
    graph_handle *graph;
    const node_handle **nodes;
    const void **edge_data;
    size_t *count;
};

enum status capture_describe(struct stream *stream, struct capture_query query);
enum status capture_update_dependencies(struct stream *stream, struct dependencies dependencies,
                                        unsigned flags);
enum status capture_exchange_thread_mode(enum capture_mode *mode);

/* For the rest of the device. Each costs one load while nothing is being captured. */

/* `taken` is set if the command is not to run. */
enum status capture_submit(struct stream *stream, const struct command *command, bool *taken);
/* The node that a capturing stream has just added, or NULL. */
node_handle capture_last_node(struct stream *stream);
/* The stream is capturing. */
enum status capture_allocation(struct stream *stream, const struct pool_properties *properties,
                               size_t size, void **start);

typedef bool (*stream_filter)(const void *stream, const void *key);

/* These precede a call that a graph could not replay: one on a stream or on several, one that waits
 * for a whole device, one that needs a real event, and one that CUDA calls potentially unsafe. */
enum status capture_forbid_in(struct stream *stream);
enum status capture_forbid_among(stream_filter match, const void *key);
enum status capture_forbid_on(const struct device *device);
enum status capture_forbid_event(const void *event, enum status why);
enum status capture_forbid_unsafe_call(void);

/* These precede destroying one stream, and all those that `match`. */
void capture_forget_stream(struct stream *stream);
void captures_forget_streams(stream_filter match, const void *key);
