/* Tests the occupancy queries against the toolkit's own calculator, over a grid of cases for each
 * compute capability. */
// build: -arch=compute_75
// run: --arch sm_75 --
// run: --arch sm_80 --
// run: --arch sm_86 --
// run: --arch sm_87 --
// run: --arch sm_88 --
// run: --arch sm_89 --
// run: --arch sm_90 --
// run: --arch sm_100 --
// run: --arch sm_103 --
// run: --arch sm_110 --
// run: --arch sm_120 --
#include "../harness.cuh"

#include <cuda_occupancy.h>

__global__ void plain(int *out)
{
    *out = 1;
}

__global__ void with_static_shared(int *out)
{
    __shared__ volatile int values[1250];
    values[*out] = 1;
    *out = values[0];
}

__global__ void with_many_registers(volatile float *values)
{
    float held[100];
#pragma unroll
    for (int i = 0; i < 100; i++)
        held[i] = values[i];
#pragma unroll
    for (int i = 0; i < 100; i++)
        values[99 - i] = held[i];
}

static int blocks_of(const void *kernel, int threads, size_t bytes)
{
    return ASK(int, cudaOccupancyMaxActiveBlocksPerMultiprocessor(&out, kernel, threads, bytes));
}

static bool agrees(const void *kernel, const cudaDeviceProp &properties, cudaOccDeviceState state)
{
    cudaOccDeviceProp device(properties);
    cudaOccFuncAttributes function(ASK(cudaFuncAttributes, cudaFuncGetAttributes(&out, kernel)));
    for (int threads : {1, 32, 33, 96, 256, 416, 640, 1024}) {
        for (size_t bytes : {0, 1, 129, 2100, 7168, 8200, 20000, 33000, 49152, 70000, 120000}) {
            cudaOccResult result =
                ASK(cudaOccResult, (int)cudaOccMaxActiveBlocksPerMultiprocessor(
                                       &out, &device, &function, &state, threads, bytes));
            if (!EXPECT_EQ(blocks_of(kernel, threads, bytes),
                           result.activeBlocksPerMultiprocessor)) {
                fprintf(stderr, "    %d threads, %zu bytes, carveout %d, cache configuration %d\n",
                        threads, bytes, state.carveoutConfig, state.cacheConfig);
                return false;
            }
        }
    }
    /* The calculator is no oracle for available shared memory: it leaves out each block's reserved
     * bytes, so its answer does not fit. */
    for (int blocks = 1; blocks <= blocks_of(kernel, 64, 0); blocks++) {
        size_t bytes =
            ASK(size_t, cudaOccupancyAvailableDynamicSMemPerBlock(&out, kernel, blocks, 64));
        if (!EXPECT(blocks_of(kernel, 64, bytes) >= blocks &&
                    blocks_of(kernel, 64, bytes + 1) < blocks))
            return false;
    }
    return true;
}

static void compare_preferences(const void *kernel, const cudaDeviceProp &device)
{
    cudaOccDeviceState state;
    for (int carveout : {0, 3, 10, 25, 50, 70, 85, 100, -1}) {
        CUDA_OK(
            cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout, carveout));
        state.carveoutConfig = carveout;
        for (int config = 3; config >= 0; config--) {
            CUDA_OK(cudaFuncSetCacheConfig(kernel, (cudaFuncCache)config));
            state.cacheConfig = (cudaOccCacheConfig)config;
            if (!agrees(kernel, device, state))
                return;
        }
    }
    CUDA_OK(cudaDeviceSetCacheConfig(cudaFuncCachePreferEqual));
    state.cacheConfig = CACHE_PREFER_EQUAL;
    agrees(kernel, device, state);
    CUDA_OK(cudaDeviceSetCacheConfig(cudaFuncCachePreferNone));
}

TEST(blocks_are_as_the_calculator_has_them)
{
    cudaDeviceProp device = ASK(cudaDeviceProp, cudaGetDeviceProperties(&out, 0));
    for (const void *kernel :
         {(void *)plain, (void *)with_static_shared, (void *)with_many_registers}) {
        compare_preferences(kernel, device);
        size_t own = ASK(cudaFuncAttributes, cudaFuncGetAttributes(&out, kernel)).sharedSizeBytes;
        CUDA_OK(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                     device.sharedMemPerBlockOptin - own));
        compare_preferences(kernel, device);
    }
}

TEST(the_cluster_policy_reads_back)
{
    CUDA_OK(cudaFuncSetAttribute(plain, cudaFuncAttributeClusterSchedulingPolicyPreference,
                                 cudaClusterSchedulingPolicySpread));
    EXPECT_EQ(ASK(cudaFuncAttributes, cudaFuncGetAttributes(&out, plain))
                  .clusterSchedulingPolicyPreference,
              cudaClusterSchedulingPolicySpread);
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
