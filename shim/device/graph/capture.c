#include "shim/device/graph/capture.h"

#include "base/threads/lock.h"
#include "shim/device/check/stream_races.h"
#include "shim/device/graph/internal.h"
#include "shim/device/handle.h"
#include "shim/device/stream/event.h"

enum { REPLACE_DEPENDENCIES = 1 };

/* The nodes that whatever comes next depends on. The arrays run in parallel. */
struct frontier {
    VEC(node_handle) nodes;
    VEC(struct edge_data) data;
    struct map members; /* the first of the nodes, as a set, once there are many */
};

/* A stream's part in a capture. */
struct capturer {
    struct stream *stream;
    struct capture *capture;
    struct frontier frontier;
    struct list_link in_capture, in_blocking;
};

struct captured_event {
    const void *handle;
    struct capture *capture;
    struct list_link link;
    struct frontier frontier;
};

struct capture {
    uint64_t id;
    enum capture_mode mode;
    pthread_t thread;
    graph_handle graph;
    bool owns_graph, spoiled;
    struct stream *origin;
    struct list capturers, events;
    struct list_link in_captures, in_strict;
    struct frontier dropped; /* by the program, which then need not join them */
};

struct device_captures {
    struct list blocking_members; /* the capturing streams that the legacy stream would wait for */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct list captures;
static struct list strict_captures; /* those that are not relaxed */
static struct map captured_events;  /* by handle */
static _Thread_local enum capture_mode thread_mode;

static const struct capture_hooks hooks;

void captures_init_device(struct device *device)
{
    device->captures = xcalloc(1, sizeof *device->captures);
}

/* Frontiers. */

static struct dependencies dependencies_of(const struct frontier *frontier)
{
    return (struct dependencies){frontier->nodes.items, frontier->data.items,
                                 frontier->nodes.count};
}

static bool frontier_has(struct frontier *frontier, node_handle node)
{
    enum { MOST_SEARCHED = 8 };
    if (frontier->nodes.count > MOST_SEARCHED) {
        for (size_t i = frontier->members.count; i < frontier->nodes.count; i++)
            map_set(&frontier->members, (uintptr_t)frontier->nodes.items[i], frontier);
        return map_get(&frontier->members, (uintptr_t)node);
    }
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
    map_free(&frontier->members);
    frontier_add(frontier, dependencies);
}

static void frontier_free(struct frontier *frontier)
{
    VEC_FREE(&frontier->nodes);
    VEC_FREE(&frontier->data);
    map_free(&frontier->members);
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
    list_append(&capture->capturers, &capturer->in_capture);
    if (!stream->non_blocking)
        list_append(&stream->device->captures->blocking_members, &capturer->in_blocking);
    stream->capturer = capturer;
}

static void leave(struct capturer *capturer)
{
    list_remove(&capturer->capture->capturers, &capturer->in_capture);
    if (!capturer->stream->non_blocking)
        list_remove(&capturer->stream->device->captures->blocking_members, &capturer->in_blocking);
    capturer->stream->capturer = NULL;
    frontier_free(&capturer->frontier);
    free(capturer);
}

static void forget_event(struct captured_event *event)
{
    map_remove(&captured_events, (uintptr_t)event->handle);
    list_remove(&event->capture->events, &event->link);
    frontier_free(&event->frontier);
    free(event);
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
    LIST_EACH (capturer, &capture->capturers, struct capturer, in_capture)
        leave(capturer);
    LIST_EACH (event, &capture->events, struct captured_event, link)
        forget_event(event);
    frontier_free(&capture->dropped);
    list_remove(&captures, &capture->in_captures);
    if (capture->mode != CAPTURE_RELAXED)
        list_remove(&strict_captures, &capture->in_strict);
    if (!captures.count)
        active_capture_hooks = NULL;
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
    list_append(&captures, &capture->in_captures);
    if (mode != CAPTURE_RELAXED)
        list_append(&strict_captures, &capture->in_strict);
    active_capture_hooks = &hooks;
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

typedef VEC(struct node *) node_list;

static void push_nodes(node_list *nodes, const struct frontier *frontier)
{
    VEC_EACH (handle, &frontier->nodes) {
        struct node *node = handle_lookup(HANDLE_NODE, *handle);
        if (node)
            VEC_PUSH(nodes, node);
    }
}

/* Whether the stream that began it has waited for the work of all the others. The search is
 * breadth first and stops once it has found that work, since the graph may hold far more. */
static bool is_joined(const struct capture *capture)
{
    node_list ends = {0}, ancestors = {0};
    struct map sought = {0}, seen = {0};
    LIST_EACH (capturer, &capture->capturers, struct capturer, in_capture)
        push_nodes(capturer->stream == capture->origin ? &ancestors : &ends, &capturer->frontier);
    push_nodes(&ancestors, &capture->dropped);
    VEC_EACH (end, &ends)
        map_set(&sought, (*end)->serial, *end);
    for (size_t i = 0; sought.count && i < ancestors.count; i++) {
        struct node *node = ancestors.items[i];
        if (map_get(&seen, node->serial))
            continue;
        map_set(&seen, node->serial, node);
        map_remove(&sought, node->serial);
        EACH_EDGE_TO (edge, node)
            VEC_PUSH(&ancestors, edge->from);
    }
    bool found_all = !sought.count;
    VEC_FREE(&ends);
    VEC_FREE(&ancestors);
    map_free(&sought);
    map_free(&seen);
    return found_all;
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
    return is_joined(capture) ? STATUS_OK : spoil(capture, STATUS_CAPTURE_UNJOINED);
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
    NOTIFY(order_observer, host_follows_stream, stream);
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

static void forget_stream(struct stream *stream)
{
    if (devices_lost_in_fork())
        return;
    HOLD(&lock);
    if (stream->capturer)
        forget(stream);
}

static void forget_streams(stream_filter match, const void *key)
{
    HOLD(&lock);
    LIST_EACH (capture, &captures, struct capture, in_captures) {
        if (match(capture->origin, key)) {
            forget(capture->origin);
            continue;
        }
        LIST_EACH (capturer, &capture->capturers, struct capturer, in_capture)
            if (match(capturer->stream, key))
                leave(capturer);
    }
}

/* Rules. */

/* Whether it is the legacy stream, and its work would wait for a stream that is capturing. */
static bool depends_on_capture(const struct stream *stream)
{
    return stream_is_legacy(stream) && stream->device->captures->blocking_members.count;
}

static enum status forbid_implicit_dependency(const struct stream *stream)
{
    if (!depends_on_capture(stream))
        return STATUS_OK;
    LIST_EACH (capturer, &stream->device->captures->blocking_members, struct capturer, in_blocking)
        capturer->capture->spoiled = true;
    return STATUS_CAPTURE_IMPLICIT;
}

static enum status forbid_in(struct stream *stream)
{
    HOLD(&lock);
    if (!stream->capturer)
        return forbid_implicit_dependency(stream);
    struct capture *capture = stream->capturer->capture;
    return spoil(capture,
                 capture->spoiled ? STATUS_CAPTURE_INVALIDATED : STATUS_CAPTURE_UNSUPPORTED);
}

static enum status forbid_among(stream_filter match, const void *key)
{
    HOLD(&lock);
    enum status status = STATUS_OK;
    LIST_EACH (capture, &captures, struct capture, in_captures)
        LIST_EACH (capturer, &capture->capturers, struct capturer, in_capture)
            if (match(capturer->stream, key))
                status = spoil(capture, STATUS_CAPTURE_UNSUPPORTED);
    return status;
}

enum status capture_forbid_on(const struct device *device)
{
    return capture_forbid_among(stream_is_on, device);
}

static bool forbids_unsafe_calls(const struct capture *capture)
{
    return is_this_threads(capture) ||
           (capture->mode == CAPTURE_GLOBAL && thread_mode == CAPTURE_GLOBAL);
}

static enum status forbid_unsafe_call(void)
{
    if (thread_mode == CAPTURE_RELAXED)
        return STATUS_OK;
    HOLD(&lock);
    enum status status = STATUS_OK;
    LIST_EACH (capture, &strict_captures, struct capture, in_strict)
        if (forbids_unsafe_calls(capture))
            status = spoil(capture, STATUS_CAPTURE_UNSUPPORTED);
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

static struct captured_event *find_event(const void *handle)
{
    return map_get(&captured_events, (uintptr_t)handle);
}

static enum status forbid_event(const void *event, enum status why)
{
    HOLD(&lock);
    const struct captured_event *captured = find_event(event);
    return captured ? spoil(captured->capture, why) : STATUS_OK;
}

static void record_event(const struct capturer *capturer, const void *handle)
{
    struct captured_event *event = find_event(handle);
    if (event)
        forget_event(event);
    if (!capturer)
        return;
    event_note_captured(handle);
    event = xcalloc(1, sizeof *event);
    *event = (struct captured_event){.handle = handle, .capture = capturer->capture};
    frontier_add(&event->frontier, dependencies_of(&capturer->frontier));
    list_append(&event->capture->events, &event->link);
    map_set(&captured_events, (uintptr_t)handle, event);
}

static enum status wait_for_event(struct stream *stream, const void *handle)
{
    struct capturer *capturer = stream->capturer;
    const struct captured_event *event = find_event(handle);
    if (!event) {
        bool crosses = capturer && event_was_recorded(handle);
        return crosses ? spoil(capturer->capture, STATUS_CAPTURE_ISOLATION) : STATUS_OK;
    }
    struct capture *capture = event->capture;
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
    if (command->ops->kind == COMMAND_LAUNCH)
        node_inherit_hints(capturer->frontier.nodes.items[0], &capturer->stream->hints);
    return STATUS_OK;
}

static enum status take_command(struct stream *stream, const struct command *command, bool *taken)
{
    HOLD(&lock);
    struct capturer *capturer = stream->capturer;
    *taken = capturer;
    if (capturer && capturer->capture->spoiled)
        return STATUS_CAPTURE_INVALIDATED;
    TRY(forbid_implicit_dependency(stream));

    if (command->ops->kind == COMMAND_WAIT_EVENT && !command->event.external)
        return wait_for_event(stream, command->event.handle);
    if (command->ops->kind == COMMAND_RECORD_EVENT) {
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

static enum status add_allocation(struct stream *stream, const struct pool_properties *properties,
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

static const struct capture_hooks hooks = {
    .submit = take_command,
    .allocate = add_allocation,
    .forbid_in = forbid_in,
    .forbid_among = forbid_among,
    .forbid_event = forbid_event,
    .forbid_unsafe_call = forbid_unsafe_call,
    .forget_stream = forget_stream,
    .forget_streams = forget_streams,
};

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
    if (!active_capture_hooks)
        return STATUS_OK;
    HOLD(&lock);
    if (depends_on_capture(stream))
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
