/* Tests at which runtime calls the host learns of a kernel's fault, and sees its printf output. */
// run: -- a_fault_is_sticky_from_the_next_synchronisation
// stderr: ^accel-run: kernel poke\(int\*, int\): .*block \(2,0,0\), thread \(5,0,0\)
// run: -- a_copy_reports_a_fault_and_moves_nothing
// stderr: kernel poke
// run: -- a_callback_is_told_of_a_fault
// stderr: kernel poke
// run: -- a_failed_assertion_is_printed
// stderr: block: \[0,0,0\], thread: \[3,0,0\] Assertion `threadIdx.x != 3` failed
// run: -- a_fault_is_never_read
// status: 99
// stderr: kernel poke
// run: -- a_fault_is_reset_unread
// status: 99
// stderr: kernel poke
// run: -- output_waits_for_synchronisation
// stdout: ^host after launch$
// stdout: ^device 1$
// stdout: ^host after synchronising$
// stdout: ^device 2$
#include "../harness.cuh"

#include <assert.h>

__global__ void poke(int *target, int victim)
{
    if (blockIdx.x * blockDim.x + threadIdx.x == victim)
        *target = 1;
}

__global__ void object()
{
    assert(threadIdx.x != 3);
}

__global__ void speak(int number)
{
    printf("device %d\n", number);
}

static void launch_wild_store()
{
    poke<<<4, 32>>>((int *)0x10, 2 * 32 + 5);
}

SCENARIO(a_fault_is_sticky_from_the_next_synchronisation)
{
    int *flag;
    void *more;
    CUDA_OK(cudaMallocHost(&flag, sizeof *flag));
    *flag = 0;
    launch_wild_store();
    CUDA_OK(cudaGetLastError());
    poke<<<1, 1>>>(flag, 0);
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
    EXPECT_EQ(*flag, 0);
    EXPECT_EQ(cudaGetLastError(), cudaErrorIllegalAddress);
    EXPECT_EQ(cudaMalloc(&more, 4), cudaErrorIllegalAddress);
    EXPECT_EQ(cudaStreamSynchronize(0), cudaErrorIllegalAddress);

    CUDA_OK(cudaDeviceReset());
    CUDA_OK(cudaMallocHost(&flag, sizeof *flag));
    poke<<<1, 1>>>(flag, 0);
    CUDA_OK(cudaDeviceSynchronize());
    EXPECT_EQ(*flag, 1);
}

SCENARIO(a_copy_reports_a_fault_and_moves_nothing)
{
    int *device, host = 7;
    CUDA_OK(cudaMalloc(&device, sizeof *device));
    launch_wild_store();
    EXPECT_EQ(cudaMemcpy(&host, device, sizeof host, cudaMemcpyDefault), cudaErrorIllegalAddress);
    EXPECT_EQ(host, 7);
}

SCENARIO(a_callback_is_told_of_a_fault)
{
    static cudaError_t told;
    launch_wild_store();
    CUDA_OK(cudaLaunchHostFunc(
        0, [](void *) { abort(); }, nullptr));
    auto note = [](cudaStream_t, cudaError_t error, void *) { told = error; };
    CUDA_OK(cudaStreamAddCallback(0, note, nullptr, 0));
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
    EXPECT_EQ(told, cudaErrorIllegalAddress);
}

SCENARIO(a_failed_assertion_is_printed)
{
    object<<<1, 8>>>();
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorAssert);
}

SCENARIO(a_fault_is_never_read)
{
    launch_wild_store();
}

SCENARIO(a_fault_is_reset_unread)
{
    launch_wild_store();
    cudaDeviceReset();
}

SCENARIO(output_waits_for_synchronisation)
{
    speak<<<1, 1>>>(1);
    puts("host after launch");
    CUDA_OK(cudaDeviceSynchronize());
    puts("host after synchronising");
    speak<<<1, 1>>>(2);
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
