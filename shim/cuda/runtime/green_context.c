/* Runtime calls on execution contexts, which came with CUDA 13.1. An execution context is a
 * device's primary context, or a green context, which has only some of the device's
 * multiprocessors. Its handle is also a CUcontext. */
#include "shim/cuda/runtime/common.h"
#include "shim/device/enter.h"
#include "shim/device/lifecycle/context_lifetime.h"
#include "shim/device/lifecycle/dev_resource.h"
#include "shim/device/stream/context_sync.h"
#include "shim/device/stream/stream.h"

cudaError_t runtime_context(const void *handle, const struct context **context)
{
    struct device *device;
    if (handle) {
        REQUIRE(context_find(handle, (struct context **)context) == STATUS_OK);
        return result_of(device_sticky_error((*context)->device));
    }
    TRY(device_enter(&device));
    *context = context_in_use(device);
    return cudaSuccess;
}

#if CUDART_VERSION >= 13000

static cudaError_t find_context(const void *handle, const struct context **context)
{
    REQUIRE(handle);
    return runtime_context(handle, context);
}

cudaError_t rt_cudaDeviceGetDevResource(int ordinal, void *share, int type)
{
    return result_of(dev_resource_of_device(ordinal, type, share));
}

cudaError_t rt_cudaExecutionCtxGetDevResource(void *handle, void *share, int type)
{
    const struct context *context;
    TRY(find_context(handle, &context));
    return result_of(dev_resource_of_context(context, type, share));
}

cudaError_t rt_cudaStreamGetDevResource(cudaStream_t handle, void *share, int type)
{
    struct stream *stream;
    TRY(stream_enter(handle, &stream));
    if (type != DEV_RESOURCE_MULTIPROCESSORS)
        return result_of(STATUS_INVALID_RESOURCE_TYPE);
    return result_of(dev_resource_of_context(stream_context(stream), type, share));
}

cudaError_t rt_cudaDevSmResourceSplitByCount(void *parts, unsigned *count, const void *whole,
                                             void *rest, unsigned flags, unsigned least)
{
    return result_of(dev_resource_split_evenly(parts, count, whole, rest, flags, least));
}

cudaError_t rt_cudaDevSmResourceSplit(void *parts, unsigned count, const void *whole, void *rest,
                                      unsigned flags, void *requests)
{
    REQUIRE(flags == 0);
    return result_of(dev_resource_split(parts, count, whole, rest, requests));
}

cudaError_t rt_cudaDevResourceGenerateDesc(void **description, void *shares, unsigned count)
{
    return result_of(dev_resources_describe(description, shares, count));
}

cudaError_t rt_cudaGreenCtxCreate(void **handle, void *description, int ordinal, unsigned flags)
{
    REQUIRE(flags == 0);
    TRY(dev_resources_make_context(handle, description, ordinal));
    context_hold_implicitly(context_as_green(*handle)->device);
    return cudaSuccess;
}

cudaError_t rt_cudaExecutionCtxDestroy(void *handle)
{
    REQUIRE(context_destroy_green(handle) == STATUS_OK);
    return cudaSuccess;
}

cudaError_t rt_cudaDeviceGetExecutionCtx(void **handle, int ordinal)
{
    struct device *device;
    REQUIRE(handle);
    TRY(device_get(ordinal, &device));
    context_hold_implicitly(device);
    *handle = context_primary(device)->handle;
    return cudaSuccess;
}

cudaError_t rt_cudaExecutionCtxGetDevice(int *ordinal, void *handle)
{
    const struct context *context;
    REQUIRE(ordinal);
    TRY(find_context(handle, &context));
    *ordinal = context->device->ordinal;
    return cudaSuccess;
}

cudaError_t rt_cudaExecutionCtxGetId(void *handle, unsigned long long *id)
{
    const struct context *context;
    REQUIRE(id);
    TRY(find_context(handle, &context));
    *id = context->id;
    return cudaSuccess;
}

cudaError_t rt_cudaExecutionCtxStreamCreate(cudaStream_t *stream, void *handle, unsigned flags,
                                            int priority)
{
    const struct context *context;
    REQUIRE(stream && only_flags(flags, cudaStreamNonBlocking));
    TRY(find_context(handle, &context));
    return result_of(stream_create(context, flags || context->green, priority, (void **)stream));
}

cudaError_t rt_cudaExecutionCtxSynchronize(void *handle)
{
    const struct context *context;
    TRY(find_context(handle, &context));
    return result_of(context_synchronize(context));
}

cudaError_t rt_cudaExecutionCtxRecordEvent(void *handle, cudaEvent_t event)
{
    const struct context *context;
    TRY(find_context(handle, &context));
    return result_of(context_record_event(context, event));
}

cudaError_t rt_cudaExecutionCtxWaitEvent(void *handle, cudaEvent_t event)
{
    const struct context *context;
    TRY(find_context(handle, &context));
    return result_of(context_wait_event(context, event));
}

#endif
