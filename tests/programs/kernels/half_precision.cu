/* Tests half and bfloat16 arithmetic against the host, where CUDA's headers do the same operations
 * in software. Older targets emulate some of them in PTX, so the default target and a newer one
 * give different code. */
// build: -O3
// build: -O3 -arch=sm_90
// build: -G -arch=sm_80
#include "../kernels.cuh"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

/* An operand whose magnitude is between 2^-26 and 2^6, so that some are subnormal as halves. */
HOST_DEVICE float operand(uint32_t i)
{
    uint32_t bits = scramble(i);
    return bit_cast<float>(bits & 0x807fffff | (101 + (bits >> 23) % 32) << 23);
}

template <typename... Values> HOST_DEVICE uint64_t digest(Values... values)
{
    uint64_t sum = 0;
    ((sum = sum * 65599 + bit_cast<uint16_t>(values)), ...);
    return sum;
}

template <typename T> HOST_DEVICE uint64_t scalar_arithmetic(uint32_t i)
{
    T a = operand(i), b = operand(i + 1000);
    return digest(__hadd_rn(a, b), __hsub_rn(a, b), __hmul_rn(a, b), __hneg(a), __habs(a),
                  __hmax(a, b), __hmin(a, b)) *
               8 +
           (a < b) * 4 + (a >= b) * 2 + (a == b);
}

template <typename Pair> HOST_DEVICE uint64_t pair_arithmetic(uint32_t i)
{
    Pair a(operand(i), operand(i + 1000)), b(operand(i + 2000), operand(i + 3000));
    const Pair results[] = {
        __hadd2_rn(a, b), __hsub2_rn(a, b), __hmul2_rn(a, b),     __hneg2(a),
        __hmax2(a, b),    __hlt2(a, b),     __lowhigh2highlow(a),
    };
    uint64_t sum = 0;
    for (Pair result : results)
        sum = sum * 31 + digest(result.x, result.y);
    return sum;
}

SAME_AS_HOST(half_arithmetic)
{
    return scalar_arithmetic<__half>(i);
}

SAME_AS_HOST(bfloat16_arithmetic)
{
    return scalar_arithmetic<__nv_bfloat16>(i);
}

SAME_AS_HOST(half_pair_arithmetic)
{
    return pair_arithmetic<__half2>(i);
}

SAME_AS_HOST(bfloat16_pair_arithmetic)
{
    return pair_arithmetic<__nv_bfloat162>(i);
}

SAME_AS_HOST(conversions_to_half)
{
    float x = operand(i) * (i % 2 ? 4096 : 1);
    __half2 pair = __floats2half2_rn(x, -x / 2);
    return digest(__float2half_rn(x), __float2half_rz(x), __float2half_ru(x), __float2half_rd(x),
                  __double2half(x / 3.0), __int2half_rn((int)x), pair.x, pair.y);
}

SAME_AS_HOST(conversions_to_bfloat16)
{
    float x = operand(i) * 4096;
    __nv_bfloat162 pair = __floats2bfloat162_rn(x, -x / 2);
    return digest(__float2bfloat16_rn(x), __float2bfloat16_rz(x), __float2bfloat16_ru(x),
                  __float2bfloat16_rd(x), __double2bfloat16(x / 3.0), __int2bfloat16_rn((int)x),
                  pair.x, pair.y);
}

SAME_AS_HOST(conversions_from_half_and_bfloat16)
{
    __half half = operand(i);
    __nv_bfloat16 brain = operand(i);
    return ((uint64_t)bit_cast<uint32_t>((float)half) << 32 | bit_cast<uint32_t>((float)brain)) +
           __half2int_rz(half) + __bfloat162int_rz(brain);
}

DEVICE_TEST(fused_operations_round_once)
{
    __half half = opaque(1 + 0x1p-10f);
    OBSERVE((float)__hfma(half, half, -(1 + 0x1p-9f)), 0x1p-20f);
    OBSERVE((float)__hfma2(__half2(half, 3), __half2(half, 4), __half2(0, 5)).y, 17);
    OBSERVE((float)__hfma_sat(half, half, half), 1);
#if __CUDA_ARCH__ >= 800
    __nv_bfloat16 brain = opaque(1 + 0x1p-7f);
    OBSERVE((float)__hfma(brain, brain, -(1 + 0x1p-6f)), 0x1p-14f);
#endif
}

DEVICE_TEST(functions_of_halves)
{
    __half two = opaque(2.0f), three = opaque(3.0f);
    OBSERVE(hsqrt(two), __half(1.41421356f));
    OBSERVE(hrcp(three), __half(0.33333333f));
    OBSERVE(hexp(two), __half(7.38905610f));
    OBSERVE(hlog(three), __half(1.09861229f));
    OBSERVE(hsin(two), __half(0.90929743f));
    OBSERVE(two / three, __half(0.66666667f));
    OBSERVE(hfloor(-two / three), __half(-1.0f));
    OBSERVE(__hisinf(two * __half(60000.0f)), 1);
    OBSERVE(__hisnan(hsqrt(-two)), true);
}

int main(int argc, char **argv)
{
    return run_tests(argc, argv);
}
