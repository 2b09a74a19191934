/* Driver calls on CUDA arrays and mipmapped arrays: creating them, their formats, deferred mapping,
 * and one-dimensional copies. */
#include "shim/cuda/driver/array.h"

#include "shim/cuda/driver/common.h"
#include "shim/device/memory/virtual.h"
#include "shim/device/stream/submit.h"
#include "shim/face/refusal.h"

/* A normalized format fixes the number of channels too. */
static const struct {
    CUarray_format type;
    struct texel_format format;
} formats[] = {
    {CU_AD_FORMAT_UNSIGNED_INT8, {CHANNEL_UNSIGNED, .bits = 8}},
    {CU_AD_FORMAT_UNSIGNED_INT16, {CHANNEL_UNSIGNED, .bits = 16}},
    {CU_AD_FORMAT_UNSIGNED_INT32, {CHANNEL_UNSIGNED, .bits = 32}},
    {CU_AD_FORMAT_SIGNED_INT8, {CHANNEL_SIGNED, .bits = 8}},
    {CU_AD_FORMAT_SIGNED_INT16, {CHANNEL_SIGNED, .bits = 16}},
    {CU_AD_FORMAT_SIGNED_INT32, {CHANNEL_SIGNED, .bits = 32}},
    {CU_AD_FORMAT_HALF, {CHANNEL_FLOAT, .bits = 16}},
    {CU_AD_FORMAT_FLOAT, {CHANNEL_FLOAT, .bits = 32}},
    {CU_AD_FORMAT_UNORM_INT8X1, {CHANNEL_UNSIGNED, 1, 8, true}},
    {CU_AD_FORMAT_UNORM_INT8X2, {CHANNEL_UNSIGNED, 2, 8, true}},
    {CU_AD_FORMAT_UNORM_INT8X4, {CHANNEL_UNSIGNED, 4, 8, true}},
    {CU_AD_FORMAT_UNORM_INT16X1, {CHANNEL_UNSIGNED, 1, 16, true}},
    {CU_AD_FORMAT_UNORM_INT16X2, {CHANNEL_UNSIGNED, 2, 16, true}},
    {CU_AD_FORMAT_UNORM_INT16X4, {CHANNEL_UNSIGNED, 4, 16, true}},
    {CU_AD_FORMAT_SNORM_INT8X1, {CHANNEL_SIGNED, 1, 8, true}},
    {CU_AD_FORMAT_SNORM_INT8X2, {CHANNEL_SIGNED, 2, 8, true}},
    {CU_AD_FORMAT_SNORM_INT8X4, {CHANNEL_SIGNED, 4, 8, true}},
    {CU_AD_FORMAT_SNORM_INT16X1, {CHANNEL_SIGNED, 1, 16, true}},
    {CU_AD_FORMAT_SNORM_INT16X2, {CHANNEL_SIGNED, 2, 16, true}},
    {CU_AD_FORMAT_SNORM_INT16X4, {CHANNEL_SIGNED, 4, 16, true}},
    {CU_AD_FORMAT_UNORM_INT_101010_2, {CHANNEL_UNSIGNED, 4, 10, true}},
};

CUresult format_from_driver_type(CUarray_format type, unsigned channels,
                                 struct texel_format *format)
{
    if (type >= CU_AD_FORMAT_BC1_UNORM && type <= CU_AD_FORMAT_YUV444_16bit_SemiPlanar)
        return refuse_work(CUDA_ERROR_NOT_SUPPORTED, "a block-compressed or YUV array format");
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (formats[i].type == type) {
            *format = formats[i].format;
            REQUIRE(!format->normalized || format->channels == channels);
            format->channels = channels;
            REQUIRE(format_is_valid(*format));
            return CUDA_SUCCESS;
        }
    }
    return CUDA_ERROR_INVALID_VALUE;
}

CUarray_format driver_type_of(struct texel_format format)
{
    unsigned channels = format.normalized ? format.channels : 0;
    __auto_type row = formats;
    while (row->format.kind != format.kind || row->format.bits != format.bits ||
           row->format.channels != channels)
        row++;
    return row->type;
}

static CUresult make_shape(const CUDA_ARRAY3D_DESCRIPTOR *given, struct array_shape *shape)
{
    REQUIRE(given);
    if (given->Flags & (CUDA_ARRAY3D_SPARSE | CUDA_ARRAY3D_VIDEO_ENCODE_DECODE))
        return refuse_work(CUDA_ERROR_NOT_SUPPORTED, "a sparse or video array");
    *shape = (struct array_shape){given->Width, given->Height, given->Depth, .flags = given->Flags};
    return format_from_driver_type(given->Format, given->NumChannels, &shape->format);
}

CUresult drv_cuArray3DCreate_v2(CUarray *array, const CUDA_ARRAY3D_DESCRIPTOR *given)
{
    struct device *device;
    struct array_shape shape;
    TRY(driver_device(&device));
    REQUIRE(array);
    TRY(make_shape(given, &shape));
    return result_of(array_create(device, &shape, (void **)array));
}

CUresult drv_cuArrayCreate_v2(CUarray *array, const CUDA_ARRAY_DESCRIPTOR *given)
{
    REQUIRE(given);
    CUDA_ARRAY3D_DESCRIPTOR flat = {given->Width,  given->Height,      0,
                                    given->Format, given->NumChannels, 0};
    return drv_cuArray3DCreate_v2(array, &flat);
}

CUresult drv_cuArrayDestroy(CUarray array)
{
    return result_of(array_destroy(array));
}

CUresult drv_cuArray3DGetDescriptor_v2(CUDA_ARRAY3D_DESCRIPTOR *out, CUarray handle)
{
    const struct array *array;
    TRY(array_enter(handle, &array));
    REQUIRE(out);
    const struct array_shape *shape = &array->shape;
    *out = (CUDA_ARRAY3D_DESCRIPTOR){
        .Width = shape->width,
        .Height = shape->height,
        .Depth = shape->depth,
        .Format = driver_type_of(shape->format),
        .NumChannels = shape->format.channels,
        .Flags = shape->flags,
    };
    return CUDA_SUCCESS;
}

CUresult drv_cuArrayGetDescriptor_v2(CUDA_ARRAY_DESCRIPTOR *out, CUarray array)
{
    CUDA_ARRAY3D_DESCRIPTOR whole;
    TRY(drv_cuArray3DGetDescriptor_v2(&whole, array));
    REQUIRE(out && !whole.Depth);
    *out = (CUDA_ARRAY_DESCRIPTOR){whole.Width, whole.Height, whole.Format, whole.NumChannels};
    return CUDA_SUCCESS;
}

CUresult drv_cuMipmappedArrayCreate(CUmipmappedArray *mipmap, const CUDA_ARRAY3D_DESCRIPTOR *given,
                                    unsigned levels)
{
    struct device *device;
    struct array_shape shape;
    TRY(driver_device(&device));
    REQUIRE(mipmap);
    TRY(make_shape(given, &shape));
    return result_of(mipmap_create(device, &shape, levels, (void **)mipmap));
}

CUresult drv_cuMipmappedArrayGetLevel(CUarray *array, CUmipmappedArray mipmap, unsigned level)
{
    REQUIRE(array);
    return result_of(mipmap_level(mipmap, level, (void **)array));
}

CUresult drv_cuMipmappedArrayDestroy(CUmipmappedArray mipmap)
{
    return result_of(mipmap_destroy(mipmap));
}

/* Deferred mapping. */

static CUresult find_mappable(const CUarrayMapInfo *change, void **handle)
{
    const struct array *array;
    if (change->resourceType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY)
        return result_of(mipmap_level(change->resource.mipmap, 0, handle));
    REQUIRE(change->resourceType == CU_RESOURCE_TYPE_ARRAY);
    *handle = change->resource.array;
    TRY(array_enter(*handle, &array));
    REQUIRE(!array->in_mipmap);
    return CUDA_SUCCESS;
}

static CUresult change_mapping(const CUarrayMapInfo *change, const struct device *device)
{
    void *array, *memory = pointer_of(change->memHandle.memHandle);
    struct physical_properties properties;
    REQUIRE(!change->flags && change->deviceBitMask == 1u << device->ordinal);
    TRY(find_mappable(change, &array));
    if (change->memOperationType == CU_MEM_OPERATION_TYPE_UNMAP && !memory)
        return result_of(array_unmap(array));
    REQUIRE(change->memOperationType == CU_MEM_OPERATION_TYPE_MAP);
    TRY(physical_describe(memory, &properties));
    REQUIRE(properties.for_arrays && properties.location.id == device->ordinal);
    REQUIRE(change->offset % ARRAY_TILE_BYTES == 0);
    return result_of(array_map(array, memory, change->offset));
}

/* The mappings change at once, after a wait for the stream's earlier work, which keeps them in
 * stream order. */
CUresult drv_cuMemMapArrayAsync(CUarrayMapInfo *changes, unsigned count, CUstream handle)
{
    struct stream *stream;
    TRY(driver_stream(handle, &stream));
    REQUIRE(changes && count);
    TRY(stream_synchronize(stream));
    for (unsigned i = 0; i < count; i++)
        TRY(change_mapping(&changes[i], stream->device));
    return CUDA_SUCCESS;
}

/* Copies. */

static CUresult find_bytes(CUarray array, size_t offset, size_t size, void **bytes)
{
    return result_of(array_span(array, (struct corner){.x = offset}, size, bytes));
}

CUresult drv_cuMemcpyHtoA_v2(CUarray array, size_t offset, const void *from, size_t size)
{
    void *to;
    TRY(find_bytes(array, offset, size, &to));
    return drv_cuMemcpyHtoD_v2(address_of(to), from, size);
}

CUresult drv_cuMemcpyHtoAAsync_v2(CUarray array, size_t offset, const void *from, size_t size,
                                  CUstream stream)
{
    void *to;
    TRY(find_bytes(array, offset, size, &to));
    return drv_cuMemcpyHtoDAsync_v2(address_of(to), from, size, stream);
}

CUresult drv_cuMemcpyDtoA_v2(CUarray array, size_t offset, CUdeviceptr from, size_t size)
{
    void *to;
    TRY(find_bytes(array, offset, size, &to));
    return drv_cuMemcpyDtoD_v2(address_of(to), from, size);
}

CUresult drv_cuMemcpyAtoH_v2(void *to, CUarray array, size_t offset, size_t size)
{
    void *from;
    TRY(find_bytes(array, offset, size, &from));
    return drv_cuMemcpyDtoH_v2(to, address_of(from), size);
}

CUresult drv_cuMemcpyAtoHAsync_v2(void *to, CUarray array, size_t offset, size_t size,
                                  CUstream stream)
{
    void *from;
    TRY(find_bytes(array, offset, size, &from));
    return drv_cuMemcpyDtoHAsync_v2(to, address_of(from), size, stream);
}

CUresult drv_cuMemcpyAtoD_v2(CUdeviceptr to, CUarray array, size_t offset, size_t size)
{
    void *from;
    TRY(find_bytes(array, offset, size, &from));
    return drv_cuMemcpyDtoD_v2(to, address_of(from), size);
}

CUresult drv_cuMemcpyAtoA_v2(CUarray to, size_t to_offset, CUarray array, size_t offset,
                             size_t size)
{
    void *from;
    TRY(find_bytes(array, offset, size, &from));
    return drv_cuMemcpyDtoA_v2(to, to_offset, address_of(from), size);
}
