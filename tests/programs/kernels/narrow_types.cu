/* Tests Blackwell's conversions of 4-bit, 6-bit and exponent-only floats against the toolkit's code
 * for the host, and the other instructions for scalars that only Hopper and Blackwell have. */
// build: -O2 -gencode arch=compute_100a,code=compute_100a
#include <cuda_fp4.h>

#include "../kernels.cuh"

/* Special values, then sixteenths, which include every tie, then anything. */
HOST_DEVICE float sample(uint32_t i)
{
    const uint32_t special[] = {0,          0x80000000, 0x7f800000, 0xff800000, 0x7fc00000,
                                0x00400000, 0x00400001, 0x7f000001, 0x7f7fffff, 1};
    return i < 10    ? bit_cast<float>(special[i])
           : i < 400 ? (int(i) - 130) / 16.0f * (i > 260 ? 2 : 1)
                     : bit_cast<float>(scramble(i));
}

SAME_AS_HOST(narrowing)
{
    float2 pair = {sample(i), sample(499 - i)};
    return __nv_cvt_float2_to_fp4x2(pair, __NV_E2M1, cudaRoundNearest) |
           uint64_t(__nv_cvt_float2_to_fp6x2(pair, __NV_E2M3, cudaRoundNearest)) << 16 |
           uint64_t(__nv_cvt_float2_to_fp6x2(pair, __NV_E3M2, cudaRoundNearest)) << 32;
}

SAME_AS_HOST(narrowing_to_powers)
{
    float2 pair = {sample(i), sample(499 - i)};
    return __nv_cvt_float2_to_e8m0x2(pair, __NV_SATFINITE, cudaRoundZero) |
           uint64_t(__nv_cvt_float2_to_e8m0x2(pair, __NV_NOSAT, cudaRoundZero)) << 16 |
           uint64_t(__nv_cvt_float2_to_e8m0x2(pair, __NV_SATFINITE, cudaRoundPosInf)) << 32 |
           uint64_t(__nv_cvt_float2_to_e8m0x2(pair, __NV_NOSAT, cudaRoundPosInf)) << 48;
}

SAME_AS_HOST(widening_six_bits)
{
    uint16_t pair = i % 64 | scramble(i) % 64 << 8;
    return bit_cast<uint32_t>(__nv_cvt_fp6x2_to_halfraw2(pair, __NV_E2M3)) |
           uint64_t(bit_cast<uint32_t>(__nv_cvt_fp6x2_to_halfraw2(pair, __NV_E3M2))) << 32;
}

SAME_AS_HOST(widening_four_bits_and_powers)
{
    return bit_cast<uint32_t>(__nv_cvt_fp4x2_to_halfraw2(i % 256, __NV_E2M1)) |
           uint64_t(bit_cast<uint32_t>(__nv_cvt_e8m0x2_to_bf162raw(i * 259))) << 32;
}

#define REDUX(modifiers, value)                                                       \
    [](float own) {                                                                   \
        asm volatile("redux.sync." modifiers ".f32 %0, %0, 0xffffffff;" : "+f"(own)); \
        return bit_cast<uint32_t>(own);                                               \
    }(value)

__global__ void reduce_floats(uint32_t *results)
{
    float number = threadIdx.x - 20.0f, with_nan = threadIdx.x == 3 ? NAN : number;
    uint32_t own[] = {REDUX("min", with_nan),
                      REDUX("max", with_nan),
                      REDUX("max.abs", number),
                      REDUX("min.NaN", with_nan),
                      REDUX("max.NaN", with_nan),
                      REDUX("max", NAN),
                      REDUX("min", threadIdx.x == 9 ? -0.0f : 0.0f)};
    if (threadIdx.x == 0)
        memcpy(results, own, sizeof own);
}

TEST(redux_of_floats)
{
    const float nan = bit_cast<float>(0x7fffffff), expected[] = {-20, 11, 20, nan, nan, nan, -0.0f};
    Managed<uint32_t> results(7);
    reduce_floats<<<1, 32>>>(results);
    FINISH();
    EXPECT_EACH(i, 7, results[i], bit_cast<uint32_t>(expected[i]));
}

__device__ uint32_t guarded_fma(uint32_t a, uint32_t b, uint32_t c)
{
    asm("fma.rn.oob.f16x2 %0, %1, %2, %0;" : "+r"(c) : "r"(opaque(a)), "r"(opaque(b)));
    return c;
}

DEVICE_TEST(the_fill_of_a_tensor_copy_makes_a_product_zero)
{
    OBSERVE(guarded_fma(0x7ff74000, 0x40004000, 0x3c003c00), 0x00004500);
    OBSERVE(guarded_fma(0x40004000, 0x7e007ff7, 0x3c003c00), 0x7fff0000);
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
