/* The actions of nodes: making one from a command, copying it, and putting it in a new or existing
 * node. Kernels and copies go through the node builder, which turns an ordinary stream call into an
 * action. Empty, fill, host, event and child-graph nodes are built here directly. */
#include "base/run/verdict.h"
#include "shim/device/code/loaded_module.h"
#include "shim/device/graph/internal.h"
#include "shim/device/handle.h"
#include "shim/device/stream/event.h"
#include "shim/device/stream/host_function.h"
#include "shim/device/transfer/copy_fill.h"

static void own_command(struct node_action *action)
{
    if (!action->command.ops)
        return;
    command_retain(&action->command);
    if (action->command.ops->kind != COMMAND_LAUNCH)
        return;
    const struct launch_command *command = &action->command.launch;
    const struct kernel_info *info = command->kernel->info;
    action->arguments = xcalloc(info->param_count + 1, sizeof(void *));
    for (uint32_t i = 0; i < info->param_count; i++)
        action->arguments[i] = (char *)command->launch.params + info->params[i].offset;
}

enum status action_of_command(struct node_action *action, const struct context *context,
                              const struct command *command)
{
    enum node_kind kind;
    switch (command->ops->kind) {
    case COMMAND_COPY: kind = NODE_COPY; break;
    case COMMAND_FILL: kind = NODE_FILL; break;
    case COMMAND_MEM_OPS: kind = NODE_MEMORY_OPERATIONS; break;
    case COMMAND_LAUNCH: kind = NODE_KERNEL; break;
    case COMMAND_ROUTINE: kind = NODE_ROUTINE; break;
    case COMMAND_HOST_FUNCTION: kind = NODE_HOST; break;
    case COMMAND_RECORD_EVENT: kind = NODE_RECORD_EVENT; break;
    case COMMAND_WAIT_EVENT: kind = NODE_WAIT_EVENT; break;
    case COMMAND_FREE: return action_of_free(action, command->free.start);
    default: return STATUS_CAPTURE_UNSUPPORTED;
    }
    if (kind == NODE_HOST && command->host.callback)
        return STATUS_CAPTURE_UNSUPPORTED;
    *action = (struct node_action){kind, context->device, context->handle, .command = *command};
    own_command(action);
    return STATUS_OK;
}

struct node_action action_copy(const struct node_action *original)
{
    struct node_action action = *original;
    own_command(&action);
    if (action.given_parameters)
        action.given_parameters =
            command_copy_bytes(action.given_parameters, action.given_parameters_size);
    if (action.allocation)
        graph_allocation_retain(action.allocation);
    action.body_handles = NULL;
    memset(&action.bodies, 0, sizeof action.bodies);
    VEC_EACH (body, &original->bodies)
        VEC_PUSH(&action.bodies, graph_copy(*body));
    return action;
}

void action_free(struct node_action *action)
{
    if (action->command.ops)
        command_release(&action->command);
    if (action->allocation)
        graph_allocation_release(action->allocation);
    VEC_EACH (body, &action->bodies)
        graph_free(*body);
    VEC_FREE(&action->bodies);
    free(action->arguments);
    free(action->given_parameters);
    free(action->body_handles);
    *action = (struct node_action){0};
}

static enum status add_node(struct node_destination to, struct node_action *action)
{
    struct graph *graph;
    REQUIRE_VALID(to.added);
    TRY(graph_enter(to.graph, &graph));
    TRY(dependencies_check(graph, to.after));
    for (size_t i = 0; i < to.after.count; i++)
        REQUIRE_VALID(action->kind == NODE_KERNEL || !edge_data_at(to.after.edge_data, i).type);
    if (action->allocation)
        TRY(memory_node_admit(action, graph));

    struct graph_node *node = node_new(graph, action);
    for (size_t i = 0; i < to.after.count; i++)
        edge_link(handle_lookup(HANDLE_NODE, to.after.nodes[i]), node,
                  edge_data_at(to.after.edge_data, i));
    *to.added = handle_of_node(node); /* last, since `added` may point at one of the dependencies */
    return STATUS_OK;
}

enum status node_exchange_action(struct graph_node *node, struct node_action *action)
{
    if (action->allocation)
        return NVIDIA_REFUSES_TOO(STATUS_NOT_SUPPORTED);
    struct node_action old = node->action;
    if (action->kind == NODE_KERNEL) /* a node keeps its attributes when its parameters change */
        TRY(kernel_inherit_shape(action, &old));
    node->action = *action;
    *action = old;
    node_adopt_bodies(node);
    return STATUS_OK;
}

static enum status deliver(struct node_destination to, struct node_action *action)
{
    struct graph_node *node;
    if (to.kind == TO_NEW_NODE)
        return add_node(to, action);
    if (to.kind == TO_EXEC_NODE)
        return exec_put_action(to.exec, to.node, action);
    TRY(node_enter_kind(to.node, action->kind, &node));
    return node_exchange_action(node, action);
}

enum status put_action(struct node_destination to, struct node_action *action)
{
    enum status status = deliver(to, action);
    action_free(action);
    return status;
}

/* Node builders. */

static enum status take_command(struct command_sink *sink, const struct context *context,
                                const struct command *command)
{
    struct node_builder *builder = CONTAINER_OF(sink, struct node_builder, sink);
    REQUIRE_VALID(!builder->action->device);
    return action_of_command(builder->action, context, command);
}

enum status node_builder_open(struct node_builder *builder, const struct context *context)
{
    TRY(stream_create(context, true, 0, &builder->stream));
    struct stream *stream = handle_lookup(HANDLE_STREAM, builder->stream);
    builder->sink.take = take_command;
    stream->sink = &builder->sink;
    builder->action = xcalloc(1, sizeof *builder->action);
    return STATUS_OK;
}

void node_builder_close(const struct node_builder *builder)
{
    if (!builder->action)
        return;
    stream_destroy(builder->stream);
    action_free(builder->action);
    free(builder->action);
}

void node_builder_remember(struct node_builder *builder, const void *parameters, size_t size)
{
    builder->action->given_parameters = command_copy_bytes(parameters, size);
    builder->action->given_parameters_size = size;
}

enum status put_built_node(struct node_destination to, struct node_builder *builder)
{
    REQUIRE_VALID(builder->action->device); /* a copy or fill of nothing submits nothing */
    return put_action(to, builder->action);
}

/* The kinds of node that both APIs describe alike. */

enum status put_empty(struct node_destination to)
{
    return put_action(to, &(struct node_action){.kind = NODE_EMPTY});
}

enum status put_fill(struct node_destination to, struct node_builder *builder,
                     const struct fill_parameters *fill)
{
    REQUIRE_VALID(fill);
    unsigned element = fill->element_bytes;
    struct fill_command command = {
        .to = {.start = fill->start, .row_pitch = fill->pitch},
        .box = {.height = fill->height, .depth = 1},
        .value = fill->value,
        .element_bytes = element,
    };
    REQUIRE_VALID(element == 1 || element == 2 || element == 4);
    REQUIRE_VALID(!__builtin_mul_overflow(fill->width, element, &command.box.width));
    TRY(fill_submit(handle_lookup(HANDLE_STREAM, builder->stream), &command, false));
    return put_built_node(to, builder);
}

static enum status put_command(struct node_destination to, const struct command *command)
{
    struct device *device;
    struct node_action action;
    TRY(device_current(&device));
    TRY(device_sticky_error(device));
    TRY(action_of_command(&action, context_in_use(device), command));
    return put_action(to, &action);
}

enum status put_host_function(struct node_destination to, void (*function)(void *data), void *data)
{
    REQUIRE_VALID(function);
    struct command command =
        host_function_command((struct host_command){.function = function, .data = data});
    return put_command(to, &command);
}

enum status put_event(struct node_destination to, enum node_kind kind, const void *event)
{
    REQUIRE_VALID(handle_lookup(HANDLE_EVENT, event));
    struct command command = {
        .ops = kind == NODE_RECORD_EVENT ? &event_record_ops : &event_wait_ops,
        .event = {.handle = event, .external = true},
    };
    return put_command(to, &command);
}

static enum status move_child(struct node_destination to, struct graph *child)
{
    struct graph *graph;
    REQUIRE_VALID(to.kind == TO_NEW_NODE && !child->parent && !child->captures);
    TRY(graph_enter(to.graph, &graph));
    REQUIRE_VALID(graph_outermost(graph) != child);

    /* The child stays the program's until the node exists. */
    TRY(put_action(to, &(struct node_action){.kind = NODE_CHILD}));
    struct graph_node *node = LIST_ITEM(graph->nodes.last, struct graph_node, link);
    VEC_PUSH(&node->action.bodies, child);
    node_adopt_bodies(node);
    return STATUS_OK;
}

enum status put_child(struct node_destination to, graph_handle child, bool move)
{
    struct graph *graph;
    TRY(graph_enter(child, &graph));
    if (graph_find_kind(graph, move ? NODE_BIT(NODE_CONDITIONAL) : STATEFUL_NODES))
        return NVIDIA_REFUSES_TOO(STATUS_NOT_SUPPORTED);
    if (move)
        return move_child(to, graph);
    struct node_action action = {.kind = NODE_CHILD};
    (*VEC_PUSH(&action.bodies, graph_copy(graph)))->is_child_graph_copy = true;
    return put_action(to, &action);
}
