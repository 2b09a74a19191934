/* Tests the runtime's ways to launch a kernel, the limits on a launch, and the queries on a
 * kernel. */
#include "../harness.cuh"

#include <cooperative_groups.h>

__managed__ int results[4];

struct alignas(16) Wide {
    int values[500];
};

__global__ void add(char small, Wide wide, double real, int *to)
{
    *to = small + wide.values[499] + (int)real;
}

__global__ void store(int index, int value)
{
    results[index] = value * gridDim.x;
}

__global__ void __launch_bounds__(64) use_shared(int last)
{
    __shared__ volatile int fixed[256];
    extern __shared__ volatile int dynamic[];
    dynamic[last] = fixed[255] = 5;
    results[0] = dynamic[last] + fixed[255];
}

__global__ void count_twice()
{
    cooperative_groups::grid_group grid = cooperative_groups::this_grid();
    atomicAdd(&results[0], 1);
    grid.sync();
    if (results[0] == grid.size())
        atomicAdd(&results[1], 1);
}

__global__ void use_heap(size_t size)
{
    volatile char *block = (char *)malloc(size);
    if (block)
        block[size - 1] = 1;
    results[0] = block ? block[size - 1] : 0;
    free((void *)block);
}

static int result(int index)
{
    CUDA_OK(cudaDeviceSynchronize());
    return results[index];
}

TEST(arguments_are_laid_out_as_the_kernel_expects)
{
    char small = 1;
    Wide wide = {};
    wide.values[499] = 20;
    double real = 300;
    int *to = &results[1];
    add<<<1, 1>>>(small, wide, real, &results[0]);
    void *arguments[] = {&small, &wide, &real, &to};
    CUDA_OK(cudaLaunchKernel(add, 1, 1, arguments));
    EXPECT(result(0) == 321 && result(1) == 321);

    size_t offset, size;
    CUDA_OK(cudaFuncGetParamInfo((void *)add, 1, &offset, &size));
    EXPECT(offset == 16 && size == sizeof wide);
    EXPECT_EQ(cudaFuncGetParamInfo((void *)add, 4, &offset, &size), cudaErrorInvalidValue);
}

static int launch_inner()
{
    store<<<3, 1>>>(1, 1);
    return 1;
}

TEST(an_argument_may_launch_a_kernel)
{
    store<<<2, 1>>>(0, launch_inner());
    EXPECT(result(0) == 2 && result(1) == 3);
}

TEST(a_handle_and_a_configuration_launch_too)
{
    cudaKernel_t kernel;
    const char *name;
    CUDA_OK(cudaGetKernel(&kernel, store));
    CUDA_OK(cudaFuncGetName(&name, store));
    EXPECT(!strcmp(name, "_Z5storeii"));

    int index = 2, value = 7;
    void *arguments[] = {&index, &value};
    cudaLaunchAttribute priority = {.id = cudaLaunchAttributePriority};
    cudaLaunchConfig_t config = {.gridDim = 2, .blockDim = 1, .attrs = &priority, .numAttrs = 1};
    CUDA_OK(cudaLaunchKernelExC(&config, (void *)kernel, arguments));
    EXPECT_EQ(result(2), 14);
}

TEST(an_impossible_launch_runs_nothing_and_is_not_sticky)
{
    const dim3 shapes[][2] = {{0, 1},    {1, 0},          {{1, 65536}, 1}, {1u << 31, 1},
                              {1, 1025}, {1, {1, 1, 65}}, {1, {64, 32}}};
    results[0] = 0;
    for (auto &shape : shapes) {
        cudaGetLastError();
        store<<<shape[0], shape[1]>>>(0, 1);
        cudaError_t error = cudaGetLastError(); /* CUDA's releases differ in which error this is. */
        EXPECT(error == cudaErrorInvalidConfiguration || error == cudaErrorInvalidValue);
    }
    use_shared<<<1, 65, 4>>>(0);
    EXPECT(cudaGetLastError() != cudaSuccess);
    EXPECT_EQ(cudaLaunchKernel((void *)nullptr, 1, 1, nullptr, 0, 0),
              cudaErrorInvalidDeviceFunction);
    EXPECT_EQ(result(0), 0);
}

TEST(large_shared_memory_needs_an_opt_in)
{
    const auto dynamic_bytes = cudaFuncAttributeMaxDynamicSharedMemorySize;
    cudaFuncAttributes attributes;
    CUDA_OK(cudaFuncGetAttributes(&attributes, use_shared));
    EXPECT(attributes.sharedSizeBytes == 1024 && attributes.maxThreadsPerBlock == 64);
    EXPECT_EQ(attributes.maxDynamicSharedSizeBytes, 47 << 10);
    EXPECT_EQ(attributes.ptxVersion, 75);

    int size = 60 << 10;
    use_shared<<<1, 1, size>>>(size / 4 - 1);
    EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidValue);
    CUDA_OK(cudaFuncSetAttribute(use_shared, dynamic_bytes, size));
    use_shared<<<1, 1, size>>>(size / 4 - 1);
    CUDA_OK(cudaGetLastError());
    EXPECT_EQ(result(0), 10);
    EXPECT_EQ(cudaFuncSetAttribute(use_shared, dynamic_bytes, 1 << 20), cudaErrorInvalidValue);
}

static int blocks_that_fit(int threads, size_t shared_bytes)
{
    int blocks = -1;
    CUDA_OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, store, threads, shared_bytes));
    return blocks;
}

TEST(occupancy_follows_the_scarcest_resource)
{
    cudaDeviceProp device;
    CUDA_OK(cudaGetDeviceProperties(&device, 0));
    EXPECT_EQ(blocks_that_fit(1, 0), device.maxBlocksPerMultiProcessor);
    EXPECT_EQ(blocks_that_fit(225, 0), device.maxThreadsPerMultiProcessor / 256);
    EXPECT_EQ(blocks_that_fit(32, 1 << 20), 0);

    size_t shared_bytes;
    CUDA_OK(cudaOccupancyAvailableDynamicSMemPerBlock(&shared_bytes, store, 8, 32));
    EXPECT_EQ(blocks_that_fit(32, shared_bytes), 8);
    EXPECT_EQ(blocks_that_fit(32, shared_bytes + 1024), 7);

    int grid, block;
    CUDA_OK(cudaOccupancyMaxPotentialBlockSize(&grid, &block, store));
    EXPECT_EQ(grid * block, device.maxThreadsPerMultiProcessor * device.multiProcessorCount);
}

TEST(a_cooperative_grid_can_fill_the_device)
{
    int multiprocessors, each;
    CUDA_OK(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
    CUDA_OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, count_twice, 128, 0));
    int blocks = each * multiprocessors;
    results[0] = results[1] = 0;
    CUDA_OK(cudaLaunchCooperativeKernel(count_twice, blocks, 128, nullptr));
    EXPECT_EQ(result(1), blocks * 128);
    EXPECT_EQ(cudaLaunchCooperativeKernel(count_twice, blocks + 1, 128, nullptr),
              cudaErrorCooperativeLaunchTooLarge);
}

TEST(the_heap_has_the_size_that_was_asked_for)
{
    CUDA_OK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 32 << 20));
    for (int round = 0; round < 3; round++) {
        use_heap<<<1, 1>>>(16 << 20);
        EXPECT_EQ(result(0), 1);
    }
    use_heap<<<1, 1>>>(64 << 20);
    EXPECT_EQ(result(0), 0);
    EXPECT_EQ(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 64 << 20), cudaErrorInvalidValue);
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
