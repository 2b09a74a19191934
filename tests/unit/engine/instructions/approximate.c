/* Oracles for the approximate instructions, which are held to PTX's error bounds. The manual's
 * tables of special cases agree with IEEE 754, so MPFR supplies those too. */
#include "tests/unit/engine/instructions/form.h"

/* How far the result may lie from `exact`, for the input `a`. */
static double tolerance(const struct sample *s, const struct type *type, double a, double exact)
{
    bool single = type->bits == 32, half = type->fraction_bits == 10;
    double size = fabs(exact), ulp = real_ulp(type, exact);
    switch (operation_of(s)) {
    case REAL_RCP: return ulp;
    case REAL_DIV: return 2 * ulp;
    case REAL_SQRT: return size * exp2(-23);
    case REAL_RSQRT: return single ? size * exp2(-22.9) : ulp; /* CUDA's bound for rsqrt() */
    case REAL_LG2: return (a > 0.5 && a < 2 ? 1 : size) * exp2(-22);
    case REAL_SIN:
    case REAL_COS:
        return fabs(a) <= 2 * M_PI ? exp2(-20.5) : fabs(a) <= 100 * M_PI ? exp2(-14.7) : INFINITY;
    case REAL_EX2:
        if (single)
            return 2.5 * ulp; /* two from the rounded result */
        return MAX(size, real_smallest_normal(type)) * exp2(half ? -9.9 : -7);
    default: return single ? size * exp2(-11) : exp2(half ? -10.987 : -8);
    }
}

/* Whether some value within `error` of `exact` would overflow or flush to `actual`. */
static bool is_within(const struct type *type, bool flushes, double actual, double exact,
                      double error)
{
    if (isnan(actual))
        return isinf(error);
    if (signbit(actual) != signbit(exact) && fabs(exact) > error)
        return false;
    if (isinf(actual))
        return fabs(exact) + error > real_largest(type);
    if (flushes && fabs(actual) < real_smallest_normal(type))
        return actual == 0 && fabs(exact) - error < real_smallest_normal(type);
    return fabs(actual - exact) <= error;
}

static bool is_special(double value)
{
    return value == 0 || !isfinite(value);
}

static uint64_t approximate(const struct sample *s)
{
    const struct type *type = result_type(s);
    double operands[3] = {real_in(s, 0), s->spelling->input_count > 1 ? real_in(s, 1) : 1};
    double exact = real_compute(type_named("f64"), MPFR_RNDN, operation_of(s), operands);
    double rounded = real_round(type, MPFR_RNDN, exact);
    bool flushes = has(s, "ftz");

    bool tabulated = is_special(operands[0]) || is_special(operands[1]) || !isfinite(exact);
    if (!tabulated &&
        is_within(type, flushes, real_actual(s), exact, tolerance(s, type, operands[0], exact)))
        return s->actual;
    return real_result(s, flushes ? real_flush(type, rounded) : rounded);
}

/* div.approx multiplies by a reciprocal, which is zero for a huge divisor and unbounded for a
 * subnormal. */
static uint64_t fast_divide(const struct sample *s)
{
    double a = real_in(s, 0), b = real_in(s, 1);
    if (fabs(b) > 0x1p126)
        return real_encode(result_type(s), a * copysign(0, b));
    return b != 0 && fabs(b) < 0x1p-126 ? s->actual : approximate(s);
}

/* The .approx.ftz.f64 forms work on the top half of a double. PTX gives no bound, so we allow one
 * ulp of that half. */
static uint64_t coarse(const struct sample *s)
{
    const struct type *type = type_named("f64high");
    double a = real_flush(type, real_decode(type, s->in[0] >> 32));
    double exact = real_compute(type_named("f64"), MPFR_RNDN, operation_of(s), (double[3]){a});
    double actual = real_decode(type, s->actual >> 32);
    if (!is_special(exact) && is_within(type, true, actual, exact, real_ulp(type, exact)))
        return s->actual >> 32 << 32;
    return real_encode(type, real_flush(type, real_round(type, MPFR_RNDN, exact))) << 32;
}

#define SINGLE ".approx(.f32|.ftz.f32|.f32.ftz) =T, $T"

const struct form approximate_forms[] = {
    {"rcp" SINGLE, approximate, .operation = REAL_RCP},
    {"sqrt" SINGLE, approximate, .operation = REAL_SQRT},
    {"rsqrt" SINGLE, approximate, .operation = REAL_RSQRT},
    {"sin" SINGLE, approximate, .operation = REAL_SIN},
    {"cos" SINGLE, approximate, .operation = REAL_COS},
    {"lg2" SINGLE, approximate, .operation = REAL_LG2},
    {"ex2" SINGLE, approximate, .operation = REAL_EX2},
    {"ex2.approx.(f16|f16x2|ftz.bf16|ftz.bf16x2) =T, $T", approximate, .operation = REAL_EX2},
    {"tanh.approx.(f32|f16|f16x2|bf16|bf16x2) =T, $T", approximate, .operation = REAL_TANH},
    {"div.full(|.ftz).f32 =T, $T, $T", approximate, .operation = REAL_DIV},
    {"div.approx(|.ftz).f32 =T, $T, $T", fast_divide, .operation = REAL_DIV},
    {"rsqrt.approx.f64 =T, $T", approximate, .operation = REAL_RSQRT},
    {"rsqrt.approx.ftz.f64 =T, $T", coarse, .operation = REAL_RSQRT},
    {"rcp.approx.ftz.f64 =T, $T", coarse, .operation = REAL_RCP},
    {0},
};
