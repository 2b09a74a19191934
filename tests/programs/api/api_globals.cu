/* Tests that a global object can allocate device memory before main and free it afterwards, and
 * that the program's exit status is kept. */
// build:
// build: -cudart shared
// status: 7
// stdout: ^freed after main$
#include "../harness.cuh"

static struct Buffer {
    int *memory = nullptr;

    Buffer()
    {
        CUDA_OK(cudaMallocManaged(&memory, sizeof *memory));
    }

    ~Buffer()
    {
        cudaError_t error = cudaFree(memory);
        if (error == cudaSuccess || error == cudaErrorCudartUnloading)
            puts("freed after main");
    }
} buffer;

__global__ void store(int *to, int value)
{
    *to = value;
}

int main()
{
    store<<<1, 1>>>(buffer.memory, 7);
    return CUDA_OK(cudaDeviceSynchronize()) ? *buffer.memory : EXIT_FAILURE;
}
