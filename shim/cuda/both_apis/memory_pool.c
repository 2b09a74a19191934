/* Runtime and driver calls for stream-ordered allocation (cudaMallocAsync), and for the memory
 * pools that it draws on. */
#include "shim/device/memory/pool.h"

#include "shim/cuda/both_apis/api.h"
#include "shim/device/memory_api/stream_ordered.h"

typedef RUNTIME_OR_DRIVER(struct cudaMemPoolProps, CUmemPoolProps) api_properties;
typedef RUNTIME_OR_DRIVER(enum cudaMemPoolAttr, CUmemPool_attribute) api_attribute;
typedef RUNTIME_OR_DRIVER(enum cudaMemAccessFlags, CUmemAccess_flags) api_access;
typedef RUNTIME_OR_DRIVER(struct cudaMemLocation, CUmemLocation) api_location;
typedef RUNTIME_OR_DRIVER(struct cudaMemAccessDesc, CUmemAccessDesc) api_grant;
typedef RUNTIME_OR_DRIVER(enum cudaMemAllocationType, CUmemAllocationType) api_pool_type;
typedef RUNTIME_OR_DRIVER(enum cudaMemAllocationHandleType,
                          CUmemAllocationHandleType) api_handle_type;
typedef RUNTIME_OR_DRIVER(struct cudaMemPoolPtrExportData, CUmemPoolPtrExportData) api_export_data;
typedef RUNTIME_OR_DRIVER(unsigned, unsigned long long) api_flags;

SAME_LAYOUT(api_properties, struct pool_properties);

api_result ENTRY(cudaMallocAsync, cuMemAllocAsync)(api_address *start, size_t size,
                                                   api_stream handle)
{
    struct stream *stream;
    TRY(find_stream(handle, &stream));
    return result_of(pool_allocate((void **)start, size, stream));
}

api_result ENTRY(cudaMallocFromPoolAsync, cuMemAllocFromPoolAsync)(api_address *start, size_t size,
                                                                   pool_handle pool,
                                                                   api_stream handle)
{
    struct stream *stream;
    TRY(find_stream(handle, &stream));
    return result_of(pool_allocate_from((void **)start, size, pool, stream));
}

api_result ENTRY(cudaFreeAsync, cuMemFreeAsync)(api_address start, api_stream handle)
{
    struct stream *stream;
    TRY(find_stream(handle, &stream));
    return result_of(pool_free((void *)start, stream));
}

api_result ENTRY(cudaMemPoolCreate, cuMemPoolCreate)(pool_handle *pool,
                                                     const api_properties *properties)
{
    return result_of(pool_create(pool, (const struct pool_properties *)properties));
}

api_result ENTRY(cudaMemPoolDestroy, cuMemPoolDestroy)(pool_handle pool)
{
    return result_of(pool_destroy(pool));
}

api_result ENTRY(cudaMemPoolTrimTo, cuMemPoolTrimTo)(pool_handle pool, size_t bytes_to_keep)
{
    return result_of(pool_trim(pool, bytes_to_keep));
}

api_result ENTRY(cudaMemPoolGetAttribute,
                 cuMemPoolGetAttribute)(pool_handle pool, api_attribute attribute, void *value)
{
    return result_of(pool_get_attribute(pool, attribute, value));
}

api_result ENTRY(cudaMemPoolSetAttribute,
                 cuMemPoolSetAttribute)(pool_handle pool, api_attribute attribute, void *value)
{
    return result_of(pool_set_attribute(pool, attribute, value));
}

api_result ENTRY(cudaMemPoolGetAccess, cuMemPoolGetAccess)(api_access *flags, pool_handle pool,
                                                           api_location *location)
{
    return result_of(pool_get_access(pool, (struct location *)location, (enum protection *)flags));
}

api_result ENTRY(cudaMemPoolSetAccess, cuMemPoolSetAccess)(pool_handle pool,
                                                           const api_grant *grants, size_t count)
{
    return result_of(pool_set_access(pool, (const struct access_grant *)grants, count));
}

api_result ENTRY(cudaDeviceGetDefaultMemPool, cuDeviceGetDefaultMemPool)(pool_handle *pool,
                                                                         int device)
{
    return result_of(pool_get_default(pool, ON_DEVICE(device), POOL_PINNED));
}

api_result ENTRY(cudaDeviceGetMemPool, cuDeviceGetMemPool)(pool_handle *pool, int device)
{
    return result_of(pool_get_current(pool, ON_DEVICE(device), POOL_PINNED));
}

api_result ENTRY(cudaDeviceSetMemPool, cuDeviceSetMemPool)(int device, pool_handle pool)
{
    return result_of(pool_set_current(pool, ON_DEVICE(device), POOL_PINNED));
}

/* Sharing between processes. */

api_result ENTRY(cudaMemPoolExportToShareableHandle,
                 cuMemPoolExportToShareableHandle)(void *fd, pool_handle pool, api_handle_type type,
                                                   api_flags flags)
{
    REQUIRE(flags == 0);
    return result_of(pool_export(pool, type, fd));
}

api_result ENTRY(cudaMemPoolImportFromShareableHandle,
                 cuMemPoolImportFromShareableHandle)(pool_handle *pool, void *fd,
                                                     api_handle_type type, api_flags flags)
{
    REQUIRE(flags == 0);
    return result_of(pool_import(pool, type, (int)(intptr_t)fd));
}

api_result ENTRY(cudaMemPoolExportPointer, cuMemPoolExportPointer)(api_export_data *export_data,
                                                                   api_address start)
{
    return result_of(pool_export_allocation((void *)start, export_data));
}

api_result ENTRY(cudaMemPoolImportPointer, cuMemPoolImportPointer)(api_address *start,
                                                                   pool_handle pool,
                                                                   api_export_data *export_data)
{
    return result_of(pool_import_allocation(pool, export_data, (void **)start));
}

#if IS_CUDA_13

api_result ENTRY(cudaMemGetDefaultMemPool, cuMemGetDefaultMemPool)(pool_handle *pool,
                                                                   api_location *location,
                                                                   api_pool_type type)
{
    return result_of(pool_get_default(pool, (struct location *)location, (enum pool_type)type));
}

api_result ENTRY(cudaMemGetMemPool, cuMemGetMemPool)(pool_handle *pool, api_location *location,
                                                     api_pool_type type)
{
    return result_of(pool_get_current(pool, (struct location *)location, (enum pool_type)type));
}

api_result ENTRY(cudaMemSetMemPool, cuMemSetMemPool)(api_location *location, api_pool_type type,
                                                     pool_handle pool)
{
    return result_of(pool_set_current(pool, (struct location *)location, (enum pool_type)type));
}

#endif
