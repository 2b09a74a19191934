/* Tests CUDA in a child process that was forked before, or after, its parent first used CUDA. */
// run: -- fork_before_first_use
// run: -- fork_after_use
#include "../harness.cuh"

#include <sys/wait.h>
#include <unistd.h>

__global__ void count(int *total)
{
    atomicAdd(total, 1);
}

static void use_the_device()
{
    int *total, result = 0;
    CUDA_OK(cudaMalloc(&total, sizeof *total));
    CUDA_OK(cudaMemset(total, 0, sizeof *total));
    count<<<500, 128>>>(total);
    CUDA_OK(cudaMemcpy(&result, total, sizeof result, cudaMemcpyDeviceToHost));
    EXPECT_EQ(result, 500 * 128);
}

static void expect_clean_child(void (*body)())
{
    pid_t child = fork();
    if (child == 0) {
        body();
        exit(TestCase::failures);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
}

SCENARIO(fork_before_first_use)
{
    expect_clean_child(use_the_device);
    use_the_device();
}

SCENARIO(fork_after_use)
{
    use_the_device();
    expect_clean_child([] {});
    expect_clean_child([] {
        void *pointer;
        count<<<1, 1>>>(nullptr);
        EXPECT_EQ(cudaGetLastError(), cudaErrorInitializationError);
        EXPECT_EQ(cudaMalloc(&pointer, 4), cudaErrorInitializationError);
        EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorInitializationError);
    });
    use_the_device();
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
