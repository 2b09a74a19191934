/* Runtime and driver calls for stream capture, which records a stream's work into a graph instead
 * of running it. */
#include "shim/device/graph/capture.h"

#include "shim/cuda/both_apis/api.h"

typedef RUNTIME_OR_DRIVER(enum cudaStreamCaptureMode, CUstreamCaptureMode) api_mode;
typedef RUNTIME_OR_DRIVER(enum cudaStreamCaptureStatus, CUstreamCaptureStatus) api_state;

api_result ENTRY(cudaStreamBeginCapture, cuStreamBeginCapture_v2)(api_stream handle, api_mode mode)
{
    struct stream *stream;
    TRY(find_stream(handle, &stream));
    return result_of(capture_begin(stream, (enum capture_mode)mode));
}

#ifdef FOR_DRIVER
CUresult drv_cuStreamBeginCapture(CUstream stream)
{
    return drv_cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_RELAXED);
}
#endif

api_result ENTRY(cudaStreamBeginCaptureToGraph,
                 cuStreamBeginCaptureToGraph)(api_stream handle, graph_handle graph,
                                              const node_handle *nodes, const api_edge_data *data,
                                              size_t count, api_mode mode)
{
    struct stream *stream;
    TRY(find_stream(handle, &stream));
    struct dependencies after = {nodes, data, count};
    return result_of(capture_begin_into(stream, graph, after, (enum capture_mode)mode));
}

api_result ENTRY(cudaStreamEndCapture, cuStreamEndCapture)(api_stream handle, graph_handle *graph)
{
    struct stream *stream;
    TRY(find_stream(handle, &stream));
    return result_of(capture_end(stream, graph));
}

api_result ENTRY(cudaThreadExchangeStreamCaptureMode,
                 cuThreadExchangeStreamCaptureMode)(api_mode *mode)
{
    return result_of(capture_exchange_thread_mode((enum capture_mode *)mode));
}

api_result ENTRY(cudaStreamIsCapturing, cuStreamIsCapturing)(api_stream handle, api_state *status)
{
    struct stream *stream;
    TRY(find_stream(handle, &stream));
    struct capture_query query = {.state = (enum capture_state *)status};
    return result_of(capture_describe(stream, query));
}

api_result ENTRY_BY_RELEASE(cudaStreamGetCaptureInfo_v3, cudaStreamGetCaptureInfo,
                            cuStreamGetCaptureInfo_v3)(api_stream handle, api_state *status,
                                                       api_uint64 *id, graph_handle *graph,
                                                       const node_handle **nodes,
                                                       const api_edge_data **data, size_t *count)
{
    struct stream *stream;
    TRY(find_stream(handle, &stream));
    struct capture_query query = {(enum capture_state *)status, id,   graph, nodes,
                                  (const void **)data,          count};
    return result_of(capture_describe(stream, query));
}

api_result ENTRY_BY_RELEASE(cudaStreamUpdateCaptureDependencies_v2,
                            cudaStreamUpdateCaptureDependencies,
                            cuStreamUpdateCaptureDependencies_v2)(api_stream handle,
                                                                  node_handle *nodes,
                                                                  const api_edge_data *data,
                                                                  size_t count, unsigned flags)
{
    struct stream *stream;
    TRY(find_stream(handle, &stream));
    struct dependencies dependencies = {nodes, data, count};
    return result_of(capture_update_dependencies(stream, dependencies, flags));
}

#ifdef HAS_CUDA_12_SIGNATURES

api_result ENTRY(cudaStreamGetCaptureInfo_v2,
                 cuStreamGetCaptureInfo_v2)(api_stream stream, api_state *status, api_uint64 *id,
                                            graph_handle *graph, const node_handle **nodes,
                                            size_t *count)
{
    return ENTRY(cudaStreamGetCaptureInfo_v3, cuStreamGetCaptureInfo_v3)(stream, status, id, graph,
                                                                         nodes, NULL, count);
}

api_result ENTRY(cudaStreamGetCaptureInfo,
                 cuStreamGetCaptureInfo)(api_stream stream, api_state *status, api_uint64 *id)
{
    return ENTRY(cudaStreamGetCaptureInfo_v2, cuStreamGetCaptureInfo_v2)(stream, status, id, NULL,
                                                                         NULL, NULL);
}

api_result ENTRY(cudaStreamUpdateCaptureDependencies,
                 cuStreamUpdateCaptureDependencies)(api_stream stream, node_handle *nodes,
                                                    size_t count, unsigned flags)
{
    return ENTRY(cudaStreamUpdateCaptureDependencies_v2,
                 cuStreamUpdateCaptureDependencies_v2)(stream, nodes, NULL, count, flags);
}

#endif
