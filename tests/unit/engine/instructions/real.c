/* Decodes, encodes and rounds floating-point values of any format with MPFR, as the reference for
 * the instruction tests. */
#include "tests/unit/engine/instructions/real.h"

#include <float.h>

static unsigned exponent_bits(const struct type *type)
{
    return type->bits - 1 - type->fraction_bits;
}

int real_bias(const struct type *type)
{
    return low_bits(exponent_bits(type) - 1);
}

static uint64_t infinity_bits(const struct type *type)
{
    return low_bits(exponent_bits(type)) << type->fraction_bits;
}

double real_decode(const struct type *type, uint64_t bits)
{
    double sign = bits & sign_bit(type) ? -1 : 1;
    uint64_t magnitude = bits & low_bits(type->bits - 1);
    if (type->no_infinity ? magnitude == sign_bit(type) - 1 : magnitude > infinity_bits(type))
        return copysign(NAN, sign);
    if (!type->no_infinity && magnitude == infinity_bits(type))
        return sign * INFINITY;

    int exponent = magnitude >> type->fraction_bits;
    uint64_t significand = magnitude & low_bits(type->fraction_bits);
    if (exponent)
        significand |= UINT64_C(1) << type->fraction_bits;
    return sign * ldexp(significand, MAX(exponent, 1) - real_bias(type) - (int)type->fraction_bits);
}

/* Subnormals share the exponent of the smallest normal number. */
static int exponent_of(const struct type *type, double value)
{
    return MAX(ilogb(value), 1 - real_bias(type));
}

double real_ulp(const struct type *type, double value)
{
    return ldexp(1, exponent_of(type, value) - (int)type->fraction_bits);
}

uint64_t real_encode(const struct type *type, double value)
{
    if (isnan(value))
        return type->bits == 64 ? 0xfff8000000000000 : sign_bit(type) - 1;

    uint64_t sign = signbit(value) ? sign_bit(type) : 0;
    if (isinf(value))
        return sign | infinity_bits(type);

    /* The significand's leading one carries into the exponent. */
    uint64_t exponent = exponent_of(type, value) + real_bias(type) - 1;
    uint64_t significand = fabs(value) / real_ulp(type, value);
    return sign | ((exponent << type->fraction_bits) + significand);
}

uint64_t real_convert_nan(const struct type *to, const struct type *from, uint64_t bits)
{
    uint64_t payload = bits << (64 - from->fraction_bits) | UINT64_C(1) << 63;
    return (bits & sign_bit(from) ? sign_bit(to) : 0) | infinity_bits(to) |
           payload >> (64 - to->fraction_bits);
}

double real_largest(const struct type *type)
{
    return real_decode(type, type->no_infinity ? sign_bit(type) - 2 : infinity_bits(type) - 1);
}

double real_smallest_normal(const struct type *type)
{
    return ldexp(1, 1 - real_bias(type));
}

double real_flush(const struct type *type, double value)
{
    return fabs(value) < real_smallest_normal(type) ? copysign(0, value) : value;
}

/* MPFR has rounded `x` to the format's precision, in the direction `error`. This adds the format's
 * overflow and gradual underflow, without rounding twice. */
static double fit_range(const struct type *type, mpfr_rnd_t mode, mpfr_t x, int error)
{
    mpfr_exp_t lowest = mpfr_get_emin(), highest = mpfr_get_emax();
    mpfr_set_emin(2 - real_bias(type) - (int)type->fraction_bits);
    mpfr_set_emax(real_bias(type) + 1 + type->no_infinity);
    mpfr_subnormalize(x, mpfr_check_range(x, error, mode), mode);
    mpfr_set_emin(lowest);
    mpfr_set_emax(highest);
    return mpfr_get_d(x, MPFR_RNDN);
}

static int apply(mpfr_t d, enum real_operation operation, mpfr_t a, mpfr_t b, mpfr_t c,
                 mpfr_rnd_t mode)
{
    switch (operation) {
    case REAL_COPY: return mpfr_set(d, a, mode);
    case REAL_ADD: return mpfr_add(d, a, b, mode);
    case REAL_SUB: return mpfr_sub(d, a, b, mode);
    case REAL_MUL: return mpfr_mul(d, a, b, mode);
    case REAL_DIV: return mpfr_div(d, a, b, mode);
    case REAL_FMA: return mpfr_fma(d, a, b, c, mode);
    case REAL_RCP: return mpfr_ui_div(d, 1, a, mode);
    case REAL_SQRT: return mpfr_sqrt(d, a, mode);
    case REAL_SIN: return mpfr_sin(d, a, mode);
    case REAL_COS: return mpfr_cos(d, a, mode);
    case REAL_LG2: return mpfr_log2(d, a, mode);
    case REAL_EX2: return mpfr_exp2(d, a, mode);
    case REAL_TANH: return mpfr_tanh(d, a, mode);
    case REAL_RSQRT:
        /* MPFR drops the sign of -0, which IEEE 754 and PTX keep. */
        return mpfr_zero_p(a) ? mpfr_ui_div(d, 1, a, mode) : mpfr_rec_sqrt(d, a, mode);
    }
    __builtin_unreachable();
}

double real_compute(const struct type *type, mpfr_rnd_t mode, enum real_operation operation,
                    const double operands[3])
{
    MPFR_DECL_INIT(a, DBL_MANT_DIG);
    MPFR_DECL_INIT(b, DBL_MANT_DIG);
    MPFR_DECL_INIT(c, DBL_MANT_DIG);
    MPFR_DECL_INIT(d, type->fraction_bits + 1);
    mpfr_set_d(a, operands[0], MPFR_RNDN);
    mpfr_set_d(b, operands[1], MPFR_RNDN);
    mpfr_set_d(c, operands[2], MPFR_RNDN);
    return fit_range(type, mode, d, apply(d, operation, a, b, c, mode));
}

double real_round(const struct type *type, mpfr_rnd_t mode, double value)
{
    return real_compute(type, mode, REAL_COPY, (double[3]){value});
}

double real_from_integer(const struct type *type, mpfr_rnd_t mode, wide value)
{
    MPFR_DECL_INIT(d, type->fraction_bits + 1);
    int error = value < 0 ? mpfr_set_si(d, value, mode) : mpfr_set_ui(d, value, mode);
    return fit_range(type, mode, d, error);
}

double real_to_integral(mpfr_rnd_t mode, double value)
{
    MPFR_DECL_INIT(x, DBL_MANT_DIG);
    mpfr_set_d(x, value, MPFR_RNDN);
    mpfr_rint(x, x, mode);
    return mpfr_get_d(x, MPFR_RNDN);
}

double real_extremum(bool maximum, double a, double b)
{
    if (isnan(a) || isnan(b))
        return isnan(a) ? b : a;
    bool a_is_lower = a < b || (a == b && signbit(a));
    return a_is_lower == maximum ? b : a;
}
