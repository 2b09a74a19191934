/* Makes the nodes that allocate and free memory. memory/graph_memory.h has the memory itself. */
#include "base/run/verdict.h"
#include "shim/device/graph/internal.h"

enum status action_of_allocation(struct node_action *action,
                                 const struct allocation_parameters *parameters)
{
    struct graph_allocation *allocation;
    TRY(graph_allocation_create(parameters, &allocation));
    *action = (struct node_action){NODE_ALLOCATE, graph_allocation_device(allocation),
                                   .allocation = allocation};
    return STATUS_OK;
}

enum status action_of_free(struct node_action *action, void *start)
{
    struct graph_allocation *allocation;
    TRY(graph_allocation_find(start, &allocation));
    *action = (struct node_action){NODE_FREE, graph_allocation_device(allocation),
                                   .allocation = allocation};
    return STATUS_OK;
}

enum status memory_node_admit(const struct node_action *action, struct graph *graph)
{
    if (graph->is_child_graph_copy)
        return NVIDIA_REFUSES_TOO(STATUS_NOT_SUPPORTED);
    if (action->kind == NODE_FREE)
        return graph_allocation_add_freer(action->allocation, handle_of_graph(graph));
    graph_allocation_set_owner(action->allocation, handle_of_graph(graph));
    return STATUS_OK;
}

enum status put_allocation(struct node_destination to, struct allocation_parameters *parameters)
{
    struct node_action action;
    REQUIRE_VALID(parameters);
    TRY(action_of_allocation(&action, parameters));
    void *start = graph_allocation_parameters(action.allocation)->start;
    TRY(put_action(to, &action));
    parameters->start = start;
    return STATUS_OK;
}

enum status put_free(struct node_destination to, void *start)
{
    struct node_action action;
    TRY(devices_start());
    TRY(action_of_free(&action, start));
    return put_action(to, &action);
}
