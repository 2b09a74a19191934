/* Makes the nodes that allocate and free memory. memory/graph_memory.h has the memory itself. */
#include "base/run/verdict.h"
#include "shim/device/graph/internal.h"

enum status work_of_allocation(struct work *work, const struct allocation_parameters *parameters)
{
    struct graph_block *block;
    TRY(graph_block_create(parameters, &block));
    *work = (struct work){NODE_ALLOCATE, graph_block_device(block), .block = block};
    return STATUS_OK;
}

enum status work_of_free(struct work *work, void *start)
{
    struct graph_block *block;
    TRY(graph_block_find(start, &block));
    *work = (struct work){NODE_FREE, graph_block_device(block), .block = block};
    return STATUS_OK;
}

enum status memory_node_admit(const struct work *work, struct graph *graph)
{
    if (graph->cloned_into_parent)
        return NVIDIA_REFUSES_TOO(STATUS_NOT_SUPPORTED);
    if (work->kind == NODE_FREE)
        return graph_block_add_freer(work->block, handle_of_graph(graph));
    graph_block_set_owner(work->block, handle_of_graph(graph));
    return STATUS_OK;
}

enum status put_allocation(struct destination to, struct allocation_parameters *parameters)
{
    struct work work;
    REQUIRE_VALID(parameters);
    TRY(work_of_allocation(&work, parameters));
    void *start = graph_block_parameters(work.block)->start;
    TRY(put_work(to, &work));
    parameters->start = start;
    return STATUS_OK;
}

enum status put_free(struct destination to, void *start)
{
    struct work work;
    TRY(devices_start());
    TRY(work_of_free(&work, start));
    return put_work(to, &work);
}
