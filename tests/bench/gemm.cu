/* A benchmark of cuBLAS's matrix products, against a direct call of OpenBLAS, and alternating with
 * a kernel. */
#include "clock.h"
#include "must.cuh"

#include <cublas_v2.h>
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

__global__ void churn(float *values)
{
    float &value = values[blockIdx.x * blockDim.x + threadIdx.x], x = value;
    for (int i = 0; i < 500; i++)
        x = x * 0.5f + 1;
    value = x;
}

static void must(cublasStatus_t status)
{
    if (status)
        errx(EXIT_FAILURE, "%s", cublasGetStatusName(status));
}

/* A matrix of small integers, on which every type's arithmetic is exact. */
template <typename T> static T *filled(int n)
{
    T *values;
    MUST(cudaMallocManaged(&values, sizeof(T) * n * n));
    srand(1);
    for (int i = 0; i < n * n; i++)
        values[i] = rand() % 3 - 1;
    return values;
}

struct Timer {
    const char *name;
    double best = INFINITY;

    template <typename Work> void time(Work work)
    {
        work(); /* this call wakes the threads */
        double start = now_ms();
        work();
        MUST(cudaDeviceSynchronize());
        best = fmin(best, now_ms() - start);
    }

    ~Timer()
    {
        printf("%s %f\n", name, best);
    }
};

int main(int, char **argv)
{
    const int n = atoi(argv[1]), runs = atoi(argv[2]);
    const float one = 1, zero = 0;
    const cublasOperation_t N = CUBLAS_OP_N;
    void *openblas = dlopen("libopenblas.so.0", RTLD_NOW);
    if (!openblas)
        errx(EXIT_FAILURE, "%s", dlerror());
    auto sgemm = (void (*)(const char *, ...))dlsym(openblas, "sgemm_");

    cublasHandle_t handle;
    must(cublasCreate(&handle));
    float *a = filled<float>(n), *c = filled<float>(n), *expected = filled<float>(n);
    __half *half_a = filled<__half>(n), *half_c = filled<__half>(n);
    Timer direct{"direct_ms"}, single{"single_ms"}, half{"half_ms"};
    for (int run = 0; run < runs; run++) {
        direct.time([&] { sgemm("N", "N", &n, &n, &n, &one, a, &n, a, &n, &zero, expected, &n); });
        usleep(150000); /* wait until OpenBLAS's threads have stopped spinning */
        half.time([&] {
            must(cublasGemmEx(handle, N, N, n, n, n, &one, half_a, CUDA_R_16F, n, half_a,
                              CUDA_R_16F, n, &zero, half_c, CUDA_R_16F, n, CUBLAS_COMPUTE_32F,
                              CUBLAS_GEMM_DEFAULT));
        });
        single.time(
            [&] { must(cublasSgemm(handle, N, N, n, n, n, &one, a, n, a, n, &zero, c, n)); });
    }
    for (int i = 0; i < n * n; i++)
        if (c[i] != expected[i] || (float)half_c[i] != expected[i])
            errx(EXIT_FAILURE, "cuBLAS and OpenBLAS disagree");

    /* gemm runs on accel-run's threads and syrk on OpenBLAS's. Threads that stay busy after a call
     * slow the next one. */
    const int side = min(n, 512), rounds = 20;
    auto step = [&](int which) {
        if (which == 0)
            must(cublasSgemm(handle, N, N, side, side, side, &one, a, n, a, n, &zero, c, n));
        else if (which == 1)
            must(cublasSsyrk(handle, CUBLAS_FILL_MODE_LOWER, N, side, side, &one, a, n, &zero, c,
                             n));
        else
            churn<<<side * side / 256, 256>>>(expected);
    };
    Timer apart{"apart_ms"}, in_turns{"in_turns_ms"};
    for (int run = 0; run < runs; run++) {
        apart.time([&] {
            for (int i = 0; i < 3 * rounds; i++)
                step(i / rounds);
        });
        in_turns.time([&] {
            for (int i = 0; i < 3 * rounds; i++)
                step(i % 3);
        });
    }
}
