/* Keeps a frontier for each capturing stream and each captured event: the nodes that the next node
 * depends on. While any capture is in progress, it installs the hooks of stream/capture_rules.h. */
#include "shim/device/graph/capture.h"

#include "base/threads/lock.h"
#include "shim/device/checks.h"
#include "shim/device/graph/internal.h"
#include "shim/device/handle.h"
#include "shim/device/stream/event.h"
#include "shim/device/stream/observer.h"

enum { REPLACE_DEPENDENCIES = 1 };

/* The nodes that the next captured node will depend on. `nodes` and `data` are parallel arrays. */
struct frontier {
    VEC(node_handle) nodes;
    VEC(struct edge_data) data;
    struct map members; /* an index of a prefix of `nodes`, built once there are many */
};

/* A stream that takes part in a capture. */
struct capture_member {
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
    bool owns_graph, is_invalidated;
    struct stream *origin;
    struct list members, events;
    struct list_link in_captures, in_strict;
    struct frontier dropped; /* dependencies that the program has replaced, and so need not join */
};

struct device_captures {
    struct list blocking_members; /* the capturing streams that the legacy stream would wait for */
};

/* Per process, since one capture may span devices. The lock also guards each device's
 * `struct device_captures`. */
static struct capture_registry {
    struct mutex lock;
    struct list captures;
    struct list strict_captures; /* the captures whose mode is not relaxed */
    struct map captured_events;  /* by handle */
} registry = {.lock = MUTEX(LOCK_CAPTURES)};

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

/* `dependencies` may point into the frontier's own arrays, which is safe because items only move
 * towards the front. */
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

static enum status invalidate(struct capture *capture, enum status why)
{
    capture->is_invalidated = true;
    return why;
}

static void join(struct capture *capture, struct stream *stream, struct dependencies after)
{
    struct capture_member *capture_member = xcalloc(1, sizeof *capture_member);
    *capture_member = (struct capture_member){.capture = capture, .stream = stream};
    frontier_add(&capture_member->frontier, after);
    list_append(&capture->members, &capture_member->in_capture);
    if (!stream->non_blocking)
        list_append(&stream->device->captures->blocking_members, &capture_member->in_blocking);
    stream->capture_member = capture_member;
}

static void leave(struct capture_member *capture_member)
{
    list_remove(&capture_member->capture->members, &capture_member->in_capture);
    if (!capture_member->stream->non_blocking)
        list_remove(&capture_member->stream->device->captures->blocking_members,
                    &capture_member->in_blocking);
    capture_member->stream->capture_member = NULL;
    frontier_free(&capture_member->frontier);
    free(capture_member);
}

static void forget_event(struct captured_event *event)
{
    map_remove(&registry.captured_events, (uintptr_t)event->handle);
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
    if (graph && capture->is_invalidated && capture->owns_graph)
        graph_destroy(capture->graph);
    LIST_EACH (capture_member, &capture->members, struct capture_member, in_capture)
        leave(capture_member);
    LIST_EACH (event, &capture->events, struct captured_event, link)
        forget_event(event);
    frontier_free(&capture->dropped);
    list_remove(&registry.captures, &capture->in_captures);
    if (capture->mode != CAPTURE_RELAXED)
        list_remove(&registry.strict_captures, &capture->in_strict);
    if (!registry.captures.count)
        active_capture_hooks = NULL;
    free(capture);
}

/* If `graph` is NULL, the capture creates a graph of its own. */
static enum status begin(struct stream *stream, struct graph *graph, struct dependencies after,
                         enum capture_mode mode)
{
    static uint64_t last_id;
    REQUIRE_VALID(mode <= CAPTURE_RELAXED);
    if (stream_is_legacy(stream))
        return STATUS_CAPTURE_UNSUPPORTED;
    HOLD(&registry.lock);
    if (stream->capture_member)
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
    list_append(&registry.captures, &capture->in_captures);
    if (mode != CAPTURE_RELAXED)
        list_append(&registry.strict_captures, &capture->in_strict);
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

typedef VEC(struct graph_node *) node_list;

static void push_nodes(node_list *nodes, const struct frontier *frontier)
{
    VEC_EACH (handle, &frontier->nodes) {
        struct graph_node *node = handle_lookup(HANDLE_NODE, *handle);
        if (node)
            VEC_PUSH(nodes, node);
    }
}

/* Whether the stream that began the capture has waited for the work of all the other streams. The
 * search is breadth first and stops once it has found that work, since the graph may hold far
 * more. */
static bool is_joined(const struct capture *capture)
{
    node_list ends = {0}, ancestors = {0};
    struct map sought = {0}, seen = {0};
    LIST_EACH (capture_member, &capture->members, struct capture_member, in_capture)
        push_nodes(capture_member->stream == capture->origin ? &ancestors : &ends,
                   &capture_member->frontier);
    push_nodes(&ancestors, &capture->dropped);
    VEC_EACH (end, &ends)
        map_set(&sought, (*end)->serial, *end);
    for (size_t i = 0; sought.count && i < ancestors.count; i++) {
        struct graph_node *node = ancestors.items[i];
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
        return invalidate(capture, STATUS_CAPTURE_WRONG_THREAD);
    if (capture->is_invalidated || !graph)
        return STATUS_CAPTURE_INVALIDATED;
    return is_joined(capture) ? STATUS_OK : invalidate(capture, STATUS_CAPTURE_UNJOINED);
}

enum status capture_end(struct stream *stream, graph_handle *graph)
{
    if (graph)
        *graph = NULL;
    HOLD(&registry.lock);
    if (!stream->capture_member)
        return STATUS_ILLEGAL_STATE;
    struct capture *capture = stream->capture_member->capture;
    if (stream != capture->origin)
        return invalidate(capture, STATUS_CAPTURE_UNMATCHED);
    enum status status = judge_end(capture);
    if (graph && status == STATUS_OK)
        *graph = capture->graph;
    finish(capture);
    /* Tell --check=stream that the host has waited for the stream. PyTorch clears a graph's random
     * state in the stream just before capturing it, and replays in another stream with no wait. Its
     * users can do nothing about that race, so it is not reported. */
    NOTIFY(order_observer, host_follows_stream, stream);
    return status;
}

static void forget(struct stream *stream)
{
    struct capture *capture = stream->capture_member->capture;
    if (stream == capture->origin) {
        capture->is_invalidated = true;
        finish(capture);
    } else {
        leave(stream->capture_member);
    }
}

static void forget_stream(struct stream *stream)
{
    if (devices_lost_in_fork())
        return;
    HOLD(&registry.lock);
    if (stream->capture_member)
        forget(stream);
}

static void forget_streams(stream_filter match, const void *key)
{
    HOLD(&registry.lock);
    LIST_EACH (capture, &registry.captures, struct capture, in_captures) {
        if (match(capture->origin, key)) {
            forget(capture->origin);
            continue;
        }
        LIST_EACH (capture_member, &capture->members, struct capture_member, in_capture)
            if (match(capture_member->stream, key))
                leave(capture_member);
    }
}

/* Rules. */

/* Whether this is the legacy stream, and its work would wait for a stream that is capturing. */
static bool depends_on_capture(const struct stream *stream)
{
    return stream_is_legacy(stream) && stream->device->captures->blocking_members.count;
}

static enum status forbid_implicit_dependency(const struct stream *stream)
{
    if (!depends_on_capture(stream))
        return STATUS_OK;
    LIST_EACH (capture_member, &stream->device->captures->blocking_members, struct capture_member,
               in_blocking)
        capture_member->capture->is_invalidated = true;
    return STATUS_CAPTURE_IMPLICIT;
}

static enum status forbid_in(struct stream *stream)
{
    HOLD(&registry.lock);
    if (!stream->capture_member)
        return forbid_implicit_dependency(stream);
    struct capture *capture = stream->capture_member->capture;
    return invalidate(capture, capture->is_invalidated ? STATUS_CAPTURE_INVALIDATED
                                                       : STATUS_CAPTURE_UNSUPPORTED);
}

static enum status forbid_among(stream_filter match, const void *key)
{
    HOLD(&registry.lock);
    enum status status = STATUS_OK;
    LIST_EACH (capture, &registry.captures, struct capture, in_captures)
        LIST_EACH (capture_member, &capture->members, struct capture_member, in_capture)
            if (match(capture_member->stream, key))
                status = invalidate(capture, STATUS_CAPTURE_UNSUPPORTED);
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
    HOLD(&registry.lock);
    enum status status = STATUS_OK;
    LIST_EACH (capture, &registry.strict_captures, struct capture, in_strict)
        if (forbids_unsafe_calls(capture))
            status = invalidate(capture, STATUS_CAPTURE_UNSUPPORTED);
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

/* Events. An event that was last recorded in a capture stands for nodes, and not for work. */

static struct captured_event *find_event(const void *handle)
{
    return map_get(&registry.captured_events, (uintptr_t)handle);
}

static enum status forbid_event(const void *event, enum status why)
{
    HOLD(&registry.lock);
    const struct captured_event *captured = find_event(event);
    return captured ? invalidate(captured->capture, why) : STATUS_OK;
}

static void record_event(const struct capture_member *capture_member, const void *handle)
{
    struct captured_event *event = find_event(handle);
    if (event)
        forget_event(event);
    if (!capture_member)
        return;
    event_note_captured(handle);
    event = xcalloc(1, sizeof *event);
    *event = (struct captured_event){.handle = handle, .capture = capture_member->capture};
    frontier_add(&event->frontier, dependencies_of(&capture_member->frontier));
    list_append(&event->capture->events, &event->link);
    map_set(&registry.captured_events, (uintptr_t)handle, event);
}

static enum status wait_for_event(struct stream *stream, const void *handle)
{
    struct capture_member *capture_member = stream->capture_member;
    const struct captured_event *event = find_event(handle);
    if (!event) {
        bool crosses = capture_member && event_was_recorded(handle);
        return crosses ? invalidate(capture_member->capture, STATUS_CAPTURE_ISOLATION) : STATUS_OK;
    }
    struct capture *capture = event->capture;
    if (stream_is_legacy(stream))
        return invalidate(capture, STATUS_CAPTURE_IMPLICIT);
    if (capture_member && capture_member->capture != capture)
        return invalidate(capture, invalidate(capture_member->capture, STATUS_CAPTURE_MERGE));
    if (capture_member)
        frontier_add(&capture_member->frontier, dependencies_of(&event->frontier));
    else
        join(capture, stream, dependencies_of(&event->frontier));
    return STATUS_OK;
}

/* Commands. */

static enum status add_node(struct capture_member *capture_member, struct node_action *action)
{
    node_handle node;
    struct node_destination to = {TO_NEW_NODE, &node, capture_member->capture->graph,
                                  .after = dependencies_of(&capture_member->frontier)};
    TRY(put_action(to, action));
    frontier_set(&capture_member->frontier, (struct dependencies){.nodes = &node, .count = 1});
    return STATUS_OK;
}

static enum status add_command(struct capture_member *capture_member, const struct command *command)
{
    struct node_action action;
    TRY(action_of_command(&action, stream_context(capture_member->stream), command));
    TRY(add_node(capture_member, &action));
    if (command->ops->kind == COMMAND_LAUNCH)
        node_inherit_hints(capture_member->frontier.nodes.items[0], &capture_member->stream->hints);
    return STATUS_OK;
}

static enum status take_command(struct stream *stream, const struct command *command, bool *taken)
{
    HOLD(&registry.lock);
    struct capture_member *capture_member = stream->capture_member;
    *taken = capture_member;
    if (capture_member && capture_member->capture->is_invalidated)
        return STATUS_CAPTURE_INVALIDATED;
    TRY(forbid_implicit_dependency(stream));

    if (command->ops->kind == COMMAND_WAIT_EVENT && !command->event.external)
        return wait_for_event(stream, command->event.handle);
    if (command->ops->kind == COMMAND_RECORD_EVENT) {
        record_event(command->event.external ? NULL : capture_member, command->event.handle);
        if (!command->event.external)
            return STATUS_OK;
    }
    enum status status = capture_member ? add_command(capture_member, command) : STATUS_OK;
    return status == STATUS_OK ? status : invalidate(capture_member->capture, status);
}

node_handle capture_last_node(struct stream *stream)
{
    HOLD(&registry.lock);
    const struct capture_member *capture_member = stream->capture_member;
    return capture_member && capture_member->frontier.nodes.count
               ? capture_member->frontier.nodes.items[0]
               : NULL;
}

static enum status check_active(const struct capture_member *capture_member)
{
    if (!capture_member)
        return STATUS_ILLEGAL_STATE;
    return capture_member->capture->is_invalidated ? STATUS_CAPTURE_INVALIDATED : STATUS_OK;
}

static enum status add_allocation(struct stream *stream, const struct pool_properties *properties,
                                  size_t size, void **start)
{
    struct allocation_parameters parameters = {
        .properties = {.type = properties->type, .location = properties->location},
        .size = size,
    };
    struct node_action action;
    HOLD(&registry.lock);
    TRY(check_active(stream->capture_member));
    TRY(action_of_allocation(&action, &parameters));
    void *address = graph_allocation_parameters(action.allocation)->start;
    TRY(add_node(stream->capture_member, &action));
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

/* The program's queries and changes. */

static enum status describe_active(const struct capture_member *capture_member,
                                   struct capture_query query)
{
    const struct frontier *frontier = &capture_member->frontier;
    if (query.nodes && !query.edge_data)
        VEC_EACH (data, &frontier->data)
            if (data->from_port || data->type)
                return STATUS_LOSSY_QUERY;
    if (query.id)
        memcpy(query.id, &capture_member->capture->id, sizeof(uint64_t));
    if (query.graph)
        *query.graph = capture_member->capture->graph;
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
    HOLD(&registry.lock);
    if (depends_on_capture(stream))
        return STATUS_CAPTURE_IMPLICIT;
    if (!stream->capture_member)
        return STATUS_OK;
    *query.state =
        stream->capture_member->capture->is_invalidated ? CAPTURE_INVALIDATED : CAPTURE_ACTIVE;
    return describe_active(stream->capture_member, query);
}

enum status capture_update_dependencies(struct stream *stream, struct dependencies dependencies,
                                        unsigned flags)
{
    struct graph *graph;
    REQUIRE_VALID(flags <= REPLACE_DEPENDENCIES);
    HOLD(&registry.lock);
    struct capture_member *capture_member = stream->capture_member;
    TRY(check_active(capture_member));
    TRY(graph_enter(capture_member->capture->graph, &graph));
    TRY(dependencies_check(graph, dependencies));
    if (flags == REPLACE_DEPENDENCIES) {
        frontier_add(&capture_member->capture->dropped, dependencies_of(&capture_member->frontier));
        frontier_set(&capture_member->frontier, dependencies);
    } else {
        frontier_add(&capture_member->frontier, dependencies);
    }
    return STATUS_OK;
}
