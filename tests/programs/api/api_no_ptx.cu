/* Tests a program that has machine code but no PTX. Its launch fails as it would on a GPU of
 * another generation, and ignoring the error does not make the run succeed. */
// build: -gencode arch=compute_86,code=sm_86 -gencode arch=compute_89,code=sm_89
// status: 99
// stderr: ^accel-run: .*kernel nothing\(\).*sm_86, sm_89.*-gencode arch=compute_86,code=compute_86
#include "../harness.cuh"

__global__ void nothing()
{
}

int main()
{
    nothing<<<1, 1>>>();
    return EXPECT_EQ(cudaGetLastError(), cudaErrorNoKernelImageForDevice) ? 0 : 1;
}
