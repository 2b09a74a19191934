/* Executable graphs: checks a graph for instantiation, and launches it by submitting its nodes'
 * commands to a stream one by one. */
#include "base/run/verdict.h"
#include "base/threads/lock.h"
#include "base/threads/watchdog.h"
#include "shim/device/checks.h"
#include "shim/device/graph/internal.h"
#include "shim/device/handle.h"
#include "shim/device/stream/capture_rules.h"
#include "shim/device/stream/observer.h"
#include "shim/device/stream/queue.h"
#include "shim/device/stream/submit.h"

/* Checks. */

static enum status reject(struct instantiation *how, int result, struct graph_node *culprit)
{
    how->result = result;
    how->culprit = culprit ? handle_of_node(culprit) : NULL;
    return STATUS_INVALID_VALUE;
}

/* Finds a node that CUDA does not allow in the body of a conditional node. */
static bool has_forbidden_body(struct graph_node *node, void *culprit)
{
    static const unsigned allowed =
        DATA_NODES | NODE_BIT(NODE_EMPTY) | NODE_BIT(NODE_CHILD) | NODE_BIT(NODE_CONDITIONAL);
    struct graph_node **found = culprit;
    if (node->action.kind == NODE_CONDITIONAL)
        VEC_EACH (body, &node->action.bodies)
            if (!*found)
                *found = graph_find_kind(*body, ~allowed);
    return *found;
}

static bool is_on_another_device(struct graph_node *node, void *first)
{
    return node->action.device &&
           node->action.device != ((struct graph_node *)first)->action.device;
}

static enum status check_for_device_launch(const struct graph *graph, struct instantiation *how)
{
    struct graph_node *first = graph_find_kind(graph, DATA_NODES);
    REQUIRE_VALID(first && !(how->flags & EXEC_FREE_ON_LAUNCH));
    struct graph_node *culprit =
        graph_find_kind(graph, ~(DATA_NODES | NODE_BIT(NODE_CHILD) | NODE_BIT(NODE_EMPTY)));
    if (culprit)
        return reject(how, INSTANTIATION_UNSUPPORTED_NODE, culprit);
    culprit = graph_search(graph, is_on_another_device, first);
    return culprit ? reject(how, INSTANTIATION_SEVERAL_DEVICES, culprit) : STATUS_OK;
}

static enum status check(struct graph *graph, struct instantiation *how)
{
    REQUIRE_VALID(how->flags <= EXEC_ALL_FLAGS);
    if (graph->captures_into)
        return STATUS_ILLEGAL_STATE;
    struct graph_node *culprit = graph_sort(graph);
    if (culprit)
        return reject(how, INSTANTIATION_INVALID_STRUCTURE, culprit);
    if (graph_search(graph, has_forbidden_body, &culprit))
        return reject(how, INSTANTIATION_UNSUPPORTED_NODE, culprit);
    VEC_EACH (condition, &graph->conditions)
        if (!(*condition)->in_use)
            return reject(how, INSTANTIATION_UNUSED_CONDITION, NULL);
    if (graph_find_kind(graph, STATEFUL_NODES) &&
        (graph->parent || handle_lookup(HANDLE_EXEC, graph->instance)))
        return NVIDIA_REFUSES_TOO(STATUS_NOT_SUPPORTED);
    if (handle_lookup(HANDLE_EXEC, graph->instance) && graph_is_device_updatable(graph))
        return NVIDIA_REFUSES_TOO(STATUS_NOT_SUPPORTED);
    return how->flags & EXEC_DEVICE_LAUNCH ? check_for_device_launch(graph, how) : STATUS_OK;
}

/* Creating and destroying. */

enum status exec_instantiate(exec_handle *handle, graph_handle graph, struct instantiation *how)
{
    struct graph *source;
    REQUIRE_VALID(how);
    how->result = INSTANTIATION_FAILED;
    how->culprit = NULL;
    REQUIRE_VALID(handle);
    TRY(graph_enter(graph, &source));
    TRY(check(source, how));

    struct graph_exec *exec = xcalloc(1, sizeof *exec);
    *exec = (struct graph_exec){
        .lock = MUTEX(LOCK_GRAPH_EXEC),
        .graph = graph_copy(source),
        .flags = how->flags & ~(uint64_t)EXEC_UPLOAD,
        .stateful = graph_find_kind(source, STATEFUL_NODES),
        .has_user_objects = graph_has_user_objects(source),
    };
    graph_sort(exec->graph);
    *handle = source->instance = handle_create(HANDLE_EXEC, exec);
    how->result = INSTANTIATED;
    return STATUS_OK;
}

enum status exec_create(exec_handle *handle, graph_handle graph, uint64_t flags)
{
    REQUIRE_VALID(!(flags & EXEC_UPLOAD));
    return exec_instantiate(handle, graph, &(struct instantiation){.flags = flags});
}

enum status exec_enter(exec_handle handle, struct graph_exec **exec)
{
    TRY(devices_start());
    /* The host function may be one of its nodes, and so hold its lock. */
    TRY(forbid_in_host_function());
    *exec = handle_lookup(HANDLE_EXEC, handle);
    return *exec ? STATUS_OK : STATUS_INVALID_VALUE;
}

void exec_wait_until_unused(const struct graph_exec *exec)
{
    if (exec->has_user_objects &&
        checks_streams()) /* their destructors tell the host that the launch is over */
        NOTIFY(order_observer, host_follows, &exec->after_last_launch);
    if (exec->stateful || exec->has_user_objects)
        fence_wait(exec->last_launch);
}

enum status exec_destroy(exec_handle handle)
{
    struct graph_exec *exec;
    TRY(exec_enter(handle, &exec));
    REQUIRE_VALID(handle_revoke(HANDLE_EXEC, handle));
    mutex_lock(&exec->lock); /* another thread's launch is allowed to finish */
    mutex_unlock(&exec->lock);
    exec_wait_until_unused(exec);
    graph_free(exec->graph);
    free(exec);
    return STATUS_OK;
}

enum status exec_get_id(exec_handle handle, unsigned *id)
{
    struct graph_exec *exec;
    REQUIRE_VALID(id);
    TRY(exec_enter(handle, &exec));
    *id = exec->graph->id;
    return STATUS_OK;
}

enum status exec_get_flags(exec_handle handle, uint64_t *flags)
{
    struct graph_exec *exec;
    REQUIRE_VALID(flags);
    TRY(exec_enter(handle, &exec));
    *flags = exec->flags;
    return STATUS_OK;
}

/* Launches. */

struct graph_run {
    struct stream *stream;
    struct device *device; /* of the last command */
    bool faulted;
    /* Under --check=stream, what the node or graph at hand comes after. Running the node advances
     * it. */
    struct vector_clock *clock;
};

static enum status run_graph(struct graph_run *run, const struct graph *graph);

static void run_command(struct graph_run *run, const struct node_action *action)
{
    stream_submit_retained(run->stream, action->device, &action->command, run->clock);
    run->device = action->device;
    run->faulted |= action->device->fault != STATUS_OK;
}

/* Waits for the commands submitted so far, for a node that depends on their results. */
static void catch_up(struct graph_run *run)
{
    fence_wait(fence_of_stream(run->stream));
    run->faulted |= run->device->fault != STATUS_OK;
}

static enum status run_conditional(struct graph_run *run, const struct node_action *action)
{
    catch_up(run);
    if (action->conditional_kind == CONDITIONAL_WHILE) {
        WATCH(watch, "running a graph's loop");
        for (; action->condition->value && !run->faulted; catch_up(run))
            TRY(run_graph(run, action->bodies.items[0]));
        return STATUS_OK;
    }
    unsigned value = action->condition->value;
    size_t chosen = action->conditional_kind == CONDITIONAL_IF ? !value : value;
    return chosen < action->bodies.count ? run_graph(run, action->bodies.items[chosen]) : STATUS_OK;
}

static void place_allocation(const struct graph_run *run, const struct node_action *action,
                             enum access_use use)
{
    const struct allocation_parameters *allocation =
        graph_allocation_parameters(action->allocation);
    NOTIFY(order_observer, place_memory, run->stream, run->clock, use, allocation->start,
           allocation->size);
}

static enum status run_action(struct graph_run *run, const struct node_action *action)
{
    switch (action->kind) {
    case NODE_EMPTY: return STATUS_OK;
    case NODE_CHILD: return run_graph(run, action->bodies.items[0]);
    case NODE_CONDITIONAL: return run_conditional(run, action);
    case NODE_ALLOCATE:
        TRY(graph_allocation_allocate(action->allocation));
        place_allocation(run, action, USE_ALLOCATE);
        return STATUS_OK;
    case NODE_FREE:
        catch_up(run);
        place_allocation(run, action, USE_FREE);
        return graph_allocation_free(action->allocation);
    default: run_command(run, action); return STATUS_OK;
    }
}

static enum status run_node(struct graph_run *run, const struct graph_node *node)
{
    return node->disabled || run->faulted ? STATUS_OK : run_action(run, &node->action);
}

/* For --check=stream. The nodes still run one after another, but each node's clock follows only
 * what its edges say. */
static enum status run_with_clocks(struct graph_run *run, const struct graph *graph)
{
    struct vector_clock *whole = run->clock, start = *whole;
    struct vector_clock *after = xcalloc(graph->order.count + 1, sizeof *after);
    enum status status = STATUS_OK;
    for (size_t i = 0; i < graph->order.count && status == STATUS_OK; i++) {
        struct graph_node *node = graph->order.items[i];
        node->scratch = i;
        after[i] = start;
        EACH_EDGE_TO (edge, node)
            clock_join(&after[i], &after[edge->from->scratch]);
        run->clock = &after[i];
        status = run_node(run, node);
        clock_join(whole, &after[i]);
    }
    free(after);
    run->clock = whole;
    return status;
}

static enum status run_graph(struct graph_run *run, const struct graph *graph)
{
    VEC_EACH (condition, &graph->conditions)
        if ((*condition)->reset_on_launch)
            (*condition)->value = (*condition)->initial;
    if (run->clock)
        return run_with_clocks(run, graph);
    VEC_EACH (node, &graph->order)
        TRY(run_node(run, *node));
    return STATUS_OK;
}

/* Whether the last launch left this node's memory allocated. With EXEC_FREE_ON_LAUNCH, the memory
 * is freed instead. */
static bool free_or_find_leftover(struct graph_node *node, void *exec)
{
    if (node->action.kind != NODE_ALLOCATE ||
        !graph_allocation_is_allocated(node->action.allocation))
        return false;
    return !(((const struct graph_exec *)exec)->flags & EXEC_FREE_ON_LAUNCH) ||
           graph_allocation_free(node->action.allocation) != STATUS_OK;
}

enum status exec_launch(exec_handle handle, struct stream *stream)
{
    struct graph_exec *exec;
    struct graph_run run = {.stream = stream, .device = stream->device};
    TRY(capture_forbid_in(stream));
    TRY(exec_enter(handle, &exec));
    HOLD(&exec->lock);
    if (exec->stateful) {
        fence_wait(exec->last_launch);
        catch_up(&run); /* queued work may free what the last launch allocated */
        REQUIRE_VALID(!graph_search(exec->graph, free_or_find_leftover, exec));
    }
    stream_hold_until(stream, exec->last_launch);
    if (checks_streams()) {
        run.clock = &exec->after_last_launch;
        NOTIFY(order_observer, graph_begins, stream, run.clock);
    }
    enum status status = run_graph(&run, exec->graph);
    if (run.clock)
        NOTIFY(order_observer, graph_ends, stream, run.clock);
    exec->last_launch = fence_of_stream(stream);
    return status;
}

static bool upload_node(struct graph_node *node, void *key UNUSED)
{
    if (node->action.kind == NODE_ALLOCATE)
        graph_allocation_upload(node->action.allocation);
    return false;
}

enum status exec_upload(exec_handle handle, struct stream *stream)
{
    struct graph_exec *exec;
    TRY(capture_forbid_in(stream));
    TRY(exec_enter(handle, &exec));
    HOLD(&exec->lock);
    graph_search(exec->graph, upload_node, NULL);
    return STATUS_OK;
}
