/* The edges of graphs: adding, checking and removing dependencies, and sorting nodes into the order
 * in which they run. */
#include "base/run/verdict.h"
#include "shim/device/graph/internal.h"
#include "shim/device/handle.h"

enum { PORT_PROGRAMMATIC = 1, PORT_LAUNCH_COMPLETION = 2, EDGE_PROGRAMMATIC = 1 };

struct edge_data edge_data_at(const void *edge_data, size_t index)
{
    return edge_data ? ((const struct edge_data *)edge_data)[index] : (struct edge_data){0};
}

static bool is_valid_from(const struct graph_node *from, struct edge_data data)
{
    struct edge_data known = {.from_port = data.from_port, .type = data.type};
    if (memcmp(&data, &known, sizeof data) != 0)
        return false;
    if (from->action.kind != NODE_KERNEL)
        return !data.from_port && !data.type;
    if (data.from_port == PORT_PROGRAMMATIC)
        return data.type == EDGE_PROGRAMMATIC;
    return data.from_port <= PORT_LAUNCH_COMPLETION && data.type <= EDGE_PROGRAMMATIC;
}

static uint64_t key_of(const struct graph_node *from, const struct graph_node *to)
{
    return (uint64_t)from->id << 32 | to->id;
}

void edge_link(struct graph_node *from, struct graph_node *to, struct edge_data data)
{
    struct graph_edge *edge = xcalloc(1, sizeof *edge);
    *edge = (struct graph_edge){.from = from, .to = to, .data = data};
    list_append(&from->after, &edge->in_after);
    list_append(&to->before, &edge->in_before);
    to->graph->edge_count++;
    to->graph->dependent_count += to->before.count == 1;
    if (to->graph->edges.capacity)
        map_set(&to->graph->edges, key_of(from, to), edge);
}

static void edge_unlink(struct graph_edge *edge)
{
    list_remove(&edge->from->after, &edge->in_after);
    list_remove(&edge->to->before, &edge->in_before);
    struct graph *graph = edge->to->graph;
    graph->edge_count--;
    graph->dependent_count -= !edge->to->before.count;
    map_remove(&graph->edges, key_of(edge->from, edge->to));
    free(edge);
}

void edges_cut(struct graph_node *node)
{
    EACH_EDGE_TO (edge, node)
        edge_unlink(edge);
    EACH_EDGE_FROM (edge, node)
        edge_unlink(edge);
}

/* Returns the edge, or NULL. Each node may be NULL; otherwise they are in the same graph. */
static struct graph_edge *edge_between(const struct graph_node *from, const struct graph_node *to)
{
    if (!from || !to || !to->before.count)
        return NULL;
    struct graph *graph = to->graph;
    if (!graph->edges.capacity)
        EACH_NODE (node, graph)
            EACH_EDGE_TO (edge, node)
                map_set(&graph->edges, key_of(edge->from, node), edge);
    return map_get(&graph->edges, key_of(from, to));
}

/* Returns NULL unless the handle is that of a node of this graph. */
static struct graph_node *member(const struct graph *graph, node_handle handle)
{
    struct graph_node *node = handle_lookup(HANDLE_NODE, handle);
    return node && node->graph == graph ? node : NULL;
}

static void remove_edge(const struct graph *graph, node_handle from, node_handle to)
{
    struct graph_edge *edge = edge_between(member(graph, from), member(graph, to));
    if (edge)
        edge_unlink(edge);
}

enum status dependencies_check(const struct graph *graph, struct dependencies dependencies)
{
    REQUIRE_VALID(dependencies.nodes || !dependencies.count);
    for (size_t i = 0; i < dependencies.count; i++) {
        struct graph_node *node = member(graph, dependencies.nodes[i]);
        REQUIRE_VALID(node && is_valid_from(node, edge_data_at(dependencies.edge_data, i)));
        node->scratch = i;
    }
    /* If a node is named twice, its second index has overwritten its first. */
    for (size_t i = 0; i < dependencies.count; i++)
        REQUIRE_VALID(member(graph, dependencies.nodes[i])->scratch == i);
    return STATUS_OK;
}

static bool can_link(const struct graph_node *from, const struct graph_node *to,
                     struct edge_data data)
{
    return from && to && from != to && is_valid_from(from, data) &&
           (!data.type || to->action.kind == NODE_KERNEL) && !edge_between(from, to);
}

enum status graph_add_edges(graph_handle handle, const node_handle *from, const node_handle *to,
                            const void *edge_data, size_t count)
{
    struct graph *graph;
    TRY(graph_enter(handle, &graph));
    REQUIRE_VALID((from && to) || !count);
    for (size_t i = 0; i < count; i++) {
        struct graph_node *source = member(graph, from[i]), *target = member(graph, to[i]);
        if (!can_link(source, target, edge_data_at(edge_data, i))) {
            while (i--)
                remove_edge(graph, from[i], to[i]);
            return STATUS_INVALID_VALUE;
        }
        edge_link(source, target, edge_data_at(edge_data, i));
    }
    return STATUS_OK;
}

enum status graph_remove_edges(graph_handle handle, const node_handle *from, const node_handle *to,
                               const void *edge_data, size_t count)
{
    struct graph *graph;
    TRY(graph_enter(handle, &graph));
    REQUIRE_VALID((from && to) || !count);
    if (count && graph_has_memory_nodes(graph))
        return NVIDIA_REFUSES_TOO(STATUS_NOT_SUPPORTED);
    for (size_t i = 0; i < count; i++) {
        const struct graph_edge *edge = edge_between(member(graph, from[i]), member(graph, to[i]));
        struct edge_data data = edge_data_at(edge_data, i);
        REQUIRE_VALID(edge && memcmp(&edge->data, &data, sizeof data) == 0);
    }
    for (size_t i = 0; i < count; i++)
        remove_edge(graph, from[i], to[i]);
    return STATUS_OK;
}

static bool waits_for_value(const struct graph_node *node)
{
    return node->action.kind == NODE_MEMORY_OPERATIONS && node->action.command.may_wait_for_host;
}

/* Topological sort. A node's `scratch` counts the dependencies that are not yet in the order, plus
 * one until this function is called for it. At 0 the node joins the order, and releases its
 * dependents. */
static void release_node(struct graph *graph, struct graph_node *node)
{
    size_t released = graph->order.count;
    if (!--node->scratch)
        VEC_PUSH(&graph->order, node);
    for (; released < graph->order.count; released++) {
        const struct graph_node *done = graph->order.items[released];
        EACH_EDGE_FROM (edge, done)
            if (!--edge->to->scratch)
                VEC_PUSH(&graph->order, edge->to);
    }
}

/* Nodes run in the order in which they were added, unless an edge holds one back. A captured graph
 * thus does just what its calls would have done. A wait for a value goes last, since another branch
 * may write the value. */
static void sort_nodes(struct graph *graph)
{
    graph->order.count = 0;
    EACH_NODE (node, graph)
        node->scratch = node->before.count + 1;
    EACH_NODE (node, graph)
        if (!waits_for_value(node))
            release_node(graph, node);
    EACH_NODE (node, graph)
        if (waits_for_value(node))
            release_node(graph, node);
}

static bool is_left_waiting(struct graph_node *node, void *key UNUSED)
{
    VEC_EACH (body, &node->action.bodies)
        sort_nodes(*body);
    return node->scratch;
}

struct graph_node *graph_sort(struct graph *graph)
{
    sort_nodes(graph);
    return graph_search(graph, is_left_waiting, NULL);
}
