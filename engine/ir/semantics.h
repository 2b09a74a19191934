/* The types, macros and helper functions that the C expressions of ops.def use. They avoid branches
 * where they can, so that a loop over lanes vectorises, and assume the floating-point mode of
 * arch/fpmode.h. */
#pragma once

#include <float.h>

#include "base/macros.h"
#include "engine/ir/minifloat.h"

typedef int32_t P;
typedef uint32_t U32;
typedef int32_t S32;
typedef float F32;
typedef uint64_t U64;
typedef int64_t S64;
typedef double F64;

/* Declares U, S, F and BITS for an instruction's width. */
#define AT_WIDTH(width)        \
    typedef U##width U UNUSED; \
    typedef S##width S UNUSED; \
    typedef F##width F UNUSED; \
    enum { BITS = (width) }

#define SIZED(function) __builtin_choose_expr(BITS == 32, function##32, function##64)
#define LIBM(function) \
    __builtin_choose_expr(BITS == 32, __builtin_##function##f, __builtin_##function)
#define SMALLEST_NORMAL __builtin_choose_expr(BITS == 32, FLT_MIN, DBL_MIN)

/* What NVIDIA's GPUs give for every NaN of arithmetic on singles. */
#define CANONICAL_NAN_32 0x7fffffffU

/* The same bits as another type. */
#define AS(type, value)              \
    ({                               \
        __auto_type from_ = (value); \
        ((union {                    \
            __typeof__(from_) from;  \
            type to;                 \
        }){from_})                   \
            .to;                     \
    })

/* The processor passes on its first NaN operand, but a C compiler may put operands in any order.
 * These three macros fix which NaN a double gets, and do nothing at 32 bits. */
#define UNLESS_NAN(a, b) (BITS == 64 && (a) != (a) ? (a) : (b))
#define NAN_OR(a, b, c, value) (BITS == 64 ? (F)first_nan_or(a, b, c, value) : (value))
#define QUIET(value) (BITS == 64 ? (F)quiet_if_nan(value, value) : (value))

#define QUIET_BIT_32 (1U << 22)
#define QUIET_BIT_64 (1ULL << 51)

static inline F64 quiet_if_nan(F64 a, F64 otherwise)
{
    return a != a ? AS(F64, AS(U64, a) | QUIET_BIT_64) : otherwise;
}

static inline F64 first_nan_or(F64 a, F64 b, F64 c, F64 otherwise)
{
    F64 later = b != b ? b : c;
    return quiet_if_nan(a != a ? a : later, otherwise);
}

static inline U32 mulhi_u32(U32 a, U32 b)
{
    return (U32)((U64)a * b >> 32);
}
static inline S32 mulhi_s32(S32 a, S32 b)
{
    return (S32)((S64)a * b >> 32);
}
static inline U64 mulhi_u64(U64 a, U64 b)
{
    return (U64)((unsigned __int128)a * b >> 64);
}
static inline S64 mulhi_s64(S64 a, S64 b)
{
    return (S64)((__int128)a * b >> 64);
}

/* Quotients by a divisor that is not 0. Doubles hold the 32-bit ones exactly enough to truncate,
 * and unlike integers they divide in SIMD. The minimum divided by -1 wraps. */
static inline U32 quotient_u32(U32 a, U32 b)
{
    return (U32)((F64)a / (F64)b);
}
static inline S32 quotient_s32(S32 a, S32 b)
{
    return b == -1 ? (S32)(0 - (U32)a) : (S32)((F64)a / (F64)b);
}
static inline U64 quotient_u64(U64 a, U64 b)
{
    return a / b;
}
static inline S64 quotient_s64(S64 a, S64 b)
{
    return b == -1 ? (S64)(0 - (U64)a) : a / b;
}

static inline U32 count_ones32(U32 a)
{
    return (U32)__builtin_popcount(a);
}
static inline U32 count_ones64(U64 a)
{
    return (U32)__builtin_popcountll(a);
}

static inline U64 reverse_bits(U64 a)
{
    a = (a & 0x5555555555555555) << 1 | (a >> 1 & 0x5555555555555555);
    a = (a & 0x3333333333333333) << 2 | (a >> 2 & 0x3333333333333333);
    a = (a & 0x0f0f0f0f0f0f0f0f) << 4 | (a >> 4 & 0x0f0f0f0f0f0f0f0f);
    return __builtin_bswap64(a);
}

static inline U32 byte_of(U32 word, unsigned index, bool is_signed)
{
    U32 top = word << (24 - 8 * index);
    return is_signed ? (U32)((S32)top >> 24) : top >> 24;
}

static inline U32 dot4(U32 a, bool a_signed, U32 b, bool b_signed)
{
    U32 sum = 0;
    for (unsigned i = 0; i < 4; i++)
        sum += byte_of(a, i, a_signed) * byte_of(b, i, b_signed);
    return sum;
}

/* Each nibble of `selector` picks one of the 8 bytes; its top bit spreads that byte's sign. */
static inline U32 permute_bytes(U32 a, U32 b, U32 selector)
{
    U32 result = 0;
    for (unsigned i = 0; i < 4; i++) {
        U32 nibble = selector >> (4 * i);
        U32 byte = (nibble & 4 ? b : a) >> (8 * (nibble & 3)) & 0xff;
        result |= (nibble & 8 ? (byte >> 7) * 0xff : byte) << (8 * i);
    }
    return result;
}

static inline U32 find_nth_set(U32 mask, U32 base, S32 offset)
{
    if (offset == 0)
        return base < 32 && (mask >> base & 1) ? base : UINT32_MAX;
    S32 direction = offset > 0 ? 1 : -1;
    for (U32 bit = base; bit < 32; bit += (U32)direction)
        if ((mask >> bit & 1) && (offset -= direction) == 0)
            return bit;
    return UINT32_MAX;
}

/* Multiplies in two steps, because 2^power itself may be out of range. Only the second step can
 * round. */
static inline F32 scale_by_power_of_two(F32 a, F32 power)
{
    U32 whole = AS(U32, power + 0x1.8p23F) - AS(U32, 0x1.8p23F);
    U32 half = (U32)((S32)whole >> 1);
    return a * AS(F32, (half + 127) << 23) * AS(F32, (whole - half + 127) << 23);
}

static inline F32 fma_to_odd(F32 a, F32 b, F32 c)
{
    F64 product = (F64)a * b; /* exact */
    F64 sum = product + c;
    F64 c_part = sum - product;
    F64 sum_error = (product - (sum - c_part)) + (c - c_part);
    F32 rounded = (F32)sum;
    F64 error = (sum - rounded) + sum_error; /* NaN for an infinite sum, which is exact */
    F64 outwards = sum < 0 ? -error : error;
    U32 truncated = AS(U32, rounded) - (outwards < 0);
    return AS(F32, truncated | ((outwards < 0) | (outwards > 0)));
}

/* A product of halves is exact in a single, and so is the error of adding a half to it. */
static inline F32 fma_of_halves_to_odd(F32 a, F32 b, F32 c)
{
    F32 product = a * b, sum = product + c, c_part = sum - product;
    F32 error = (product - (sum - c_part)) + (c - c_part); /* NaN for an infinite sum */
    F32 outwards = AS(F32, AS(U32, error) ^ (AS(U32, sum) & 1U << 31));
    return AS(F32, (AS(U32, sum) - (outwards < 0)) | ((outwards < 0) | (outwards > 0)));
}

static inline F32 f32_from_f16(U32 half)
{
    U32 magnitude = (half & 0x7fff) << 13;
    U32 normal = magnitude + ((127 - 15) << 23);
    F32 with_leading_one = AS(F32, normal + (1 << 23));
    U32 subnormal = AS(U32, with_leading_one - 0x1p-14F);
    U32 bits = magnitude >= 0x7c00 << 13  ? magnitude | 0x7f800000
               : magnitude < 0x0400 << 13 ? subnormal
                                          : normal;
    return AS(F32, bits | (half & 0x8000) << 16);
}

static inline U32 f16_from_f32(F32 value)
{
    U32 magnitude = AS(U32, value) & 0x7fffffff;
    U32 normal = (magnitude - ((127 - 15) << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    /* Adding 0.5 leaves the subnormal's bits, rounded, at the bottom of the sum. */
    F32 sum = AS(F32, magnitude) + 0.5F;
    U32 subnormal = AS(U32, sum) - AS(U32, 0.5F);
    U32 bits = magnitude < AS(U32, 0x1p-14F) ? subnormal : MIN(normal, 0x7c00U);
    return magnitude > 0x7f800000 ? 0x7fff : bits | (AS(U32, value) >> 16 & 0x8000);
}

static inline U32 bf16_from_f32(F32 value)
{
    U32 bits = AS(U32, value);
    return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}
