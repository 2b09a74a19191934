/* Runtime and driver calls that import and map external memory. Only a file descriptor from
 * cuMemExportToShareableHandle can be imported, so an external memory handle is a handle of
 * physical memory. */
#include <fcntl.h>
#include <unistd.h>

#include "shim/cuda/both_apis/api.h"
#include "shim/device/memory/virtual.h"
#include "shim/device/memory_api/array.h"
#include "shim/face/refusal.h"

typedef RUNTIME_OR_DRIVER(cudaExternalMemory_t, CUexternalMemory) api_memory;
typedef RUNTIME_OR_DRIVER(struct cudaExternalMemoryHandleDesc,
                          CUDA_EXTERNAL_MEMORY_HANDLE_DESC) api_source;
typedef RUNTIME_OR_DRIVER(struct cudaExternalMemoryBufferDesc,
                          CUDA_EXTERNAL_MEMORY_BUFFER_DESC) api_buffer;
typedef RUNTIME_OR_DRIVER(cudaMipmappedArray_t, CUmipmappedArray) api_mipmap;
typedef RUNTIME_OR_DRIVER(struct cudaExternalMemoryMipmappedArrayDesc,
                          CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC) api_mipmap_shape;

/* CUDA's values for the handle type "opaque file descriptor" and for the flag "dedicated". */
enum { OPAQUE_DESCRIPTOR = 1, DEDICATED = 1 };

api_result ENTRY(cudaImportExternalMemory, cuImportExternalMemory)(api_memory *memory,
                                                                   const api_source *source)
{
    void *handle;
    struct physical_properties properties;
    REQUIRE(memory && source && source->type && source->size);
    REQUIRE(only_flags(source->flags, DEDICATED));
    bool is_descriptor = (int)source->type == OPAQUE_DESCRIPTOR;
    REQUIRE(!is_descriptor || fcntl(source->handle.fd, F_GETFD) >= 0);
    TRY(devices_start());
    if (!is_descriptor || physical_import(source->handle.fd, &handle) != STATUS_OK)
        return result_of(
            refuse_work(STATUS_NOT_SUPPORTED, "importing the memory of a graphics API"));
    TRY(physical_describe(handle, &properties));
    if (source->size > properties.size) {
        physical_release(handle);
        return result_of(STATUS_INVALID_VALUE);
    }
    close(source->handle.fd); /* a successful import takes over the descriptor */
    *memory = handle;
    return result_of(STATUS_OK);
}

static enum status check_handle(api_memory memory)
{
    TRY(devices_start());
    return physical_describe(memory, &(struct physical_properties){0}) ? STATUS_INVALID_HANDLE
                                                                       : STATUS_OK;
}

api_result ENTRY(cudaDestroyExternalMemory, cuDestroyExternalMemory)(api_memory memory)
{
    TRY(check_handle(memory));
    return result_of(physical_release(memory));
}

api_result ENTRY(cudaExternalMemoryGetMappedBuffer,
                 cuExternalMemoryGetMappedBuffer)(api_address *start, api_memory memory,
                                                  const api_buffer *buffer)
{
    REQUIRE(start && buffer && buffer->size && !buffer->flags);
    TRY(check_handle(memory));
    return result_of(
        physical_map_for_program(memory, buffer->offset, buffer->size, (void **)start));
}

api_result ENTRY(cudaExternalMemoryGetMappedMipmappedArray,
                 cuExternalMemoryGetMappedMipmappedArray)(api_mipmap *mipmap, api_memory memory,
                                                          const api_mipmap_shape *shape)
{
    api_mipmap created;
    void *first;
    REQUIRE(mipmap && shape);
    TRY(check_handle(memory));
#ifdef FOR_DRIVER
    CUDA_ARRAY3D_DESCRIPTOR deferred = shape->arrayDesc;
    deferred.Flags |= ARRAY_DEFERRED;
    TRY(drv_cuMipmappedArrayCreate(&created, &deferred, shape->numLevels));
#else
    TRY(rt_cudaMallocMipmappedArray(&created, &shape->formatDesc, shape->extent, shape->numLevels,
                                    shape->flags | ARRAY_DEFERRED));
#endif
    TRY(mipmap_level(created, 0, &first));
    enum status status = array_map(first, memory, shape->offset);
    if (status == STATUS_OK)
        *mipmap = created;
    else
        mipmap_destroy(created);
    return result_of(status);
}
