/* The SIMD sets of x86-64, for arch/simd.h. The portable set is SSE2. */
#pragma once

#define EACH_SIMD_SET(X) X(SIMD_PORTABLE, portable) X(SIMD_AVX2, avx2) X(SIMD_AVX512, avx512)
#define SIMD_SET_NAMES "portable, avx2 or avx512"
#define SIMD_JIT_REQUIREMENT "AVX2"

#if defined(__AVX512F__)
enum { SIMD_BYTES = 64 };
#elif defined(__AVX2__)
enum { SIMD_BYTES = 32 };
#else
enum { SIMD_BYTES = 16 };
#endif

#define SIMD_CLONES __attribute__((target_clones("avx2", "default")))
#define SIMD_CLONES_WIDEST __attribute__((target_clones("avx512f", "avx2", "default")))
