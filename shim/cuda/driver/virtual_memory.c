/* Driver calls for virtual memory management: reserving addresses, creating physical memory,
 * mapping it, and sharing it. None of them needs a context. */
#include "shim/device/memory/virtual.h"

#include <unistd.h>

#include "base/run/verdict.h"
#include "shim/cuda/driver/common.h"
#include "shim/device/memory/storage.h"
#include "shim/device/memory_api/allocate.h"

_Static_assert(sizeof(CUmemAccessDesc) == sizeof(struct access_grant), "the layouts must match");

/* The requested address is only a hint, and is ignored. */
CUresult drv_cuMemAddressReserve(CUdeviceptr *start, size_t size, size_t alignment,
                                 CUdeviceptr hint, unsigned long long flags)
{
    uintptr_t reserved;
    REQUIRE(start && hint % (size_t)getpagesize() == 0 && flags == 0);
    TRY(virtual_reserve(size, alignment, &reserved));
    *start = reserved;
    return CUDA_SUCCESS;
}

CUresult drv_cuMemAddressFree(CUdeviceptr start, size_t size)
{
    return result_of(virtual_unreserve(start, size));
}

static CUresult check_handle_type(CUmemAllocationHandleType type)
{
    REQUIRE(type != CU_MEM_HANDLE_TYPE_NONE);
    return type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR
               ? CUDA_SUCCESS
               : NVIDIA_REFUSES_TOO(CUDA_ERROR_NOT_SUPPORTED);
}

static CUresult read_properties(const CUmemAllocationProp *given,
                                struct physical_properties *properties)
{
    REQUIRE(given && given->type == CU_MEM_ALLOCATION_TYPE_PINNED && !given->win32HandleMetaData);
    *properties = (struct physical_properties){
        .location = LOCATION_OF(given->location),
        .exportable = given->requestedHandleTypes != CU_MEM_HANDLE_TYPE_NONE,
        .compressed = given->allocFlags.compressionType,
        .for_arrays = given->allocFlags.usage & CU_MEM_CREATE_USAGE_TILE_POOL,
    };
    if (properties->exportable)
        TRY(check_handle_type(given->requestedHandleTypes));
    REQUIRE(given->allocFlags.compressionType <= CU_MEM_ALLOCATION_COMP_GENERIC);
    return only_flags(given->allocFlags.usage, CU_MEM_CREATE_USAGE_TILE_POOL)
               ? CUDA_SUCCESS
               : NVIDIA_REFUSES_TOO(CUDA_ERROR_NOT_SUPPORTED);
}

CUresult drv_cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *given,
                                           CUmemAllocationGranularity_flags option)
{
    REQUIRE(granularity && given && option <= CU_MEM_ALLOC_GRANULARITY_RECOMMENDED);
    *granularity = STORAGE_GRANULE;
    return CUDA_SUCCESS;
}

CUresult drv_cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size,
                         const CUmemAllocationProp *given, unsigned long long flags)
{
    struct physical_properties properties;
    void *created;
    REQUIRE(handle && flags == 0);
    TRY(read_properties(given, &properties));
    TRY(physical_create(size, properties, &created));
    *handle = address_of(created);
    return CUDA_SUCCESS;
}

CUresult drv_cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *pointer)
{
    void *retained;
    REQUIRE(handle);
    TRY(physical_retain_at(address_of(pointer), &retained));
    *handle = address_of(retained);
    return CUDA_SUCCESS;
}

CUresult drv_cuMemRelease(CUmemGenericAllocationHandle handle)
{
    return result_of(physical_release(pointer_of(handle)));
}

CUresult drv_cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp *answer,
                                                    CUmemGenericAllocationHandle handle)
{
    struct physical_properties properties;
    REQUIRE(answer);
    TRY(physical_describe(pointer_of(handle), &properties));
    *answer = (CUmemAllocationProp){
        .type = CU_MEM_ALLOCATION_TYPE_PINNED,
        .location = {(CUmemLocationType)properties.location.type, properties.location.id},
        .allocFlags = {.compressionType = properties.compressed, .usage = properties.for_arrays},
    };
    if (properties.exportable)
        answer->requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    return CUDA_SUCCESS;
}

CUresult drv_cuMemExportToShareableHandle(void *fd, CUmemGenericAllocationHandle handle,
                                          CUmemAllocationHandleType type, unsigned long long flags)
{
    REQUIRE(fd && flags == 0);
    TRY(check_handle_type(type));
    return result_of(physical_export(pointer_of(handle), fd));
}

CUresult drv_cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *handle, void *fd,
                                            CUmemAllocationHandleType type)
{
    void *imported;
    REQUIRE(handle);
    TRY(check_handle_type(type));
    TRY(physical_import((int)(intptr_t)fd, &imported));
    *handle = address_of(imported);
    return CUDA_SUCCESS;
}

CUresult drv_cuMemMap(CUdeviceptr start, size_t size, size_t offset,
                      CUmemGenericAllocationHandle handle, unsigned long long flags)
{
    REQUIRE(offset == 0 && flags == 0);
    return result_of(virtual_map(start, size, pointer_of(handle)));
}

CUresult drv_cuMemUnmap(CUdeviceptr start, size_t size)
{
    return result_of(virtual_unmap(start, size));
}

CUresult drv_cuMemSetAccess(CUdeviceptr start, size_t size, const CUmemAccessDesc *grants,
                            size_t count)
{
    return result_of(virtual_set_access(start, size, (const void *)grants, count));
}

CUresult drv_cuMemGetAccess(unsigned long long *flags, const CUmemLocation *location,
                            CUdeviceptr address)
{
    enum protection access;
    REQUIRE(flags && location);
    TRY(virtual_access(address, LOCATION_OF(*location), &access));
    *flags = access;
    return CUDA_SUCCESS;
}
