/* What arrays with deferred mapping need of the memory that the program will give them. */
#include "shim/device/memory/array.h"

#include "shim/cuda/both_apis/api.h"

typedef EITHER(cudaArray_t, CUarray) api_array;
typedef EITHER(cudaMipmappedArray_t, CUmipmappedArray) api_mipmap;
typedef EITHER(struct cudaArrayMemoryRequirements, CUDA_ARRAY_MEMORY_REQUIREMENTS) api_needs;

static api_result describe(api_needs *needs, const void *handle, bool in_mipmap, int ordinal)
{
    struct device *device;
    const struct array *array;
    TRY(device_get(ordinal, &device));
    TRY(array_enter(handle, &array));
    REQUIRE(needs && array->span && array->in_mipmap == in_mipmap);
    *needs = (api_needs){.size = array->span, .alignment = ARRAY_TILE_BYTES};
    return result_of(STATUS_OK);
}

api_result ENTRY(ArrayGetMemoryRequirements)(api_needs *needs, api_array array, int ordinal)
{
    return describe(needs, array, false, ordinal);
}

api_result ENTRY(MipmappedArrayGetMemoryRequirements)(api_needs *needs, api_mipmap mipmap,
                                                      int ordinal)
{
    void *first;
    TRY(mipmap_level(mipmap, 0, &first));
    return describe(needs, first, true, ordinal);
}
