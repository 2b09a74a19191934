/* Tests device code that is linked across files with -rdc, in each of nvcc's compression modes. */
// build: -rdc=true parts/linked_unit.cu -compress-mode=none
// build: -rdc=true parts/linked_unit.cu -compress-mode=speed -lineinfo
// build: -rdc=true parts/linked_unit.cu -compress-mode=size -arch=compute_80 -code=sm_80,compute_80
#include "../harness.cuh"

extern __device__ int factor;
extern __managed__ int product;
__device__ int scale(int value);
void set_other_offset(int value);

static __device__ int offset = 1; /* linked_unit.cu has a variable of the same name */

__global__ void compute(int value)
{
    product = scale(value) + factor + offset;
}

TEST(functions_and_variables_come_from_the_other_file)
{
    compute<<<1, 1>>>(10);
    CUDA_OK(cudaDeviceSynchronize());
    EXPECT_EQ(product, 10 * 3 + 1000 + 3 + 1);

    int five = 5;
    CUDA_OK(cudaMemcpyToSymbol(factor, &five, sizeof five));
    CUDA_OK(cudaMemcpyToSymbol(offset, &five, sizeof five));
    set_other_offset(2000);
    compute<<<1, 1>>>(10);
    CUDA_OK(cudaDeviceSynchronize());
    EXPECT_EQ(product, 10 * 5 + 2000 + 5 + 5);
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
