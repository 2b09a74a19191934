/* Tests dynamic parallelism: kernels that launch kernels, and make other calls of the device
 * runtime. */
// build: -O3 -rdc=true -arch=sm_80 -lcudadevrt
// run:
// run: -- child_faults
// stderr: kernel poke.*illegal address 0x10
#include "../harness.cuh"

__managed__ int trail[16], steps, answers[8];

__global__ void mark(int what)
{
    trail[steps++] = what;
}

__global__ void branch(int what)
{
    trail[steps++] = what;
    mark<<<1, 1, 0, cudaStreamTailLaunch>>>(what + 2);
    mark<<<1, 1>>>(what + 1);
}

__global__ void root()
{
    cudaStream_t stream;
    cudaEvent_t event;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
    branch<<<1, 1, 0, cudaStreamTailLaunch>>>(6);
    mark<<<1, 1, 0, cudaStreamTailLaunch>>>(9);
    branch<<<1, 1>>>(0);
    cudaEventRecord(event);
    cudaStreamWaitEvent(stream, event, 0);
    branch<<<1, 1, 0, stream>>>(3);
    cudaStreamDestroy(stream);
    cudaEventDestroy(event);
    answers[0] = cudaGetLastError();
}

TEST(children_run_in_stream_order_and_tails_last)
{
    root<<<1, 1>>>();
    mark<<<1, 1>>>(10);
    CUDA_OK(cudaDeviceSynchronize());
    EXPECT_EQ(answers[0], 0);
    EXPECT_EQ(steps, 11);
    EXPECT_EACH(i, 11, trail[i], i);
}

__global__ void count_down(int left)
{
    steps++;
    if (left > 1)
        count_down<<<1, 1, 0, cudaStreamTailLaunch>>>(left - 1);
}

TEST(a_chain_of_tail_launches_can_be_long)
{
    steps = 0;
    count_down<<<1, 1>>>(20000);
    CUDA_OK(cudaDeviceSynchronize());
    EXPECT_EQ(steps, 20000);
}

__global__ void add(char small, double large)
{
    extern __shared__ int scratch[];
    scratch[threadIdx.x] = small + (int)large;
    __syncthreads();
    atomicAdd(&steps, scratch[blockDim.x - 1 - threadIdx.x]);
}

__global__ void fan_out()
{
    add<<<dim3(2, 3), 5, 5 * sizeof(int), cudaStreamFireAndForget>>>(threadIdx.x, 100.5);
}

TEST(every_thread_can_launch)
{
    steps = 0;
    fan_out<<<7, 40>>>();
    CUDA_OK(cudaDeviceSynchronize());
    EXPECT_EQ(steps, 7 * 30 * (40 * 100 + 39 * 40 / 2));
}

__global__ void release(void *block)
{
    answers[1] = cudaFree(block);
    answers[2] = cudaFree(block);
}

__global__ void move_memory()
{
    void *block;
    answers[0] = cudaMalloc(&block, 64);
    cudaMemsetAsync(trail, 0, sizeof trail);
    cudaMemsetAsync(block, 1, 64);
    cudaMemcpyAsync(trail, block, 4, cudaMemcpyDeviceToDevice);
    cudaMemcpy2DAsync(trail + 2, 8, block, 4, 4, 7, cudaMemcpyDeviceToDevice);
    answers[3] = cudaMemsetAsync((void *)16, 0, 4);
    release<<<1, 1>>>(block);
}

TEST(copies_and_fills)
{
    move_memory<<<1, 1>>>();
    CUDA_OK(cudaDeviceSynchronize());
    EXPECT_EACH(i, 16, trail[i], i % 2 ? 0 : 0x01010101);
    EXPECT_EACH(i, 4, answers[i], i < 2 ? cudaSuccess : cudaErrorInvalidValue);
}

__global__ void make_mistake()
{
    mark<<<1, threadIdx.x ? 2000 : 1>>>(0);
    answers[threadIdx.x] = cudaPeekAtLastError();
    answers[2 + threadIdx.x] = cudaGetLastError();
    answers[4 + threadIdx.x] = cudaGetLastError();
}

TEST(each_thread_has_its_own_last_error)
{
    steps = 0;
    make_mistake<<<1, 2>>>();
    CUDA_OK(cudaDeviceSynchronize());
    EXPECT_EQ(steps, 1);
    EXPECT_EACH(i, 6, answers[i], i == 1 || i == 3 ? cudaErrorInvalidConfiguration : cudaSuccess);
}

__global__ void ask()
{
    size_t stack;
    cudaGetDevice(&answers[0]);
    cudaGetDeviceCount(&answers[1]);
    cudaDeviceGetAttribute(&answers[2], cudaDevAttrComputeCapabilityMajor, 0);
    cudaDeviceGetLimit(&stack, cudaLimitStackSize);
    answers[3] = (int)stack;
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&answers[4], (void *)mark, 1024, 0);
    answers[5] = cudaGetErrorName(cudaErrorInvalidValue)[9];
}

TEST(queries)
{
    const int expected[] = {0, 1, 8, 1024, 2, 'I'};
    ask<<<1, 1>>>();
    CUDA_OK(cudaDeviceSynchronize());
    EXPECT_EACH(i, 6, answers[i], expected[i]);
}

__global__ void poke(int *where)
{
    *where = 1;
}

__global__ void launch_poke()
{
    poke<<<1, 1>>>((int *)16);
    mark<<<1, 1>>>(0);
}

SCENARIO(child_faults)
{
    launch_poke<<<1, 1>>>();
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
    EXPECT_EQ(steps, 0);
}

/* The runtime's own grid barrier, which is what numba-cuda calls. */
__global__ void pass_round(int *cells)
{
    unsigned long long grid = cudaCGGetIntrinsicHandle(cudaCGScopeGrid);
    int i = (blockIdx.y * 3 + blockIdx.x) * 40 + threadIdx.y * 8 + threadIdx.x, value = i;
    for (int round = 0; round < 3; round++) {
        cells[i] = value;
        cudaCGSynchronize(grid, 0);
        value = cells[(i + 50) % 240];
        cudaCGSynchronize(grid, 0);
    }
    cells[i] = value;
}

TEST(the_runtime_synchronises_a_cooperative_grid)
{
    int *cells;
    CUDA_OK(cudaMallocManaged(&cells, 240 * sizeof *cells));
    void *arguments[] = {&cells};
    CUDA_OK(cudaLaunchCooperativeKernel(pass_round, dim3(3, 2), dim3(8, 5), arguments));
    CUDA_OK(cudaDeviceSynchronize());
    EXPECT_EACH(i, 240, cells[i], (int)(i + 150) % 240);
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
