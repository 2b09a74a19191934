/* The second file of separate_compilation.cu: kernels, functions and variables for the first file
 * to use. */
#include "other_unit.cuh"

__device__ int other_counter = 40;
__constant__ int other_table[4] = {5, 6, 7, 8};
__device__ int (*other_callback)(int) = first_triple;
__device__ int *pointer_into_first = &first_values[1];

static __device__ int private_variable = 2000;

static __device__ __noinline__ int private_function()
{
    return private_variable++ + 200;
}

static __global__ void private_kernel(int *out)
{
    *out = 2;
}

void launch_others_private_kernel(int *out)
{
    private_kernel<<<1, 1>>>(out);
}

__device__ int other_private_value()
{
    return private_function();
}

__device__ Pair other_swap(Pair pair)
{
    return {(short)pair.high, (double)pair.low};
}

__device__ int other_is_odd(int n)
{
    return n != 0 && first_is_even(n - 1);
}

__device__ int other_mirror(int value)
{
    __shared__ int cells[64];
    cells[threadIdx.x] = value;
    __syncthreads();
    return cells[63 - threadIdx.x];
}

__device__ int other_serial()
{
    return next_serial<int>();
}

__global__ void other_kernel(int *out)
{
    out[threadIdx.x] = first_triple(first_values[threadIdx.x]) + other_counter;
}
