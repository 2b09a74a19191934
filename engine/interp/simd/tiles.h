/* Helpers that the handlers of mma, wgmma and tcgen05 share. */
#pragma once

#include "engine/interp/simd/rows.h"
#include "engine/ir/matrix.h"
#include "engine/ir/semantics.h"

typedef float float_row[WARP_SIZE] __attribute__((aligned(64)));

#define UNROLLED(i, count) _Pragma("GCC unroll 8") for (size_t i = 0; (i) < (count); (i)++)

/* Without FMA this goes through a double. No product has more than 24 bits, so rounding the sum to
 * a double first gives the same result. */
INLINED simd_floats add_product(simd_floats sum, simd_floats a, simd_floats b)
{
#ifdef SIMD_HAS_FMA
    return simd_fma(a, b, sum);
#else
    for (unsigned i = 0; i < SIMD_WORDS; i++)
        sum[i] = (float)((double)a[i] * b[i] + sum[i]);
    return sum;
#endif
}

INLINED void widen_halves(float *values, const U32 *words, unsigned shift)
{
#ifdef SIMD_HAS_HALVES
    for (unsigned i = 0; i < WARP_SIZE; i += SIMD_WORDS)
        *(simd_floats *)(values + i) =
            simd_widen_low_halves(*(const simd_words *)(words + i) >> shift);
#else
    EACH_LANE (i)
        values[i] = f32_from_f16(words[i] >> shift);
#endif
}

INLINED F32 f32_from_e4m3(U32 bits)
{
    U32 half = (bits & 0x7f) == 0x7f ? 0x7fff : (bits & 0x7f) << 7 | (bits & 0x80) << 8;
    return f32_from_f16(half) * 256;
}

/* The low six bits are a sign, an exponent of 2 or 3 bits and a fraction, with no infinity or NaN.
 */
INLINED F32 f32_from_six_bits(U32 bits, unsigned exponent_bits)
{
    return f32_from_f16((bits & 0x1f) << (5 + exponent_bits) | (bits & 0x20) << 10) *
           (exponent_bits == 2 ? 0x1p14F : 0x1p12F);
}

/* Converts element `e` of each lane's register to a single. That includes integers: no sum of their
 * products reaches 2^24, so it is exact. */
INLINED void decode(float *values, const U32 *words, enum multiplicand type, unsigned e)
{
#define AS_SINGLES(value)    \
    EACH_LANE (i)            \
        values[i] = (value); \
    break
    switch (type) {
    case MULTIPLY_F16: widen_halves(values, words, 16 * e); break;
    case MULTIPLY_BF16: AS_SINGLES(AS(F32, words[i] >> 16 * e << 16));
    case MULTIPLY_TF32: AS_SINGLES(AS(F32, words[i] >> 13 << 13));
    case MULTIPLY_E4M3: AS_SINGLES(f32_from_e4m3(words[i] >> 8 * e));
    case MULTIPLY_E5M2: AS_SINGLES(f32_from_f16(words[i] >> 8 * e << 8));
    case MULTIPLY_E2M3: AS_SINGLES(f32_from_six_bits(words[i] >> 8 * e, 2));
    case MULTIPLY_E3M2: AS_SINGLES(f32_from_six_bits(words[i] >> 8 * e, 3));
    case MULTIPLY_E2M1: AS_SINGLES(f32_from_six_bits(words[i] >> 4 * e << 2, 2));
    case MULTIPLY_S8: AS_SINGLES((F32)(S32)byte_of(words[i], e, true));
    case MULTIPLY_U8: AS_SINGLES((F32)(S32)byte_of(words[i], e, false));
    case MULTIPLY_S4: AS_SINGLES((F32)((S32)(words[i] << (28 - 4 * e)) >> 28));
    case MULTIPLY_U4: AS_SINGLES((F32)(S32)(words[i] >> 4 * e & 15));
    case MULTIPLY_AND: AS_SINGLES((F32)(S32)(words[i] >> e & 1));
    case MULTIPLY_XOR: AS_SINGLES(words[i] >> e & 1 ? -1.0F : 1.0F);
    case MULTIPLY_F64: __builtin_unreachable();
    }
#undef AS_SINGLES
}

/* Lane i of the result is lane `from[i]` of the source. Each run of eight draws on one such run. */
INLINED void permute_words(U32 *restrict result, const U32 *restrict source, const U32 *from)
{
#ifdef SIMD_HAS_PERMUTE_32
    for (unsigned i = 0; i < WARP_SIZE; i += SIMD_WORDS)
        simd_permute_32(result + i, source, from + i);
#else
    UNROLLED (i, WARP_SIZE / 8)
        simd_permute_8((simd_8_words *)result + i, (const simd_8_words *)source + from[8 * i] / 8,
                       (const simd_8_words *)from + i);
#endif
}

/* The bits of `updated` where `mask` has ones, and of `old` elsewhere. */
INLINED simd_floats select_floats(simd_floats mask, simd_floats updated, simd_floats old)
{
    simd_words ones = (simd_words)mask;
    return (simd_floats)(((simd_words)updated & ones) | ((simd_words)old & ~ones));
}

INLINED U32 add_words(U32 a, U32 b, bool saturates)
{
    U32 sum = a + b;
    bool overflows = (S32)((a ^ sum) & (b ^ sum)) < 0;
    return saturates & overflows ? (a >> 31) + INT32_MAX : sum;
}
