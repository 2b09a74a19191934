/* Driver calls that copy memory (cuMemcpy*). Each becomes a copy of a three-dimensional box in
 * pitched memory. The blocking calls use the default stream. */
#include "shim/cuda/driver/common.h"
#include "shim/device/memory/pool.h"
#include "shim/device/memory_api/array.h"
#include "shim/device/transfer/copy_fill.h"

enum { ON_DEVICE = COPY_TO_DEVICE | COPY_FROM_DEVICE };

static CUresult copy_box(const struct copy_command *copy, unsigned flags, CUstream handle)
{
    struct stream *stream;
    TRY(driver_stream(handle, &stream));
    return result_of(copy_submit(stream, copy, flags));
}

static CUresult copy_1d(void *to, const void *from, size_t size, unsigned flags, CUstream stream)
{
    struct copy_command copy = {.to.start = to, .from.start = (char *)from, .box = {size, 1, 1}};
    return copy_box(&copy, flags, stream);
}

CUresult drv_cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t size)
{
    return copy_1d(pointer_of(to), pointer_of(from), size, COPY_AND_WAIT, NULL);
}

CUresult drv_cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)
{
    return copy_1d(pointer_of(to), pointer_of(from), size, 0, stream);
}

CUresult drv_cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t size)
{
    return copy_1d(pointer_of(to), from, size, COPY_TO_DEVICE | COPY_AND_WAIT, NULL);
}

CUresult drv_cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t size, CUstream stream)
{
    return copy_1d(pointer_of(to), from, size, COPY_TO_DEVICE, stream);
}

CUresult drv_cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t size)
{
    return copy_1d(to, pointer_of(from), size, COPY_FROM_DEVICE | COPY_AND_WAIT, NULL);
}

CUresult drv_cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t size, CUstream stream)
{
    return copy_1d(to, pointer_of(from), size, COPY_FROM_DEVICE, stream);
}

/* Within and between devices. */

CUresult drv_cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)
{
    return copy_1d(pointer_of(to), pointer_of(from), size, ON_DEVICE, stream);
}

CUresult drv_cuMemcpyDtoD_v2(CUdeviceptr to, CUdeviceptr from, size_t size)
{
    return copy_1d(pointer_of(to), pointer_of(from), size, ON_DEVICE | COPY_AND_WAIT, NULL);
}

static CUresult check_peers(CUcontext to, CUcontext from)
{
    struct device *device;
    TRY(driver_context_device(to, &device));
    return driver_context_device(from, &device);
}

CUresult drv_cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                               CUcontext from_context, size_t size, CUstream stream)
{
    TRY(check_peers(to_context, from_context));
    return drv_cuMemcpyDtoDAsync_v2(to, from, size, stream);
}

CUresult drv_cuMemcpyPeer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                          CUcontext from_context, size_t size)
{
    TRY(check_peers(to_context, from_context));
    return drv_cuMemcpyDtoD_v2(to, from, size);
}

/* Two and three dimensions. */

/* The source or the destination of a copy, as the driver's structures describe it. */
struct copy_end {
    CUmemorytype type;
    const void *host;
    CUdeviceptr device;
    CUarray array;
    size_t x, y, z, pitch, height;
};

#define END_2D(copy, side, ...)                                                                  \
    (struct copy_end)                                                                            \
    {                                                                                            \
        (copy)->side##MemoryType, (copy)->side##Host, (copy)->side##Device, (copy)->side##Array, \
            (copy)->side##XInBytes, (copy)->side##Y, .pitch = (copy)->side##Pitch, __VA_ARGS__   \
    }
#define END_3D(copy, side) END_2D(copy, side, .z = (copy)->side##Z, .height = (copy)->side##Height)

static CUresult place_box(struct copy_end end, struct box box, struct pitched *place)
{
    uintptr_t base;
    switch (end.type) {
    case CU_MEMORYTYPE_ARRAY:
        return result_of(array_place(end.array, (struct corner){end.x, end.y, end.z}, box, place));
    case CU_MEMORYTYPE_HOST: base = (uintptr_t)end.host; break;
    case CU_MEMORYTYPE_DEVICE:
    case CU_MEMORYTYPE_UNIFIED: base = end.device; break;
    default: return CUDA_ERROR_INVALID_VALUE;
    }
    /* A pitch or a height of 0 means that the box spans the whole allocation in that direction. */
    size_t pitch = end.pitch ? end.pitch : box.width, height = end.height ? end.height : box.height;
    bool has_pitch = end.pitch || box.height * box.depth > 1;
    REQUIRE(base && (!has_pitch || range_fits(end.x, box.width, pitch)));
    REQUIRE(box.depth <= 1 || range_fits(end.y, box.height, height));
    size_t offset = (end.z * height + end.y) * pitch + end.x;
    *place = (struct pitched){(char *)(base + offset), pitch, pitch * height};
    return CUDA_SUCCESS;
}

static CUresult copy_between(struct copy_end to, struct copy_end from, struct box box,
                             unsigned flags, CUstream stream)
{
    struct copy_command copy = {.box = box};
    TRY(place_box(to, box, &copy.to));
    TRY(place_box(from, box, &copy.from));
    flags |= to.type == CU_MEMORYTYPE_DEVICE ? COPY_TO_DEVICE : 0;
    flags |= from.type == CU_MEMORYTYPE_DEVICE ? COPY_FROM_DEVICE : 0;
    return copy_box(&copy, flags, stream);
}

static CUresult copy_2d(const CUDA_MEMCPY2D *copy, unsigned flags, CUstream stream)
{
    REQUIRE(copy);
    struct box box = {copy->WidthInBytes, copy->Height, 1};
    return copy_between(END_2D(copy, dst), END_2D(copy, src), box, flags, stream);
}

CUresult drv_cuMemcpy2D_v2(const CUDA_MEMCPY2D *copy)
{
    return copy_2d(copy, COPY_AND_WAIT, NULL);
}

CUresult drv_cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *copy, CUstream stream)
{
    return copy_2d(copy, 0, stream);
}

static CUresult copy_3d(const CUDA_MEMCPY3D *copy, unsigned flags, CUstream stream)
{
    REQUIRE(copy && !copy->srcLOD && !copy->dstLOD);
    struct box box = {copy->WidthInBytes, copy->Height, copy->Depth};
    return copy_between(END_3D(copy, dst), END_3D(copy, src), box, flags, stream);
}

CUresult drv_cuMemcpy3D_v2(const CUDA_MEMCPY3D *copy)
{
    return copy_3d(copy, COPY_AND_WAIT, NULL);
}

CUresult drv_cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D *copy, CUstream stream)
{
    return copy_3d(copy, 0, stream);
}

static CUresult copy_3d_between(const CUDA_MEMCPY3D_PEER *copy, unsigned flags, CUstream stream)
{
    REQUIRE(copy && !copy->srcLOD && !copy->dstLOD);
    TRY(check_peers(copy->dstContext, copy->srcContext));
    struct box box = {copy->WidthInBytes, copy->Height, copy->Depth};
    return copy_between(END_3D(copy, dst), END_3D(copy, src), box, flags, stream);
}

CUresult drv_cuMemcpy3DPeerAsync(const CUDA_MEMCPY3D_PEER *copy, CUstream stream)
{
    return copy_3d_between(copy, 0, stream);
}

CUresult drv_cuMemcpy3DPeer(const CUDA_MEMCPY3D_PEER *copy)
{
    return copy_3d_between(copy, COPY_AND_WAIT, NULL);
}
