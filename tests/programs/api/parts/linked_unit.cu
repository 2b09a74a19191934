__device__ int factor = 3;
__managed__ int product;
static __device__ int offset = 1000;

__device__ int scale(int value)
{
    return value * factor + offset;
}

void set_other_offset(int value)
{
    cudaMemcpyToSymbol(offset, &value, sizeof value);
}
