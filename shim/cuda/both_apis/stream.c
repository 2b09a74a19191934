/* Streams, and host functions in them. */
#include "shim/device/stream/stream.h"

#include "shim/cuda/attributes.h"
#include "shim/cuda/both_apis/api.h"

typedef EITHER(cudaStreamAttrID, CUstreamAttrID) api_attribute;
typedef EITHER(cudaStreamAttrValue, CUstreamAttrValue) api_attribute_value;
typedef EITHER(cudaStreamCallback_t, CUstreamCallback) api_callback;

/* CUDA's flag. */
enum { NON_BLOCKING = 1 };

api_result ENTRY(StreamCreateWithPriority)(api_stream *stream, unsigned flags, int priority)
{
    struct device *device;
    TRY(find_device(&device));
    REQUIRE(stream && only_flags(flags, NON_BLOCKING));
    return result_of(stream_create(context_in_use(device), flags, priority, (void **)stream));
}

api_result EITHER(rt_cudaStreamCreateWithFlags, drv_cuStreamCreate)(api_stream *stream,
                                                                    unsigned flags)
{
    return ENTRY(StreamCreateWithPriority)(stream, flags, 0);
}

#ifndef FOR_DRIVER
cudaError_t rt_cudaStreamCreate(cudaStream_t *stream)
{
    return rt_cudaStreamCreateWithFlags(stream, 0);
}
#endif

api_result EITHER(rt_cudaStreamDestroy, drv_cuStreamDestroy_v2)(api_stream handle)
{
    return result_of(stream_destroy(handle));
}

api_result ENTRY(StreamSynchronize)(api_stream handle)
{
    struct stream *stream;
    TRY(find_stream(handle, &stream));
    return result_of(stream_synchronize(stream));
}

api_result ENTRY(StreamQuery)(api_stream handle)
{
    struct stream *stream;
    TRY(find_stream(handle, &stream));
    return result_of(stream_query(stream));
}

/* Settings. */

/* For a call that answers through `value`, or reads it. */
static api_result inspect(api_stream handle, const void *value, struct stream **stream)
{
    REQUIRE(value);
    TRY(find_stream(handle, stream));
    return result_of(STATUS_OK);
}

api_result ENTRY(StreamGetFlags)(api_stream handle, unsigned *flags)
{
    struct stream *stream;
    TRY(inspect(handle, flags, &stream));
    *flags = stream->non_blocking ? NON_BLOCKING : 0;
    return result_of(STATUS_OK);
}

api_result ENTRY(StreamGetPriority)(api_stream handle, int *priority)
{
    struct stream *stream;
    TRY(inspect(handle, priority, &stream));
    *priority = stream->hints.priority;
    return result_of(STATUS_OK);
}

api_result ENTRY(StreamGetId)(api_stream handle, unsigned long long *id)
{
    struct stream *stream;
    TRY(inspect(handle, id, &stream));
    *id = stream->id;
    return result_of(STATUS_OK);
}

api_result ENTRY(StreamGetDevice)(api_stream handle, int *ordinal)
{
    struct stream *stream;
    TRY(inspect(handle, ordinal, &stream));
    *ordinal = stream->device->ordinal;
    return result_of(STATUS_OK);
}

api_result ENTRY(StreamGetAttribute)(api_stream handle, api_attribute attribute,
                                     api_attribute_value *value)
{
    struct stream *stream;
    TRY(inspect(handle, value, &stream));
    return result_of(stream_attribute(stream, (int)attribute, value));
}

api_result ENTRY(StreamSetAttribute)(api_stream handle, api_attribute attribute,
                                     const api_attribute_value *value)
{
    struct stream *stream;
    TRY(inspect(handle, value, &stream));
    return result_of(stream_set_attribute(stream, (int)attribute, value));
}

api_result ENTRY(StreamCopyAttributes)(api_stream to_handle, api_stream from_handle)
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
    return result_of(submit(stream, &(struct command){COMMAND_HOST_FUNCTION, .host = host}));
}

api_result ENTRY(LaunchHostFunc)(api_stream stream, void (*function)(void *data), void *data)
{
    return submit_host_call((struct host_command){function, .stream = stream, .data = data});
}

#if !defined FOR_DRIVER && IS_CUDA_13
/* The mode says whether the thread that calls it sleeps or spins until then. */
cudaError_t rt_cudaLaunchHostFunc_v2(cudaStream_t stream, cudaHostFn_t function, void *data,
                                     unsigned mode)
{
    REQUIRE(mode <= 1);
    return rt_cudaLaunchHostFunc(stream, function, data);
}
#endif

api_result ENTRY(StreamAddCallback)(api_stream stream, api_callback callback, void *data,
                                    unsigned flags)
{
    REQUIRE(flags == 0);
    return submit_host_call((struct host_command){
        .callback = (stream_callback)callback, .stream = stream, .data = data});
}
