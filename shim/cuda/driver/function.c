/* Driver calls that query and configure kernels (cuFunc* and cuKernel*): attributes, parameters,
 * cache preferences and occupancy. */
#include "shim/cuda/driver/common.h"
#include "shim/device/code/registers.h"
#include "shim/device/launch/kernel_attributes.h"
#include "shim/device/launch/occupancy.h"
#include "shim/device/properties.h"

static CUresult acquire_on(const void *function, CUdevice ordinal, struct loaded_kernel **kernel)
{
    struct device *device;
    TRY(device_get(ordinal, &device));
    return result_of(function_acquire(function, device, kernel));
}

static CUresult acquire(const void *function, struct loaded_kernel **kernel)
{
    struct device *device;
    TRY(driver_device(&device));
    return result_of(function_acquire(function, device, kernel));
}

CUresult drv_cuFuncLoad(CUfunction function)
{
    SCOPED_KERNEL kernel = NULL;
    return acquire(function, &kernel);
}

/* The query loads the function, so the answer is always that it is loaded. */
CUresult drv_cuFuncIsLoaded(CUfunctionLoadingState *state, CUfunction function)
{
    REQUIRE(state);
    TRY(drv_cuFuncLoad(function));
    *state = CU_FUNCTION_LOADING_STATE_LOADED;
    return CUDA_SUCCESS;
}

CUresult drv_cuFuncGetName(const char **name, CUfunction function)
{
    REQUIRE(name && function);
    *name = function_name(function);
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult drv_cuKernelGetName(const char **name, CUkernel kernel)
{
    return drv_cuFuncGetName(name, (CUfunction)kernel);
}

CUresult drv_cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size)
{
    SCOPED_KERNEL kernel = NULL;
    TRY(acquire(function, &kernel));
    return result_of(kernel_parameter(kernel, index, offset, size));
}

CUresult drv_cuKernelGetParamInfo(CUkernel function, size_t index, size_t *offset, size_t *size)
{
    SCOPED_KERNEL kernel = NULL;
    TRY(acquire_on(function, 0, &kernel));
    return result_of(kernel_parameter(kernel, index, offset, size));
}

CUresult drv_cuFuncGetParamCount(CUfunction function, size_t *count)
{
    SCOPED_KERNEL kernel = NULL;
    REQUIRE(count);
    TRY(acquire(function, &kernel));
    *count = kernel->info->param_count;
    return CUDA_SUCCESS;
}

CUresult drv_cuKernelGetParamCount(CUkernel function, size_t *count)
{
    SCOPED_KERNEL kernel = NULL;
    REQUIRE(count);
    TRY(acquire_on(function, 0, &kernel));
    *count = kernel->info->param_count;
    return CUDA_SUCCESS;
}

CUresult drv_cuKernelGetAttribute(int *value, CUfunction_attribute attribute, CUkernel function,
                                  CUdevice ordinal)
{
    SCOPED_KERNEL kernel = NULL;
    REQUIRE(value && attribute < CU_FUNC_ATTRIBUTE_MAX);
    TRY(acquire_on(function, ordinal, &kernel));
    *value = kernel_attribute(kernel, (enum kernel_attribute)attribute);
    return CUDA_SUCCESS;
}

CUresult drv_cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function)
{
    CUdevice ordinal;
    TRY(drv_cuCtxGetDevice(&ordinal));
    return drv_cuKernelGetAttribute(value, attribute, (CUkernel)function, ordinal);
}

CUresult drv_cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel function,
                                  CUdevice ordinal)
{
    SCOPED_KERNEL kernel = NULL;
    TRY(acquire_on(function, ordinal, &kernel));
    return result_of(kernel_set_attribute(kernel, (enum kernel_attribute)attribute, value));
}

CUresult drv_cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value)
{
    CUdevice ordinal;
    TRY(drv_cuCtxGetDevice(&ordinal));
    return drv_cuKernelSetAttribute(attribute, value, (CUkernel)function, ordinal);
}

/* The next three calls set preferences, which CUDA is free to ignore and a program cannot read
 * back. */

CUresult drv_cuKernelSetCacheConfig(CUkernel function, CUfunc_cache config, CUdevice ordinal)
{
    SCOPED_KERNEL kernel = NULL;
    REQUIRE(config <= CU_FUNC_CACHE_PREFER_EQUAL);
    TRY(acquire_on(function, ordinal, &kernel));
    kernel->cache_config = (int)config;
    return CUDA_SUCCESS;
}

CUresult drv_cuFuncSetCacheConfig(CUfunction function, CUfunc_cache config)
{
    struct device *device;
    TRY(driver_device(&device));
    return drv_cuKernelSetCacheConfig((CUkernel)function, config, device->ordinal);
}

CUresult drv_cuFuncSetSharedMemConfig(CUfunction function, CUsharedconfig config)
{
    REQUIRE(config <= CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE);
    return drv_cuFuncLoad(function);
}

/* Occupancy. */

CUresult drv_cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, CUfunction function,
                                                                  int threads, size_t shared_bytes,
                                                                  unsigned flags)
{
    SCOPED_KERNEL kernel = NULL;
    REQUIRE(blocks && threads > 0 && only_flags(flags, CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE));
    TRY(acquire(function, &kernel));
    *blocks = (int)occupancy_blocks(kernel, (uint32_t)threads, shared_bytes);
    return CUDA_SUCCESS;
}

CUresult drv_cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function,
                                                         int threads, size_t shared_bytes)
{
    return drv_cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
        blocks, function, threads, shared_bytes, CU_OCCUPANCY_DEFAULT);
}

CUresult drv_cuOccupancyAvailableDynamicSMemPerBlock(size_t *shared_bytes, CUfunction function,
                                                     int blocks, int threads)
{
    SCOPED_KERNEL kernel = NULL;
    REQUIRE(shared_bytes && blocks > 0 && threads > 0);
    TRY(acquire(function, &kernel));
    return result_of(
        occupancy_shared_bytes(kernel, (uint32_t)threads, (uint32_t)blocks, shared_bytes));
}

/* Chooses the largest of the block sizes that keep the most threads resident. */
CUresult drv_cuOccupancyMaxPotentialBlockSizeWithFlags(int *best_grid, int *best_block,
                                                       CUfunction function,
                                                       CUoccupancyB2DSize shared_bytes_for,
                                                       size_t shared_bytes, int limit,
                                                       unsigned flags)
{
    SCOPED_KERNEL kernel = NULL;
    REQUIRE(best_grid && best_block && limit >= 0);
    REQUIRE(only_flags(flags, CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE));
    TRY(acquire(function, &kernel));
    int most = (int)kernel_max_threads(kernel);
    *best_grid = *best_block = 0;
    for (int threads = limit ? MIN(limit, most) : most; threads > 0;
         threads = (threads - 1) / WARP_SIZE * WARP_SIZE) {
        size_t bytes = shared_bytes_for ? shared_bytes_for(threads) : shared_bytes;
        int grid = MULTIPROCESSORS * (int)occupancy_blocks(kernel, (uint32_t)threads, bytes);
        if (grid * threads > *best_grid * *best_block) {
            *best_grid = grid;
            *best_block = threads;
        }
    }
    return CUDA_SUCCESS;
}

CUresult drv_cuOccupancyMaxPotentialBlockSize(int *grid, int *block, CUfunction function,
                                              CUoccupancyB2DSize shared_bytes_for,
                                              size_t shared_bytes, int limit)
{
    return drv_cuOccupancyMaxPotentialBlockSizeWithFlags(grid, block, function, shared_bytes_for,
                                                         shared_bytes, limit, CU_OCCUPANCY_DEFAULT);
}
