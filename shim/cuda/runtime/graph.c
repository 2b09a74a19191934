/* Runtime calls on the graph nodes whose parameters differ from the driver's (kernel, memcpy and
 * memset), and the graph calls that only the runtime has. Each type of node has a `put_` function,
 * which adds a node, changes one, or changes one in an executable graph, as its `destination`
 * says. */
#include "shim/cuda/runtime/graph.h"

#include "base/run/verdict.h"
#include "shim/cuda/attributes.h"
#include "shim/cuda/runtime/common.h"

/* The parameters of kernel, memcpy and memset nodes as CUDA 13.1 lays them out. In earlier
 * releases, the bytes of `context` are reserved. */
union __attribute__((may_alias)) with_context {
    struct {
        struct cudaKernelNodeParams parameters;
        void *context;
    } kernel;
    struct {
        int flags, reserved;
        void *context;
        struct cudaMemcpy3DParms parameters;
    } copy;
    struct {
        struct cudaMemsetParams parameters;
        void *context;
    } fill;
};

/* Opens a stream that turns the one call made on it into a node's command. A NULL handle means the
 * current context. */
static cudaError_t open_builder(struct node_builder *builder, const void *handle)
{
    const struct context *context;
    TRY(runtime_context(handle, &context));
    return result_of(node_builder_open(builder, context));
}

/* Kernels. */

static cudaError_t put_kernel(struct node_destination to, const struct cudaKernelNodeParams *kernel,
                              const void *context)
{
    SCOPED_NODE_BUILDER builder = {0};
    struct stream *stream;
    struct launch_request request;
    REQUIRE(kernel);
    cudaLaunchConfig_t config = {.gridDim = kernel->gridDim,
                                 .blockDim = kernel->blockDim,
                                 .dynamicSmemBytes = kernel->sharedMemBytes};
    TRY(read_launch_config(&config, &request));
    request.arguments = kernel->kernelParams;
    TRY(launch_read_extra(&request, kernel->extra));
    TRY(open_builder(&builder, context));
    TRY(stream_enter(builder.stream, &stream));
    TRY(registry_function(kernel->func, &request.function));
    TRY(launch_submit(stream, &request));
    return result_of(put_built_node(to, &builder));
}

cudaError_t rt_cudaGraphAddKernelNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                      const cudaGraphNode_t *after, size_t count,
                                      const struct cudaKernelNodeParams *kernel)
{
    return put_kernel(to_new_node(node, graph, after, NULL, count), kernel, NULL);
}

cudaError_t rt_cudaGraphKernelNodeSetParams(cudaGraphNode_t node,
                                            const struct cudaKernelNodeParams *kernel)
{
    return put_kernel(to_node(node), kernel, NULL);
}

cudaError_t rt_cudaGraphExecKernelNodeSetParams(cudaGraphExec_t exec, cudaGraphNode_t node,
                                                const struct cudaKernelNodeParams *kernel)
{
    return put_kernel(to_exec_node(exec, node), kernel, NULL);
}

cudaError_t rt_cudaGraphKernelNodeGetParams(cudaGraphNode_t node,
                                            struct cudaKernelNodeParams *kernel)
{
    const struct command *command;
    REQUIRE(kernel);
    TRY(node_get_command(node, NODE_KERNEL, &command));
    const struct launch *launch = &command->launch.launch;
    *kernel = (struct cudaKernelNodeParams){
        .func = (void *)function_stub(command->launch.function),
        .gridDim = {launch->grid.x, launch->grid.y, launch->grid.z},
        .blockDim = {launch->block.x, launch->block.y, launch->block.z},
        .sharedMemBytes = launch->dynamic_shared_bytes,
    };
    return result_of(node_get_arguments(node, &kernel->kernelParams));
}

/* Copies and fills. */

static cudaError_t put_copy(struct node_destination to, const struct cudaMemcpy3DParms *copy,
                            const void *context)
{
    SCOPED_NODE_BUILDER builder = {0};
    TRY(open_builder(&builder, context));
    TRY(rt_cudaMemcpy3DAsync(copy, builder.stream));
    node_builder_remember(&builder, copy, sizeof *copy);
    return result_of(put_built_node(to, &builder));
}

static cudaError_t put_memset(struct node_destination to, const void *fill, const void *context)
{
    SCOPED_NODE_BUILDER builder = {0};
    TRY(open_builder(&builder, context));
    return result_of(put_fill(to, &builder, fill));
}

static cudaError_t put_linear_copy(struct node_destination to, void *target, const void *source,
                                   size_t size, enum cudaMemcpyKind kind)
{
    struct cudaMemcpy3DParms copy = {
        .srcPtr = {(void *)source, size, size, 1},
        .dstPtr = {target, size, size, 1},
        .extent = {size, 1, 1},
        .kind = kind,
    };
    return put_copy(to, &copy, NULL);
}

static cudaError_t put_copy_to_symbol(struct node_destination to, const void *symbol,
                                      const void *source, size_t size, size_t offset,
                                      enum cudaMemcpyKind kind)
{
    SCOPED_NODE_BUILDER builder = {0};
    TRY(open_builder(&builder, NULL));
    TRY(rt_cudaMemcpyToSymbolAsync(symbol, source, size, offset, kind, builder.stream));
    return result_of(put_built_node(to, &builder));
}

static cudaError_t put_copy_from_symbol(struct node_destination to, void *target,
                                        const void *symbol, size_t size, size_t offset,
                                        enum cudaMemcpyKind kind)
{
    SCOPED_NODE_BUILDER builder = {0};
    TRY(open_builder(&builder, NULL));
    TRY(rt_cudaMemcpyFromSymbolAsync(target, symbol, size, offset, kind, builder.stream));
    return result_of(put_built_node(to, &builder));
}

cudaError_t rt_cudaGraphAddMemcpyNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                      const cudaGraphNode_t *after, size_t count,
                                      const struct cudaMemcpy3DParms *copy)
{
    return put_copy(to_new_node(node, graph, after, NULL, count), copy, NULL);
}

cudaError_t rt_cudaGraphMemcpyNodeSetParams(cudaGraphNode_t node,
                                            const struct cudaMemcpy3DParms *copy)
{
    return put_copy(to_node(node), copy, NULL);
}

cudaError_t rt_cudaGraphExecMemcpyNodeSetParams(cudaGraphExec_t exec, cudaGraphNode_t node,
                                                const struct cudaMemcpy3DParms *copy)
{
    return put_copy(to_exec_node(exec, node), copy, NULL);
}

cudaError_t rt_cudaGraphAddMemcpyNode1D(cudaGraphNode_t *node, cudaGraph_t graph,
                                        const cudaGraphNode_t *after, size_t count, void *target,
                                        const void *source, size_t size, enum cudaMemcpyKind kind)
{
    return put_linear_copy(to_new_node(node, graph, after, NULL, count), target, source, size,
                           kind);
}

cudaError_t rt_cudaGraphMemcpyNodeSetParams1D(cudaGraphNode_t node, void *target,
                                              const void *source, size_t size,
                                              enum cudaMemcpyKind kind)
{
    return put_linear_copy(to_node(node), target, source, size, kind);
}

cudaError_t rt_cudaGraphExecMemcpyNodeSetParams1D(cudaGraphExec_t exec, cudaGraphNode_t node,
                                                  void *target, const void *source, size_t size,
                                                  enum cudaMemcpyKind kind)
{
    return put_linear_copy(to_exec_node(exec, node), target, source, size, kind);
}

cudaError_t rt_cudaGraphAddMemcpyNodeToSymbol(cudaGraphNode_t *node, cudaGraph_t graph,
                                              const cudaGraphNode_t *after, size_t count,
                                              const void *symbol, const void *source, size_t size,
                                              size_t offset, enum cudaMemcpyKind kind)
{
    return put_copy_to_symbol(to_new_node(node, graph, after, NULL, count), symbol, source, size,
                              offset, kind);
}

cudaError_t rt_cudaGraphMemcpyNodeSetParamsToSymbol(cudaGraphNode_t node, const void *symbol,
                                                    const void *source, size_t size, size_t offset,
                                                    enum cudaMemcpyKind kind)
{
    return put_copy_to_symbol(to_node(node), symbol, source, size, offset, kind);
}

cudaError_t rt_cudaGraphExecMemcpyNodeSetParamsToSymbol(cudaGraphExec_t exec, cudaGraphNode_t node,
                                                        const void *symbol, const void *source,
                                                        size_t size, size_t offset,
                                                        enum cudaMemcpyKind kind)
{
    return put_copy_to_symbol(to_exec_node(exec, node), symbol, source, size, offset, kind);
}

cudaError_t rt_cudaGraphAddMemcpyNodeFromSymbol(cudaGraphNode_t *node, cudaGraph_t graph,
                                                const cudaGraphNode_t *after, size_t count,
                                                void *target, const void *symbol, size_t size,
                                                size_t offset, enum cudaMemcpyKind kind)
{
    return put_copy_from_symbol(to_new_node(node, graph, after, NULL, count), target, symbol, size,
                                offset, kind);
}

cudaError_t rt_cudaGraphMemcpyNodeSetParamsFromSymbol(cudaGraphNode_t node, void *target,
                                                      const void *symbol, size_t size,
                                                      size_t offset, enum cudaMemcpyKind kind)
{
    return put_copy_from_symbol(to_node(node), target, symbol, size, offset, kind);
}

cudaError_t rt_cudaGraphExecMemcpyNodeSetParamsFromSymbol(cudaGraphExec_t exec,
                                                          cudaGraphNode_t node, void *target,
                                                          const void *symbol, size_t size,
                                                          size_t offset, enum cudaMemcpyKind kind)
{
    return put_copy_from_symbol(to_exec_node(exec, node), target, symbol, size, offset, kind);
}

static struct cudaPitchedPtr pitched_pointer_of(struct pitched at, struct box box)
{
    return (struct cudaPitchedPtr){at.start, at.row_pitch, box.width, slice_height(at, box)};
}

cudaError_t rt_cudaGraphMemcpyNodeGetParams(cudaGraphNode_t node, struct cudaMemcpy3DParms *copy)
{
    const struct command *command;
    REQUIRE(copy);
    TRY(node_get_command(node, NODE_COPY, &command));
    if (node_recall(node, copy, sizeof *copy))
        return cudaSuccess;
    struct box box = command->copy.box;
    *copy = (struct cudaMemcpy3DParms){
        .srcPtr = pitched_pointer_of(command->copy.from, box),
        .dstPtr = pitched_pointer_of(command->copy.to, box),
        .extent = {box.width, box.height, box.depth},
        .kind = cudaMemcpyDefault,
    };
    return cudaSuccess;
}

cudaError_t rt_cudaGraphAddMemsetNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                      const cudaGraphNode_t *after, size_t count,
                                      const struct cudaMemsetParams *fill)
{
    return put_memset(to_new_node(node, graph, after, NULL, count), fill, NULL);
}

cudaError_t rt_cudaGraphMemsetNodeSetParams(cudaGraphNode_t node,
                                            const struct cudaMemsetParams *fill)
{
    return put_memset(to_node(node), fill, NULL);
}

cudaError_t rt_cudaGraphExecMemsetNodeSetParams(cudaGraphExec_t exec, cudaGraphNode_t node,
                                                const struct cudaMemsetParams *fill)
{
    return put_memset(to_exec_node(exec, node), fill, NULL);
}

/* The calls that take a node of any type. */

cudaError_t runtime_put_node(struct node_destination to, struct cudaGraphNodeParams *any)
{
    const union with_context *own = (const void *)&any->kernel;
    switch (any->type) {
    case cudaGraphNodeTypeKernel:
        return put_kernel(to, &own->kernel.parameters, own->kernel.context);
    case cudaGraphNodeTypeMemcpy: return put_copy(to, &own->copy.parameters, own->copy.context);
    case cudaGraphNodeTypeMemset: return put_memset(to, &own->fill.parameters, own->fill.context);
    /* Semaphore nodes are invalid too, since no semaphore can be imported. */
    default: return cudaErrorInvalidValue;
    }
}

cudaError_t rt_cudaGraphConditionalHandleCreate(cudaGraphConditionalHandle *handle,
                                                cudaGraph_t graph, unsigned initial, unsigned flags)
{
    return result_of(condition_create((uint64_t *)handle, graph, initial, flags));
}

cudaError_t rt_cudaGraphInstantiate(cudaGraphExec_t *exec, cudaGraph_t graph,
                                    unsigned long long flags)
{
    return result_of(exec_create(exec, graph, flags));
}

#if CUDART_VERSION >= 13000

cudaError_t rt_cudaGraphConditionalHandleCreate_v2(cudaGraphConditionalHandle *handle,
                                                   cudaGraph_t graph, void *context,
                                                   unsigned initial, unsigned flags)
{
    TRY(runtime_context(context, &(const struct context *){0}));
    return rt_cudaGraphConditionalHandleCreate(handle, graph, initial, flags);
}

cudaError_t runtime_get_node(cudaGraphNode_t node, struct cudaGraphNodeParams *any)
{
    union with_context *own = (void *)&any->kernel;
    switch ((enum node_kind)any->type) {
    case NODE_KERNEL:
        own->kernel.context = node_context(node);
        return rt_cudaGraphKernelNodeGetParams(node, &own->kernel.parameters);
    case NODE_COPY:
        own->copy.context = node_context(node);
        return rt_cudaGraphMemcpyNodeGetParams(node, &own->copy.parameters);
    case NODE_FILL:
        own->fill.context = node_context(node);
        return result_of(node_get_fill(node, (struct fill_parameters *)&own->fill.parameters));
    default: return ONLY_A_QUERY(cudaErrorNotSupported); /* a kind that only the driver has */
    }
}

#endif
