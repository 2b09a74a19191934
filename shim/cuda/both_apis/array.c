/* Runtime and driver calls that report the size and alignment of the memory which an array with
 * deferred mapping requirements. */
#include "shim/device/memory_api/array.h"

#include "shim/cuda/both_apis/api.h"

typedef RUNTIME_OR_DRIVER(cudaArray_t, CUarray) api_array;
typedef RUNTIME_OR_DRIVER(cudaMipmappedArray_t, CUmipmappedArray) api_mipmap;
typedef RUNTIME_OR_DRIVER(struct cudaArrayMemoryRequirements,
                          CUDA_ARRAY_MEMORY_REQUIREMENTS) api_requirements;

static api_result get_requirements(api_requirements *requirements, const void *handle,
                                   bool in_mipmap, int ordinal)
{
    struct device *device;
    const struct array *array;
    TRY(device_get(ordinal, &device));
    TRY(array_enter(handle, &array));
    REQUIRE(requirements && array->span && array->in_mipmap == in_mipmap);
    *requirements = (api_requirements){.size = array->span, .alignment = ARRAY_TILE_BYTES};
    return result_of(STATUS_OK);
}

api_result ENTRY(cudaArrayGetMemoryRequirements,
                 cuArrayGetMemoryRequirements)(api_requirements *requirements, api_array array,
                                               int ordinal)
{
    return get_requirements(requirements, array, false, ordinal);
}

api_result ENTRY(cudaMipmappedArrayGetMemoryRequirements,
                 cuMipmappedArrayGetMemoryRequirements)(api_requirements *requirements,
                                                        api_mipmap mipmap, int ordinal)
{
    void *first;
    TRY(mipmap_level(mipmap, 0, &first));
    return get_requirements(requirements, first, true, ordinal);
}
