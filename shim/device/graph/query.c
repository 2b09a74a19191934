/* The queries of graphs: lists of nodes and edges, and the parameters of each kind of node. */
#include "shim/device/graph/internal.h"

/* A list that is being written to the program's arrays, any of which may be NULL. */
struct listing {
    node_handle *from, *to;
    struct edge_data *data;
    size_t *count; /* the arrays' capacity, until the listing ends */
    size_t length;
    bool lossy; /* an edge has data that the program left no room for */
};

static void list(struct listing *listing, struct graph_node *from, struct graph_node *to,
                 struct edge_data data)
{
    size_t index = listing->length++;
    if (index >= *listing->count)
        return;
    listing->from[index] = from ? handle_of_node(from) : NULL;
    if (listing->to)
        listing->to[index] = to ? handle_of_node(to) : NULL;
    if (listing->data)
        listing->data[index] = data;
    else
        listing->lossy |= data.from_port || data.type;
}

static enum status end_listing(struct listing *listing)
{
    size_t length = listing->length;
    while (listing->length < *listing->count)
        list(listing, NULL, NULL, (struct edge_data){0});
    *listing->count = MIN(length, *listing->count);
    return listing->lossy ? STATUS_LOSSY_QUERY : STATUS_OK;
}

/* If the program asks only for the length, stores that and returns true. This is quick, since a
 * program may ask after each change. */
static bool give_length(struct listing listing, size_t length)
{
    if (!listing.from)
        *listing.count = length;
    return !listing.from;
}

static enum status list_nodes(graph_handle handle, struct listing listing, bool only_roots)
{
    struct graph *graph;
    REQUIRE_VALID(listing.count);
    TRY(graph_enter(handle, &graph));
    if (give_length(listing, graph->nodes.count - (only_roots ? graph->dependent_count : 0)))
        return STATUS_OK;
    EACH_NODE (node, graph)
        if (!only_roots || !node->before.count)
            list(&listing, node, NULL, (struct edge_data){0});
    return end_listing(&listing);
}

enum status graph_list_nodes(graph_handle handle, node_handle *nodes, size_t *count)
{
    return list_nodes(handle, (struct listing){.from = nodes, .count = count}, false);
}

enum status graph_list_roots(graph_handle handle, node_handle *nodes, size_t *count)
{
    return list_nodes(handle, (struct listing){.from = nodes, .count = count}, true);
}

enum status graph_list_edges(graph_handle handle, node_handle *from, node_handle *to,
                             void *edge_data, size_t *count)
{
    struct graph *graph;
    REQUIRE_VALID(count && !from == !to && (from || !edge_data));
    TRY(graph_enter(handle, &graph));
    struct listing listing = {.from = from, .to = to, .data = edge_data, .count = count};
    if (give_length(listing, graph->edge_count))
        return STATUS_OK;
    EACH_NODE (node, graph)
        EACH_EDGE_TO (edge, node)
            list(&listing, edge->from, node, edge->data);
    return end_listing(&listing);
}

static enum status list_neighbours(node_handle handle, bool dependents, struct listing listing)
{
    struct graph_node *node;
    TRY(node_enter(handle, &node));
    REQUIRE_VALID(listing.count && (listing.from || !listing.data));
    if (give_length(listing, dependents ? node->after.count : node->before.count))
        return STATUS_OK;
    if (dependents) {
        EACH_EDGE_FROM (edge, node)
            list(&listing, edge->to, NULL, edge->data);
    } else {
        EACH_EDGE_TO (edge, node)
            list(&listing, edge->from, NULL, edge->data);
    }
    return end_listing(&listing);
}

enum status node_list_dependencies(node_handle handle, node_handle *nodes, void *edge_data,
                                   size_t *count)
{
    return list_neighbours(handle, false,
                           (struct listing){.from = nodes, .data = edge_data, .count = count});
}

enum status node_list_dependents(node_handle handle, node_handle *nodes, void *edge_data,
                                 size_t *count)
{
    return list_neighbours(handle, true,
                           (struct listing){.from = nodes, .data = edge_data, .count = count});
}

enum status graph_get_id(graph_handle handle, unsigned *id)
{
    struct graph *graph;
    REQUIRE_VALID(id);
    TRY(graph_enter(handle, &graph));
    *id = graph->id;
    return STATUS_OK;
}

enum status node_get_id(node_handle handle, unsigned *id)
{
    struct graph_node *node;
    REQUIRE_VALID(id);
    TRY(node_enter(handle, &node));
    *id = node->id;
    return STATUS_OK;
}

enum status node_get_graph(node_handle handle, graph_handle *graph)
{
    struct graph_node *node;
    REQUIRE_VALID(graph);
    TRY(node_enter(handle, &node));
    *graph = handle_of_graph(node->graph);
    return STATUS_OK;
}

void *node_context(node_handle handle)
{
    struct graph_node *node;
    return node_enter(handle, &node) == STATUS_OK ? node->action.context : NULL;
}

enum status node_get_kind(node_handle handle, enum node_kind *kind)
{
    struct graph_node *node;
    REQUIRE_VALID(kind);
    TRY(node_enter(handle, &node));
    *kind = node->action.kind == NODE_ROUTINE ? NODE_KERNEL : node->action.kind;
    return STATUS_OK;
}

/* Begins a query of a node of one kind. `result` is where the answer will go, and must not be
 * NULL. */
static enum status inspect(node_handle handle, enum node_kind kind, const void *result,
                           const struct node_action **action)
{
    struct graph_node *node;
    REQUIRE_VALID(result);
    TRY(node_enter_kind(handle, kind, &node));
    *action = &node->action;
    return STATUS_OK;
}

enum status node_get_command(node_handle handle, enum node_kind kind,
                             const struct command **command)
{
    const struct node_action *action;
    TRY(inspect(handle, kind, command, &action));
    *command = &action->command;
    return STATUS_OK;
}

enum status node_get_arguments(node_handle handle, void ***arguments)
{
    const struct node_action *action;
    TRY(inspect(handle, NODE_KERNEL, arguments, &action));
    *arguments = action->arguments;
    return STATUS_OK;
}

enum status node_get_fill(node_handle handle, struct fill_parameters *fill)
{
    const struct node_action *action;
    TRY(inspect(handle, NODE_FILL, fill, &action));
    const struct fill_command *command = &action->command.fill;
    *fill = (struct fill_parameters){
        .start = command->to.start,
        .pitch = command->to.row_pitch,
        .value = command->value,
        .element_bytes = command->element_bytes,
        .width = command->box.width / command->element_bytes,
        .height = command->box.height,
    };
    return STATUS_OK;
}

enum status node_get_event(node_handle handle, enum node_kind kind, void *event)
{
    const struct node_action *action;
    TRY(inspect(handle, kind, event, &action));
    memcpy(event, &action->command.event.handle, sizeof(void *));
    return STATUS_OK;
}

enum status node_get_child(node_handle handle, graph_handle *child)
{
    const struct node_action *action;
    TRY(inspect(handle, NODE_CHILD, child, &action));
    *child = handle_of_graph(action->bodies.items[0]);
    return STATUS_OK;
}

enum status node_get_allocation(node_handle handle, struct allocation_parameters *parameters)
{
    const struct node_action *action;
    TRY(inspect(handle, NODE_ALLOCATE, parameters, &action));
    *parameters = *graph_allocation_parameters(action->allocation);
    return STATUS_OK;
}

enum status node_get_freed(node_handle handle, void *start)
{
    const struct node_action *action;
    TRY(inspect(handle, NODE_FREE, start, &action));
    memcpy(start, &graph_allocation_parameters(action->allocation)->start, sizeof(void *));
    return STATUS_OK;
}

enum status node_get_conditional(node_handle handle, struct conditional_parameters *parameters)
{
    const struct node_action *action;
    TRY(inspect(handle, NODE_CONDITIONAL, parameters, &action));
    *parameters = (struct conditional_parameters){
        .condition = (uintptr_t)action->condition->handle,
        .kind = action->conditional_kind,
        .body_count = (unsigned)action->bodies.count,
        .bodies = action->body_handles,
    };
    return STATUS_OK;
}

bool node_recall(node_handle handle, void *parameters, size_t size)
{
    struct graph_node *node;
    if (node_enter(handle, &node) != STATUS_OK || node->action.given_parameters_size != size)
        return false;
    memcpy(parameters, node->action.given_parameters, size);
    return true;
}
