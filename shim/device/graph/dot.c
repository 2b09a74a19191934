/* Writes a graph in Graphviz's DOT language, for cudaGraphDebugDotPrint. */
#include <inttypes.h>
#include <stdio.h>

#include "shim/device/code/loaded_module.h"
#include "shim/device/graph/internal.h"

/* Flags, numbered as in CUDA. */
enum {
    VERBOSE = 1,
    KERNEL_DETAILS = 1 << 2,
    MEMCPY_DETAILS = 1 << 3,
    MEMSET_DETAILS = 1 << 4,
    HOST_DETAILS = 1 << 5,
    EVENT_DETAILS = 1 << 6,
    HANDLES = 1 << 10,
    ALLOCATION_DETAILS = 1 << 11,
    FREE_DETAILS = 1 << 12,
    MEM_OPS_DETAILS = 1 << 13,
    CONDITIONAL_DETAILS = 1 << 15,
};

static const struct {
    const char *name;
    unsigned details; /* the flag that asks for its parameters */
} kinds[] = {
    [NODE_KERNEL] = {"KERNEL", KERNEL_DETAILS},
    [NODE_COPY] = {"MEMCPY", MEMCPY_DETAILS},
    [NODE_FILL] = {"MEMSET", MEMSET_DETAILS},
    [NODE_HOST] = {"HOST", HOST_DETAILS},
    [NODE_CHILD] = {"GRAPH", 0},
    [NODE_EMPTY] = {"EMPTY", 0},
    [NODE_WAIT_EVENT] = {"EVENT_WAIT", EVENT_DETAILS},
    [NODE_RECORD_EVENT] = {"EVENT_RECORD", EVENT_DETAILS},
    [NODE_ALLOCATE] = {"MEM_ALLOC", ALLOCATION_DETAILS},
    [NODE_FREE] = {"MEM_FREE", FREE_DETAILS},
    [NODE_MEMORY_OPERATIONS] = {"BATCH_MEM_OP", MEM_OPS_DETAILS},
    [NODE_CONDITIONAL] = {"CONDITIONAL", CONDITIONAL_DETAILS},
    [NODE_ROUTINE] = {"KERNEL", KERNEL_DETAILS},
};

static void write_details(FILE *file, const struct node_action *action)
{
    static const char *const conditionals[] = {"IF", "WHILE", "SWITCH"};
    const struct launch *launch = &action->command.launch.launch;
    const struct copy_command *copy = &action->command.copy;
    const struct fill_command *fill = &action->command.fill;
    switch (action->kind) {
    case NODE_KERNEL:
        fprintf(file, "\\n<<<(%u,%u,%u), (%u,%u,%u), %u>>>", launch->grid.x, launch->grid.y,
                launch->grid.z, launch->block.x, launch->block.y, launch->block.z,
                launch->dynamic_shared_bytes);
        break;
    case NODE_COPY:
        fprintf(file, "\\n%zu x %zu x %zu bytes from %p to %p", copy->box.width, copy->box.height,
                copy->box.depth, (void *)copy->from.start, (void *)copy->to.start);
        break;
    case NODE_FILL:
        fprintf(file, "\\n%zu x %zu bytes at %p, value %#x", fill->box.width, fill->box.height,
                (void *)fill->to.start, fill->value);
        break;
    case NODE_HOST:
        fprintf(file, "\\n%p(%p)", (void *)action->command.host.function,
                action->command.host.data);
        break;
    case NODE_WAIT_EVENT:
    case NODE_RECORD_EVENT: fprintf(file, "\\nevent %p", action->command.event.handle); break;
    case NODE_ALLOCATE:
    case NODE_FREE:
        fprintf(file, "\\n%zu bytes at %p", graph_allocation_parameters(action->allocation)->size,
                graph_allocation_parameters(action->allocation)->start);
        break;
    case NODE_MEMORY_OPERATIONS:
        fprintf(file, "\\n%zu operations", action->command.mem_ops.count);
        break;
    case NODE_CONDITIONAL: fprintf(file, "\\n%s", conditionals[action->conditional_kind]); break;
    default: break;
    }
}

static char side_of(const void *start)
{
    return memory_is_on_host(start) ? 'H' : 'D';
}

static void write_node(FILE *file, struct graph_node *node, unsigned flags)
{
    const struct node_action *action = &node->action;
    fprintf(file, "node_%" PRIu64 " [label=\"%u\\n%s", node->serial, node->id,
            kinds[action->kind].name);
    if (action->kind == NODE_KERNEL)
        fprintf(file, "\\n%s", action->command.launch.kernel->info->name);
    if (action->kind == NODE_ROUTINE)
        fprintf(file, "\\n%s", action->command.routine.name);
    if (action->kind == NODE_COPY)
        fprintf(file, "\\n%cto%c", side_of(action->command.copy.from.start),
                side_of(action->command.copy.to.start));
    if (flags & (VERBOSE | kinds[action->kind].details))
        write_details(file, action);
    if (flags & (VERBOSE | HANDLES))
        fprintf(file, "\\nnode %p", (void *)handle_of_node(node));
    fputs("\"];\n", file);
    EACH_EDGE_TO (edge, node)
        fprintf(file, "node_%" PRIu64 " -> node_%" PRIu64 ";\n", edge->from->serial, node->serial);
}

static void write_graph(FILE *file, const struct graph *graph, unsigned flags)
{
    EACH_NODE (node, graph) {
        write_node(file, node, flags);
        for (size_t body = 0; body < node->action.bodies.count; body++) {
            unsigned id = node->action.bodies.items[body]->id;
            fprintf(file, "subgraph cluster_%u {\nlabel=\"graph_%u, body %zu of node %u\";\n", id,
                    id, body, node->id);
            write_graph(file, node->action.bodies.items[body], flags);
            fputs("}\n", file);
        }
    }
}

enum status graph_write_dot(graph_handle handle, const char *path, unsigned flags)
{
    struct graph *graph;
    REQUIRE_VALID(path);
    TRY(graph_enter(handle, &graph));
    FILE *file = fopen(path, "we");
    if (!file)
        return STATUS_OPERATING_SYSTEM;
    fprintf(file, "digraph dot {\nlabel=\"graph_%u\";\nnode [shape=box];\n", graph->id);
    write_graph(file, graph, flags);
    fputs("}\n", file);
    bool failed = ferror(file);
    return fclose(file) != 0 || failed ? STATUS_OPERATING_SYSTEM : STATUS_OK;
}
