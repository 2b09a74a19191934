/* Tests that -fmad=false keeps a multiplication and an addition from being fused. The operators of
 * __half are inline PTX with no rounding modifier, so only the options recorded in the fatbin say
 * so. */
// build: -O3 -fmad=false -DERROR=0
// build: -O3 -Xptxas -fmad=false -DERROR=0
// build: -O3 -DERROR=0x1p-12f
#include "../kernels.cuh"

#include <cuda_fp16.h>

__device__ __half hidden(float value)
{
    return __float2half(opaque(value));
}

DEVICE_TEST(halves_are_fused_unless_the_build_forbids_it)
{
    const float factor = 1 + 0x1p-6f, rounded = 1 + 0x1p-5f;
    OBSERVE(__half2float(hidden(factor) * hidden(factor) - hidden(rounded)), ERROR);
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
