/* Runtime and driver calls on the graph nodes whose parameters are alike in both APIs. Each type of
 * node has a `put_` function, which adds a node, changes one, or changes one in an executable
 * graph, as its `destination` says. runtime/graph.c and driver/graph.c have the other types. */
#include "shim/cuda/attributes.h"
#include "shim/cuda/both_apis/api.h"

#ifdef FOR_DRIVER
#include "shim/cuda/driver/graph.h"
#else
#include "shim/cuda/runtime/graph.h"
#endif

typedef RUNTIME_OR_DRIVER(cudaKernelNodeAttrID, CUkernelNodeAttrID) api_attribute;
typedef RUNTIME_OR_DRIVER(cudaKernelNodeAttrValue, CUkernelNodeAttrValue) api_attribute_value;
typedef RUNTIME_OR_DRIVER(struct cudaMemsetParams, CUDA_MEMSET_NODE_PARAMS) api_fill;
typedef RUNTIME_OR_DRIVER(struct cudaHostNodeParams, CUDA_HOST_NODE_PARAMS) api_host_function;
typedef RUNTIME_OR_DRIVER(struct cudaMemAllocNodeParams, CUDA_MEM_ALLOC_NODE_PARAMS) api_allocation;
typedef RUNTIME_OR_DRIVER(void, CUdeviceptr) api_freed_address;

SAME_LAYOUT(api_fill, struct fill_parameters);
SAME_LAYOUT(api_allocation, struct allocation_parameters);

api_result ENTRY(cudaGraphKernelNodeGetAttribute,
                 cuGraphKernelNodeGetAttribute)(node_handle node, api_attribute attribute,
                                                api_attribute_value *value)
{
    return result_of(node_get_attribute(node, attribute, value));
}

api_result ENTRY(cudaGraphKernelNodeSetAttribute,
                 cuGraphKernelNodeSetAttribute)(node_handle node, api_attribute attribute,
                                                const api_attribute_value *value)
{
    TRY(attribute_check_value((int)attribute, value));
    return result_of(node_set_attribute(node, attribute, value));
}

api_result ENTRY(cudaGraphKernelNodeCopyAttributes,
                 cuGraphKernelNodeCopyAttributes)(node_handle to, node_handle from)
{
    return result_of(node_copy_attributes(to, from));
}

api_result ENTRY(cudaGraphMemsetNodeGetParams, cuGraphMemsetNodeGetParams)(node_handle node,
                                                                           api_fill *fill)
{
    return result_of(node_get_fill(node, (struct fill_parameters *)fill));
}

/* Host functions, events and nested graphs. */

static api_result put_host(struct node_destination to, const api_host_function *host)
{
    REQUIRE(host);
    return result_of(put_host_function(to, host->fn, host->userData));
}

api_result ENTRY(cudaGraphAddHostNode, cuGraphAddHostNode)(node_handle *node, graph_handle graph,
                                                           const node_handle *after, size_t count,
                                                           const api_host_function *host)
{
    return put_host(to_new_node(node, graph, after, NULL, count), host);
}

api_result ENTRY(cudaGraphHostNodeSetParams,
                 cuGraphHostNodeSetParams)(node_handle node, const api_host_function *host)
{
    return put_host(to_node(node), host);
}

api_result ENTRY(cudaGraphExecHostNodeSetParams,
                 cuGraphExecHostNodeSetParams)(exec_handle exec, node_handle node,
                                               const api_host_function *host)
{
    return put_host(to_exec_node(exec, node), host);
}

api_result ENTRY(cudaGraphHostNodeGetParams, cuGraphHostNodeGetParams)(node_handle node,
                                                                       api_host_function *host)
{
    const struct command *command;
    REQUIRE(host);
    TRY(node_get_command(node, NODE_HOST, &command));
    *host = (api_host_function){command->host.function, command->host.data};
    return result_of(STATUS_OK);
}

api_result ENTRY(cudaGraphAddEventRecordNode,
                 cuGraphAddEventRecordNode)(node_handle *node, graph_handle graph,
                                            const node_handle *after, size_t count, api_event event)
{
    return result_of(
        put_event(to_new_node(node, graph, after, NULL, count), NODE_RECORD_EVENT, event));
}

api_result ENTRY(cudaGraphEventRecordNodeSetEvent, cuGraphEventRecordNodeSetEvent)(node_handle node,
                                                                                   api_event event)
{
    return result_of(put_event(to_node(node), NODE_RECORD_EVENT, event));
}

api_result ENTRY(cudaGraphExecEventRecordNodeSetEvent,
                 cuGraphExecEventRecordNodeSetEvent)(exec_handle exec, node_handle node,
                                                     api_event event)
{
    return result_of(put_event(to_exec_node(exec, node), NODE_RECORD_EVENT, event));
}

api_result ENTRY(cudaGraphEventRecordNodeGetEvent, cuGraphEventRecordNodeGetEvent)(node_handle node,
                                                                                   api_event *event)
{
    return result_of(node_get_event(node, NODE_RECORD_EVENT, event));
}

api_result ENTRY(cudaGraphAddEventWaitNode,
                 cuGraphAddEventWaitNode)(node_handle *node, graph_handle graph,
                                          const node_handle *after, size_t count, api_event event)
{
    return result_of(
        put_event(to_new_node(node, graph, after, NULL, count), NODE_WAIT_EVENT, event));
}

api_result ENTRY(cudaGraphEventWaitNodeSetEvent, cuGraphEventWaitNodeSetEvent)(node_handle node,
                                                                               api_event event)
{
    return result_of(put_event(to_node(node), NODE_WAIT_EVENT, event));
}

api_result ENTRY(cudaGraphExecEventWaitNodeSetEvent,
                 cuGraphExecEventWaitNodeSetEvent)(exec_handle exec, node_handle node,
                                                   api_event event)
{
    return result_of(put_event(to_exec_node(exec, node), NODE_WAIT_EVENT, event));
}

api_result ENTRY(cudaGraphEventWaitNodeGetEvent, cuGraphEventWaitNodeGetEvent)(node_handle node,
                                                                               api_event *event)
{
    return result_of(node_get_event(node, NODE_WAIT_EVENT, event));
}

api_result ENTRY(cudaGraphAddEmptyNode, cuGraphAddEmptyNode)(node_handle *node, graph_handle graph,
                                                             const node_handle *after, size_t count)
{
    return result_of(put_empty(to_new_node(node, graph, after, NULL, count)));
}

api_result ENTRY(cudaGraphAddChildGraphNode,
                 cuGraphAddChildGraphNode)(node_handle *node, graph_handle graph,
                                           const node_handle *after, size_t count,
                                           graph_handle child)
{
    return result_of(put_child(to_new_node(node, graph, after, NULL, count), child, false));
}

api_result ENTRY(cudaGraphExecChildGraphNodeSetParams,
                 cuGraphExecChildGraphNodeSetParams)(exec_handle exec, node_handle node,
                                                     graph_handle child)
{
    return result_of(put_child(to_exec_node(exec, node), child, false));
}

api_result ENTRY(cudaGraphChildGraphNodeGetGraph,
                 cuGraphChildGraphNodeGetGraph)(node_handle node, graph_handle *child)
{
    return result_of(node_get_child(node, child));
}

/* Allocation and free nodes. */

api_result ENTRY(cudaGraphAddMemAllocNode,
                 cuGraphAddMemAllocNode)(node_handle *node, graph_handle graph,
                                         const node_handle *after, size_t count,
                                         api_allocation *allocation)
{
    return result_of(put_allocation(to_new_node(node, graph, after, NULL, count),
                                    (struct allocation_parameters *)allocation));
}

api_result ENTRY(cudaGraphMemAllocNodeGetParams,
                 cuGraphMemAllocNodeGetParams)(node_handle node, api_allocation *allocation)
{
    return result_of(node_get_allocation(node, (struct allocation_parameters *)allocation));
}

api_result ENTRY(cudaGraphAddMemFreeNode,
                 cuGraphAddMemFreeNode)(node_handle *node, graph_handle graph,
                                        const node_handle *after, size_t count, api_address start)
{
    return result_of(put_free(to_new_node(node, graph, after, NULL, count), (void *)start));
}

api_result ENTRY(cudaGraphMemFreeNodeGetParams,
                 cuGraphMemFreeNodeGetParams)(node_handle node, api_freed_address *start)
{
    return result_of(node_get_freed(node, start));
}

/* The calls that take a node of any type. */

static api_result put_any(struct node_destination to, api_node_parameters *any)
{
    REQUIRE(any && !any->reserved0[0] && !any->reserved0[1] && !any->reserved0[2] &&
            !any->reserved2);
    switch ((enum node_kind)any->type) {
    case NODE_HOST: return result_of(put_host_function(to, any->host.fn, any->host.userData));
    case NODE_CHILD: return result_of(put_child(to, any->graph.graph, any->graph.ownership));
    case NODE_EMPTY: return result_of(put_empty(to));
    case NODE_WAIT_EVENT: return result_of(put_event(to, NODE_WAIT_EVENT, any->eventWait.event));
    case NODE_RECORD_EVENT:
        return result_of(put_event(to, NODE_RECORD_EVENT, any->eventRecord.event));
    case NODE_ALLOCATE:
        return result_of(put_allocation(to, (struct allocation_parameters *)&any->alloc));
    case NODE_FREE: return result_of(put_free(to, (void *)any->free.dptr));
    case NODE_CONDITIONAL:
        return result_of(put_conditional(to, (struct conditional_parameters *)&any->conditional));
    default: return RUNTIME_OR_DRIVER(runtime_put_node, driver_put_node)(to, any);
    }
}

api_result ENTRY_BY_RELEASE(cudaGraphAddNode_v2, cudaGraphAddNode,
                            cuGraphAddNode_v2)(node_handle *node, graph_handle graph,
                                               const node_handle *after, const api_edge_data *data,
                                               size_t count, api_node_parameters *parameters)
{
    return put_any(to_new_node(node, graph, after, data, count), parameters);
}

api_result ENTRY(cudaGraphNodeSetParams, cuGraphNodeSetParams)(node_handle node,
                                                               api_node_parameters *parameters)
{
    return put_any(to_node(node), parameters);
}

api_result ENTRY(cudaGraphExecNodeSetParams,
                 cuGraphExecNodeSetParams)(exec_handle exec, node_handle node,
                                           api_node_parameters *parameters)
{
    return put_any(to_exec_node(exec, node), parameters);
}

#if IS_CUDA_13

api_result ENTRY(cudaGraphNodeGetParams, cuGraphNodeGetParams)(node_handle node,
                                                               api_node_parameters *any)
{
    enum node_kind kind;
    const struct command *command;
    REQUIRE(any);
    TRY(node_get_kind(node, &kind));
    memset(any, 0, sizeof *any);
    any->type = (__typeof__(any->type))kind;
    switch (kind) {
    case NODE_HOST:
        TRY(node_get_command(node, NODE_HOST, &command));
        any->host.fn = command->host.function;
        any->host.userData = command->host.data;
        return result_of(STATUS_OK);
    case NODE_CHILD: return result_of(node_get_child(node, &any->graph.graph));
    case NODE_EMPTY: return result_of(STATUS_OK);
    case NODE_WAIT_EVENT: return result_of(node_get_event(node, kind, &any->eventWait.event));
    case NODE_RECORD_EVENT: return result_of(node_get_event(node, kind, &any->eventRecord.event));
    case NODE_ALLOCATE: return result_of(node_get_allocation(node, (void *)&any->alloc));
    case NODE_FREE: return result_of(node_get_freed(node, &any->free.dptr));
    case NODE_CONDITIONAL: return result_of(node_get_conditional(node, (void *)&any->conditional));
    default: return RUNTIME_OR_DRIVER(runtime_get_node, driver_get_node)(node, any);
    }
}

/* The numbers by which tools identify graphs and nodes. */

api_result ENTRY(cudaGraphNodeGetContainingGraph,
                 cuGraphNodeGetContainingGraph)(node_handle node, graph_handle *graph)
{
    return result_of(node_get_graph(node, graph));
}

api_result ENTRY(cudaGraphGetId, cuGraphGetId)(graph_handle graph, unsigned *id)
{
    return result_of(graph_get_id(graph, id));
}

api_result ENTRY(cudaGraphExecGetId, cuGraphExecGetId)(exec_handle exec, unsigned *id)
{
    return result_of(exec_get_id(exec, id));
}

api_result ENTRY(cudaGraphNodeGetLocalId, cuGraphNodeGetLocalId)(node_handle node, unsigned *id)
{
    return result_of(node_get_id(node, id));
}

api_result ENTRY(cudaGraphNodeGetToolsId, cuGraphNodeGetToolsId)(node_handle node,
                                                                 unsigned long long *id)
{
    graph_handle graph;
    unsigned graph_id, node_id;
    REQUIRE(id);
    TRY(node_get_graph(node, &graph));
    TRY(graph_get_id(graph, &graph_id));
    TRY(node_get_id(node, &node_id));
    *id = (uint64_t)graph_id << 32 | node_id;
    return result_of(STATUS_OK);
}

#endif

#ifdef HAS_CUDA_12_SIGNATURES

api_result ENTRY(cudaGraphAddNode, cuGraphAddNode)(node_handle *node, graph_handle graph,
                                                   const node_handle *after, size_t count,
                                                   api_node_parameters *parameters)
{
    return put_any(to_new_node(node, graph, after, NULL, count), parameters);
}

#endif
