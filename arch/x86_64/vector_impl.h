/* The vector operations of arch/vector.h, in the intrinsics of SSE2, AVX2 and AVX-512. */
#pragma once

#include <immintrin.h>

SIMD_INLINE bool simd_is_zero(simd_longs vector)
{
#if defined(__AVX512F__)
    return !_mm512_test_epi64_mask((__m512i)vector, (__m512i)vector);
#elif defined(__AVX2__)
    return _mm256_testz_si256((__m256i)vector, (__m256i)vector);
#else
    return !(vector[0] | vector[1]);
#endif
}

SIMD_INLINE uint32_t simd_sign_bits(const uint32_t *words)
{
#if defined(__AVX512F__)
    return _mm512_movepi32_mask(_mm512_load_si512(words));
#elif defined(__AVX2__)
    return (uint32_t)_mm256_movemask_ps(_mm256_load_ps((const float *)words));
#else
    return (uint32_t)_mm_movemask_ps(_mm_load_ps((const float *)words));
#endif
}

SIMD_INLINE simd_floats simd_spread_in_quads(const float *values, int index)
{
#if defined(__AVX512F__)
    return _mm512_permutevar_ps(_mm512_load_ps(values), _mm512_set1_epi32(index));
#elif defined(__AVX2__)
    return _mm256_permutevar_ps(_mm256_load_ps(values), _mm256_set1_epi32(index));
#else
    return _mm_set1_ps(values[index]);
#endif
}

SIMD_INLINE simd_floats simd_repeat_quad(const float *quad)
{
#if defined(__AVX512F__)
    return _mm512_broadcast_f32x4(_mm_load_ps(quad));
#elif defined(__AVX2__)
    return _mm256_broadcast_ps((const __m128 *)quad);
#else
    return _mm_load_ps(quad);
#endif
}

SIMD_INLINE void simd_permute_8(simd_8_words *to, const simd_8_words *table,
                                const simd_8_words *indices)
{
#if defined(__AVX2__)
    *to = (simd_8_words)_mm256_permutevar8x32_epi32((__m256i)*table, (__m256i)*indices);
#else
    for (unsigned i = 0; i < 8; i++)
        (*to)[i] = (*table)[(*indices)[i] % 8];
#endif
}

SIMD_INLINE simd_16_bytes simd_interleave_low(simd_16_bytes a, simd_16_bytes b)
{
    return _mm_unpacklo_epi16(a, b);
}

SIMD_INLINE simd_16_bytes simd_interleave_high(simd_16_bytes a, simd_16_bytes b)
{
    return _mm_unpackhi_epi16(a, b);
}

#if defined(__FMA__)
#define SIMD_HAS_FMA

SIMD_INLINE simd_floats simd_fma(simd_floats a, simd_floats b, simd_floats c)
{
#if defined(__AVX512F__)
    return _mm512_fmadd_ps(a, b, c);
#else
    return _mm256_fmadd_ps(a, b, c);
#endif
}

SIMD_INLINE simd_4_doubles simd_fma_4_doubles(double a, simd_4_doubles b, simd_4_doubles c)
{
    return _mm256_fmadd_pd(_mm256_set1_pd(a), b, c);
}
#endif

#if defined(__F16C__)
#define SIMD_HAS_HALVES

SIMD_INLINE simd_floats simd_widen_low_halves(simd_words words)
{
#if defined(__AVX512F__)
    return _mm512_cvtph_ps(_mm512_cvtepi32_epi16((__m512i)words));
#else
    __m256i halves = (__m256i)(words & 0xffff);
    return _mm256_cvtph_ps(
        _mm_packus_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1)));
#endif
}

SIMD_INLINE void simd_widen_8_halves(float *to, const uint16_t *from)
{
    _mm256_storeu_ps(to, _mm256_cvtph_ps(_mm_loadu_si128((const void *)from)));
}

SIMD_INLINE void simd_narrow_8_floats(uint16_t *to, const float *from)
{
    __m256 values = _mm256_loadu_ps(from), nan = (__m256)_mm256_set1_epi32(INT32_MAX);
    values = _mm256_blendv_ps(values, nan, _mm256_cmp_ps(values, values, _CMP_UNORD_Q));
    _mm_storeu_si128((void *)to, _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
}
#endif

#if defined(__AVX512F__)
#define SIMD_HAS_PERMUTE_32

SIMD_INLINE void simd_permute_32(uint32_t *to, const uint32_t *table, const uint32_t *indices)
{
    _mm512_store_si512(to, _mm512_permutex2var_epi32(_mm512_load_si512(table),
                                                     _mm512_load_si512(indices),
                                                     _mm512_load_si512(table + SIMD_WORDS)));
}
#endif
