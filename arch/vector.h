/* Vector operations that GNU C's vector extensions lack or compile badly. They are for files that
 * are built once for each SIMD set, and use the instructions of the set that is being built. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "arch/simd.h"

enum { SIMD_WORDS = SIMD_BYTES / 4 };

typedef uint32_t simd_words __attribute__((vector_size(SIMD_BYTES)));
typedef uint64_t simd_longs __attribute__((vector_size(SIMD_BYTES)));
typedef uint32_t simd_8_words __attribute__((vector_size(8 * sizeof(uint32_t))));
typedef float simd_floats __attribute__((vector_size(SIMD_BYTES)));
typedef double simd_4_doubles __attribute__((vector_size(4 * sizeof(double))));
typedef long long simd_16_bytes __attribute__((vector_size(16), may_alias));

#define SIMD_INLINE static inline __attribute__((always_inline))

/* Every set has these. Pointers are aligned to the size of what is read. */

SIMD_INLINE bool simd_is_zero(simd_longs vector);

/* The top bit of each of SIMD_WORDS words, with the first word's as bit 0. */
SIMD_INLINE uint32_t simd_sign_bits(const uint32_t *words);

/* Loads a vector, in which each group of four values is replaced by its member `index`. */
SIMD_INLINE simd_floats simd_spread_in_quads(const float *values, int index);

/* Fills a vector with copies of four values. */
SIMD_INLINE simd_floats simd_repeat_quad(const float *quad);

/* to[i] = table[indices[i] % 8], for eight words. `to` is not the table. */
SIMD_INLINE void simd_permute_8(simd_8_words *to, const simd_8_words *table,
                                const simd_8_words *indices);

/* Interleaves the 16-bit elements in the low or the high halves of two vectors, `a`'s first. */
SIMD_INLINE simd_16_bytes simd_interleave_low(simd_16_bytes a, simd_16_bytes b);
SIMD_INLINE simd_16_bytes simd_interleave_high(simd_16_bytes a, simd_16_bytes b);

/* A port defines each of the macros below, and the functions under it, only where the set has the
 * instructions. Callers have plain C for the other sets.
 *
 * SIMD_HAS_FMA: a * b + c, rounded once.
 *   simd_floats simd_fma(simd_floats a, simd_floats b, simd_floats c)
 *   simd_4_doubles simd_fma_4_doubles(double a, simd_4_doubles b, simd_4_doubles c)
 *
 * SIMD_HAS_HALVES: conversions of 16-bit floats. The first takes the low half of each word. The
 * others take unaligned pointers. Narrowing rounds to nearest, and makes every NaN 0x7fff.
 *   simd_floats simd_widen_low_halves(simd_words words)
 *   void simd_widen_8_halves(float *to, const uint16_t *from)
 *   void simd_narrow_8_floats(uint16_t *to, const float *from)
 *
 * SIMD_HAS_PERMUTE_32: to[i] = table[indices[i]] for SIMD_WORDS words, from a table of 32.
 *   void simd_permute_32(uint32_t *to, const uint32_t *table, const uint32_t *indices) */
#include "vector_impl.h"
