/* Driver calls that allocate, register, free and query device, managed and page-locked host
 * memory. */
#include "shim/device/memory/memory.h"

#include "shim/cuda/driver/common.h"
#include "shim/device/graph/capture.h"
#include "shim/device/memory/storage.h"
#include "shim/device/memory_api/allocate.h"
#include "shim/device/stream/device_sync.h"

static CUresult allocate(void **pointer, struct allocation allocation)
{
    TRY(driver_device(&allocation.device));
    REQUIRE(pointer);
    TRY(memory_allocate(&allocation));
    *pointer = allocation.start;
    return CUDA_SUCCESS;
}

CUresult drv_cuMemAlloc_v2(CUdeviceptr *address, size_t size)
{
    REQUIRE(size);
    return allocate((void **)address, (struct allocation){.size = size, .kind = MEMORY_DEVICE});
}

CUresult drv_cuMemAllocPitch_v2(CUdeviceptr *address, size_t *pitch, size_t width, size_t height,
                                unsigned element_bytes)
{
    size_t row = align_up(width, STORAGE_ALIGNMENT), size;
    REQUIRE(pitch && (element_bytes == 4 || element_bytes == 8 || element_bytes == 16));
    if (row < width || __builtin_mul_overflow(row, height, &size))
        return CUDA_ERROR_OUT_OF_MEMORY;
    TRY(drv_cuMemAlloc_v2(address, size));
    *pitch = row;
    return CUDA_SUCCESS;
}

CUresult drv_cuMemAllocManaged(CUdeviceptr *address, size_t size, unsigned flags)
{
    REQUIRE(size && (flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST));
    return allocate((void **)address, (struct allocation){.size = size, .kind = MEMORY_MANAGED});
}

CUresult drv_cuMemHostAlloc(void **pointer, size_t size, unsigned flags)
{
    REQUIRE(only_flags(flags, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP |
                                  CU_MEMHOSTALLOC_WRITECOMBINED));
    return allocate(pointer,
                    (struct allocation){.size = size, .kind = MEMORY_PINNED, .flags = flags});
}

CUresult drv_cuMemAllocHost_v2(void **pointer, size_t size)
{
    return drv_cuMemHostAlloc(pointer, size, 0);
}

CUresult drv_cuMemHostRegister_v2(void *pointer, size_t size, unsigned flags)
{
    unsigned kept = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP;
    struct allocation allocation = {
        .start = pointer, .size = size, .kind = MEMORY_REGISTERED, .flags = flags & kept};
    TRY(driver_device(&allocation.device));
    REQUIRE(only_flags(flags, kept | CU_MEMHOSTREGISTER_IOMEMORY | CU_MEMHOSTREGISTER_READ_ONLY));
    return result_of(memory_register(&allocation));
}

/* Freeing needs no current context. It waits for the device, which may be using the memory. */
static CUresult free_memory(void *pointer, unsigned kinds)
{
    struct allocation allocation;
    if (!pointer)
        return CUDA_SUCCESS;
    TRY(capture_forbid_unsafe_call());
    if (memory_locate(pointer, 1, &allocation) == PLACE_ALLOCATED)
        TRY(device_synchronize(allocation.device));
    return result_of(memory_free(pointer, kinds));
}

CUresult drv_cuMemFree_v2(CUdeviceptr address)
{
    return free_memory(pointer_of(address), KIND_BIT(MEMORY_DEVICE) | KIND_BIT(MEMORY_MANAGED));
}

CUresult drv_cuMemFreeHost(void *pointer)
{
    return free_memory(pointer, KIND_BIT(MEMORY_PINNED));
}

CUresult drv_cuMemHostUnregister(void *pointer)
{
    REQUIRE(pointer);
    return free_memory(pointer, KIND_BIT(MEMORY_REGISTERED));
}

CUresult drv_cuMemHostGetFlags(unsigned *flags, void *pointer)
{
    struct allocation allocation;
    REQUIRE(flags && memory_locate(pointer, 1, &allocation) == PLACE_ALLOCATED);
    REQUIRE(allocation.kind == MEMORY_PINNED || allocation.kind == MEMORY_REGISTERED);
    /* With unified addressing, all page-locked memory is mapped. */
    *flags = allocation.flags | CU_MEMHOSTALLOC_DEVICEMAP;
    return CUDA_SUCCESS;
}

CUresult drv_cuMemHostGetDevicePointer_v2(CUdeviceptr *address, void *pointer, unsigned flags)
{
    REQUIRE(address && flags == 0);
    TRY(drv_cuMemHostGetFlags(&flags, pointer));
    *address = address_of(pointer);
    return CUDA_SUCCESS;
}

CUresult drv_cuMemGetAddressRange_v2(CUdeviceptr *start, size_t *size, CUdeviceptr address)
{
    struct allocation allocation;
    if (memory_locate(pointer_of(address), 1, &allocation) != PLACE_ALLOCATED)
        return CUDA_ERROR_NOT_FOUND;
    if (start)
        *start = address_of(allocation.start);
    if (size)
        *size = allocation.size;
    return CUDA_SUCCESS;
}

CUresult drv_cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes)
{
    struct device *device;
    TRY(driver_device(&device));
    if (free_bytes)
        *free_bytes = memory_available(device);
    if (total_bytes)
        *total_bytes = memory_total();
    return CUDA_SUCCESS;
}
