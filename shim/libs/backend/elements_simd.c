/* The loops that convert between float or double and the narrower types, written so that the
 * compiler vectorises them. The file is compiled once for each set of SIMD instructions. */
#include "shim/libs/backend/elements_simd.h"

#include <math.h>

#include "arch/vector.h"

/* A small floating-point format: the widths of its fields, the bits of its largest finite
 * magnitude, and the bits that a larger value becomes. */
struct float_layout {
    int exponent_bits, fraction_bits;
    uint32_t largest, overflow;
};

static const struct float_layout f16 = {5, 10, 0x7bff, 0x7c00}, e5m2 = {5, 2, 0x7b, 0x7b},
                                 e4m3 = {4, 3, 0x7e, 0x7e};

static inline uint32_t bits_of(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float float_of(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* The difference between the exponent biases of float and the format, shifted into a float's
 * exponent field. */
static inline uint32_t rebias(struct float_layout format)
{
    return (128U - (1U << (format.exponent_bits - 1))) << 23;
}

/* A float whose last place is worth the format's least subnormal. */
static inline float subnormal_base(struct float_layout format)
{
    return float_of(rebias(format) + ((24U - format.fraction_bits) << 23));
}

static inline uint32_t round_off(uint32_t bits, int places)
{
    return (bits + (1U << (places - 1)) - 1 + (bits >> places & 1)) >> places;
}

static inline float widen(uint32_t bits, struct float_layout format)
{
    int width = format.exponent_bits + format.fraction_bits;
    uint32_t magnitude = bits & ((1U << width) - 1);
    uint32_t placed = magnitude << (23 - format.fraction_bits);
    float base = subnormal_base(format);
    uint32_t subnormal = bits_of(float_of(bits_of(base) + magnitude) - base);
    uint32_t wide = magnitude >> format.fraction_bits ? placed + rebias(format) : subnormal;
    wide = magnitude > format.largest ? placed | 0x7f800000 : wide;
    return float_of(bits >> width << 31 | wide);
}

static inline uint32_t narrow(float value, struct float_layout format)
{
    int width = format.exponent_bits + format.fraction_bits;
    float magnitude = fabsf(value), base = subnormal_base(format);
    uint32_t normal = round_off(bits_of(magnitude) - rebias(format), 23 - format.fraction_bits);
    uint32_t subnormal = bits_of(magnitude + base) - bits_of(base);
    uint32_t bits = bits_of(magnitude) < rebias(format) + (1U << 23) ? subnormal : normal;
    bits = bits_of(value) >> 31 << width | MIN(bits, format.overflow);
    return isnan(value) ? (1U << width) - 1 : bits;
}

static inline double saturate(double value, double low, double high)
{
    return isnan(value) ? 0 : rint(MIN(MAX(value, low), high));
}

static inline float round_to_odd(double value)
{
    float nearest = (float)value;
    uint32_t truncated = bits_of(nearest) - (fabsf(nearest) > fabs(value));
    return float_of(truncated | (nearest != value));
}

#define CONVERTER(name, to_type, from_type, expression)                          \
    static void name(void *restrict to, const void *restrict from, size_t count) \
    {                                                                            \
        for (size_t i = 0; i < count; i++) {                                     \
            from_type x = ((const from_type *)from)[i];                          \
            ((to_type *)to)[i] = (to_type)(expression);                          \
        }                                                                        \
    }

CONVERTER(widen_f64, double, float, x)
CONVERTER(widen_f16, float, uint16_t, widen(x, f16))
CONVERTER(widen_bf16, float, uint16_t, float_of((uint32_t)x << 16))
CONVERTER(widen_e4m3, float, uint8_t, widen(x, e4m3))
CONVERTER(widen_e5m2, float, uint8_t, widen(x, e5m2))
CONVERTER(widen_i8, float, int8_t, x)
CONVERTER(widen_u8, float, uint8_t, x)
CONVERTER(widen_i32, double, int32_t, x)

CONVERTER(narrow_f64, float, double, x)
CONVERTER(narrow_to_odd, float, double, round_to_odd(x))
CONVERTER(narrow_f16, uint16_t, float, narrow(x, f16))
CONVERTER(narrow_bf16, uint16_t, float, isnan(x) ? 0x7fff : round_off(bits_of(x), 16))
CONVERTER(narrow_e4m3, uint8_t, float, narrow(x, e4m3))
CONVERTER(narrow_e5m2, uint8_t, float, narrow(x, e5m2))
CONVERTER(narrow_i8, int8_t, float, saturate(x, INT8_MIN, INT8_MAX))
CONVERTER(narrow_u8, uint8_t, float, saturate(x, 0, UINT8_MAX))
CONVERTER(narrow_i32, int32_t, double, saturate(x, INT32_MIN, INT32_MAX))

static void widen_halves(void *restrict to, const void *restrict from, size_t count)
{
    float *floats = to;
    const uint16_t *halves = from;
#ifdef SIMD_HAS_HALVES
    for (; count >= 8; count -= 8, floats += 8, halves += 8)
        simd_widen_8_halves(floats, halves);
#endif
    widen_f16(floats, halves, count);
}

static void narrow_halves(void *restrict to, const void *restrict from, size_t count)
{
    uint16_t *halves = to;
    const float *floats = from;
#ifdef SIMD_HAS_HALVES
    for (; count >= 8; count -= 8, floats += 8, halves += 8)
        simd_narrow_8_floats(halves, floats);
#endif
    narrow_f16(halves, floats, count);
}

const struct converters CONVERTERS = {
    .widen =
        {
            [ELEMENT_F64] = widen_f64,
            [ELEMENT_F16] = widen_halves,
            [ELEMENT_BF16] = widen_bf16,
            [ELEMENT_E4M3] = widen_e4m3,
            [ELEMENT_E5M2] = widen_e5m2,
            [ELEMENT_I8] = widen_i8,
            [ELEMENT_U8] = widen_u8,
            [ELEMENT_I32] = widen_i32,
        },
    .narrow =
        {
            [ELEMENT_F64] = narrow_f64,
            [ELEMENT_F16] = narrow_halves,
            [ELEMENT_BF16] = narrow_bf16,
            [ELEMENT_E4M3] = narrow_e4m3,
            [ELEMENT_E5M2] = narrow_e5m2,
            [ELEMENT_I8] = narrow_i8,
            [ELEMENT_U8] = narrow_u8,
            [ELEMENT_I32] = narrow_i32,
        },
    .narrow_to_odd = narrow_to_odd,
};
