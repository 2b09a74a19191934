/* Updates an executable graph (cudaGraphExecUpdate). Any change would work here, but what a GPU
 * refuses is refused, so that a program's way of recovering gets tested. */
#include "base/threads/lock.h"
#include "shim/device/graph/internal.h"
#include "shim/device/transfer/mem_ops.h"

static enum status find_node(const struct graph_exec *exec, node_handle original, unsigned kinds,
                             struct graph_node **node)
{
    TRY(node_enter(original, node));
    *node = graph_find_copy(exec->graph, *node);
    return *node && NODE_BIT((*node)->action.kind) & kinds ? STATUS_OK : STATUS_INVALID_VALUE;
}

/* The changes that CUDA allows. */

/* Memory that has been freed matches any kind, since replacing it is what updates are for. */
static bool is_same_kind_of_memory(const void *old, const void *new)
{
    struct allocation was, is;
    enum place was_in = memory_locate(old, 1, &was), is_in = memory_locate(new, 1, &is);
    if (was_in == PLACE_INVALID || is_in == PLACE_INVALID)
        return true;
    bool was_on_device = was_in == PLACE_ALLOCATED && was.kind == MEMORY_DEVICE;
    bool is_on_device = is_in == PLACE_ALLOCATED && is.kind == MEMORY_DEVICE;
    return was_on_device == is_on_device && (!is_on_device || was.device == is.device);
}

static bool is_linear(struct box box)
{
    return box.height == 1 && box.depth == 1;
}

static bool may_reshape(struct box old, struct box new)
{
    return (is_linear(old) && is_linear(new)) || memcmp(&old, &new, sizeof old) == 0;
}

static bool may_change_copy(const struct copy_command *old, const struct copy_command *new)
{
    return may_reshape(old->box, new->box) &&
           is_same_kind_of_memory(old->to.start, new->to.start) &&
           is_same_kind_of_memory(old->from.start, new->from.start);
}

static bool may_change_fill(const struct fill_command *old, const struct fill_command *new)
{
    bool same_rows =
        old->to.row_pitch == new->to.row_pitch && old->element_bytes == new->element_bytes;
    return may_reshape(old->box, new->box) && (is_linear(old->box) || same_rows) &&
           is_same_kind_of_memory(old->to.start, new->to.start);
}

static enum update_result judge_change(const struct node_action *old, const struct node_action *new)
{
    if (old->kind != new->kind)
        return UPDATE_KIND_CHANGED;
    bool allowed = true;
    switch (old->kind) {
    case NODE_KERNEL: return old->device == new->device ? UPDATED : UPDATE_FUNCTION_CHANGED;
    case NODE_COPY: allowed = may_change_copy(&old->command.copy, &new->command.copy); break;
    case NODE_FILL: allowed = may_change_fill(&old->command.fill, &new->command.fill); break;
    case NODE_MEMORY_OPERATIONS:
        allowed = mem_ops_are_alike(old->command.mem_ops, new->command.mem_ops) &&
                  old->context == new->context;
        break;
    case NODE_CONDITIONAL:
        allowed = old->conditional_kind == new->conditional_kind &&
                  old->bodies.count == new->bodies.count;
        break;
    default: break;
    }
    return allowed ? UPDATED : UPDATE_PARAMETERS_CHANGED;
}

/* Pairing the nodes of two graphs, as CUDA does. First the nodes that nothing depends on are paired
 * in the order in which they were added, and then the dependencies of each pair in the order of
 * their edges. */

struct pairing {
    const struct graph_exec *exec;
    struct update_report *report;
};

static bool fail(const struct pairing *pairing, enum update_result result,
                 struct graph_node *culprit, struct graph_node *dependency)
{
    *pairing->report = (struct update_report){
        .result = result,
        .culprit = culprit ? handle_of_node(culprit) : NULL,
        .culprit_dependency = dependency ? handle_of_node(dependency) : NULL,
    };
    return false;
}

static bool pair(struct graph_node *old, struct graph_node *new)
{
    if (!old->partner && !new->partner) {
        old->partner = new;
        new->partner = old;
    }
    return old->partner == new;
}

static bool pair_exits(const struct pairing *pairing, struct graph *old, struct graph *new)
{
    const struct list_link *next = old->nodes.first;
    EACH_NODE (node, new) {
        if (node->after.count)
            continue;
        while (next && LIST_ITEM(next, struct graph_node, link)->after.count)
            next = next->next;
        if (!next)
            return fail(pairing, UPDATE_TOPOLOGY_CHANGED, node, NULL);
        pair(LIST_ITEM(next, struct graph_node, link), node);
        next = next->next;
    }
    return true;
}

static bool pair_dependencies(const struct pairing *pairing, struct graph_node *old,
                              struct graph_node *new)
{
    if (old->before.count != new->before.count)
        return fail(pairing, UPDATE_TOPOLOGY_CHANGED, new, NULL);
    const struct list_link *next = old->before.first;
    EACH_EDGE_TO (is, new) {
        const struct graph_edge *was = LIST_ITEM(next, struct graph_edge, in_before);
        if (!pair(was->from, is->from) || memcmp(&was->data, &is->data, sizeof is->data) != 0)
            return fail(pairing, UPDATE_TOPOLOGY_CHANGED, new, is->from);
        next = next->next;
    }
    return true;
}

static bool pair_graphs(const struct pairing *pairing, struct graph *old, struct graph *new);

static bool pair_actions(const struct pairing *pairing, struct graph_node *old,
                         struct graph_node *new)
{
    enum update_result result = judge_change(&old->action, &new->action);
    if (result != UPDATED)
        return fail(pairing, result, new, NULL);
    if (new->action.kind == NODE_KERNEL &&
        (old->action.command.launch.cooperative != new->action.command.launch.cooperative ||
         (pairing->exec->flags & EXEC_NODE_PRIORITIES && node_priority(old) != node_priority(new))))
        return fail(pairing, UPDATE_ATTRIBUTES_CHANGED, new, NULL);
    for (size_t i = 0; i < new->action.bodies.count; i++)
        if (!pair_graphs(pairing, old->action.bodies.items[i], new->action.bodies.items[i]))
            return false;
    return true;
}

/* `new` is sorted, so going backwards reaches each node after one of its dependents has paired
 * it. */
static bool pair_graphs(const struct pairing *pairing, struct graph *old, struct graph *new)
{
    if (old->nodes.count != new->nodes.count)
        return fail(pairing, UPDATE_TOPOLOGY_CHANGED, NULL, NULL);
    EACH_NODE (node, old)
        node->partner = NULL;
    EACH_NODE (node, new)
        node->partner = NULL;
    if (!pair_exits(pairing, old, new))
        return false;
    for (size_t i = new->order.count; i--;)
        if (!pair_dependencies(pairing, new->order.items[i]->partner, new->order.items[i]))
            return false;
    EACH_NODE (node, new)
        if (!pair_actions(pairing, node->partner, node))
            return false;
    return true;
}

static void adopt_graph(struct graph *old, const struct graph *new)
{
    struct graph replaced = {.conditions = old->conditions, .user_objects = old->user_objects};
    memset(&old->conditions, 0, sizeof old->conditions);
    memset(&old->user_objects, 0, sizeof old->user_objects);
    map_free(&old->user_references);
    conditions_copy(old, new);
    user_objects_copy(old, new);
    conditions_release(&replaced);
    user_objects_release(&replaced);

    EACH_NODE (node, old) {
        struct node_action *action = &node->action;
        const struct graph_node *partner = node->partner;
        attributes_copy(node, partner);
        for (size_t i = 0; i < action->bodies.count; i++)
            adopt_graph(action->bodies.items[i], partner->action.bodies.items[i]);
        if (action->bodies.count) {
            action->condition = partner->action.condition;
        } else {
            action_free(action);
            *action = action_copy(&partner->action);
        }
    }
}

static bool update(struct graph_exec *exec, struct graph *old, struct graph *new,
                   struct update_report *report)
{
    struct pairing pairing = {exec, report};
    struct graph_node *in_cycle = graph_sort(new);
    if (in_cycle)
        return fail(&pairing, UPDATE_TOPOLOGY_CHANGED, in_cycle, NULL);
    if (!pair_graphs(&pairing, old, new))
        return false;
    exec_wait_until_unused(exec);
    adopt_graph(old, new);
    exec->has_user_objects =
        graph_has_user_objects(new) || (old != exec->graph && exec->has_user_objects);
    *report = (struct update_report){.result = UPDATED};
    return true;
}

enum status exec_update(exec_handle handle, graph_handle graph, struct update_report *report)
{
    struct graph_exec *exec;
    struct graph *new;
    REQUIRE_VALID(report);
    *report = (struct update_report){.result = UPDATE_FAILED};
    TRY(exec_enter(handle, &exec));
    TRY(graph_enter(graph, &new));
    HOLD(&exec->lock);
    if (graph_is_device_updatable(exec->graph) || graph_is_device_updatable(new)) {
        report->result = UPDATE_NOT_SUPPORTED;
        return STATUS_UPDATE_FAILED;
    }
    return update(exec, exec->graph, new, report) ? STATUS_OK : STATUS_UPDATE_FAILED;
}

/* Single nodes. */

enum status exec_put_action(exec_handle handle, node_handle original, struct node_action *action)
{
    struct graph_exec *exec;
    struct graph_node *node;
    TRY(exec_enter(handle, &exec));
    HOLD(&exec->lock);
    TRY(find_node(exec, original, NODE_BIT(action->kind), &node));
    if (action->kind != NODE_CHILD) {
        REQUIRE_VALID(judge_change(&node->action, action) == UPDATED);
        return node_exchange_action(node, action);
    }
    struct update_report report;
    REQUIRE_VALID(update(exec, node->action.bodies.items[0], action->bodies.items[0], &report));
    return STATUS_OK;
}

enum status exec_get_enabled(exec_handle handle, node_handle node, unsigned *enabled)
{
    struct graph_exec *exec;
    struct graph_node *copy;
    REQUIRE_VALID(enabled);
    TRY(exec_enter(handle, &exec));
    HOLD(&exec->lock);
    TRY(find_node(exec, node, DATA_NODES, &copy));
    *enabled = !copy->disabled;
    return STATUS_OK;
}

enum status exec_set_enabled(exec_handle handle, node_handle node, bool enabled)
{
    struct graph_exec *exec;
    struct graph_node *copy;
    TRY(exec_enter(handle, &exec));
    HOLD(&exec->lock);
    TRY(find_node(exec, node, DATA_NODES, &copy));
    copy->disabled = !enabled;
    return STATUS_OK;
}
