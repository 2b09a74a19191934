/* Runtime and driver calls that create, synchronise and configure streams, and that enqueue host
 * functions in them. */
#include "shim/device/stream/stream.h"

#include "shim/cuda/attributes.h"
#include "shim/cuda/both_apis/api.h"
#include "shim/device/stream/host_function.h"
#include "shim/device/stream/submit.h"

typedef RUNTIME_OR_DRIVER(cudaStreamAttrID, CUstreamAttrID) api_attribute;
typedef RUNTIME_OR_DRIVER(cudaStreamAttrValue, CUstreamAttrValue) api_attribute_value;
typedef RUNTIME_OR_DRIVER(cudaStreamCallback_t, CUstreamCallback) api_callback;

/* The value of cudaStreamNonBlocking and of CU_STREAM_NON_BLOCKING. */
enum { NON_BLOCKING = 1 };

api_result ENTRY(cudaStreamCreateWithPriority,
                 cuStreamCreateWithPriority)(api_stream *stream, unsigned flags, int priority)
{
    struct device *device;
    TRY(find_device(&device));
    REQUIRE(stream && only_flags(flags, NON_BLOCKING));
    return result_of(stream_create(context_in_use(device), flags, priority, (void **)stream));
}

api_result ENTRY(cudaStreamCreateWithFlags, cuStreamCreate)(api_stream *stream, unsigned flags)
{
    return ENTRY(cudaStreamCreateWithPriority, cuStreamCreateWithPriority)(stream, flags, 0);
}

#ifndef FOR_DRIVER
cudaError_t rt_cudaStreamCreate(cudaStream_t *stream)
{
    return rt_cudaStreamCreateWithFlags(stream, 0);
}
#endif

api_result ENTRY(cudaStreamDestroy, cuStreamDestroy_v2)(api_stream handle)
{
    return result_of(stream_destroy(handle));
}

api_result ENTRY(cudaStreamSynchronize, cuStreamSynchronize)(api_stream handle)
{
    struct stream *stream;
    TRY(find_stream(handle, &stream));
    return result_of(stream_synchronize(stream));
}

api_result ENTRY(cudaStreamQuery, cuStreamQuery)(api_stream handle)
{
    struct stream *stream;
    TRY(find_stream(handle, &stream));
    return result_of(stream_query(stream));
}

/* Settings. */

/* Finds the stream for a call that stores to `value` or reads it, and rejects a NULL `value`. */
static api_result find_for_query(api_stream handle, const void *value, struct stream **stream)
{
    REQUIRE(value);
    TRY(find_stream(handle, stream));
    return result_of(STATUS_OK);
}

api_result ENTRY(cudaStreamGetFlags, cuStreamGetFlags)(api_stream handle, unsigned *flags)
{
    struct stream *stream;
    TRY(find_for_query(handle, flags, &stream));
    *flags = stream->non_blocking ? NON_BLOCKING : 0;
    return result_of(STATUS_OK);
}

api_result ENTRY(cudaStreamGetPriority, cuStreamGetPriority)(api_stream handle, int *priority)
{
    struct stream *stream;
    TRY(find_for_query(handle, priority, &stream));
    *priority = stream->hints.priority;
    return result_of(STATUS_OK);
}

api_result ENTRY(cudaStreamGetId, cuStreamGetId)(api_stream handle, unsigned long long *id)
{
    struct stream *stream;
    TRY(find_for_query(handle, id, &stream));
    *id = stream->id;
    return result_of(STATUS_OK);
}

api_result ENTRY(cudaStreamGetDevice, cuStreamGetDevice)(api_stream handle, int *ordinal)
{
    struct stream *stream;
    TRY(find_for_query(handle, ordinal, &stream));
    *ordinal = stream->device->ordinal;
    return result_of(STATUS_OK);
}

api_result ENTRY(cudaStreamGetAttribute, cuStreamGetAttribute)(api_stream handle,
                                                               api_attribute attribute,
                                                               api_attribute_value *value)
{
    struct stream *stream;
    TRY(find_for_query(handle, value, &stream));
    return result_of(stream_attribute(stream, (int)attribute, value));
}

api_result ENTRY(cudaStreamSetAttribute, cuStreamSetAttribute)(api_stream handle,
                                                               api_attribute attribute,
                                                               const api_attribute_value *value)
{
    struct stream *stream;
    TRY(find_for_query(handle, value, &stream));
    return result_of(stream_set_attribute(stream, (int)attribute, value));
}

api_result ENTRY(cudaStreamCopyAttributes, cuStreamCopyAttributes)(api_stream to_handle,
                                                                   api_stream from_handle)
{
    struct stream *to, *from;
    TRY(find_stream(to_handle, &to));
    TRY(find_stream(from_handle, &from));
    REQUIRE(to->device == from->device);
    to->hints = from->hints;
    return result_of(STATUS_OK);
}

/* Host functions. */

static api_result submit_host_call(struct host_command host)
{
    struct stream *stream;
    REQUIRE(host.function || host.callback);
    TRY(find_stream(host.stream, &stream));
    return result_of(host_function_submit(stream, host));
}

api_result ENTRY(cudaLaunchHostFunc, cuLaunchHostFunc)(api_stream stream,
                                                       void (*function)(void *data), void *data)
{
    return submit_host_call((struct host_command){function, .stream = stream, .data = data});
}

#if IS_CUDA_13
/* Whether the thread that calls a host function sleeps or spins until the function's turn comes. */
enum { HOST_TASK_BLOCKING, HOST_TASK_SPINNING };

api_result ENTRY(cudaLaunchHostFunc_v2, cuLaunchHostFunc_v2)(api_stream stream,
                                                             void (*function)(void *data),
                                                             void *data, unsigned mode)
{
    REQUIRE(mode == HOST_TASK_BLOCKING || mode == HOST_TASK_SPINNING);
    return ENTRY(cudaLaunchHostFunc, cuLaunchHostFunc)(stream, function, data);
}
#endif

api_result ENTRY(cudaStreamAddCallback, cuStreamAddCallback)(api_stream stream,
                                                             api_callback callback, void *data,
                                                             unsigned flags)
{
    REQUIRE(flags == 0);
    return submit_host_call((struct host_command){
        .callback = (stream_callback)callback, .stream = stream, .data = data});
}
