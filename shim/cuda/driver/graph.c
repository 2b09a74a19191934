/* Driver calls on the graph nodes whose parameters differ from the runtime's (kernel, memcpy,
 * memset and batch memory operation), and the graph calls that only the driver has. Each type of
 * node has a `put_` function, which adds a node, changes one, or changes one in an executable
 * graph. */
#include "shim/cuda/driver/graph.h"

#include "shim/cuda/driver/common.h"

SAME_LAYOUT(CUDA_KERNEL_NODE_PARAMS_v2, CUDA_KERNEL_NODE_PARAMS_v3);
SAME_LAYOUT(CUDA_BATCH_MEM_OP_NODE_PARAMS_v1, CUDA_BATCH_MEM_OP_NODE_PARAMS_v2);

/* Opens a stream that turns the one call made on it into a node's command. A NULL handle means the
 * current context. */
static CUresult open_builder(struct node_builder *builder, CUcontext handle)
{
    struct context *context;
    TRY(context_find(handle, &context));
    return result_of(node_builder_open(builder, context));
}

/* Kernels. */

static CUresult put_kernel(struct node_destination to, const CUDA_KERNEL_NODE_PARAMS_v2 *kernel)
{
    SCOPED_NODE_BUILDER builder = {0};
    REQUIRE(kernel && (kernel->func || kernel->kern));
    TRY(open_builder(&builder, kernel->ctx));
    TRY(drv_cuLaunchKernel(kernel->func ?: (CUfunction)kernel->kern, kernel->gridDimX,
                           kernel->gridDimY, kernel->gridDimZ, kernel->blockDimX, kernel->blockDimY,
                           kernel->blockDimZ, kernel->sharedMemBytes, builder.stream,
                           kernel->kernelParams, kernel->extra));
    return result_of(put_built_node(to, &builder));
}

CUresult drv_cuGraphAddKernelNode_v2(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                     size_t count, const CUDA_KERNEL_NODE_PARAMS_v2 *kernel)
{
    return put_kernel(to_new_node(node, graph, after, NULL, count), kernel);
}

CUresult drv_cuGraphKernelNodeSetParams_v2(CUgraphNode node,
                                           const CUDA_KERNEL_NODE_PARAMS_v2 *kernel)
{
    return put_kernel(to_node(node), kernel);
}

CUresult drv_cuGraphExecKernelNodeSetParams_v2(CUgraphExec exec, CUgraphNode node,
                                               const CUDA_KERNEL_NODE_PARAMS_v2 *kernel)
{
    return put_kernel(to_exec_node(exec, node), kernel);
}

CUresult drv_cuGraphKernelNodeGetParams_v2(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS_v2 *kernel)
{
    const struct command *command;
    REQUIRE(kernel);
    TRY(node_get_command(node, NODE_KERNEL, &command));
    const struct launch *launch = &command->launch.launch;
    *kernel = (CUDA_KERNEL_NODE_PARAMS_v2){
        .func = (CUfunction)command->launch.function,
        .gridDimX = launch->grid.x,
        .gridDimY = launch->grid.y,
        .gridDimZ = launch->grid.z,
        .blockDimX = launch->block.x,
        .blockDimY = launch->block.y,
        .blockDimZ = launch->block.z,
        .sharedMemBytes = launch->dynamic_shared_bytes,
        .kern = (CUkernel)command->launch.function,
        .ctx = node_context(node),
    };
    return result_of(node_get_arguments(node, &kernel->kernelParams));
}

/* The first version of the parameters is the beginning of the second. */

static CUresult put_kernel_v1(struct node_destination to, const CUDA_KERNEL_NODE_PARAMS_v1 *kernel)
{
    CUDA_KERNEL_NODE_PARAMS_v2 longer = {0};
    REQUIRE(kernel);
    return put_kernel(to, memcpy(&longer, kernel, sizeof *kernel));
}

CUresult drv_cuGraphAddKernelNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                  size_t count, const CUDA_KERNEL_NODE_PARAMS_v1 *kernel)
{
    return put_kernel_v1(to_new_node(node, graph, after, NULL, count), kernel);
}

CUresult drv_cuGraphKernelNodeSetParams(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v1 *kernel)
{
    return put_kernel_v1(to_node(node), kernel);
}

CUresult drv_cuGraphExecKernelNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                            const CUDA_KERNEL_NODE_PARAMS_v1 *kernel)
{
    return put_kernel_v1(to_exec_node(exec, node), kernel);
}

CUresult drv_cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS_v1 *kernel)
{
    CUDA_KERNEL_NODE_PARAMS_v2 longer;
    REQUIRE(kernel);
    TRY(drv_cuGraphKernelNodeGetParams_v2(node, &longer));
    memcpy(kernel, &longer, sizeof *kernel);
    return CUDA_SUCCESS;
}

/* Copies and fills. A node that is changed stays in its context unless it is given another. */

static CUresult put_copy(struct node_destination to, const CUDA_MEMCPY3D *copy, CUcontext context)
{
    SCOPED_NODE_BUILDER builder = {0};
    TRY(open_builder(&builder, context ?: node_context(to.node)));
    TRY(drv_cuMemcpy3DAsync_v2(copy, builder.stream));
    node_builder_remember(&builder, copy, sizeof *copy);
    return result_of(put_built_node(to, &builder));
}

CUresult drv_cuGraphAddMemcpyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                  size_t count, const CUDA_MEMCPY3D *copy, CUcontext context)
{
    return put_copy(to_new_node(node, graph, after, NULL, count), copy, context);
}

CUresult drv_cuGraphMemcpyNodeSetParams(CUgraphNode node, const CUDA_MEMCPY3D *copy)
{
    return put_copy(to_node(node), copy, NULL);
}

CUresult drv_cuGraphExecMemcpyNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                            const CUDA_MEMCPY3D *copy, CUcontext context)
{
    return put_copy(to_exec_node(exec, node), copy, context);
}

static CUmemorytype memory_type_of(const void *start)
{
    return memory_is_on_host(start) ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
}

CUresult drv_cuGraphMemcpyNodeGetParams(CUgraphNode node, CUDA_MEMCPY3D *copy)
{
    const struct command *command;
    REQUIRE(copy);
    TRY(node_get_command(node, NODE_COPY, &command));
    if (node_recall(node, copy, sizeof *copy))
        return CUDA_SUCCESS;
    struct pitched from = command->copy.from, to = command->copy.to;
    struct box box = command->copy.box;
    *copy = (CUDA_MEMCPY3D){
        .srcMemoryType = memory_type_of(from.start),
        .srcHost = from.start,
        .srcDevice = address_of(from.start),
        .srcPitch = from.row_pitch,
        .srcHeight = slice_height(from, box),
        .dstMemoryType = memory_type_of(to.start),
        .dstHost = to.start,
        .dstDevice = address_of(to.start),
        .dstPitch = to.row_pitch,
        .dstHeight = slice_height(to, box),
        .WidthInBytes = box.width,
        .Height = box.height,
        .Depth = box.depth,
    };
    return CUDA_SUCCESS;
}

static CUresult put_memset(struct node_destination to, const void *fill, CUcontext context)
{
    SCOPED_NODE_BUILDER builder = {0};
    TRY(open_builder(&builder, context ?: node_context(to.node)));
    return result_of(put_fill(to, &builder, fill));
}

CUresult drv_cuGraphAddMemsetNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                  size_t count, const CUDA_MEMSET_NODE_PARAMS *fill,
                                  CUcontext context)
{
    return put_memset(to_new_node(node, graph, after, NULL, count), fill, context);
}

CUresult drv_cuGraphMemsetNodeSetParams(CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS *fill)
{
    return put_memset(to_node(node), fill, NULL);
}

CUresult drv_cuGraphExecMemsetNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                            const CUDA_MEMSET_NODE_PARAMS *fill, CUcontext context)
{
    return put_memset(to_exec_node(exec, node), fill, context);
}

/* Stream memory operations. */

static CUresult put_batch(struct node_destination to, const CUDA_BATCH_MEM_OP_NODE_PARAMS *batch)
{
    SCOPED_NODE_BUILDER builder = {0};
    REQUIRE(batch);
    TRY(open_builder(&builder, batch->ctx));
    TRY(drv_cuStreamBatchMemOp_v2(builder.stream, batch->count, batch->paramArray, batch->flags));
    return result_of(put_built_node(to, &builder));
}

CUresult drv_cuGraphAddBatchMemOpNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                      size_t count, const CUDA_BATCH_MEM_OP_NODE_PARAMS *batch)
{
    return put_batch(to_new_node(node, graph, after, NULL, count), batch);
}

CUresult drv_cuGraphBatchMemOpNodeSetParams(CUgraphNode node,
                                            const CUDA_BATCH_MEM_OP_NODE_PARAMS *batch)
{
    return put_batch(to_node(node), batch);
}

CUresult drv_cuGraphExecBatchMemOpNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                                const CUDA_BATCH_MEM_OP_NODE_PARAMS *batch)
{
    return put_batch(to_exec_node(exec, node), batch);
}

CUresult drv_cuGraphBatchMemOpNodeGetParams(CUgraphNode node, CUDA_BATCH_MEM_OP_NODE_PARAMS *batch)
{
    const struct command *command;
    REQUIRE(batch);
    TRY(node_get_command(node, NODE_MEMORY_OPERATIONS, &command));
    *batch = (CUDA_BATCH_MEM_OP_NODE_PARAMS){
        .ctx = node_context(node),
        .count = (unsigned)command->mem_ops.count,
        .paramArray = (CUstreamBatchMemOpParams *)command->mem_ops.items,
    };
    return CUDA_SUCCESS;
}

/* The calls that take a node of any type. */

CUresult driver_put_node(struct node_destination to, CUgraphNodeParams *any)
{
    CUDA_KERNEL_NODE_PARAMS_v2 kernel;
    CUDA_BATCH_MEM_OP_NODE_PARAMS batch;
    switch (any->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return put_kernel(to, memcpy(&kernel, &any->kernel, sizeof kernel));
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        REQUIRE(!any->memcpy.flags);
        return put_copy(to, &any->memcpy.copyParams, any->memcpy.copyCtx);
    case CU_GRAPH_NODE_TYPE_MEMSET: return put_memset(to, &any->memset, any->memset.ctx);
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
        return put_batch(to, memcpy(&batch, &any->memOp, sizeof batch));
    /* Semaphore nodes are invalid too, since no semaphore can be imported. */
    default: return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult driver_get_node(CUgraphNode node, CUgraphNodeParams *any)
{
    CUDA_KERNEL_NODE_PARAMS_v2 kernel;
    CUDA_BATCH_MEM_OP_NODE_PARAMS batch;
    switch (any->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        TRY(drv_cuGraphKernelNodeGetParams_v2(node, &kernel));
        memcpy(&any->kernel, &kernel, sizeof kernel);
        return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        any->memcpy.copyCtx = node_context(node);
        return drv_cuGraphMemcpyNodeGetParams(node, &any->memcpy.copyParams);
    case CU_GRAPH_NODE_TYPE_MEMSET:
        any->memset.ctx = node_context(node);
        return result_of(node_get_fill(node, (struct fill_parameters *)&any->memset));
    default:
        TRY(drv_cuGraphBatchMemOpNodeGetParams(node, &batch));
        memcpy(&any->memOp, &batch, sizeof batch);
        return CUDA_SUCCESS;
    }
}

CUresult drv_cuGraphConditionalHandleCreate(CUgraphConditionalHandle *handle, CUgraph graph,
                                            CUcontext context, unsigned initial, unsigned flags)
{
    struct device *device;
    TRY(driver_context_device(context, &device));
    return result_of(condition_create(handle, graph, initial, flags));
}

/* The versions that CUDA 11 programs call. */

CUresult drv_cuGraphInstantiate_v2(CUgraphExec *exec, CUgraph graph, CUgraphNode *error_node,
                                   char *log, size_t capacity)
{
    struct instantiation how = {0};
    enum status status = exec_instantiate(exec, graph, &how);
    if (error_node)
        *error_node = how.culprit;
    if (log && capacity)
        *log = '\0';
    return result_of(status);
}

CUresult drv_cuGraphExecUpdate(CUgraphExec exec, CUgraph graph, CUgraphNode *error_node,
                               CUgraphExecUpdateResult *result)
{
    struct update_report report;
    REQUIRE(result);
    enum status status = exec_update(exec, graph, &report);
    *result = (CUgraphExecUpdateResult)report.result;
    if (error_node)
        *error_node = report.culprit;
    return result_of(status);
}
