/* Runtime calls that allocate, register, free and query device, managed and page-locked host
 * memory. */
#include "shim/device/memory/memory.h"

#include "shim/cuda/runtime/common.h"
#include "shim/device/enter.h"
#include "shim/device/graph/capture.h"
#include "shim/device/memory/storage.h"
#include "shim/device/memory_api/allocate.h"
#include "shim/device/stream/device_sync.h"

static cudaError_t allocate(void **pointer, struct allocation allocation)
{
    REQUIRE(pointer);
    TRY(device_enter(&allocation.device));
    enum status status = memory_allocate(&allocation);
    *pointer = allocation.start;
    return result_of(status);
}

cudaError_t rt_cudaMalloc(void **pointer, size_t size)
{
    return allocate(pointer, (struct allocation){.size = size, .kind = MEMORY_DEVICE});
}

/* CUDA's reference calls a size of 0 invalid. Here that size gives NULL, as with cudaMalloc,
 * because refusing an empty array could only stop a program that is otherwise right. */
cudaError_t rt_cudaMallocManaged(void **pointer, size_t size, unsigned flags)
{
    REQUIRE(flags == cudaMemAttachGlobal || flags == cudaMemAttachHost);
    return allocate(pointer, (struct allocation){.size = size, .kind = MEMORY_MANAGED});
}

cudaError_t rt_cudaHostAlloc(void **pointer, size_t size, unsigned flags)
{
    REQUIRE(only_flags(flags,
                       cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined));
    return allocate(pointer,
                    (struct allocation){.size = size, .kind = MEMORY_PINNED, .flags = flags});
}

cudaError_t rt_cudaMallocHost(void **pointer, size_t size)
{
    return rt_cudaHostAlloc(pointer, size, cudaHostAllocDefault);
}

cudaError_t rt_cudaMalloc3D(struct cudaPitchedPtr *pitched, struct cudaExtent extent)
{
    REQUIRE(pitched);
    size_t pitch = align_up(extent.width, STORAGE_ALIGNMENT), size;
    if (pitch < extent.width || __builtin_mul_overflow(pitch, extent.height, &size) ||
        __builtin_mul_overflow(size, extent.depth, &size))
        return cudaErrorMemoryAllocation;
    *pitched = (struct cudaPitchedPtr){NULL, pitch, extent.width, extent.height};
    return rt_cudaMalloc(&pitched->ptr, size);
}

cudaError_t rt_cudaMallocPitch(void **pointer, size_t *pitch, size_t width, size_t height)
{
    struct cudaPitchedPtr pitched;
    REQUIRE(pointer && pitch);
    TRY(rt_cudaMalloc3D(&pitched, (struct cudaExtent){width, height, 1}));
    *pointer = pitched.ptr;
    *pitch = pitched.pitch;
    return cudaSuccess;
}

/* Freeing waits for the device, which may still be using the memory. */
static cudaError_t free_memory(void *pointer, unsigned kinds)
{
    struct device *device;
    TRY(device_enter(&device));
    if (!pointer)
        return cudaSuccess;
    TRY(capture_forbid_unsafe_call());
    memory_wait_for_use(pointer);
    TRY(device_synchronize(device));
    return result_of(memory_free(pointer, kinds));
}

cudaError_t rt_cudaFree(void *pointer)
{
    return free_memory(pointer, KIND_BIT(MEMORY_DEVICE) | KIND_BIT(MEMORY_MANAGED));
}

cudaError_t rt_cudaFreeHost(void *pointer)
{
    return free_memory(pointer, KIND_BIT(MEMORY_PINNED));
}

cudaError_t rt_cudaHostRegister(void *pointer, size_t size, unsigned flags)
{
    REQUIRE(only_flags(flags, cudaHostRegisterPortable | cudaHostRegisterMapped |
                                  cudaHostRegisterIoMemory | cudaHostRegisterReadOnly));
    struct allocation allocation = {
        .start = pointer,
        .size = size,
        .kind = MEMORY_REGISTERED,
        .flags = flags & (cudaHostRegisterPortable | cudaHostRegisterMapped),
    };
    TRY(device_enter(&allocation.device));
    return result_of(memory_register(&allocation));
}

cudaError_t rt_cudaHostUnregister(void *pointer)
{
    REQUIRE(pointer);
    return free_memory(pointer, KIND_BIT(MEMORY_REGISTERED));
}

static cudaError_t find_page_locked(const void *pointer, struct allocation *allocation)
{
    struct device *device;
    TRY(device_enter(&device));
    REQUIRE(memory_locate(pointer, 1, allocation) == PLACE_ALLOCATED);
    REQUIRE(allocation->kind == MEMORY_PINNED || allocation->kind == MEMORY_REGISTERED);
    return cudaSuccess;
}

cudaError_t rt_cudaHostGetDevicePointer(void **device_pointer, void *pointer, unsigned flags)
{
    struct allocation allocation;
    REQUIRE(device_pointer && flags == 0);
    TRY(find_page_locked(pointer, &allocation));
    *device_pointer = pointer;
    return cudaSuccess;
}

cudaError_t rt_cudaHostGetFlags(unsigned *flags, void *pointer)
{
    struct allocation allocation;
    REQUIRE(flags);
    TRY(find_page_locked(pointer, &allocation));
    /* With unified addressing, all page-locked memory is mapped. */
    *flags = allocation.flags | cudaHostAllocMapped;
    return cudaSuccess;
}

cudaError_t rt_cudaPointerGetAttributes(struct cudaPointerAttributes *attributes,
                                        const void *pointer)
{
    static const enum cudaMemoryType types[MEMORY_KINDS] = {
        [MEMORY_DEVICE] = cudaMemoryTypeDevice,
        [MEMORY_MANAGED] = cudaMemoryTypeManaged,
        [MEMORY_PINNED] = cudaMemoryTypeHost,
        [MEMORY_REGISTERED] = cudaMemoryTypeHost,
    };
    REQUIRE(attributes);
    TRY(devices_start());
    struct allocation allocation;
    enum place place = memory_locate(pointer, 1, &allocation);
    bool known = place == PLACE_ALLOCATED;
    bool on_host = known ? allocation.kind != MEMORY_DEVICE : place == PLACE_PAGEABLE;

    /* The members are set one by one, because the structure has grown between releases. */
    attributes->type = known ? types[allocation.kind] : cudaMemoryTypeUnregistered;
    attributes->device = known ? allocation.device->ordinal : cudaInvalidDeviceId;
    attributes->devicePointer = known ? (void *)pointer : NULL;
    attributes->hostPointer = on_host ? (void *)pointer : NULL;
    return cudaSuccess;
}

cudaError_t rt_cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes)
{
    struct device *device;
    TRY(device_enter(&device));
    if (free_bytes)
        *free_bytes = memory_available(device);
    if (total_bytes)
        *total_bytes = memory_total();
    return cudaSuccess;
}

cudaError_t rt_cudaGetSymbolAddress(void **pointer, const void *symbol)
{
    struct variable variable;
    REQUIRE(pointer);
    TRY(registry_variable(symbol, &variable));
    *pointer = variable.address;
    return cudaSuccess;
}

cudaError_t rt_cudaGetSymbolSize(size_t *size, const void *symbol)
{
    struct variable variable;
    REQUIRE(size);
    TRY(registry_variable(symbol, &variable));
    *size = variable.size;
    return cudaSuccess;
}
