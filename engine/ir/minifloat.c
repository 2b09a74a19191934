/* Converts to and from the small floating-point formats, by one generic routine and a table of
 * their exponent and fraction widths. */
#include "engine/ir/minifloat.h"

#include <math.h>

static const struct minifloat_layout {
    int exponent_bits, fraction_bits;
    bool has_infinity; /* without it, only the pattern of all ones is NaN */
    bool lacks_nan;    /* every pattern is a number, and a NaN becomes the largest */
} formats[] = {
    [MINI_F16] = {5, 10, true, false},  [MINI_BF16] = {8, 7, true, false},
    [MINI_TF32] = {8, 10, true, false}, [MINI_E4M3] = {4, 3, false, false},
    [MINI_E5M2] = {5, 2, true, false},  [MINI_E2M3] = {2, 3, false, true},
    [MINI_E3M2] = {3, 2, false, true},  [MINI_E2M1] = {2, 1, false, true},
};

static const struct minifloat_layout *format_of(uint32_t request)
{
    return &formats[(request & 0xff) % COUNT_OF(formats)];
}

static uint32_t sign_bit(const struct minifloat_layout *format)
{
    return 1U << (format->exponent_bits + format->fraction_bits);
}

static uint32_t largest_finite(const struct minifloat_layout *format)
{
    return sign_bit(format) -
           (format->has_infinity ? 1U << format->fraction_bits : !format->lacks_nan) - 1;
}

static int lowest_exponent(const struct minifloat_layout *format)
{
    return 2 - (1 << (format->exponent_bits - 1));
}

static double round_magnitude(double magnitude, enum rounding rounding, bool truncates)
{
    if (rounding == ROUND_NEAREST)
        return rint(magnitude);
    if (rounding == ROUND_NEAREST_AWAY)
        return round(magnitude);
    return truncates ? floor(magnitude) : ceil(magnitude);
}

uint32_t minifloat_narrow(double value, uint32_t request)
{
    const struct minifloat_layout *format = format_of(request);
    enum rounding rounding = request >> REQUEST_ROUNDING_SHIFT & 0xff;
    if (isnan(value))
        return sign_bit(format) - 1;

    uint32_t sign = signbit(value) ? sign_bit(format) : 0;
    uint32_t largest = largest_finite(format);
    uint32_t overflow =
        request >> REQUEST_FINITE_SHIFT || format->lacks_nan ? largest : largest + 1;
    if (isinf(value))
        return sign | overflow;
    if (value == 0)
        return sign;

    bool truncates = rounding == ROUND_ZERO || rounding == (sign ? ROUND_UP : ROUND_DOWN);
    int exponent = MAX(ilogb(value), lowest_exponent(format));
    double units = scalbn(fabs(value), format->fraction_bits - exponent);
    /* The leading one adds to the exponent's field, and so does a carry from rounding. */
    uint32_t bits = ((uint32_t)(exponent - lowest_exponent(format)) << format->fraction_bits) +
                    (uint32_t)round_magnitude(units, rounding, truncates);
    return sign | (bits <= largest ? bits : truncates ? largest : overflow);
}

float minifloat_widen(uint32_t bits, uint32_t request)
{
    const struct minifloat_layout *format = format_of(request);
    uint32_t magnitude = bits & (sign_bit(format) - 1);
    float sign = bits & sign_bit(format) ? -1 : 1;
    if (magnitude > largest_finite(format))
        return format->has_infinity && magnitude == largest_finite(format) + 1 ? sign * INFINITY
                                                                               : NAN;
    uint32_t binade = MAX(magnitude >> format->fraction_bits, 1U) - 1;
    uint32_t units = magnitude - (binade << format->fraction_bits);
    return scalbnf(sign * (float)units,
                   (int)binade + lowest_exponent(format) - format->fraction_bits);
}
