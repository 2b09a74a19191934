/* Driver calls that get and set the attributes of a pointer, such as its memory type and its
 * allocation's range. */
#include "base/run/verdict.h"
#include "shim/cuda/driver/common.h"
#include "shim/device/memory/pool.h"

/* Stores a value of the given type through a void pointer, and evaluates to success. */
#define STORE(data, type, value) (*(type *)(data) = (type)(value), CUDA_SUCCESS)

static unsigned handle_types_of(const struct allocation *allocation)
{
    struct pool_properties pool;
    if (pool_get_properties(pool_of_allocation(allocation), &pool) == STATUS_OK)
        return pool.handle_types;
    return virtual_is_exportable((uintptr_t)allocation->start)
               ? CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR
               : CU_MEM_HANDLE_TYPE_NONE;
}

/* A zeroed allocation stands for memory that CUDA does not know, whose attributes are mostly
 * zero. */
static CUresult get_attribute(const struct allocation *in, CUdeviceptr address,
                              CUpointer_attribute attribute, void *data)
{
    bool known = in->start, on_host = in->kind == MEMORY_PINNED || in->kind == MEMORY_REGISTERED;
    bool plain = known && in->kind == MEMORY_DEVICE && in->owner == OWNER_PROGRAM;
    CUmemorytype type = on_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    unsigned access = in->read_only ? CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READ
                                    : CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE;
    REQUIRE(data);
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT: return STORE(data, CUcontext, in->context);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE: return STORE(data, unsigned, known ? type : 0);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: return STORE(data, CUdeviceptr, known ? address : 0);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        return STORE(data, uintptr_t, known && in->kind == MEMORY_DEVICE ? 0 : address);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        return STORE(data, int, known ? in->device->ordinal : CU_DEVICE_INVALID);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
    case CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID: return STORE(data, unsigned long long, in->id);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR: return STORE(data, uintptr_t, in->start);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE: return STORE(data, size_t, in->size);
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS: return STORE(data, unsigned, known ? access : 0);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: return STORE(data, unsigned, in->kind == MEMORY_MANAGED);
    /* Memory operations on every allocation are synchronous. */
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS: return STORE(data, unsigned, known);
    case CU_POINTER_ATTRIBUTE_MAPPED: return STORE(data, bool, known);
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE: return STORE(data, bool, plain);
    case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE:
    case CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE: return STORE(data, bool, false);
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
        return STORE(data, uint64_t, handle_types_of(in));
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
        return STORE(data, CUmemoryPool, pool_of_allocation(in));
    case CU_POINTER_ATTRIBUTE_P2P_TOKENS: return ONLY_A_QUERY(CUDA_ERROR_NOT_SUPPORTED);
    default: return CUDA_ERROR_INVALID_VALUE;
    }
}

static bool locate(CUdeviceptr address, struct allocation *allocation)
{
    return memory_locate(pointer_of(address), 1, allocation) == PLACE_ALLOCATED;
}

CUresult drv_cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr address)
{
    struct allocation allocation;
    REQUIRE(locate(address, &allocation));
    REQUIRE(attribute != CU_POINTER_ATTRIBUTE_HOST_POINTER || allocation.kind != MEMORY_DEVICE);
    return get_attribute(&allocation, address, attribute, data);
}

CUresult drv_cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **data,
                                    CUdeviceptr address)
{
    struct allocation allocation;
    REQUIRE(count && attributes && data);
    if (!locate(address, &allocation))
        allocation = (struct allocation){0};
    for (unsigned i = 0; i < count; i++)
        TRY(get_attribute(&allocation, address, attributes[i], data[i]));
    return CUDA_SUCCESS;
}

/* The value need not be kept: clearing SYNC_MEMOPS only permits copies not to wait, and here they
 * always wait. */
CUresult drv_cuPointerSetAttribute(const void *value, CUpointer_attribute attribute,
                                   CUdeviceptr address)
{
    struct allocation allocation;
    REQUIRE(value && attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS && locate(address, &allocation));
    return CUDA_SUCCESS;
}
