/* Driver calls on contexts: creating them, primary contexts, each thread's stack of contexts, their
 * settings, and synchronising them. */
#include "shim/device/context.h"

#include <stdatomic.h>

#include "base/run/verdict.h"
#include "shim/cuda/driver/common.h"
#include "shim/device/lifecycle/context_lifetime.h"
#include "shim/device/memory_api/limits.h"
#include "shim/device/memory_api/p2p.h"
#include "shim/device/properties.h"
#include "shim/device/stream/context_sync.h"

/* CUDA 3.2, which introduced cuCtxCreate_v2. The API of contexts has not changed since. */
enum { CONTEXT_API_VERSION = 3020 };

CUresult driver_context_device(CUcontext handle, struct device **device)
{
    struct context *context;
    TRY(context_find(handle, &context));
    *device = context->device;
    return CUDA_SUCCESS;
}

CUresult driver_device(struct device **device)
{
    TRY(driver_context_device(NULL, device));
    return result_of(device_sticky_error(*device));
}

CUresult driver_stream(CUstream handle, struct stream **stream)
{
    struct device *device = NULL;
    if (stream_is_default(handle))
        TRY(driver_context_device(NULL, &device));
    return result_of(stream_find(handle, device, stream));
}

static bool are_context_flags(unsigned flags)
{
    return only_flags(flags, CU_CTX_FLAGS_MASK) &&
           __builtin_popcount(flags & CU_CTX_SCHED_MASK) <= 1;
}

/* Explicit contexts. */

CUresult drv_cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice ordinal)
{
    struct device *device;
    REQUIRE(context && are_context_flags(flags));
    TRY(device_get(ordinal, &device));
    return result_of(context_create(device, flags, (void **)context));
}

CUresult drv_cuCtxCreate_v3(CUcontext *context, CUexecAffinityParam *affinities, int count,
                            unsigned flags, CUdevice ordinal)
{
    REQUIRE(count >= 0 && (affinities || !count));
    return count ? CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY
                 : drv_cuCtxCreate_v2(context, flags, ordinal);
}

CUresult drv_cuCtxCreate_v4(CUcontext *context, CUctxCreateParams *parameters, unsigned flags,
                            CUdevice ordinal)
{
    if (!parameters)
        return drv_cuCtxCreate_v2(context, flags, ordinal);
    /* CUDA in graphics, which the device's attributes say is not supported. */
    if (parameters->cigParams)
        return NVIDIA_REFUSES_TOO(CUDA_ERROR_NOT_SUPPORTED);
    return drv_cuCtxCreate_v3(context, parameters->execAffinityParams,
                              parameters->numExecAffinityParams, flags, ordinal);
}

CUresult drv_cuCtxDestroy_v2(CUcontext context)
{
    REQUIRE(context);
    return result_of(context_destroy(context));
}

CUresult drv_cuCtxAttach(CUcontext *handle, unsigned flags)
{
    struct context *context;
    REQUIRE(handle && flags == 0);
    TRY(context_find(NULL, &context));
    context->attachments++;
    *handle = context->handle;
    return CUDA_SUCCESS;
}

/* Creating a context counts as the first attachment. */
CUresult drv_cuCtxDetach(CUcontext handle)
{
    struct context *context;
    TRY(context_find(NULL, &context));
    if (handle != context->handle)
        return CUDA_ERROR_INVALID_CONTEXT;
    for (unsigned seen = context->attachments; seen;)
        if (atomic_compare_exchange_weak(&context->attachments, &seen, seen - 1))
            return CUDA_SUCCESS;
    return drv_cuCtxDestroy_v2(handle);
}

/* Primary contexts. */

CUresult drv_cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice ordinal)
{
    struct device *device;
    REQUIRE(context);
    TRY(device_get(ordinal, &device));
    *context = context_retain_primary(device);
    return CUDA_SUCCESS;
}

CUresult drv_cuDevicePrimaryCtxRelease_v2(CUdevice ordinal)
{
    struct device *device;
    TRY(device_get(ordinal, &device));
    return result_of(context_release_primary(device));
}

CUresult drv_cuDevicePrimaryCtxReset_v2(CUdevice ordinal)
{
    struct device *device;
    TRY(device_get(ordinal, &device));
    context_reset_primary(device);
    return CUDA_SUCCESS;
}

CUresult drv_cuDevicePrimaryCtxSetFlags_v2(CUdevice ordinal, unsigned flags)
{
    struct device *device;
    TRY(device_get(ordinal, &device));
    REQUIRE(are_context_flags(flags));
    device->flags = flags;
    return CUDA_SUCCESS;
}

CUresult drv_cuDevicePrimaryCtxGetState(CUdevice ordinal, unsigned *flags, int *active)
{
    struct device *device;
    REQUIRE(flags && active);
    TRY(device_get(ordinal, &device));
    *flags = device->flags;
    *active = context_primary_is_active(device);
    return CUDA_SUCCESS;
}

/* The thread's stack of contexts. */

CUresult drv_cuCtxGetCurrent(CUcontext *context)
{
    REQUIRE(context);
    *context = context_current();
    return CUDA_SUCCESS;
}

CUresult drv_cuCtxSetCurrent(CUcontext context)
{
    return result_of(context_set_current(context));
}

CUresult drv_cuCtxPushCurrent_v2(CUcontext context)
{
    REQUIRE(context);
    return result_of(context_push(context));
}

CUresult drv_cuCtxPopCurrent_v2(CUcontext *context)
{
    return result_of(context_pop((void **)context));
}

/* Queries and settings. */

/* Finds the context for a query that stores to `result`, and rejects a NULL `result`. */
static CUresult find_for_query(CUcontext handle, const void *result, struct context **context)
{
    REQUIRE(result);
    return result_of(context_find(handle, context));
}

CUresult drv_cuCtxGetDevice_v2(CUdevice *ordinal, CUcontext handle)
{
    struct context *context;
    TRY(find_for_query(handle, ordinal, &context));
    *ordinal = context->device->ordinal;
    return CUDA_SUCCESS;
}

CUresult drv_cuCtxGetDevice(CUdevice *ordinal)
{
    return drv_cuCtxGetDevice_v2(ordinal, NULL);
}

CUresult drv_cuCtxGetId(CUcontext handle, unsigned long long *id)
{
    struct context *context;
    TRY(find_for_query(handle, id, &context));
    *id = context->id;
    return CUDA_SUCCESS;
}

CUresult drv_cuCtxGetApiVersion(CUcontext handle, unsigned *version)
{
    struct context *context;
    TRY(find_for_query(handle, version, &context));
    *version = CONTEXT_API_VERSION;
    return CUDA_SUCCESS;
}

CUresult drv_cuCtxGetFlags(unsigned *flags)
{
    struct context *context;
    TRY(find_for_query(NULL, flags, &context));
    *flags = *context->flags;
    return CUDA_SUCCESS;
}

CUresult drv_cuCtxSetFlags(unsigned flags)
{
    struct context *context;
    TRY(context_find(NULL, &context));
    REQUIRE(are_context_flags(flags));
    *context->flags = flags;
    return CUDA_SUCCESS;
}

CUresult drv_cuCtxGetLimit(size_t *value, CUlimit limit)
{
    struct context *context;
    TRY(find_for_query(NULL, value, &context));
    return result_of(device_limit(context->device, (enum limit)limit, value));
}

CUresult drv_cuCtxSetLimit(CUlimit limit, size_t value)
{
    struct device *device;
    TRY(driver_device(&device));
    return result_of(device_set_limit(device, (enum limit)limit, value));
}

CUresult drv_cuCtxGetCacheConfig(CUfunc_cache *config)
{
    struct context *context;
    TRY(find_for_query(NULL, config, &context));
    *config = context->device->cache_config;
    return CUDA_SUCCESS;
}

CUresult drv_cuCtxSetCacheConfig(CUfunc_cache config)
{
    struct device *device;
    TRY(driver_device(&device));
    REQUIRE(config <= CU_FUNC_CACHE_PREFER_EQUAL);
    device->cache_config = config;
    return CUDA_SUCCESS;
}

/* Every GPU since Maxwell has four-byte banks, whatever it is asked for. */
CUresult drv_cuCtxGetSharedMemConfig(CUsharedconfig *config)
{
    struct context *context;
    TRY(find_for_query(NULL, config, &context));
    *config = CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE;
    return CUDA_SUCCESS;
}

CUresult drv_cuCtxSetSharedMemConfig(CUsharedconfig config)
{
    REQUIRE(config <= CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE);
    return driver_check_context();
}

CUresult drv_cuCtxGetStreamPriorityRange(int *least, int *greatest)
{
    if (least)
        *least = LEAST_STREAM_PRIORITY;
    if (greatest)
        *greatest = GREATEST_STREAM_PRIORITY;
    return CUDA_SUCCESS;
}

CUresult drv_cuCtxGetExecAffinity(CUexecAffinityParam *affinity, CUexecAffinityType type)
{
    struct context *context;
    TRY(find_for_query(NULL, affinity, &context));
    if (type != CU_EXEC_AFFINITY_TYPE_SM_COUNT)
        return CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY;
    *affinity =
        (CUexecAffinityParam){type, .param.smCount.val = context->partition.multiprocessors};
    return CUDA_SUCCESS;
}

/* The device has no persisting L2 cache and no attached profiler, so calls on those only check the
 * context. They also succeed on a GPU that lacks them. */
CUresult drv_cuCtxResetPersistingL2Cache(void)
{
    return driver_check_context();
}

/* A stream's context. */

CUresult drv_cuStreamGetCtx(CUstream handle, CUcontext *context)
{
    struct stream *stream;
    REQUIRE(context);
    TRY(driver_stream(handle, &stream));
    *context = stream_context(stream)->handle;
    return CUDA_SUCCESS;
}

CUresult drv_cuStreamGetCtx_v2(CUstream handle, CUcontext *context, CUgreenCtx *green)
{
    struct stream *stream;
    REQUIRE(context || green);
    TRY(driver_stream(handle, &stream));
    const struct context *own = stream_context(stream);
    if (context)
        *context = context_owner(own);
    if (green)
        *green = own->green ? own->handle : NULL;
    return CUDA_SUCCESS;
}

CUresult drv_cuStreamGetGreenCtx(CUstream handle, CUgreenCtx *green)
{
    return drv_cuStreamGetCtx_v2(handle, NULL, green);
}

/* Synchronisation. */

CUresult drv_cuFlushGPUDirectRDMAWrites(CUflushGPUDirectRDMAWritesTarget target,
                                        CUflushGPUDirectRDMAWritesScope scope)
{
    TRY(driver_check_context());
    return result_of(p2p_flush_remote_writes(target, scope));
}

CUresult drv_cuCtxSynchronize_v2(CUcontext handle)
{
    struct context *context;
    TRY(context_find(handle, &context));
    return result_of(context_synchronize(context));
}

CUresult drv_cuCtxSynchronize(void)
{
    return drv_cuCtxSynchronize_v2(NULL);
}

CUresult drv_cuCtxRecordEvent(CUcontext handle, CUevent event)
{
    struct context *context;
    TRY(context_find(handle, &context));
    return result_of(context_record_event(context, event));
}

CUresult drv_cuCtxWaitEvent(CUcontext handle, CUevent event)
{
    struct context *context;
    TRY(context_find(handle, &context));
    return result_of(context_wait_event(context, event));
}
