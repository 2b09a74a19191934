/* Stream-ordered allocation. */
#include "shim/device/memory/pool.h"

#include "shim/cuda/both_apis/api.h"

typedef EITHER(struct cudaMemPoolProps, CUmemPoolProps) api_properties;
typedef EITHER(enum cudaMemPoolAttr, CUmemPool_attribute) api_attribute;
typedef EITHER(enum cudaMemAccessFlags, CUmemAccess_flags) api_access;
typedef EITHER(struct cudaMemLocation, CUmemLocation) api_location;
typedef EITHER(struct cudaMemAccessDesc, CUmemAccessDesc) api_grant;
typedef EITHER(enum cudaMemAllocationType, CUmemAllocationType) api_pool_type;
typedef EITHER(enum cudaMemAllocationHandleType, CUmemAllocationHandleType) api_handle_type;
typedef EITHER(struct cudaMemPoolPtrExportData, CUmemPoolPtrExportData) api_ticket;
typedef EITHER(unsigned, unsigned long long) api_flags;

SAME_LAYOUT(api_properties, struct pool_properties);

api_result EITHER(rt_cudaMallocAsync, drv_cuMemAllocAsync)(api_address *start, size_t size,
                                                           api_stream handle)
{
    struct stream *stream;
    TRY(find_stream(handle, &stream));
    return result_of(pool_allocate((void **)start, size, stream));
}

api_result EITHER(rt_cudaMallocFromPoolAsync,
                  drv_cuMemAllocFromPoolAsync)(api_address *start, size_t size, pool_handle pool,
                                               api_stream handle)
{
    struct stream *stream;
    TRY(find_stream(handle, &stream));
    return result_of(pool_allocate_from((void **)start, size, pool, stream));
}

api_result EITHER(rt_cudaFreeAsync, drv_cuMemFreeAsync)(api_address start, api_stream handle)
{
    struct stream *stream;
    TRY(find_stream(handle, &stream));
    return result_of(pool_free((void *)start, stream));
}

api_result ENTRY(MemPoolCreate)(pool_handle *pool, const api_properties *properties)
{
    return result_of(pool_create(pool, (const struct pool_properties *)properties));
}

api_result ENTRY(MemPoolDestroy)(pool_handle pool)
{
    return result_of(pool_destroy(pool));
}

api_result ENTRY(MemPoolTrimTo)(pool_handle pool, size_t bytes_to_keep)
{
    return result_of(pool_trim(pool, bytes_to_keep));
}

api_result ENTRY(MemPoolGetAttribute)(pool_handle pool, api_attribute attribute, void *value)
{
    return result_of(pool_get_attribute(pool, attribute, value));
}

api_result ENTRY(MemPoolSetAttribute)(pool_handle pool, api_attribute attribute, void *value)
{
    return result_of(pool_set_attribute(pool, attribute, value));
}

api_result ENTRY(MemPoolGetAccess)(api_access *flags, pool_handle pool, api_location *location)
{
    return result_of(pool_get_access(pool, (struct location *)location, (enum protection *)flags));
}

api_result ENTRY(MemPoolSetAccess)(pool_handle pool, const api_grant *grants, size_t count)
{
    return result_of(pool_set_access(pool, (const struct access_grant *)grants, count));
}

api_result ENTRY(DeviceGetDefaultMemPool)(pool_handle *pool, int device)
{
    return result_of(pool_get_default(pool, ON_DEVICE(device), POOL_PINNED));
}

api_result ENTRY(DeviceGetMemPool)(pool_handle *pool, int device)
{
    return result_of(pool_get_current(pool, ON_DEVICE(device), POOL_PINNED));
}

api_result ENTRY(DeviceSetMemPool)(int device, pool_handle pool)
{
    return result_of(pool_set_current(pool, ON_DEVICE(device), POOL_PINNED));
}

/* Sharing between processes. */

api_result ENTRY(MemPoolExportToShareableHandle)(void *fd, pool_handle pool, api_handle_type type,
                                                 api_flags flags)
{
    REQUIRE(flags == 0);
    return result_of(pool_export(pool, type, fd));
}

api_result ENTRY(MemPoolImportFromShareableHandle)(pool_handle *pool, void *fd,
                                                   api_handle_type type, api_flags flags)
{
    REQUIRE(flags == 0);
    return result_of(pool_import(pool, type, (int)(intptr_t)fd));
}

api_result ENTRY(MemPoolExportPointer)(api_ticket *ticket, api_address start)
{
    return result_of(pool_export_allocation((void *)start, ticket));
}

api_result ENTRY(MemPoolImportPointer)(api_address *start, pool_handle pool, api_ticket *ticket)
{
    return result_of(pool_import_allocation(pool, ticket, (void **)start));
}

#if IS_CUDA_13

api_result ENTRY(MemGetDefaultMemPool)(pool_handle *pool, api_location *location,
                                       api_pool_type type)
{
    return result_of(pool_get_default(pool, (struct location *)location, (enum pool_type)type));
}

api_result ENTRY(MemGetMemPool)(pool_handle *pool, api_location *location, api_pool_type type)
{
    return result_of(pool_get_current(pool, (struct location *)location, (enum pool_type)type));
}

api_result ENTRY(MemSetMemPool)(api_location *location, api_pool_type type, pool_handle pool)
{
    return result_of(pool_set_current(pool, (struct location *)location, (enum pool_type)type));
}

#endif
