/* Graphs and their nodes: making, copying, finding and destroying them. */
#include "base/run/verdict.h"
#include "shim/device/graph/internal.h"
#include "shim/device/handle.h"

struct graph *graph_new(void)
{
    static _Atomic unsigned last_id;
    struct graph *graph = xcalloc(1, sizeof *graph);
    graph->id = ++last_id;
    return graph;
}

graph_handle handle_of_graph(struct graph *graph)
{
    if (!graph->handle)
        graph->handle = handle_create(HANDLE_GRAPH, graph);
    return graph->handle;
}

node_handle handle_of_node(struct graph_node *node)
{
    if (!node->handle)
        node->handle = handle_create(HANDLE_NODE, node);
    return node->handle;
}

enum status graph_enter(graph_handle handle, struct graph **graph)
{
    TRY(devices_start());
    *graph = handle_lookup(HANDLE_GRAPH, handle);
    return *graph ? STATUS_OK : STATUS_INVALID_VALUE;
}

enum status node_enter(node_handle handle, struct graph_node **node)
{
    TRY(devices_start());
    *node = handle_lookup(HANDLE_NODE, handle);
    return *node ? STATUS_OK : STATUS_INVALID_VALUE;
}

enum status node_enter_kind(node_handle handle, enum node_kind kind, struct graph_node **node)
{
    TRY(node_enter(handle, node));
    if (kind == NODE_KERNEL && (*node)->action.kind == NODE_ROUTINE)
        return STATUS_INVALID_DEVICE_FUNCTION;
    return (*node)->action.kind == kind ? STATUS_OK : STATUS_INVALID_VALUE;
}

static struct graph *enclosing(const struct graph *graph)
{
    return graph->parent ? graph->parent->graph : NULL;
}

static void note_memory_nodes(struct graph *graph)
{
    for (; graph; graph = enclosing(graph))
        graph->may_have_memory_nodes = true;
}

static bool index_copy(struct graph_node *node, void *copies)
{
    if (node->origin && !map_get(copies, node->origin))
        map_set(copies, node->origin, node);
    return false;
}

void node_adopt_bodies(struct graph_node *node)
{
    VEC_EACH (body, &node->action.bodies) {
        (*body)->parent = node;
        if ((*body)->may_have_memory_nodes)
            note_memory_nodes(node->graph);
        for (struct graph *outer = node->graph; outer; outer = enclosing(outer))
            if (outer->copies.count)
                graph_search(*body, index_copy, &outer->copies);
    }
}

struct graph_node *node_new(struct graph *graph, struct node_action *action)
{
    static _Atomic uint64_t last_serial;
    struct graph_node *node = xcalloc(1, sizeof *node);
    *node = (struct graph_node){.graph = graph, .serial = ++last_serial, .action = *action};
    node->id = graph->next_node_id++;
    *action = (struct node_action){0};
    node_adopt_bodies(node);
    if (NODE_BIT(node->action.kind) & MEMORY_NODES)
        note_memory_nodes(graph);
    list_append(&graph->nodes, &node->link);
    return node;
}

static void node_free(struct graph_node *node)
{
    handle_revoke(HANDLE_NODE, node->handle);
    action_free(&node->action);
    edges_cut(node);
    list_remove(&node->graph->nodes, &node->link);
    for (struct graph *outer = node->graph; outer; outer = enclosing(outer))
        if (map_get(&outer->copies, node->origin) == node)
            map_remove(&outer->copies, node->origin);
    VEC_FREE(&node->attributes);
    free(node);
}

void graph_free(struct graph *graph)
{
    handle_revoke(HANDLE_GRAPH, graph->handle);
    map_free(&graph->edges);
    map_free(&graph->copies);
    EACH_NODE (node, graph)
        node_free(node);
    VEC_FREE(&graph->order);
    conditions_release(graph);
    user_objects_release(graph);
    free(graph);
}

struct graph *graph_copy(struct graph *original)
{
    struct graph *graph = graph_new();
    graph->is_child_graph_copy = original->is_child_graph_copy;
    conditions_copy(graph, original);
    user_objects_copy(graph, original);
    EACH_NODE (node, original) {
        struct node_action action = action_copy(&node->action);
        struct graph_node *copy = node_new(graph, &action);
        copy->origin = node->serial;
        attributes_copy(copy, node);
        node->partner = copy;
    }
    EACH_NODE (node, original)
        EACH_EDGE_TO (edge, node)
            edge_link(edge->from->partner, node->partner, edge->data);
    return graph;
}

struct graph *graph_outermost(struct graph *graph)
{
    while (graph->parent)
        graph = graph->parent->graph;
    return graph;
}

struct graph_node *graph_search(const struct graph *graph,
                                bool (*matches)(struct graph_node *node, void *key), void *key)
{
    EACH_NODE (node, graph) {
        if (matches(node, key))
            return node;
        VEC_EACH (body, &node->action.bodies) {
            struct graph_node *found = graph_search(*body, matches, key);
            if (found)
                return found;
        }
    }
    return NULL;
}

static bool is_of_kinds(struct graph_node *node, void *kinds)
{
    return NODE_BIT(node->action.kind) & *(unsigned *)kinds;
}

struct graph_node *graph_find_kind(const struct graph *graph, unsigned kinds)
{
    return graph_search(graph, is_of_kinds, &kinds);
}

bool graph_has_memory_nodes(const struct graph *graph)
{
    return graph->may_have_memory_nodes && graph_find_kind(graph, MEMORY_NODES);
}

struct graph_node *graph_find_copy(struct graph *graph, const struct graph_node *original)
{
    if (!graph->copies.count)
        graph_search(graph, index_copy, &graph->copies);
    return map_get(&graph->copies, original->serial);
}

enum status graph_create(graph_handle *handle, unsigned flags)
{
    REQUIRE_VALID(handle && !flags);
    TRY(devices_start());
    *handle = handle_of_graph(graph_new());
    return STATUS_OK;
}

enum status graph_destroy(graph_handle handle)
{
    struct graph *graph;
    TRY(graph_enter(handle, &graph));
    REQUIRE_VALID(!graph->parent);
    if (graph->captures)
        return STATUS_ILLEGAL_STATE;
    graph_free(graph);
    return STATUS_OK;
}

enum status graph_clone(graph_handle *clone, graph_handle original)
{
    struct graph *graph;
    REQUIRE_VALID(clone);
    TRY(graph_enter(original, &graph));
    if (graph_find_kind(graph, STATEFUL_NODES))
        return NVIDIA_REFUSES_TOO(STATUS_NOT_SUPPORTED);
    graph = graph_copy(graph);
    graph->is_child_graph_copy = false;
    *clone = handle_of_graph(graph);
    return STATUS_OK;
}

enum status graph_find_in_clone(node_handle *found, node_handle original, graph_handle clone)
{
    struct graph_node *node;
    struct graph *graph;
    TRY(node_enter(original, &node));
    TRY(graph_enter(clone, &graph));
    node = graph_find_copy(graph, node);
    REQUIRE_VALID(found && node);
    *found = handle_of_node(node);
    return STATUS_OK;
}

enum status node_destroy(node_handle handle)
{
    struct graph_node *node;
    TRY(node_enter(handle, &node));
    struct graph *graph = node->graph;
    if (graph->captures)
        return STATUS_ILLEGAL_STATE;
    REQUIRE_VALID(!node_is_device_updatable(node));
    if (graph_has_memory_nodes(graph))
        return NVIDIA_REFUSES_TOO(STATUS_NOT_SUPPORTED);
    if (node->action.condition)
        node->action.condition->in_use = false;
    node_free(node);
    return STATUS_OK;
}
