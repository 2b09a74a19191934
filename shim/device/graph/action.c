/* What nodes do: making that of commands, and putting it in a node. */
#include "base/run/verdict.h"
#include "shim/device/code/loaded_module.h"
#include "shim/device/graph/internal.h"
#include "shim/device/handle.h"
#include "shim/device/transfer/copy_fill.h"
#include "shim/device/transfer/mem_ops.h"

static void own_command(struct work *work)
{
    if (!work->command.ops)
        return;
    command_keep(&work->command);
    if (work->command.ops->kind != COMMAND_LAUNCH)
        return;
    const struct launch_command *command = &work->command.launch;
    const struct kernel_info *info = command->kernel->info;
    work->arguments = xcalloc(info->param_count + 1, sizeof(void *));
    for (uint32_t i = 0; i < info->param_count; i++)
        work->arguments[i] = (char *)command->launch.params + info->params[i].offset;
}

enum status work_of_command(struct work *work, const struct context *context,
                            const struct command *command)
{
    enum node_kind kind;
    switch (command->ops->kind) {
    case COMMAND_COPY: kind = NODE_COPY; break;
    case COMMAND_FILL: kind = NODE_FILL; break;
    case COMMAND_OPERATIONS: kind = NODE_MEMORY_OPERATIONS; break;
    case COMMAND_LAUNCH: kind = NODE_KERNEL; break;
    case COMMAND_ROUTINE: kind = NODE_ROUTINE; break;
    case COMMAND_HOST_FUNCTION: kind = NODE_HOST; break;
    case COMMAND_RECORD_EVENT: kind = NODE_RECORD_EVENT; break;
    case COMMAND_WAIT_EVENT: kind = NODE_WAIT_EVENT; break;
    case COMMAND_FREE: return work_of_free(work, command->free.start);
    default: return STATUS_CAPTURE_UNSUPPORTED;
    }
    if (kind == NODE_HOST && command->host.callback)
        return STATUS_CAPTURE_UNSUPPORTED;
    *work = (struct work){kind, context->device, context->handle, .command = *command};
    own_command(work);
    return STATUS_OK;
}

struct work work_copy(const struct work *original)
{
    struct work work = *original;
    own_command(&work);
    if (work.remembered)
        work.remembered = command_copy_bytes(work.remembered, work.remembered_size);
    if (work.block)
        graph_block_retain(work.block);
    work.body_handles = NULL;
    memset(&work.bodies, 0, sizeof work.bodies);
    VEC_EACH (body, &original->bodies)
        VEC_PUSH(&work.bodies, graph_copy(*body));
    return work;
}

void work_free(struct work *work)
{
    if (work->command.ops)
        command_release(&work->command);
    if (work->block)
        graph_block_release(work->block);
    VEC_EACH (body, &work->bodies)
        graph_free(*body);
    VEC_FREE(&work->bodies);
    free(work->arguments);
    free(work->remembered);
    free(work->body_handles);
    *work = (struct work){0};
}

static enum status add_node(struct destination to, struct work *work)
{
    struct graph *graph;
    REQUIRE_VALID(to.added);
    TRY(graph_enter(to.graph, &graph));
    TRY(dependencies_check(graph, to.after));
    for (size_t i = 0; i < to.after.count; i++)
        REQUIRE_VALID(work->kind == NODE_KERNEL || !edge_data_at(to.after.edge_data, i).type);
    if (work->block)
        TRY(memory_node_admit(work, graph));

    struct node *node = node_new(graph, work);
    for (size_t i = 0; i < to.after.count; i++)
        edge_link(handle_lookup(HANDLE_NODE, to.after.nodes[i]), node,
                  edge_data_at(to.after.edge_data, i));
    *to.added = handle_of_node(node); /* last, since it may be one of the dependencies */
    return STATUS_OK;
}

enum status node_exchange_work(struct node *node, struct work *work)
{
    if (work->block)
        return NVIDIA_REFUSES_TOO(STATUS_NOT_SUPPORTED);
    struct work old = node->work;
    if (work->kind == NODE_KERNEL) /* attributes outlast the parameters */
        TRY(kernel_inherit_shape(work, &old));
    node->work = *work;
    *work = old;
    node_adopt_bodies(node);
    return STATUS_OK;
}

static enum status deliver(struct destination to, struct work *work)
{
    struct node *node;
    if (to.kind == TO_NEW_NODE)
        return add_node(to, work);
    if (to.kind == TO_EXEC_NODE)
        return exec_put_work(to.exec, to.node, work);
    TRY(node_enter_kind(to.node, work->kind, &node));
    return node_exchange_work(node, work);
}

enum status put_work(struct destination to, struct work *work)
{
    enum status status = deliver(to, work);
    work_free(work);
    return status;
}

/* Drafts. */

static enum status take_command(struct command_sink *sink, const struct context *context,
                                const struct command *command)
{
    struct draft *draft = CONTAINER_OF(sink, struct draft, sink);
    REQUIRE_VALID(!draft->work->device);
    return work_of_command(draft->work, context, command);
}

enum status draft_open(struct draft *draft, const struct context *context)
{
    TRY(stream_create(context, true, 0, &draft->stream));
    struct stream *stream = handle_lookup(HANDLE_STREAM, draft->stream);
    draft->sink.take = take_command;
    stream->sink = &draft->sink;
    draft->work = xcalloc(1, sizeof *draft->work);
    return STATUS_OK;
}

void draft_close(const struct draft *draft)
{
    if (!draft->work)
        return;
    stream_destroy(draft->stream);
    work_free(draft->work);
    free(draft->work);
}

void draft_remember(struct draft *draft, const void *parameters, size_t size)
{
    draft->work->remembered = command_copy_bytes(parameters, size);
    draft->work->remembered_size = size;
}

enum status put_draft(struct destination to, struct draft *draft)
{
    REQUIRE_VALID(draft->work->device); /* a copy or fill of nothing submits nothing */
    return put_work(to, draft->work);
}

/* The kinds that both APIs describe alike. */

enum status put_empty(struct destination to)
{
    return put_work(to, &(struct work){.kind = NODE_EMPTY});
}

enum status put_fill(struct destination to, struct draft *draft, const struct fill_parameters *fill)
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
    TRY(fill_submit(handle_lookup(HANDLE_STREAM, draft->stream), &command, false));
    return put_draft(to, draft);
}

static enum status put_command(struct destination to, const struct command *command)
{
    struct device *device;
    struct work work;
    TRY(device_current(&device));
    TRY(device_sticky_error(device));
    TRY(work_of_command(&work, context_in_use(device), command));
    return put_work(to, &work);
}

enum status put_host_function(struct destination to, void (*function)(void *data), void *data)
{
    REQUIRE_VALID(function);
    struct command command =
        host_function_command((struct host_command){.function = function, .data = data});
    return put_command(to, &command);
}

enum status put_event(struct destination to, enum node_kind kind, const void *event)
{
    REQUIRE_VALID(handle_lookup(HANDLE_EVENT, event));
    struct command command = {
        .ops = kind == NODE_RECORD_EVENT ? &event_record_ops : &event_wait_ops,
        .event = {.handle = event, .external = true},
    };
    return put_command(to, &command);
}

static enum status move_child(struct destination to, struct graph *child)
{
    struct graph *graph;
    REQUIRE_VALID(to.kind == TO_NEW_NODE && !child->parent && !child->captures);
    TRY(graph_enter(to.graph, &graph));
    REQUIRE_VALID(graph_outermost(graph) != child);

    /* The child stays the program's until the node exists. */
    TRY(put_work(to, &(struct work){.kind = NODE_CHILD}));
    struct node *node = LIST_ITEM(graph->nodes.last, struct node, link);
    VEC_PUSH(&node->work.bodies, child);
    node_adopt_bodies(node);
    return STATUS_OK;
}

enum status put_child(struct destination to, graph_handle child, bool move)
{
    struct graph *graph;
    TRY(graph_enter(child, &graph));
    if (graph_find_kind(graph, move ? NODE_BIT(NODE_CONDITIONAL) : STATEFUL_NODES))
        return NVIDIA_REFUSES_TOO(STATUS_NOT_SUPPORTED);
    if (move)
        return move_child(to, graph);
    struct work work = {.kind = NODE_CHILD};
    (*VEC_PUSH(&work.bodies, graph_copy(graph)))->cloned_into_parent = true;
    return put_work(to, &work);
}
