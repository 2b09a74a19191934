/* Tests launches that need more registers or local memory than a GPU has, and errors that the
 * program never reads. The second build has no cubin for the device, and the third none at all, so
 * accel-run asks ptxas for the count of registers. */
// build: -arch=sm_80
// build: -Xcompiler -D__NV_LEGACY_LAUNCH
// build: -gencode arch=compute_80,code=compute_80
//
// run:
// run: -- bad_launch
// status: 99
// stderr: ^accel-run: the launch <<<\(1,1,1\), \(2048,1,1\), 0>>> of store\(int\*\) was rejected with cudaErrorInvalid\w+, and the program never read
// run: -- bad_launch bad_call read_error
// status: 99
// stderr: of store\(int\*\) was rejected
// run: -- bad_launch_in_a_thread read_error
// status: 99
// stderr: of store\(int\*\) was rejected
// run: -- bad_launch bad_launch read_error
// run: -- bad_launch peek_at_error
// run: -- bad_call bad_explicit_launch
//
// run: -- fault clean_up
// status: 99
// stderr: illegal address
// stderr: ^accel-run: a fault on the device was returned only by calls that free
// run: -- fault clean_up reset
// status: 99
// stderr: was reset before the program had read its fault
// run: -- fault clean_up read_error
// stderr: illegal address
// run: -- fault clean_up synchronize
// stderr: illegal address
#include "../kernels.cuh"

#include <pthread.h>

constexpr int VALUES = 60;

__device__ __forceinline__ void keep_many_values(double *p, int rounds)
{
    double a[VALUES];
#pragma unroll
    for (int k = 0; k < VALUES; k++)
        a[k] = p[k * 1024 + threadIdx.x];
#pragma unroll 1
    for (int round = 0; round < rounds; round++)
#pragma unroll
        for (int k = 0; k < VALUES; k++)
            a[k] = a[k] * a[(k + 7) % VALUES] + 1;
#pragma unroll
    for (int k = 0; k < VALUES; k++)
        p[k * 1024 + threadIdx.x] = a[k];
}

__global__ void heavy(double *p, int rounds)
{
    keep_many_values(p, rounds);
}

__global__ void __launch_bounds__(1024) bounded(double *p, int rounds)
{
    keep_many_values(p, rounds);
}

TEST(registers_limit_the_block)
{
    Managed<double> p(VALUES * 1024);
    cudaFuncAttributes attributes = ASK(cudaFuncAttributes, cudaFuncGetAttributes(&out, heavy));
    int most = attributes.maxThreadsPerBlock, grid, suggested;
    EXPECT(attributes.numRegs >= 2 * VALUES && most >= 256 && most <= 512);
    EXPECT_EQ(ASK(int, cudaOccupancyMaxActiveBlocksPerMultiprocessor(&out, heavy, most + 32, 0)),
              0);
    CUDA_OK(cudaOccupancyMaxPotentialBlockSize(&grid, &suggested, heavy));
    EXPECT_EQ(suggested, most);

    heavy<<<1, most + 32>>>(p, 1);
    EXPECT_EQ(cudaGetLastError(), cudaErrorLaunchOutOfResources);
    heavy<<<1, most>>>(p, 1);
    FINISH();
    EXPECT_EQ(p[most - 1], 1.0);
    bounded<<<1, 1024>>>(p, 1);
    FINISH();
    EXPECT_EQ(p[1023], 1.0);
}

template <int kibibytes> __global__ void with_local(int *out, int last)
{
    volatile int words[kibibytes * 256];
    words[last] = kibibytes;
    *out = words[last];
}

/* The device has 8 GiB, and room for 32,768 threads at once. */
TEST(local_memory_is_for_all_the_threads_that_fit)
{
    Managed<int> out(1);
    with_local<400><<<1, 1>>>(out, 7);
    EXPECT_EQ(cudaGetLastError(), cudaErrorMemoryAllocation);
    void *most = ASK(void *, cudaMalloc(&out, 7ULL << 30));
    with_local<100><<<1, 1>>>(out, 7);
    EXPECT_EQ(cudaGetLastError(), cudaErrorMemoryAllocation);
    CUDA_OK(cudaFree(most));
    with_local<100><<<1, 1>>>(out, 7);
    FINISH();
    EXPECT_EQ(out[0], 100);

    /* The local memory of a kernel that has run stays reserved. */
    size_t available, total;
    CUDA_OK(cudaMemGetInfo(&available, &total));
    most = ASK(void *, cudaMalloc(&out, available - (64 << 20)));
    with_local<100><<<1, 1>>>(out, 7);
    FINISH();
    CUDA_OK(cudaFree(most));
    EXPECT_EQ(cudaDeviceSetLimit(cudaLimitStackSize, 400 << 10), cudaErrorMemoryAllocation);
    EXPECT_EQ(cudaGetLastError(), cudaErrorMemoryAllocation);
}

/* Steps that the `run` lines at the top combine. */

__global__ void store(int *p)
{
    *p = 1;
}

SCENARIO(bad_launch)
{
    store<<<1, 2048>>>(nullptr);
    CUDA_OK(cudaDeviceSynchronize());
}

SCENARIO(bad_launch_in_a_thread)
{
    pthread_t thread;
    pthread_create(
        &thread, nullptr, [](void *) -> void * { return test_bad_launch(), nullptr; }, nullptr);
    pthread_join(thread, nullptr);
}

SCENARIO(bad_explicit_launch)
{
    int *p = nullptr;
    void *arguments[] = {&p};
    EXPECT(cudaLaunchKernel((void *)store, 1, 2048, arguments, 0, nullptr) != cudaSuccess);
}

SCENARIO(bad_call)
{
    EXPECT_EQ(cudaSetDevice(99), cudaErrorInvalidDevice);
}

SCENARIO(read_error)
{
    cudaGetLastError();
}

SCENARIO(peek_at_error)
{
    EXPECT(cudaPeekAtLastError() != cudaSuccess);
}

static void *memory;
static cudaStream_t stream;

SCENARIO(fault)
{
    CUDA_OK(cudaMalloc(&memory, 4));
    CUDA_OK(cudaStreamCreate(&stream));
    store<<<1, 1>>>(nullptr);
}

SCENARIO(clean_up)
{
    EXPECT_EQ(cudaFree(memory), cudaErrorIllegalAddress);
    store<<<1, 1>>>(nullptr);
    cudaStreamDestroy(stream);
}

SCENARIO(reset)
{
    CUDA_OK(cudaDeviceReset());
}

SCENARIO(synchronize)
{
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
