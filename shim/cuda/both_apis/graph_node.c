/* The nodes that both APIs describe alike. Each kind has a `put_` function, which serves the calls
 * that add one, change one, and change one in an executable graph. */
#include "shim/cuda/both_apis/node.h"
#include "shim/cuda/attributes.h"

typedef EITHER(cudaKernelNodeAttrID, CUkernelNodeAttrID) api_attribute;
typedef EITHER(cudaKernelNodeAttrValue, CUkernelNodeAttrValue) api_attribute_value;
typedef EITHER(struct cudaMemsetParams, CUDA_MEMSET_NODE_PARAMS) api_fill;
typedef EITHER(struct cudaHostNodeParams, CUDA_HOST_NODE_PARAMS) api_host_function;
typedef EITHER(struct cudaMemAllocNodeParams, CUDA_MEM_ALLOC_NODE_PARAMS) api_allocation;

SAME_LAYOUT(api_fill, struct fill_parameters);
SAME_LAYOUT(api_allocation, struct allocation_parameters);

api_result ENTRY(GraphKernelNodeGetAttribute)(node_handle node, api_attribute attribute,
                                              api_attribute_value *value)
{
    return result_of(node_get_attribute(node, attribute, value));
}

api_result ENTRY(GraphKernelNodeSetAttribute)(node_handle node, api_attribute attribute,
                                              const api_attribute_value *value)
{
    TRY(attribute_check_value((int)attribute, value));
    return result_of(node_set_attribute(node, attribute, value));
}

api_result ENTRY(GraphKernelNodeCopyAttributes)(node_handle to, node_handle from)
{
    return result_of(node_copy_attributes(to, from));
}

api_result ENTRY(GraphMemsetNodeGetParams)(node_handle node, api_fill *fill)
{
    return result_of(node_get_fill(node, (struct fill_parameters *)fill));
}

/* Host functions, events and nested graphs. */

static api_result put_host(struct destination to, const api_host_function *host)
{
    REQUIRE(host);
    return result_of(put_host_function(to, host->fn, host->userData));
}

api_result ENTRY(GraphAddHostNode)(node_handle *node, graph_handle graph, const node_handle *after,
                                   size_t count, const api_host_function *host)
{
    return put_host(to_new_node(node, graph, after, NULL, count), host);
}

api_result ENTRY(GraphHostNodeSetParams)(node_handle node, const api_host_function *host)
{
    return put_host(to_node(node), host);
}

api_result ENTRY(GraphExecHostNodeSetParams)(exec_handle exec, node_handle node,
                                             const api_host_function *host)
{
    return put_host(to_exec_node(exec, node), host);
}

api_result ENTRY(GraphHostNodeGetParams)(node_handle node, api_host_function *host)
{
    const struct command *command;
    REQUIRE(host);
    TRY(node_get_command(node, NODE_HOST, &command));
    *host = (api_host_function){command->host.function, command->host.data};
    return result_of(STATUS_OK);
}

api_result ENTRY(GraphAddEventRecordNode)(node_handle *node, graph_handle graph,
                                          const node_handle *after, size_t count, api_event event)
{
    return result_of(
        put_event(to_new_node(node, graph, after, NULL, count), NODE_RECORD_EVENT, event));
}

api_result ENTRY(GraphEventRecordNodeSetEvent)(node_handle node, api_event event)
{
    return result_of(put_event(to_node(node), NODE_RECORD_EVENT, event));
}

api_result ENTRY(GraphExecEventRecordNodeSetEvent)(exec_handle exec, node_handle node,
                                                   api_event event)
{
    return result_of(put_event(to_exec_node(exec, node), NODE_RECORD_EVENT, event));
}

api_result ENTRY(GraphEventRecordNodeGetEvent)(node_handle node, api_event *event)
{
    return result_of(node_get_event(node, NODE_RECORD_EVENT, event));
}

api_result ENTRY(GraphAddEventWaitNode)(node_handle *node, graph_handle graph,
                                        const node_handle *after, size_t count, api_event event)
{
    return result_of(
        put_event(to_new_node(node, graph, after, NULL, count), NODE_WAIT_EVENT, event));
}

api_result ENTRY(GraphEventWaitNodeSetEvent)(node_handle node, api_event event)
{
    return result_of(put_event(to_node(node), NODE_WAIT_EVENT, event));
}

api_result ENTRY(GraphExecEventWaitNodeSetEvent)(exec_handle exec, node_handle node,
                                                 api_event event)
{
    return result_of(put_event(to_exec_node(exec, node), NODE_WAIT_EVENT, event));
}

api_result ENTRY(GraphEventWaitNodeGetEvent)(node_handle node, api_event *event)
{
    return result_of(node_get_event(node, NODE_WAIT_EVENT, event));
}

api_result ENTRY(GraphAddEmptyNode)(node_handle *node, graph_handle graph, const node_handle *after,
                                    size_t count)
{
    return result_of(put_empty(to_new_node(node, graph, after, NULL, count)));
}

api_result ENTRY(GraphAddChildGraphNode)(node_handle *node, graph_handle graph,
                                         const node_handle *after, size_t count, graph_handle child)
{
    return result_of(put_child(to_new_node(node, graph, after, NULL, count), child, false));
}

api_result ENTRY(GraphExecChildGraphNodeSetParams)(exec_handle exec, node_handle node,
                                                   graph_handle child)
{
    return result_of(put_child(to_exec_node(exec, node), child, false));
}

api_result ENTRY(GraphChildGraphNodeGetGraph)(node_handle node, graph_handle *child)
{
    return result_of(node_get_child(node, child));
}

/* Memory. */

api_result ENTRY(GraphAddMemAllocNode)(node_handle *node, graph_handle graph,
                                       const node_handle *after, size_t count,
                                       api_allocation *allocation)
{
    return result_of(put_allocation(to_new_node(node, graph, after, NULL, count),
                                    (struct allocation_parameters *)allocation));
}

api_result ENTRY(GraphMemAllocNodeGetParams)(node_handle node, api_allocation *allocation)
{
    return result_of(node_get_allocation(node, (struct allocation_parameters *)allocation));
}

api_result ENTRY(GraphAddMemFreeNode)(node_handle *node, graph_handle graph,
                                      const node_handle *after, size_t count, api_address start)
{
    return result_of(put_free(to_new_node(node, graph, after, NULL, count), (void *)start));
}

api_result ENTRY(GraphMemFreeNodeGetParams)(node_handle node, EITHER(void, CUdeviceptr) * start)
{
    return result_of(node_get_freed(node, start));
}

/* Any kind. */

static api_result put_any(struct destination to, api_node_parameters *any)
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
    default: return put_own_kind(to, any);
    }
}

api_result ENTRY_V2(GraphAddNode)(node_handle *node, graph_handle graph, const node_handle *after,
                                  const api_edge_data *data, size_t count,
                                  api_node_parameters *parameters)
{
    return put_any(to_new_node(node, graph, after, data, count), parameters);
}

api_result ENTRY(GraphNodeSetParams)(node_handle node, api_node_parameters *parameters)
{
    return put_any(to_node(node), parameters);
}

api_result ENTRY(GraphExecNodeSetParams)(exec_handle exec, node_handle node,
                                         api_node_parameters *parameters)
{
    return put_any(to_exec_node(exec, node), parameters);
}

#ifdef HAS_OLDER_FORMS

api_result ENTRY(GraphAddNode)(node_handle *node, graph_handle graph, const node_handle *after,
                               size_t count, api_node_parameters *parameters)
{
    return ENTRY_V2(GraphAddNode)(node, graph, after, NULL, count, parameters);
}

#endif
