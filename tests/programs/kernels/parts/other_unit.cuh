/* The declarations that separate_compilation.cu and other_unit.cu share. */
#pragma once

struct Pair {
    short low;
    double high;
};

extern __device__ int other_counter;
extern __constant__ int other_table[4];
extern __device__ int (*other_callback)(int);
extern __device__ int *pointer_into_first;

__device__ Pair other_swap(Pair pair);
__device__ int other_is_odd(int n);
__device__ int other_private_value();
__device__ int other_mirror(int value);
__global__ void other_kernel(int *out);
void launch_others_private_kernel(int *out);

extern __device__ int first_values[3];
__device__ int first_is_even(int n);
__device__ int first_triple(int n);

/* Both units define these, and the linker keeps one of each. */
template <typename T> __device__ __noinline__ T next_serial()
{
    static T serial;
    return ++serial;
}
__device__ int other_serial();
