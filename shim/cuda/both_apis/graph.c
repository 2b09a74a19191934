/* Graphs as wholes: their structure, their executable forms, and what they keep alive. */
#include "shim/device/graph/graph.h"

#include "shim/cuda/both_apis/api.h"

typedef EITHER(enum cudaGraphNodeType, CUgraphNodeType) api_node_kind;
typedef EITHER(cudaGraphInstantiateParams, CUDA_GRAPH_INSTANTIATE_PARAMS) api_instantiation;
typedef EITHER(cudaGraphExecUpdateResultInfo, CUgraphExecUpdateResultInfo) api_update_report;
typedef EITHER(enum cudaGraphMemAttributeType, CUgraphMem_attribute) api_memory_attribute;

SAME_LAYOUT(api_edge_data, struct edge_data);
SAME_LAYOUT(api_instantiation, struct instantiation);
SAME_LAYOUT(api_update_report, struct update_report);

api_result ENTRY(GraphCreate)(graph_handle *graph, unsigned flags)
{
    return result_of(graph_create(graph, flags));
}

api_result ENTRY(GraphDestroy)(graph_handle graph)
{
    return result_of(graph_destroy(graph));
}

api_result ENTRY(GraphClone)(graph_handle *clone, graph_handle original)
{
    return result_of(graph_clone(clone, original));
}

api_result ENTRY(GraphNodeFindInClone)(node_handle *found, node_handle original, graph_handle clone)
{
    return result_of(graph_find_in_clone(found, original, clone));
}

api_result ENTRY(GraphDebugDotPrint)(graph_handle graph, const char *path, unsigned flags)
{
    return result_of(graph_write_dot(graph, path, flags));
}

api_result ENTRY(GraphGetNodes)(graph_handle graph, node_handle *nodes, size_t *count)
{
    return result_of(graph_list_nodes(graph, nodes, count));
}

api_result ENTRY(GraphGetRootNodes)(graph_handle graph, node_handle *nodes, size_t *count)
{
    return result_of(graph_list_roots(graph, nodes, count));
}

api_result ENTRY(GraphNodeGetType)(node_handle node, api_node_kind *type)
{
    return result_of(node_get_kind(node, (enum node_kind *)type));
}

api_result ENTRY(GraphDestroyNode)(node_handle node)
{
    return result_of(node_destroy(node));
}

/* Edges. */

api_result ENTRY_V2(GraphAddDependencies)(graph_handle graph, const node_handle *from,
                                          const node_handle *to, const api_edge_data *data,
                                          size_t count)
{
    return result_of(graph_add_edges(graph, from, to, data, count));
}

api_result ENTRY_V2(GraphRemoveDependencies)(graph_handle graph, const node_handle *from,
                                             const node_handle *to, const api_edge_data *data,
                                             size_t count)
{
    return result_of(graph_remove_edges(graph, from, to, data, count));
}

api_result ENTRY_V2(GraphGetEdges)(graph_handle graph, node_handle *from, node_handle *to,
                                   api_edge_data *data, size_t *count)
{
    return result_of(graph_list_edges(graph, from, to, data, count));
}

api_result ENTRY_V2(GraphNodeGetDependencies)(node_handle node, node_handle *nodes,
                                              api_edge_data *data, size_t *count)
{
    return result_of(node_list_dependencies(node, nodes, data, count));
}

api_result ENTRY_V2(GraphNodeGetDependentNodes)(node_handle node, node_handle *nodes,
                                                api_edge_data *data, size_t *count)
{
    return result_of(node_list_dependents(node, nodes, data, count));
}

#ifdef HAS_OLDER_FORMS

api_result ENTRY(GraphAddDependencies)(graph_handle graph, const node_handle *from,
                                       const node_handle *to, size_t count)
{
    return ENTRY_V2(GraphAddDependencies)(graph, from, to, NULL, count);
}

api_result ENTRY(GraphRemoveDependencies)(graph_handle graph, const node_handle *from,
                                          const node_handle *to, size_t count)
{
    return ENTRY_V2(GraphRemoveDependencies)(graph, from, to, NULL, count);
}

api_result ENTRY(GraphGetEdges)(graph_handle graph, node_handle *from, node_handle *to,
                                size_t *count)
{
    return ENTRY_V2(GraphGetEdges)(graph, from, to, NULL, count);
}

api_result ENTRY(GraphNodeGetDependencies)(node_handle node, node_handle *nodes, size_t *count)
{
    return ENTRY_V2(GraphNodeGetDependencies)(node, nodes, NULL, count);
}

api_result ENTRY(GraphNodeGetDependentNodes)(node_handle node, node_handle *nodes, size_t *count)
{
    return ENTRY_V2(GraphNodeGetDependentNodes)(node, nodes, NULL, count);
}

#endif

/* Executable graphs. */

api_result ENTRY(GraphInstantiateWithFlags)(exec_handle *exec, graph_handle graph,
                                            unsigned long long flags)
{
    return result_of(exec_create(exec, graph, flags));
}

api_result ENTRY(GraphInstantiateWithParams)(exec_handle *exec, graph_handle graph,
                                             api_instantiation *parameters)
{
    struct stream *stream = NULL;
    struct instantiation *how = (struct instantiation *)parameters;
    if (how && how->flags & EXEC_UPLOAD)
        TRY(find_stream(how->upload_stream, &stream));
    TRY(exec_instantiate(exec, graph, how));
    return result_of(stream ? exec_upload(*exec, stream) : STATUS_OK);
}

api_result ENTRY(GraphExecDestroy)(exec_handle exec)
{
    return result_of(exec_destroy(exec));
}

api_result ENTRY(GraphExecGetFlags)(exec_handle exec, api_uint64 *flags)
{
    return result_of(exec_get_flags(exec, (uint64_t *)flags));
}

api_result ENTRY(GraphUpload)(exec_handle exec, api_stream handle)
{
    struct stream *stream;
    TRY(find_stream(handle, &stream));
    return result_of(exec_upload(exec, stream));
}

api_result ENTRY(GraphLaunch)(exec_handle exec, api_stream handle)
{
    struct stream *stream;
    TRY(find_stream(handle, &stream));
    return result_of(exec_launch(exec, stream));
}

api_result EITHER(rt_cudaGraphExecUpdate, drv_cuGraphExecUpdate_v2)(exec_handle exec,
                                                                    graph_handle graph,
                                                                    api_update_report *report)
{
    return result_of(exec_update(exec, graph, (struct update_report *)report));
}

api_result ENTRY(GraphNodeGetEnabled)(exec_handle exec, node_handle node, unsigned *enabled)
{
    return result_of(exec_get_enabled(exec, node, enabled));
}

api_result ENTRY(GraphNodeSetEnabled)(exec_handle exec, node_handle node, unsigned enabled)
{
    return result_of(exec_set_enabled(exec, node, enabled));
}

/* User objects. */

api_result ENTRY(UserObjectCreate)(user_object_handle *object, void *data,
                                   void (*destroy)(void *data), unsigned references, unsigned flags)
{
    return result_of(user_object_create(object, data, destroy, references, flags));
}

api_result ENTRY(UserObjectRetain)(user_object_handle object, unsigned count)
{
    return result_of(user_object_retain(object, count));
}

api_result ENTRY(UserObjectRelease)(user_object_handle object, unsigned count)
{
    return result_of(user_object_release(object, count));
}

api_result ENTRY(GraphRetainUserObject)(graph_handle graph, user_object_handle object,
                                        unsigned count, unsigned flags)
{
    return result_of(graph_retain_user_object(graph, object, count, flags));
}

api_result ENTRY(GraphReleaseUserObject)(graph_handle graph, user_object_handle object,
                                         unsigned count)
{
    return result_of(graph_release_user_object(graph, object, count));
}

/* The memory of allocation nodes. */

api_result ENTRY(DeviceGetGraphMemAttribute)(int device, api_memory_attribute attribute,
                                             void *value)
{
    return result_of(graph_memory_get_attribute(device, attribute, value));
}

api_result ENTRY(DeviceSetGraphMemAttribute)(int device, api_memory_attribute attribute,
                                             void *value)
{
    return result_of(graph_memory_set_attribute(device, attribute, value));
}

api_result ENTRY(DeviceGraphMemTrim)(int device)
{
    return result_of(graph_memory_trim(device));
}
