/* The benchmark's CUDA backend, which runs each workload's kernel from kernels.cu through the
 * runtime. */
#include "bench.h"
#include "kernels.cu"
#include "must.cuh"

#include <string.h>

static const workload *loaded;
static const void *kernel;
static void *buffers[MAX_BUFFERS], *arguments[MAX_BUFFERS + MAX_SIZES];

static struct Cleanup {
    ~Cleanup()
    {
        for (void *buffer : buffers)
            cudaFree(buffer);
    }
} cleanup;

void backend_load(const workload *workload)
{
    loaded = workload;
#define SELECT(candidate)                        \
    if (strcmp(workload->name, #candidate) == 0) \
        kernel = (const void *)candidate;
    KERNELS(SELECT)

    int count = 0;
    for (; workload->buffers[count].words; count++) {
        MUST(cudaFree(buffers[count]));
        MUST(cudaMalloc(&buffers[count], workload->buffers[count].words * 4));
        arguments[count] = &buffers[count];
    }
    for (const int *size = workload->sizes; *size; size++)
        arguments[count++] = (void *)size;
}

void backend_write(int buffer, const void *data, size_t bytes)
{
    MUST(cudaMemcpy(buffers[buffer], data, bytes, cudaMemcpyHostToDevice));
}

void backend_read(int buffer, void *data, size_t bytes)
{
    MUST(cudaMemcpy(data, buffers[buffer], bytes, cudaMemcpyDeviceToHost));
}

void backend_run(void)
{
    dim3 grid(loaded->grid[0], loaded->grid[1]), block(loaded->block[0], loaded->block[1]);
    MUST(cudaLaunchKernel(kernel, grid, block, arguments));
    MUST(cudaDeviceSynchronize());
}
