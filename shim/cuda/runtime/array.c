/* Runtime calls that allocate, describe and free CUDA arrays and mipmapped arrays. Their copies are
 * in array_copy.c. */
#include "shim/device/memory_api/array.h"

#include "shim/cuda/runtime/channel.h"
#include "shim/cuda/runtime/common.h"
#include "shim/device/enter.h"
#include "shim/face/refusal.h"

static cudaError_t make_shape(const struct cudaChannelFormatDesc *channels,
                              struct cudaExtent extent, unsigned flags, struct array_shape *shape)
{
    if (flags & cudaArraySparse)
        return refuse_work(cudaErrorNotSupported, "an array with cudaArraySparse");
    *shape = (struct array_shape){extent.width, extent.height, extent.depth, .flags = flags};
    return format_from_channels(channels, &shape->format);
}

cudaError_t rt_cudaMalloc3DArray(cudaArray_t *array, const struct cudaChannelFormatDesc *channels,
                                 struct cudaExtent extent, unsigned flags)
{
    struct device *device;
    struct array_shape shape;
    TRY(device_enter(&device));
    REQUIRE(array);
    TRY(make_shape(channels, extent, flags, &shape));
    return result_of(array_create(device, &shape, (void **)array));
}

cudaError_t rt_cudaMallocArray(cudaArray_t *array, const struct cudaChannelFormatDesc *channels,
                               size_t width, size_t height, unsigned flags)
{
    return rt_cudaMalloc3DArray(array, channels, (struct cudaExtent){width, height, 0}, flags);
}

cudaError_t rt_cudaFreeArray(cudaArray_t array)
{
    return result_of(array ? array_destroy(array) : devices_start());
}

cudaError_t rt_cudaArrayGetInfo(struct cudaChannelFormatDesc *channels, struct cudaExtent *extent,
                                unsigned *flags, cudaArray_t handle)
{
    const struct array *array;
    TRY(array_enter(handle, &array));
    if (channels)
        *channels = channels_from_format(array->shape.format);
    if (extent)
        *extent = (struct cudaExtent){array->shape.width, array->shape.height, array->shape.depth};
    if (flags)
        *flags = array->shape.flags;
    return cudaSuccess;
}

cudaError_t rt_cudaGetChannelDesc(struct cudaChannelFormatDesc *channels, cudaArray_const_t array)
{
    REQUIRE(channels);
    return rt_cudaArrayGetInfo(channels, NULL, NULL, (cudaArray_t)array);
}

cudaError_t rt_cudaMallocMipmappedArray(cudaMipmappedArray_t *mipmap,
                                        const struct cudaChannelFormatDesc *channels,
                                        struct cudaExtent extent, unsigned levels, unsigned flags)
{
    struct device *device;
    struct array_shape shape;
    TRY(device_enter(&device));
    REQUIRE(mipmap);
    TRY(make_shape(channels, extent, flags, &shape));
    return result_of(mipmap_create(device, &shape, levels, (void **)mipmap));
}

cudaError_t rt_cudaGetMipmappedArrayLevel(cudaArray_t *array, cudaMipmappedArray_const_t mipmap,
                                          unsigned level)
{
    REQUIRE(array);
    return result_of(mipmap_level(mipmap, level, (void **)array));
}

cudaError_t rt_cudaFreeMipmappedArray(cudaMipmappedArray_t mipmap)
{
    return result_of(mipmap ? mipmap_destroy(mipmap) : devices_start());
}
