/* Runtime and driver calls on whole graphs: their nodes and edges, executable graphs, user objects,
 * and graph memory. graph_node.c has the calls on single nodes. */
#include "shim/device/graph/graph.h"

#include "shim/cuda/both_apis/api.h"

typedef RUNTIME_OR_DRIVER(enum cudaGraphNodeType, CUgraphNodeType) api_node_kind;
typedef RUNTIME_OR_DRIVER(cudaGraphInstantiateParams,
                          CUDA_GRAPH_INSTANTIATE_PARAMS) api_instantiation;
typedef RUNTIME_OR_DRIVER(cudaGraphExecUpdateResultInfo,
                          CUgraphExecUpdateResultInfo) api_update_report;
typedef RUNTIME_OR_DRIVER(enum cudaGraphMemAttributeType,
                          CUgraphMem_attribute) api_memory_attribute;

SAME_LAYOUT(api_edge_data, struct edge_data);
SAME_LAYOUT(api_instantiation, struct instantiation);
SAME_LAYOUT(api_update_report, struct update_report);

api_result ENTRY(cudaGraphCreate, cuGraphCreate)(graph_handle *graph, unsigned flags)
{
    return result_of(graph_create(graph, flags));
}

api_result ENTRY(cudaGraphDestroy, cuGraphDestroy)(graph_handle graph)
{
    return result_of(graph_destroy(graph));
}

api_result ENTRY(cudaGraphClone, cuGraphClone)(graph_handle *clone, graph_handle original)
{
    return result_of(graph_clone(clone, original));
}

api_result ENTRY(cudaGraphNodeFindInClone, cuGraphNodeFindInClone)(node_handle *found,
                                                                   node_handle original,
                                                                   graph_handle clone)
{
    return result_of(graph_find_in_clone(found, original, clone));
}

api_result ENTRY(cudaGraphDebugDotPrint, cuGraphDebugDotPrint)(graph_handle graph, const char *path,
                                                               unsigned flags)
{
    return result_of(graph_write_dot(graph, path, flags));
}

api_result ENTRY(cudaGraphGetNodes, cuGraphGetNodes)(graph_handle graph, node_handle *nodes,
                                                     size_t *count)
{
    return result_of(graph_list_nodes(graph, nodes, count));
}

api_result ENTRY(cudaGraphGetRootNodes, cuGraphGetRootNodes)(graph_handle graph, node_handle *nodes,
                                                             size_t *count)
{
    return result_of(graph_list_roots(graph, nodes, count));
}

api_result ENTRY(cudaGraphNodeGetType, cuGraphNodeGetType)(node_handle node, api_node_kind *type)
{
    return result_of(node_get_kind(node, (enum node_kind *)type));
}

api_result ENTRY(cudaGraphDestroyNode, cuGraphDestroyNode)(node_handle node)
{
    return result_of(node_destroy(node));
}

/* Edges. */

api_result ENTRY_BY_RELEASE(cudaGraphAddDependencies_v2, cudaGraphAddDependencies,
                            cuGraphAddDependencies_v2)(graph_handle graph, const node_handle *from,
                                                       const node_handle *to,
                                                       const api_edge_data *data, size_t count)
{
    return result_of(graph_add_edges(graph, from, to, data, count));
}

api_result ENTRY_BY_RELEASE(cudaGraphRemoveDependencies_v2, cudaGraphRemoveDependencies,
                            cuGraphRemoveDependencies_v2)(graph_handle graph,
                                                          const node_handle *from,
                                                          const node_handle *to,
                                                          const api_edge_data *data, size_t count)
{
    return result_of(graph_remove_edges(graph, from, to, data, count));
}

api_result ENTRY_BY_RELEASE(cudaGraphGetEdges_v2, cudaGraphGetEdges,
                            cuGraphGetEdges_v2)(graph_handle graph, node_handle *from,
                                                node_handle *to, api_edge_data *data, size_t *count)
{
    return result_of(graph_list_edges(graph, from, to, data, count));
}

api_result ENTRY_BY_RELEASE(cudaGraphNodeGetDependencies_v2, cudaGraphNodeGetDependencies,
                            cuGraphNodeGetDependencies_v2)(node_handle node, node_handle *nodes,
                                                           api_edge_data *data, size_t *count)
{
    return result_of(node_list_dependencies(node, nodes, data, count));
}

api_result ENTRY_BY_RELEASE(cudaGraphNodeGetDependentNodes_v2, cudaGraphNodeGetDependentNodes,
                            cuGraphNodeGetDependentNodes_v2)(node_handle node, node_handle *nodes,
                                                             api_edge_data *data, size_t *count)
{
    return result_of(node_list_dependents(node, nodes, data, count));
}

#ifdef HAS_CUDA_12_SIGNATURES

api_result ENTRY(cudaGraphAddDependencies,
                 cuGraphAddDependencies)(graph_handle graph, const node_handle *from,
                                         const node_handle *to, size_t count)
{
    return result_of(graph_add_edges(graph, from, to, NULL, count));
}

api_result ENTRY(cudaGraphRemoveDependencies,
                 cuGraphRemoveDependencies)(graph_handle graph, const node_handle *from,
                                            const node_handle *to, size_t count)
{
    return result_of(graph_remove_edges(graph, from, to, NULL, count));
}

api_result ENTRY(cudaGraphGetEdges, cuGraphGetEdges)(graph_handle graph, node_handle *from,
                                                     node_handle *to, size_t *count)
{
    return result_of(graph_list_edges(graph, from, to, NULL, count));
}

api_result ENTRY(cudaGraphNodeGetDependencies,
                 cuGraphNodeGetDependencies)(node_handle node, node_handle *nodes, size_t *count)
{
    return result_of(node_list_dependencies(node, nodes, NULL, count));
}

api_result ENTRY(cudaGraphNodeGetDependentNodes,
                 cuGraphNodeGetDependentNodes)(node_handle node, node_handle *nodes, size_t *count)
{
    return result_of(node_list_dependents(node, nodes, NULL, count));
}

#endif

/* Executable graphs. */

api_result ENTRY(cudaGraphInstantiateWithFlags,
                 cuGraphInstantiateWithFlags)(exec_handle *exec, graph_handle graph,
                                              unsigned long long flags)
{
    return result_of(exec_create(exec, graph, flags));
}

api_result ENTRY(cudaGraphInstantiateWithParams,
                 cuGraphInstantiateWithParams)(exec_handle *exec, graph_handle graph,
                                               api_instantiation *parameters)
{
    struct stream *stream = NULL;
    struct instantiation *how = (struct instantiation *)parameters;
    if (how && how->flags & EXEC_UPLOAD)
        TRY(find_stream(how->upload_stream, &stream));
    TRY(exec_instantiate(exec, graph, how));
    return result_of(stream ? exec_upload(*exec, stream) : STATUS_OK);
}

api_result ENTRY(cudaGraphExecDestroy, cuGraphExecDestroy)(exec_handle exec)
{
    return result_of(exec_destroy(exec));
}

api_result ENTRY(cudaGraphExecGetFlags, cuGraphExecGetFlags)(exec_handle exec, api_uint64 *flags)
{
    return result_of(exec_get_flags(exec, (uint64_t *)flags));
}

api_result ENTRY(cudaGraphUpload, cuGraphUpload)(exec_handle exec, api_stream handle)
{
    struct stream *stream;
    TRY(find_stream(handle, &stream));
    return result_of(exec_upload(exec, stream));
}

api_result ENTRY(cudaGraphLaunch, cuGraphLaunch)(exec_handle exec, api_stream handle)
{
    struct stream *stream;
    TRY(find_stream(handle, &stream));
    return result_of(exec_launch(exec, stream));
}

api_result ENTRY(cudaGraphExecUpdate, cuGraphExecUpdate_v2)(exec_handle exec, graph_handle graph,
                                                            api_update_report *report)
{
    return result_of(exec_update(exec, graph, (struct update_report *)report));
}

api_result ENTRY(cudaGraphNodeGetEnabled, cuGraphNodeGetEnabled)(exec_handle exec, node_handle node,
                                                                 unsigned *enabled)
{
    return result_of(exec_get_enabled(exec, node, enabled));
}

api_result ENTRY(cudaGraphNodeSetEnabled, cuGraphNodeSetEnabled)(exec_handle exec, node_handle node,
                                                                 unsigned enabled)
{
    return result_of(exec_set_enabled(exec, node, enabled));
}

/* User objects. */

api_result ENTRY(cudaUserObjectCreate, cuUserObjectCreate)(user_object_handle *object, void *data,
                                                           void (*destroy)(void *data),
                                                           unsigned references, unsigned flags)
{
    return result_of(user_object_create(object, data, destroy, references, flags));
}

api_result ENTRY(cudaUserObjectRetain, cuUserObjectRetain)(user_object_handle object,
                                                           unsigned count)
{
    return result_of(user_object_retain(object, count));
}

api_result ENTRY(cudaUserObjectRelease, cuUserObjectRelease)(user_object_handle object,
                                                             unsigned count)
{
    return result_of(user_object_release(object, count));
}

api_result ENTRY(cudaGraphRetainUserObject, cuGraphRetainUserObject)(graph_handle graph,
                                                                     user_object_handle object,
                                                                     unsigned count, unsigned flags)
{
    return result_of(graph_retain_user_object(graph, object, count, flags));
}

api_result ENTRY(cudaGraphReleaseUserObject, cuGraphReleaseUserObject)(graph_handle graph,
                                                                       user_object_handle object,
                                                                       unsigned count)
{
    return result_of(graph_release_user_object(graph, object, count));
}

/* The memory of allocation nodes. */

api_result ENTRY(cudaDeviceGetGraphMemAttribute,
                 cuDeviceGetGraphMemAttribute)(int device, api_memory_attribute attribute,
                                               void *value)
{
    return result_of(graph_memory_get_attribute(device, attribute, value));
}

api_result ENTRY(cudaDeviceSetGraphMemAttribute,
                 cuDeviceSetGraphMemAttribute)(int device, api_memory_attribute attribute,
                                               void *value)
{
    return result_of(graph_memory_set_attribute(device, attribute, value));
}

api_result ENTRY(cudaDeviceGraphMemTrim, cuDeviceGraphMemTrim)(int device)
{
    return result_of(graph_memory_trim(device));
}
