/* Stream capture: while a stream is capturing, its commands become nodes of a graph and do not run.
 * This is the program's side; stream/capture_rules.h is how the rest of the device meets it. */
#pragma once

#include "shim/device/graph/graph.h"
#include "shim/device/stream/capture_rules.h"

/* Both enums are numbered as in CUDA. */
enum capture_mode { CAPTURE_GLOBAL, CAPTURE_THREAD_LOCAL, CAPTURE_RELAXED };
enum capture_state { CAPTURE_NONE, CAPTURE_ACTIVE, CAPTURE_INVALIDATED };

void captures_init_device(struct device *device);

enum status capture_begin(struct stream *stream, enum capture_mode mode);
enum status capture_begin_into(struct stream *stream, graph_handle graph, struct dependencies after,
                               enum capture_mode mode);
enum status capture_end(struct stream *stream, graph_handle *graph);

/* Where to store each answer. All but the state may be NULL. The arrays last until the stream's
 * next call. */
struct capture_query {
    enum capture_state *state;
    void *id; /* points at 64 bits */
    graph_handle *graph;
    const node_handle **nodes;
    const void **edge_data;
    size_t *count;
};

enum status capture_describe(struct stream *stream, struct capture_query query);
enum status capture_update_dependencies(struct stream *stream, struct dependencies dependencies,
                                        unsigned flags);
enum status capture_exchange_thread_mode(enum capture_mode *mode);

/* The node that a capturing stream has just added, or NULL. */
node_handle capture_last_node(struct stream *stream);

/* Precedes a call that waits for a whole device, which no stream of it may be capturing. */
enum status capture_forbid_on(const struct device *device);
