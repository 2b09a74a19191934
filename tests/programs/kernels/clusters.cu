/* Tests launches of thread block clusters, and the shared memory that a cluster's blocks can all
 * reach. */
// build: -O3 -arch=sm_90
#include <cooperative_groups.h>

#include "../harness.cuh"

__managed__ unsigned sums[32];

/* Each block gives the sum of the numbers of all its cluster's threads. */
__device__ void add_up()
{
    __shared__ unsigned sum;
    cooperative_groups::cluster_group cluster = cooperative_groups::this_cluster();
    sum = 0;
    cluster.sync();
    for (unsigned rank = 0; rank < cluster.num_blocks(); rank++)
        atomicAdd(cluster.map_shared_rank(&sum, rank), blockIdx.x * blockDim.x + threadIdx.x);
    cluster.sync();
    sums[blockIdx.x] = sum;
}

__global__ void any_size()
{
    add_up();
}

__global__ void __cluster_dims__(4, 1, 1) in_fours()
{
    add_up();
}

struct Launch : cudaLaunchConfig_t {
    cudaLaunchAttribute cluster = {cudaLaunchAttributeClusterDimension};

    explicit Launch(unsigned blocks) : cudaLaunchConfig_t{32, 64, 0, nullptr, &cluster, 1}
    {
        cluster.val.clusterDim = {blocks, 1, 1};
    }
};

static cudaError_t launch(void (*kernel)(), const Launch &config)
{
    cudaLaunchKernelEx(&config, kernel);
    return cudaGetLastError();
}

static void expect_clusters_of(unsigned blocks)
{
    CUDA_OK(cudaDeviceSynchronize());
    unsigned threads = blocks * 64;
    EXPECT_EACH(i, 32, sums[i], i / blocks * threads * threads + threads * (threads - 1) / 2);
}

TEST(the_device_has_clusters)
{
    cudaDeviceProp properties;
    CUDA_OK(cudaGetDeviceProperties(&properties, 0));
    EXPECT(properties.clusterLaunch);
}

TEST(the_kernel_can_fix_the_size)
{
    cudaFuncAttributes attributes;
    CUDA_OK(cudaFuncGetAttributes(&attributes, in_fours));
    EXPECT_EQ(attributes.requiredClusterWidth, 4);
    in_fours<<<32, 64>>>();
    expect_clusters_of(4);
    in_fours<<<30, 64>>>();
    EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidClusterSize);
    EXPECT_EQ(launch(in_fours, Launch(2)), cudaErrorInvalidClusterSize);
}

TEST(the_launch_can_choose_the_size)
{
    any_size<<<32, 64>>>();
    expect_clusters_of(1);
    CUDA_OK(launch(any_size, Launch(8)));
    expect_clusters_of(8);
}

TEST(large_clusters_must_be_allowed)
{
    Launch large(16);
    int count;
    EXPECT_EQ(launch(any_size, large), cudaErrorInvalidClusterSize);
    CUDA_OK(cudaOccupancyMaxPotentialClusterSize(&count, any_size, &large));
    EXPECT_EQ(count, 8);
    CUDA_OK(cudaFuncSetAttribute(any_size, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
    CUDA_OK(launch(any_size, large));
    expect_clusters_of(16);

    int blocks;
    CUDA_OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, any_size, 64, 0));
    CUDA_OK(cudaOccupancyMaxActiveClusters(&count, any_size, &large));
    EXPECT_EQ(count, blocks); /* there are 16 multiprocessors */
}

TEST(an_attribute_can_fix_the_size)
{
    CUDA_OK(cudaFuncSetAttribute(any_size, cudaFuncAttributeRequiredClusterWidth, 2));
    CUDA_OK(cudaFuncSetAttribute(any_size, cudaFuncAttributeRequiredClusterHeight, 1));
    CUDA_OK(cudaFuncSetAttribute(any_size, cudaFuncAttributeRequiredClusterDepth, 1));
    any_size<<<32, 64>>>();
    expect_clusters_of(2);
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
