/* Tests kernels, functions and variables that are split between two files and linked with -rdc. */
// build: -O3 -rdc=true parts/other_unit.cu
// build: -G -rdc=true parts/other_unit.cu -cudart shared
#include "../kernels.cuh"
#include "parts/other_unit.cuh"

__device__ int first_values[3] = {10, 20, 30};

__device__ int first_is_even(int n)
{
    return n == 0 || other_is_odd(n - 1);
}

__device__ int first_triple(int n)
{
    return 3 * n;
}

DEVICE_TEST(calls_and_variables_cross_units)
{
    Pair swapped = other_swap({-3, 9.0});
    OBSERVE(swapped.low, 9);
    OBSERVE(swapped.high, -3);
    OBSERVE(first_is_even(opaque(6)), 1);
    OBSERVE(first_is_even(opaque(7)), 0);
    OBSERVE(other_table[opaque(2)], 7);
    OBSERVE(other_callback(5), 15);
    OBSERVE(other_callback == first_triple, true);
    OBSERVE(*pointer_into_first, 20);
    OBSERVE(next_serial<int>(), 1);
    OBSERVE(other_serial(), 2);
}

TEST(host_reaches_the_other_units_kernel_and_variable)
{
    const int counter = 1000;
    Managed<int> out(3);
    CUDA_OK(cudaMemcpyToSymbol(other_counter, &counter, sizeof counter));
    other_kernel<<<1, 3>>>(out);
    FINISH();
    EXPECT_EACH(i, 3, out[i], 30 * (i + 1) + counter);
}

static __device__ int private_variable = 1000;

static __device__ __noinline__ int private_function()
{
    return private_variable++ + 100;
}

static __global__ void private_kernel(int *out)
{
    *out = 1;
}

DEVICE_TEST(static_functions_and_variables_stay_apart)
{
    OBSERVE(private_function(), 1100);
    OBSERVE(other_private_value(), 2200);
    OBSERVE(private_function(), 1101);
}

TEST(static_kernels_stay_apart)
{
    Managed<int> out(2);
    private_kernel<<<1, 1>>>(out);
    launch_others_private_kernel(out + 1);
    FINISH();
    EXPECT_EACH(i, 2, out[i], i + 1);
}

__device__ int use_both_units_shared_memory(uint32_t i)
{
    __shared__ int cells[64];
    cells[i] = 1000 * i;
    int mirrored = other_mirror(i);
    return cells[i ^ 32] + mirrored;
}

TEST(shared_variables_of_both_units_coexist)
{
    expect_threads<use_both_units_shared_memory>(1, 64,
                                                 [](int i) { return 1000 * (i ^ 32) + 63 - i; });
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
