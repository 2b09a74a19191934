/* Runtime calls that query and configure kernels: attributes, parameters, cache preferences and
 * occupancy. */
#include "shim/cuda/runtime/common.h"
#include "shim/device/code/registers.h"
#include "shim/device/enter.h"
#include "shim/device/launch/cluster.h"
#include "shim/device/launch/kernel_attributes.h"
#include "shim/device/launch/occupancy.h"
#include "shim/device/properties.h"

static cudaError_t acquire(const void *stub, struct loaded_kernel **kernel)
{
    struct device *device;
    const void *function;
    TRY(device_enter(&device));
    TRY(registry_function(stub, &function));
    return result_of(function_acquire(function, device, kernel));
}

cudaError_t rt_cudaGetKernel(cudaKernel_t *kernel, const void *stub)
{
    const void *function;
    REQUIRE(kernel);
    TRY(registry_function(stub, &function));
    *kernel = (cudaKernel_t)function;
    return cudaSuccess;
}

cudaError_t rt_cudaFuncGetName(const char **name, const void *stub)
{
    const void *function;
    REQUIRE(name);
    TRY(registry_function(stub, &function));
    *name = function_name(function);
    return cudaSuccess;
}

cudaError_t rt_cudaFuncGetParamInfo(const void *stub, size_t index, size_t *offset, size_t *size)
{
    SCOPED_KERNEL kernel = NULL;
    TRY(acquire(stub, &kernel));
    return result_of(kernel_parameter(kernel, index, offset, size));
}

#if CUDART_VERSION >= 13000
cudaError_t rt_cudaFuncGetParamCount(const void *stub, size_t *count)
{
    SCOPED_KERNEL kernel = NULL;
    REQUIRE(count);
    TRY(acquire(stub, &kernel));
    *count = kernel->info->param_count;
    return cudaSuccess;
}
#endif

cudaError_t rt_cudaFuncGetAttributes(struct cudaFuncAttributes *attributes, const void *stub)
{
    SCOPED_KERNEL kernel = NULL;
    REQUIRE(attributes);
    TRY(acquire(stub, &kernel));
    const struct kernel_info *info = kernel->info;
    struct extent cluster = cluster_required(kernel);
    *attributes = (struct cudaFuncAttributes){
        .sharedSizeBytes = info->shared_bytes,
        .constSizeBytes = info->constant_bytes,
        .localSizeBytes = info->local_bytes,
        .maxThreadsPerBlock = (int)kernel_max_threads(kernel),
        .numRegs = (int)kernel_registers(kernel),
        .ptxVersion = (int)info->target, /* CUB chooses its tuning by this number */
        .binaryVersion = (int)compute_capability(),
        .maxDynamicSharedSizeBytes = (int)kernel->max_dynamic_shared_bytes,
        .preferredShmemCarveout = kernel->shared_carveout,
        .clusterDimMustBeSet = info->needs_cluster,
        .requiredClusterWidth = (int)cluster.x,
        .requiredClusterHeight = (int)cluster.y,
        .requiredClusterDepth = (int)cluster.z,
        .clusterSchedulingPolicyPreference = kernel->cluster_scheduling,
        .nonPortableClusterSizeAllowed = kernel->allows_large_clusters,
    };
    return cudaSuccess;
}

cudaError_t rt_cudaFuncSetAttribute(const void *stub, enum cudaFuncAttribute attribute, int value)
{
    SCOPED_KERNEL kernel = NULL;
    TRY(acquire(stub, &kernel));
    return result_of(kernel_set_attribute(kernel, (enum kernel_attribute)attribute, value));
}

/* The next two calls set preferences, which CUDA is free to ignore and a program cannot read
 * back. */

cudaError_t rt_cudaFuncSetCacheConfig(const void *stub, enum cudaFuncCache config)
{
    struct device *device;
    const void *function;
    REQUIRE(config <= cudaFuncCachePreferEqual);
    TRY(registry_function(stub, &function));
    TRY(device_current(&device));
    return result_of(function_prefer_cache(function, device, (int)config));
}

cudaError_t rt_cudaFuncSetSharedMemConfig(const void *stub, enum cudaSharedMemConfig config)
{
    const void *function;
    REQUIRE(config <= cudaSharedMemBankSizeEightByte);
    return registry_function(stub, &function);
}

cudaError_t rt_cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, const void *stub,
                                                                      int threads,
                                                                      size_t shared_bytes,
                                                                      unsigned flags)
{
    SCOPED_KERNEL kernel = NULL;
    REQUIRE(blocks && threads > 0 && only_flags(flags, cudaOccupancyDisableCachingOverride));
    TRY(acquire(stub, &kernel));
    *blocks = (int)occupancy_blocks(kernel, (uint32_t)threads, shared_bytes);
    return cudaSuccess;
}

cudaError_t rt_cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *stub,
                                                             int threads, size_t shared_bytes)
{
    return rt_cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
        blocks, stub, threads, shared_bytes, cudaOccupancyDefault);
}

cudaError_t rt_cudaOccupancyAvailableDynamicSMemPerBlock(size_t *shared_bytes, const void *stub,
                                                         int blocks, int threads)
{
    SCOPED_KERNEL kernel = NULL;
    REQUIRE(shared_bytes && blocks > 0 && threads > 0);
    TRY(acquire(stub, &kernel));
    return result_of(
        occupancy_shared_bytes(kernel, (uint32_t)threads, (uint32_t)blocks, shared_bytes));
}

static cudaError_t query_clusters(__typeof__(cluster_largest) *query, int *answer, const void *stub,
                                  const cudaLaunchConfig_t *config)
{
    SCOPED_KERNEL kernel = NULL;
    struct launch_request request;
    REQUIRE(answer);
    TRY(read_launch_config(config, &request));
    TRY(acquire(stub, &kernel));
    return result_of(query(kernel, &request, answer));
}

cudaError_t rt_cudaOccupancyMaxPotentialClusterSize(int *blocks, const void *stub,
                                                    const cudaLaunchConfig_t *config)
{
    return query_clusters(cluster_largest, blocks, stub, config);
}

cudaError_t rt_cudaOccupancyMaxActiveClusters(int *clusters, const void *stub,
                                              const cudaLaunchConfig_t *config)
{
    return query_clusters(cluster_occupancy, clusters, stub, config);
}
