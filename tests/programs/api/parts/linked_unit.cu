/* The second file of api_linking.cu: device variables and a device function that the first file
 * uses. */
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
