/* Stream capture. */
#include "shim/device/graph/capture.h"

#include "shim/cuda/both_apis/api.h"

typedef EITHER(enum cudaStreamCaptureMode, CUstreamCaptureMode) api_mode;
typedef EITHER(enum cudaStreamCaptureStatus, CUstreamCaptureStatus) api_state;

api_result EITHER(rt_cudaStreamBeginCapture, drv_cuStreamBeginCapture_v2)(api_stream handle,
                                                                          api_mode mode)
{
    struct stream *stream;
    TRY(find_stream(handle, &stream));
    return result_of(capture_begin(stream, (enum capture_mode)mode));
}

api_result ENTRY(StreamBeginCaptureToGraph)(api_stream handle, graph_handle graph,
                                            const node_handle *nodes, const api_edge_data *data,
                                            size_t count, api_mode mode)
{
    struct stream *stream;
    TRY(find_stream(handle, &stream));
    struct dependencies after = {nodes, data, count};
    return result_of(capture_begin_into(stream, graph, after, (enum capture_mode)mode));
}

api_result ENTRY(StreamEndCapture)(api_stream handle, graph_handle *graph)
{
    struct stream *stream;
    TRY(find_stream(handle, &stream));
    return result_of(capture_end(stream, graph));
}

api_result ENTRY(ThreadExchangeStreamCaptureMode)(api_mode *mode)
{
    return result_of(capture_exchange_thread_mode((enum capture_mode *)mode));
}

api_result ENTRY(StreamIsCapturing)(api_stream handle, api_state *status)
{
    struct stream *stream;
    TRY(find_stream(handle, &stream));
    struct capture_query query = {.state = (enum capture_state *)status};
    return result_of(capture_describe(stream, query));
}

api_result ENTRY_V3(StreamGetCaptureInfo)(api_stream handle, api_state *status, api_uint64 *id,
                                          graph_handle *graph, const node_handle **nodes,
                                          const api_edge_data **data, size_t *count)
{
    struct stream *stream;
    TRY(find_stream(handle, &stream));
    struct capture_query query = {(enum capture_state *)status, id,   graph, nodes,
                                  (const void **)data,          count};
    return result_of(capture_describe(stream, query));
}

api_result ENTRY_V2(StreamUpdateCaptureDependencies)(api_stream handle, node_handle *nodes,
                                                     const api_edge_data *data, size_t count,
                                                     unsigned flags)
{
    struct stream *stream;
    TRY(find_stream(handle, &stream));
    struct dependencies dependencies = {nodes, data, count};
    return result_of(capture_update_dependencies(stream, dependencies, flags));
}

#ifdef HAS_OLDER_FORMS

api_result ENTRY_V2(StreamGetCaptureInfo)(api_stream stream, api_state *status, api_uint64 *id,
                                          graph_handle *graph, const node_handle **nodes,
                                          size_t *count)
{
    return ENTRY_V3(StreamGetCaptureInfo)(stream, status, id, graph, nodes, NULL, count);
}

api_result ENTRY(StreamGetCaptureInfo)(api_stream stream, api_state *status, api_uint64 *id)
{
    return ENTRY_V2(StreamGetCaptureInfo)(stream, status, id, NULL, NULL, NULL);
}

api_result ENTRY(StreamUpdateCaptureDependencies)(api_stream stream, node_handle *nodes,
                                                  size_t count, unsigned flags)
{
    return ENTRY_V2(StreamUpdateCaptureDependencies)(stream, nodes, NULL, count, flags);
}

#endif
