/* Tests CUDA calls that are made on small stacks, on fibres, and on threads that are cancelled. */
// build: -g -lcublas
//
// run:
// run: --streams async
// run: -- fault_on_a_fibre
// stderr: ^accel-run: kernel store
// stderr: ^accel-run:   #\d .*small_stacks.cu:\d+
// run: --check -- finding_on_a_fibre
// status: 99
// stderr: ^accel-run: out-of-bounds
#include "../kernels.cuh"

#include <cublas_v2.h>
#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

constexpr size_t SMALL_STACK = 32 << 10, GUARD = 4 << 20;

static void run_on_a_fibre(void (*body)())
{
    char *pages = (char *)mmap(nullptr, SMALL_STACK + 2 * GUARD, PROT_NONE,
                               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT_EQ(mprotect(pages + GUARD, SMALL_STACK, PROT_READ | PROT_WRITE), 0);
    ucontext_t home, fibre;
    getcontext(&fibre);
    fibre.uc_stack = {pages + GUARD, 0, SMALL_STACK};
    fibre.uc_link = &home;
    makecontext(&fibre, body, 0);
    swapcontext(&home, &fibre);
}

struct Large {
    int words[1000];
};

__global__ void add_ends(int *out, Large large)
{
    *out = large.words[0] + large.words[999];
}

/* Makes two calls that have arguments on the stack: a launch, which passes structures by value, and
 * a cuBLAS product. */
static void do_some_work()
{
    static Large large;
    large.words[0] = 2, large.words[999] = 3;
    Managed<int> out(1);
    add_ends<<<2, 64>>>(out, large);
    FINISH();
    EXPECT_EQ(out[0], 5);

    constexpr int N = 96;
    Managed<float> a(N * N), c(N * N);
    for (int i = 0; i < N * N; i++)
        a[i] = c[i] = 1;
    float alpha = 2, beta = 3;
    cublasHandle_t handle = ASK(cublasHandle_t, cublasCreate(&out));
    EXPECT_EQ(
        cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, N, N, N, &alpha, a, N, a, N, &beta, c, N), 0);
    EXPECT_EQ(cublasDestroy(handle), 0);
    EXPECT_EQ(c[N * N - 1], 2.f * N + 3);
}

TEST(work_on_a_fibre)
{
    run_on_a_fibre(do_some_work);
}

TEST(work_on_small_threads)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    EXPECT_EQ(pthread_attr_setstacksize(&attributes, SMALL_STACK), 0);
    for (int i = 0; i < 3; i++) {
        pthread_t thread;
        if (EXPECT_EQ(pthread_create(
                          &thread, &attributes,
                          [](void *) -> void * { return do_some_work(), nullptr; }, nullptr),
                      0))
            pthread_join(thread, nullptr);
    }
}

__global__ void store(int *p)
{
    *p = 1;
}

static void *launch_until_cancelled(void *p)
{
    for (;;) {
        store<<<64, 256>>>((int *)p);
        cudaLaunchHostFunc(
            0, [](void *) { usleep(2000); }, nullptr);
        cudaDeviceSynchronize();
        pthread_testcancel();
    }
}

TEST(others_carry_on_when_a_thread_is_cancelled)
{
    Managed<int> out(1);
    for (int i = 0; i < 5; i++) {
        pthread_t thread;
        void *result;
        pthread_create(&thread, nullptr, launch_until_cancelled, out);
        usleep(5000);
        pthread_cancel(thread);
        pthread_join(thread, &result);
        EXPECT(result == PTHREAD_CANCELED);
        FINISH();
        out[0] = 0;
        store<<<1, 1>>>(out);
        FINISH();
        EXPECT_EQ(out[0], 1);
    }
}

SCENARIO(fault_on_a_fibre)
{
    run_on_a_fibre([] {
        store<<<1, 1>>>(nullptr);
        EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
    });
}

SCENARIO(finding_on_a_fibre)
{
    run_on_a_fibre([] {
        Managed<int> one(1);
        store<<<1, 1>>>(one + 1);
        FINISH();
    });
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
