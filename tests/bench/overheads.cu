/* Measures what accel-run costs apart from running kernels, and prints `name value` lines.
 *
 * usage: overheads small | launch | copy | grid BLOCKS */
#include "clock.h"
#include "must.cuh"

#include <math.h>
#include <stdio.h>
#include <string.h>

template <typename Work> static double best_ms(Work work)
{
    double best = INFINITY;
    for (int run = 0; run < 7; run++) {
        double start = now_ms();
        work();
        MUST(cudaDeviceSynchronize());
        best = fmin(best, now_ms() - start);
    }
    return best;
}

/* getrusage would also count the process that started this one. */
static void print_peak_memory()
{
    FILE *status = fopen("/proc/self/status", "r");
    if (!status)
        err(EXIT_FAILURE, "/proc/self/status");
    char line[256];
    for (long kib; fgets(line, sizeof line, status);)
        if (sscanf(line, "VmHWM: %ld", &kib) == 1)
            printf("peak_mb %f\n", kib * 1024 / 1e6);
    fclose(status);
}

__global__ void empty()
{
}

__global__ void store_index(int *out)
{
    out[threadIdx.x] = threadIdx.x;
}

/* Gives a grid of any size work to do, in a single word of memory. */
__global__ void count_blocks(unsigned *count)
{
    unsigned hash = blockIdx.x * blockDim.x + threadIdx.x + 1;
    for (int round = 0; round < 16; round++)
        hash = (hash ^ hash >> 15) * 0x2c1b3c6d;
    if (__syncthreads_and(hash != 0) && threadIdx.x == 0)
        atomicAdd(count, 1);
}

/* A minimal CUDA program. It is also run with no device, as the baseline. */
static void small_program()
{
    int host[256], *device;
    bool has_device = cudaMalloc(&device, sizeof host) == cudaSuccess;
    if (has_device) {
        store_index<<<1, 256>>>(device);
        MUST(cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost));
    }
    printf("computed %d\n", has_device && host[255] == 255);
}

static void launches()
{
    enum { COUNT = 100000 };
    double empty_ms = best_ms([] {
        for (int i = 0; i < COUNT; i++)
            empty<<<1, 1>>>();
    });
    int *device;
    MUST(cudaMalloc(&device, 32 * sizeof *device));
    double warp_ms = best_ms([=] {
        for (int i = 0; i < COUNT; i++)
            store_index<<<1, 32>>>(device);
    });
    MUST(cudaGetLastError());
    printf("empty_us %f\nwarp_us %f\n", empty_ms * 1e3 / COUNT, warp_ms * 1e3 / COUNT);
}

static void copies()
{
    const size_t size = 256 << 20;
    char *from = (char *)malloc(size), *to = (char *)malloc(size), *device;
    if (!from || !to)
        err(EXIT_FAILURE, "malloc");
    MUST(cudaMalloc(&device, size));
    memset(from, 1, size);

    printf("memcpy_ms %f\n", best_ms([=] { memcpy(to, from, size); }));
    memset(from, 2, size);
    printf("to_device_ms %f\n",
           best_ms([=] { MUST(cudaMemcpy(device, from, size, cudaMemcpyHostToDevice)); }));
    printf("to_host_ms %f\n",
           best_ms([=] { MUST(cudaMemcpy(to, device, size, cudaMemcpyDeviceToHost)); }));
    if (memcmp(to, from, size) != 0)
        errx(EXIT_FAILURE, "the copies changed the data");
}

static void grid(unsigned blocks)
{
    unsigned *count;
    MUST(cudaMallocManaged(&count, sizeof *count));
    auto launch = [=] {
        *count = 0;
        count_blocks<<<blocks, 256>>>(count);
    };
    for (double start = now_ms(); now_ms() - start < 400;)
        best_ms(launch);
    printf("ms %f\n", best_ms(launch));
    if (*count != blocks)
        errx(EXIT_FAILURE, "%u of %u blocks ran", *count, blocks);
}

int main(int argc, char **argv)
{
    const char *what = argc > 1 ? argv[1] : "";
    if (strcmp(what, "small") == 0)
        small_program();
    else if (strcmp(what, "launch") == 0)
        launches();
    else if (strcmp(what, "copy") == 0)
        copies();
    else if (strcmp(what, "grid") == 0 && argc == 3)
        grid(atoi(argv[2]));
    else
        errx(EXIT_FAILURE, "expected small, launch, copy or grid BLOCKS");
    print_peak_memory();
}
