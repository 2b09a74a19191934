#include "shim/device/graph/capture.h"

#include "shim/device/check/streams.h"
#include "shim/device/event.h"
#include "shim/device/graph/node.h"
#include "shim/device/handle.h"
#include "shim/device/lock.h"

enum { REPLACE_DEPENDENCIES = 1 };

/* The nodes that whatever comes next depends on. The arrays run in parallel. */
struct frontier {
    VEC(node_handle) nodes;
    VEC(struct edge_data) data;
};

/* A stream's part in a capture. */
struct capturer {
    struct stream *stream;
    struct capture *capture;
    struct frontier frontier;
};

struct captured_event {
    const void *handle;
    struct frontier frontier;
};

struct capture {
    uint64_t id;
    enum capture_mode mode;
    pthread_t thread;
    graph_handle graph;
    bool owns_graph, spoiled;
    struct stream *origin;
    VEC(struct capturer *) capturers;
    VEC(struct captured_event) events;
    struct frontier dropped; /* by the program, which then need not join them */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static VEC(struct capture *) captures;
static _Atomic bool any_capture;
static _Thread_local enum capture_mode thread_mode;

/* Frontiers. */

static struct dependencies dependencies_of(const struct frontier *frontier)
{
    return (struct dependencies){frontier->nodes.items, frontier->data.items,
                                 frontier->nodes.count};
}

static bool frontier_has(const struct frontier *frontier, node_handle node)
{
    VEC_EACH (member, &frontier->nodes)
        if (*member == node)
            return true;
    return false;
}

static void frontier_add(struct frontier *frontier, struct dependencies more)
{
    for (size_t i = 0; i < more.count; i++) {
        if (frontier_has(frontier, more.nodes[i]))
            continue;
        VEC_PUSH(&frontier->nodes, more.nodes[i]);
        VEC_PUSH(&frontier->data, edge_data_at(more.edge_data, i));
    }
}

/* The dependencies may be part of the frontier's own arrays, which then only move down. */
static void frontier_set(struct frontier *frontier, struct dependencies dependencies)
{
    frontier->nodes.count = frontier->data.count = 0;
    frontier_add(frontier, dependencies);
}

static void frontier_free(struct frontier *frontier)
{
    VEC_FREE(&frontier->nodes);
    VEC_FREE(&frontier->data);
}

/* Beginning and ending. */

static enum status spoil(struct capture *capture, enum status why)
{
    capture->spoiled = true;
    return why;
}

static void join(struct capture *capture, struct stream *stream, struct dependencies after)
{
    struct capturer *capturer = xcalloc(1, sizeof *capturer);
    *capturer = (struct capturer){.capture = capture, .stream = stream};
    frontier_add(&capturer->frontier, after);
    VEC_PUSH(&capture->capturers, capturer);
    stream->capturer = capturer;
}

static void leave(struct capturer *capturer)
{
    VEC_REMOVE(&capturer->capture->capturers, capturer);
    capturer->stream->capturer = NULL;
    frontier_free(&capturer->frontier);
    free(capturer);
}

static void finish(struct capture *capture)
{
    struct graph *graph = handle_lookup(HANDLE_GRAPH, capture->graph);
    if (graph) {
        graph->captures--;
        graph->captures_into -= !capture->owns_graph;
    }
    if (graph && capture->spoiled && capture->owns_graph)
        graph_destroy(capture->graph);
    while (capture->capturers.count)
        leave(VEC_LAST(&capture->capturers));
    VEC_EACH (event, &capture->events)
        frontier_free(&event->frontier);
    VEC_FREE(&capture->capturers);
    VEC_FREE(&capture->events);
    frontier_free(&capture->dropped);
    VEC_REMOVE(&captures, capture);
    any_capture = captures.count;
    free(capture);
}

/* With no graph, the capture makes its own. */
static enum status begin(struct stream *stream, struct graph *graph, struct dependencies after,
                         enum capture_mode mode)
{
    static uint64_t last_id;
    REQUIRE_VALID(mode <= CAPTURE_RELAXED);
    if (stream_is_legacy(stream))
        return STATUS_CAPTURE_UNSUPPORTED;
    HOLD(&lock);
    if (stream->capturer)
        return STATUS_ILLEGAL_STATE;
    TRY(dependencies_check(graph, after));

    struct graph *target = graph ? graph : graph_new();
    target->captures++;
    target->captures_into += graph != NULL;
    struct capture *capture = xcalloc(1, sizeof *capture);
    *capture = (struct capture){
        .id = ++last_id,
        .mode = mode,
        .thread = pthread_self(),
        .graph = handle_of_graph(target),
        .owns_graph = !graph,
        .origin = stream,
    };
    join(capture, stream, after);
    VEC_PUSH(&captures, capture);
    any_capture = true;
    return STATUS_OK;
}

enum status capture_begin(struct stream *stream, enum capture_mode mode)
{
    return begin(stream, NULL, (struct dependencies){0}, mode);
}

enum status capture_begin_into(struct stream *stream, graph_handle graph, struct dependencies after,
                               enum capture_mode mode)
{
    struct graph *target;
    TRY(graph_enter(graph, &target));
    return begin(stream, target, after, mode);
}

static void mark_with_ancestors(const struct frontier *frontier)
{
    VEC(struct node *) pending = {0};
    VEC_EACH (handle, &frontier->nodes)
        VEC_PUSH(&pending, handle_lookup(HANDLE_NODE, *handle));
    while (pending.count) {
        struct node *node = VEC_POP(&pending);
        if (!node || node->mark)
            continue;
        node->mark = true;
        VEC_EACH (edge, &node->before)
            VEC_PUSH(&pending, edge->node);
    }
    VEC_FREE(&pending);
}

/* Whether the stream that began it has waited for the work of all the others. */
static bool is_joined(const struct capture *capture, const struct graph *graph)
{
    if (capture->capturers.count == 1)
        return true;
    VEC_EACH (node, &graph->nodes)
        (*node)->mark = false;
    mark_with_ancestors(&capture->origin->capturer->frontier);
    mark_with_ancestors(&capture->dropped);
    VEC_EACH (capturer, &capture->capturers) {
        VEC_EACH (handle, &(*capturer)->frontier.nodes) {
            const struct node *node = handle_lookup(HANDLE_NODE, *handle);
            if (node && !node->mark)
                return false;
        }
    }
    return true;
}

static bool is_this_threads(const struct capture *capture)
{
    return pthread_equal(capture->thread, pthread_self());
}

static enum status judge_end(struct capture *capture)
{
    const struct graph *graph = handle_lookup(HANDLE_GRAPH, capture->graph);
    if (capture->mode != CAPTURE_RELAXED && !is_this_threads(capture))
        return spoil(capture, STATUS_CAPTURE_WRONG_THREAD);
    if (capture->spoiled || !graph)
        return STATUS_CAPTURE_INVALIDATED;
    return is_joined(capture, graph) ? STATUS_OK : spoil(capture, STATUS_CAPTURE_UNJOINED);
}

enum status capture_end(struct stream *stream, graph_handle *graph)
{
    if (graph)
        *graph = NULL;
    HOLD(&lock);
    if (!stream->capturer)
        return STATUS_ILLEGAL_STATE;
    struct capture *capture = stream->capturer->capture;
    if (stream != capture->origin)
        return spoil(capture, STATUS_CAPTURE_UNMATCHED);
    enum status status = judge_end(capture);
    if (graph && status == STATUS_OK)
        *graph = capture->graph;
    finish(capture);
    /* PyTorch clears a graph's random state in the stream just before capturing it, and replays in
     * another with no wait. Its users can do nothing about that, so it is not reported. */
    check_host_follows_stream(stream);
    return status;
}

static void forget(struct stream *stream)
{
    struct capture *capture = stream->capturer->capture;
    if (stream == capture->origin) {
        capture->spoiled = true;
        finish(capture);
    } else {
        leave(stream->capturer);
    }
}

void capture_forget_stream(struct stream *stream)
{
    if (!any_capture || devices_lost_in_fork())
        return;
    HOLD(&lock);
    if (stream->capturer)
        forget(stream);
}

static struct stream *find_stream(stream_filter match, const void *key)
{
    VEC_EACH (capture, &captures)
        VEC_EACH (capturer, &(*capture)->capturers)
            if (match((*capturer)->stream, key))
                return (*capturer)->stream;
    return NULL;
}

void captures_forget_streams(stream_filter match, const void *key)
{
    HOLD(&lock);
    for (struct stream *stream; (stream = find_stream(match, key));)
        forget(stream);
}

/* Rules. */

/* Whether work in the legacy stream would wait for the capture's streams. */
static bool blocks_legacy(const struct capture *capture, const struct stream *stream)
{
    VEC_EACH (capturer, &capture->capturers)
        if ((*capturer)->stream->device == stream->device && !(*capturer)->stream->non_blocking)
            return stream_is_legacy(stream);
    return false;
}

static enum status forbid_implicit_dependency(const struct stream *stream)
{
    enum status status = STATUS_OK;
    VEC_EACH (capture, &captures)
        if (blocks_legacy(*capture, stream))
            status = spoil(*capture, STATUS_CAPTURE_IMPLICIT);
    return status;
}

enum status capture_forbid_in(struct stream *stream)
{
    if (!any_capture)
        return STATUS_OK;
    HOLD(&lock);
    if (!stream->capturer)
        return forbid_implicit_dependency(stream);
    struct capture *capture = stream->capturer->capture;
    return spoil(capture,
                 capture->spoiled ? STATUS_CAPTURE_INVALIDATED : STATUS_CAPTURE_UNSUPPORTED);
}

enum status capture_forbid_among(stream_filter match, const void *key)
{
    if (!any_capture)
        return STATUS_OK;
    HOLD(&lock);
    enum status status = STATUS_OK;
    VEC_EACH (capture, &captures)
        VEC_EACH (capturer, &(*capture)->capturers)
            if (match((*capturer)->stream, key))
                status = spoil(*capture, STATUS_CAPTURE_UNSUPPORTED);
    return status;
}

enum status capture_forbid_on(const struct device *device)
{
    return capture_forbid_among(stream_is_on, device);
}

static bool forbids_unsafe_calls(const struct capture *capture)
{
    if (is_this_threads(capture))
        return capture->mode != CAPTURE_RELAXED;
    return capture->mode == CAPTURE_GLOBAL && thread_mode == CAPTURE_GLOBAL;
}

enum status capture_forbid_unsafe_call(void)
{
    if (!any_capture || thread_mode == CAPTURE_RELAXED)
        return STATUS_OK;
    HOLD(&lock);
    enum status status = STATUS_OK;
    VEC_EACH (capture, &captures)
        if (forbids_unsafe_calls(*capture))
            status = spoil(*capture, STATUS_CAPTURE_UNSUPPORTED);
    return status;
}

enum status capture_exchange_thread_mode(enum capture_mode *mode)
{
    REQUIRE_VALID(mode && *mode <= CAPTURE_RELAXED);
    enum capture_mode previous = thread_mode;
    thread_mode = *mode;
    *mode = previous;
    return STATUS_OK;
}

/* Events. One that was last recorded in a capture stands for nodes, not for work. */

static struct captured_event *find_event(const void *handle, struct capture **owner)
{
    VEC_EACH (capture, &captures) {
        *owner = *capture;
        VEC_EACH (event, &(*capture)->events)
            if (event->handle == handle)
                return event;
    }
    return NULL;
}

enum status capture_forbid_event(const void *event, enum status why)
{
    if (!any_capture)
        return STATUS_OK;
    struct capture *capture;
    HOLD(&lock);
    return find_event(event, &capture) ? spoil(capture, why) : STATUS_OK;
}

static void record_event(const struct capturer *capturer, const void *handle)
{
    struct capture *capture;
    struct captured_event *event = find_event(handle, &capture);
    if (event) {
        frontier_free(&event->frontier);
        *event = VEC_POP(&capture->events);
    }
    if (capturer) {
        event_note_captured(handle);
        event = VEC_PUSH(&capturer->capture->events, (struct captured_event){.handle = handle});
        frontier_add(&event->frontier, dependencies_of(&capturer->frontier));
    }
}

static enum status wait_for_event(struct stream *stream, const void *handle)
{
    struct capturer *capturer = stream->capturer;
    struct capture *capture;
    const struct captured_event *event = find_event(handle, &capture);
    if (!event) {
        bool crosses = capturer && event_was_recorded(handle);
        return crosses ? spoil(capturer->capture, STATUS_CAPTURE_ISOLATION) : STATUS_OK;
    }
    if (stream_is_legacy(stream))
        return spoil(capture, STATUS_CAPTURE_IMPLICIT);
    if (capturer && capturer->capture != capture)
        return spoil(capture, spoil(capturer->capture, STATUS_CAPTURE_MERGE));
    if (capturer)
        frontier_add(&capturer->frontier, dependencies_of(&event->frontier));
    else
        join(capture, stream, dependencies_of(&event->frontier));
    return STATUS_OK;
}

/* Work. */

static enum status add_node(struct capturer *capturer, struct work *work)
{
    node_handle node;
    struct destination to = {TO_NEW_NODE, &node, capturer->capture->graph,
                             .after = dependencies_of(&capturer->frontier)};
    TRY(put_work(to, work));
    frontier_set(&capturer->frontier, (struct dependencies){.nodes = &node, .count = 1});
    return STATUS_OK;
}

static enum status add_command(struct capturer *capturer, const struct command *command)
{
    struct work work;
    TRY(work_of_command(&work, stream_context(capturer->stream), command));
    TRY(add_node(capturer, &work));
    if (command->kind == COMMAND_LAUNCH)
        node_inherit_hints(capturer->frontier.nodes.items[0], &capturer->stream->hints);
    return STATUS_OK;
}

enum status capture_submit(struct stream *stream, const struct command *command, bool *taken)
{
    if (LIKELY(!any_capture))
        return STATUS_OK;
    HOLD(&lock);
    struct capturer *capturer = stream->capturer;
    *taken = capturer;
    if (capturer && capturer->capture->spoiled)
        return STATUS_CAPTURE_INVALIDATED;
    TRY(forbid_implicit_dependency(stream));

    if (command->kind == COMMAND_WAIT_EVENT && !command->event.external)
        return wait_for_event(stream, command->event.handle);
    if (command->kind == COMMAND_RECORD_EVENT) {
        record_event(command->event.external ? NULL : capturer, command->event.handle);
        if (!command->event.external)
            return STATUS_OK;
    }
    enum status status = capturer ? add_command(capturer, command) : STATUS_OK;
    return status == STATUS_OK ? status : spoil(capturer->capture, status);
}

node_handle capture_last_node(struct stream *stream)
{
    HOLD(&lock);
    const struct capturer *capturer = stream->capturer;
    return capturer && capturer->frontier.nodes.count ? capturer->frontier.nodes.items[0] : NULL;
}

static enum status check_active(const struct capturer *capturer)
{
    if (!capturer)
        return STATUS_ILLEGAL_STATE;
    return capturer->capture->spoiled ? STATUS_CAPTURE_INVALIDATED : STATUS_OK;
}

enum status capture_allocation(struct stream *stream, const struct pool_properties *properties,
                               size_t size, void **start)
{
    struct allocation_parameters parameters = {
        .properties = {.type = properties->type, .location = properties->location},
        .size = size,
    };
    struct work work;
    HOLD(&lock);
    TRY(check_active(stream->capturer));
    TRY(work_of_allocation(&work, &parameters));
    void *address = graph_block_parameters(work.block)->start;
    TRY(add_node(stream->capturer, &work));
    *start = address;
    return STATUS_OK;
}

/* What the program can ask and change. */

static enum status describe_active(const struct capturer *capturer, struct capture_query query)
{
    const struct frontier *frontier = &capturer->frontier;
    if (query.nodes && !query.edge_data)
        VEC_EACH (data, &frontier->data)
            if (data->from_port || data->type)
                return STATUS_LOSSY_QUERY;
    if (query.id)
        memcpy(query.id, &capturer->capture->id, sizeof(uint64_t));
    if (query.graph)
        *query.graph = capturer->capture->graph;
    if (query.nodes)
        *query.nodes = frontier->nodes.items;
    if (query.edge_data)
        *query.edge_data = frontier->data.items;
    if (query.count)
        *query.count = frontier->nodes.count;
    return STATUS_OK;
}

enum status capture_describe(struct stream *stream, struct capture_query query)
{
    REQUIRE_VALID(query.state && (query.nodes || !query.edge_data));
    *query.state = CAPTURE_NONE;
    if (!any_capture)
        return STATUS_OK;
    HOLD(&lock);
    VEC_EACH (capture, &captures)
        if (blocks_legacy(*capture, stream))
            return STATUS_CAPTURE_IMPLICIT;
    if (!stream->capturer)
        return STATUS_OK;
    *query.state = stream->capturer->capture->spoiled ? CAPTURE_SPOILED : CAPTURE_ACTIVE;
    return describe_active(stream->capturer, query);
}

enum status capture_update_dependencies(struct stream *stream, struct dependencies dependencies,
                                        unsigned flags)
{
    struct graph *graph;
    REQUIRE_VALID(flags <= REPLACE_DEPENDENCIES);
    HOLD(&lock);
    struct capturer *capturer = stream->capturer;
    TRY(check_active(capturer));
    TRY(graph_enter(capturer->capture->graph, &graph));
    TRY(dependencies_check(graph, dependencies));
    if (flags == REPLACE_DEPENDENCIES) {
        frontier_add(&capturer->capture->dropped, dependencies_of(&capturer->frontier));
        frontier_set(&capturer->frontier, dependencies);
    } else {
        frontier_add(&capturer->frontier, dependencies);
    }
    return STATUS_OK;
}
