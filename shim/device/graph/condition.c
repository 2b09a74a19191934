/* Conditional nodes, and the values that kernels set to steer them. A graph with conditional nodes
 * has one executable graph at a time, so the two can share each value. */
#include "base/run/verdict.h"
#include "shim/device/graph/internal.h"
#include "shim/device/handle.h"

enum { RESET_ON_LAUNCH = 1, MAX_SWITCH_BODIES = 1 << 20 };

enum status condition_create(uint64_t *handle, graph_handle graph, unsigned initial, unsigned flags)
{
    struct graph *owner;
    REQUIRE_VALID(handle && !(flags & ~RESET_ON_LAUNCH));
    TRY(graph_enter(graph, &owner));
    struct graph_condition *condition = xcalloc(1, sizeof *condition);
    condition->references = 1;
    condition->handle = handle_create(HANDLE_CONDITION, condition);
    condition->graph_id = owner->id;
    condition->initial = initial;
    condition->reset_on_launch = flags;
    VEC_PUSH(&owner->conditions, condition);
    *handle = (uintptr_t)condition->handle;
    return STATUS_OK;
}

static struct graph_condition *condition_of(uint64_t handle)
{
    return handle_lookup(HANDLE_CONDITION, (void *)(uintptr_t)handle);
}

bool condition_set(uint64_t handle, unsigned value)
{
    struct graph_condition *condition = condition_of(handle);
    if (condition)
        condition->value = value;
    return condition;
}

void conditions_copy(struct graph *to, const struct graph *from)
{
    VEC_EACH (condition, &from->conditions) {
        (*condition)->references++;
        VEC_PUSH(&to->conditions, *condition);
    }
}

void conditions_release(struct graph *graph)
{
    VEC_EACH (condition, &graph->conditions)
        if (!--(*condition)->references)
            free(handle_revoke(HANDLE_CONDITION, (*condition)->handle));
    VEC_FREE(&graph->conditions);
}

static bool is_in_scope(const struct graph_condition *condition, const struct graph *graph)
{
    return condition->graph_id == graph->id ||
           (graph->parent && is_in_scope(condition, graph->parent->graph));
}

enum status put_conditional(struct node_destination to, struct conditional_parameters *parameters)
{
    static const unsigned most_bodies[] = {
        [CONDITIONAL_IF] = 2,
        [CONDITIONAL_WHILE] = 1,
        [CONDITIONAL_SWITCH] = MAX_SWITCH_BODIES,
    };
    struct graph *graph;
    struct graph_condition *tested = condition_of(parameters->condition);
    enum conditional_kind kind = parameters->kind;
    unsigned body_count = parameters->body_count;
    if (to.kind != TO_NEW_NODE)
        return work_not_done(STATUS_NOT_SUPPORTED,
                             "changing the parameters of a conditional node is not supported");
    TRY(graph_enter(to.graph, &graph));
    REQUIRE_VALID(kind < COUNT_OF(most_bodies) && body_count && body_count <= most_bodies[kind]);
    REQUIRE_VALID(tested && !tested->in_use && is_in_scope(tested, graph));
    if (graph->is_child_graph_copy)
        return NVIDIA_REFUSES_TOO(STATUS_NOT_SUPPORTED);

    graph_handle *handles = xcalloc(body_count, sizeof(graph_handle));
    struct node_action action = {
        .kind = NODE_CONDITIONAL,
        .body_handles = handles,
        .condition = tested,
        .conditional_kind = kind,
    };
    for (unsigned i = 0; i < body_count; i++)
        handles[i] = handle_of_graph(*VEC_PUSH(&action.bodies, graph_new()));
    TRY(put_action(to, &action));
    tested->in_use = true;
    parameters->bodies = handles;
    return STATUS_OK;
}
