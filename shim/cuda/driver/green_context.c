/* Driver calls on green contexts, which have only some of a device's multiprocessors, and on the
 * resources (CUdevResource) that they are made from. A CUgreenCtx has the same value as its
 * CUcontext. */
#include "shim/cuda/driver/common.h"
#include "shim/device/lifecycle/context_lifetime.h"
#include "shim/device/lifecycle/dev_resource.h"
#include "shim/device/memory/pool.h"

SAME_LAYOUT(CUdevResource, struct dev_resource);

CUresult drv_cuDeviceGetDevResource(CUdevice ordinal, CUdevResource *share, CUdevResourceType type)
{
    return result_of(dev_resource_of_device(ordinal, (enum dev_resource_type)type,
                                            (struct dev_resource *)share));
}

CUresult drv_cuCtxGetDevResource(CUcontext handle, CUdevResource *share, CUdevResourceType type)
{
    struct context *context;
    TRY(context_find(handle, &context));
    return result_of(dev_resource_of_context(context, (enum dev_resource_type)type,
                                             (struct dev_resource *)share));
}

CUresult drv_cuStreamGetDevResource(CUstream handle, CUdevResource *share, CUdevResourceType type)
{
    struct stream *stream;
    TRY(driver_stream(handle, &stream));
    if (type != CU_DEV_RESOURCE_TYPE_SM)
        return CUDA_ERROR_INVALID_RESOURCE_TYPE;
    return result_of(dev_resource_of_context(stream_context(stream), DEV_RESOURCE_MULTIPROCESSORS,
                                             (struct dev_resource *)share));
}

CUresult drv_cuDevSmResourceSplit(CUdevResource *parts, unsigned count, const CUdevResource *whole,
                                  CUdevResource *rest, unsigned flags, void *requests)
{
    REQUIRE(flags == 0);
    return result_of(dev_resource_split((struct dev_resource *)parts, count,
                                        (const struct dev_resource *)whole,
                                        (struct dev_resource *)rest, requests));
}

CUresult drv_cuDevSmResourceSplitByCount(CUdevResource *parts, unsigned *count,
                                         const CUdevResource *whole, CUdevResource *rest,
                                         unsigned flags, unsigned least)
{
    return result_of(dev_resource_split_evenly((struct dev_resource *)parts, count,
                                               (const struct dev_resource *)whole,
                                               (struct dev_resource *)rest, flags, least));
}

CUresult drv_cuDevResourceGenerateDesc(CUdevResourceDesc *description, CUdevResource *shares,
                                       unsigned count)
{
    return result_of(
        dev_resources_describe((void **)description, (const struct dev_resource *)shares, count));
}

CUresult drv_cuGreenCtxCreate(CUgreenCtx *green, CUdevResourceDesc description, CUdevice ordinal,
                              unsigned flags)
{
    /* CUDA requires the flag only before 13.1. Programs for later releases use this driver too, so
     * the flag is optional. */
    REQUIRE(only_flags(flags, CU_GREEN_CTX_DEFAULT_STREAM));
    return result_of(dev_resources_make_context((void **)green, description, ordinal));
}

CUresult drv_cuGreenCtxDestroy(CUgreenCtx green)
{
    return result_of(context_destroy_green(green));
}

CUresult drv_cuCtxFromGreenCtx(CUcontext *context, CUgreenCtx green)
{
    REQUIRE(context && green);
    if (!context_as_green(green))
        return CUDA_ERROR_INVALID_CONTEXT;
    *context = (CUcontext)green;
    return CUDA_SUCCESS;
}

CUresult drv_cuGreenCtxGetDevResource(CUgreenCtx green, CUdevResource *share,
                                      CUdevResourceType type)
{
    CUcontext context;
    TRY(drv_cuCtxFromGreenCtx(&context, green));
    return drv_cuCtxGetDevResource(context, share, type);
}

CUresult drv_cuGreenCtxGetId(CUgreenCtx green, unsigned long long *id)
{
    if (!context_as_green(green ? green : context_current()))
        return CUDA_ERROR_INVALID_CONTEXT;
    return drv_cuCtxGetId((CUcontext)green, id);
}

CUresult drv_cuGreenCtxRecordEvent(CUgreenCtx green, CUevent event)
{
    CUcontext context;
    TRY(drv_cuCtxFromGreenCtx(&context, green));
    return drv_cuCtxRecordEvent(context, event);
}

CUresult drv_cuGreenCtxWaitEvent(CUgreenCtx green, CUevent event)
{
    CUcontext context;
    TRY(drv_cuCtxFromGreenCtx(&context, green));
    return drv_cuCtxWaitEvent(context, event);
}

CUresult drv_cuGreenCtxStreamCreate(CUstream *stream, CUgreenCtx green, unsigned flags,
                                    int priority)
{
    const struct context *context = context_as_green(green);
    if (!context)
        return CUDA_ERROR_INVALID_CONTEXT;
    REQUIRE(stream && flags == CU_STREAM_NON_BLOCKING);
    return result_of(stream_create(context, true, priority, (void **)stream));
}
