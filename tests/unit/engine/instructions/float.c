/* Oracles for the floating-point instructions that have one right answer. */
#include "tests/unit/engine/instructions/form.h"

static double flushed_if_asked(const struct sample *s, double value)
{
    return has(s, "ftz") ? real_flush(result_type(s), value) : value;
}

static uint64_t arithmetic(const struct sample *s)
{
    const struct type *type = result_type(s);
    double operands[3] = {0};
    for (unsigned i = 0; i < s->spelling->input_count; i++)
        operands[i] = real_in(s, i);
    double d = real_compute(type, rounding_of(s), operation_of(s), operands);
    return real_result(s, real_clamp(s, flushed_if_asked(s, d)));
}

enum sum { PRODUCT_PLUS_C, PRODUCT_MINUS_C, C_MINUS_PRODUCT };

/* A mul of the first two inputs, and then an add or a sub with the third. */
static uint64_t product_and_sum(const struct sample *s, bool is_fused)
{
    const struct type *type = result_type(s);
    double x[3] = {real_in(s, 0), real_in(s, 1), real_in(s, 2)};
    if (operation_of(s) != PRODUCT_PLUS_C)
        x[operation_of(s) == C_MINUS_PRODUCT ? 0 : 2] *= -1;
    if (!is_fused) {
        x[0] = flushed_if_asked(s, real_compute(type, MPFR_RNDN, REAL_MUL, x));
        x[1] = 1;
    }
    /* Unfused, the sum's own first operand decides which NaN a double gets. */
    if (!is_fused && type->bits == 64 && isnan(x[0]) && isnan(x[2]) && isnan(real_actual(s)))
        return s->actual;
    double d = real_compute(type, MPFR_RNDN, REAL_FMA, x);
    return real_result(s, real_clamp(s, flushed_if_asked(s, d)));
}

/* A guarded mul may leave its register as it was, so the sum cannot take its factors. */
static uint64_t fused(const struct sample *s)
{
    return product_and_sum(s, !s->is_guarded);
}

static uint64_t unfused(const struct sample *s)
{
    return product_and_sum(s, false);
}

static uint64_t change_sign(const struct sample *s)
{
    double a = real_in(s, 0);
    if (isnan(a) && isnan(real_actual(s)))
        return s->actual;
    return real_encode(result_type(s), has(s, "abs") ? fabs(a) : -a);
}

static uint64_t copy_sign(const struct sample *s)
{
    uint64_t sign = sign_bit(result_type(s));
    return (s->in[0] & sign) | (s->in[1] & ~sign);
}

static uint64_t extremum(const struct sample *s)
{
    double d = NAN;
    for (unsigned i = 0; i < s->spelling->input_count; i++) {
        double x = has(s, "abs") ? fabs(real_in(s, i)) : real_in(s, i);
        if (isnan(x) && has(s, "NaN"))
            return real_encode(result_type(s), NAN);
        d = real_extremum(has(s, "max"), d, x);
    }
    if (has(s, "xorsign") && (s->in[0] ^ s->in[1]) & sign_bit(result_type(s)))
        d = -d;
    return real_result(s, d);
}

static uint64_t classify(const struct sample *s)
{
    double a = real_in(s, 0);
    bool subnormal = a != 0 && fabs(a) < real_smallest_normal(type_at(s, 0));
    if (has(s, "finite"))
        return isfinite(a) != 0;
    if (has(s, "infinite"))
        return isinf(a) != 0;
    if (has(s, "normal"))
        return isfinite(a) && !subnormal; /* PTX counts zero as normal */
    if (has(s, "subnormal"))
        return subnormal;
    return has(s, "number") == !isnan(a);
}

#define ROUND "(.rn|.rz|.rm|.rp)"
#define MAY_ROUND "(|.rn|.rz|.rm|.rp)"
#define FTZ "(|.ftz)"
#define SAT "(|.sat)"
#define HALVES ".(f16|f16x2)"
#define BRAINS ".(bf16|bf16x2)"
#define UNARY " =T, $T"
#define BINARY " =T, $T, $T"
#define TERNARY " =T, $T, $T, $T"

/* clang-format off */
#define ARITHMETIC(pattern, operation_) {pattern, arithmetic, .operation = operation_}
#define EVERY_TYPE(opcode, operation)                              \
    ARITHMETIC(opcode MAY_ROUND FTZ SAT ".f32" BINARY, operation), \
    ARITHMETIC(opcode MAY_ROUND FTZ ".f32x2" BINARY, operation),   \
    ARITHMETIC(opcode MAY_ROUND ".f64" BINARY, operation),         \
    ARITHMETIC(opcode "(|.rn)" FTZ SAT HALVES BINARY, operation),  \
    ARITHMETIC(opcode "(|.rn)" BRAINS BINARY, operation)
#define MUL(type, product) "mul" type " " product ", $T, $T; "
#define FUSED(type, product)                                                              \
    {MUL(type, product) "add" type " =T, " product ", $T", fused, .operation = PRODUCT_PLUS_C},        \
    {MUL(type, product) "add" type " =T, $T, " product, fused, .operation = PRODUCT_PLUS_C},           \
    {MUL(type, product) "sub" type " =T, " product ", $T", fused, .operation = PRODUCT_MINUS_C},       \
    {MUL(type, product) "sub" type " =T, $T, " product, fused, .operation = C_MINUS_PRODUCT}
/* clang-format on */

const struct form float_forms[] = {
    EVERY_TYPE("add", REAL_ADD),
    EVERY_TYPE("sub", REAL_SUB),
    EVERY_TYPE("mul", REAL_MUL),
    ARITHMETIC("(fma|mad)" ROUND FTZ SAT ".f32" TERNARY, REAL_FMA),
    ARITHMETIC("(fma|mad)" ROUND ".f64" TERNARY, REAL_FMA),
    ARITHMETIC("fma" ROUND FTZ ".f32x2" TERNARY, REAL_FMA),
    ARITHMETIC("fma.rn" FTZ "(|.sat|.relu)" HALVES TERNARY, REAL_FMA),
    ARITHMETIC("fma.rn(|.relu)" BRAINS TERNARY, REAL_FMA),
    ARITHMETIC("div" ROUND "(.f32|.ftz.f32|.f64)" BINARY, REAL_DIV),
    ARITHMETIC("rcp" ROUND "(.f32|.ftz.f32|.f64)" UNARY, REAL_RCP),
    ARITHMETIC("sqrt" ROUND "(.f32|.ftz.f32|.f64)" UNARY, REAL_SQRT),

    ARITHMETIC("add" MAY_ROUND SAT ".f32.(f16|bf16) =T, $S, $T", REAL_ADD),
    ARITHMETIC("sub" MAY_ROUND SAT ".f32.(f16|bf16) =T, $S, $T", REAL_SUB),
    ARITHMETIC("fma" ROUND SAT ".f32.(f16|bf16) =T, $S, $S, $T", REAL_FMA),

    FUSED(".f32", "%word"),
    FUSED(".ftz.f32", "%word"),
    FUSED(".f32x2", "%long"),
    FUSED(".f64", "%long"),
    FUSED(".f16", "%short"),
    FUSED(".bf16", "%short"),
    FUSED(".ftz.f16x2", "%word"),
    FUSED(".bf16x2", "%word"),
    {MUL(".f32", "%word") "add.sat.f32 =T, %word, $T", .oracle = fused},
    {MUL(".f32", "%word") "mov.b32 %word, %word; add.f32 =T, %word, $T", .oracle = fused},
    {MUL(".f32", "%word") "st.global.b32 [%global], %word; add.f32 =T, %word, $T",
     .oracle = unfused},
    {MUL(".f32", "%word") "add.rn.f32 =T, %word, $T", .oracle = unfused},
    {MUL(".rn.f32", "%word") "add.f32 =T, %word, $T", .oracle = unfused},
    {MUL(".rn.f64", "%long") "sub.f64 =T, %long, $T", unfused, .operation = PRODUCT_MINUS_C},
    {MUL(".f16x2", "%word") "add.rn.f16x2 =T, %word, $T", .oracle = unfused},

    {"(abs|neg)" FTZ ".(f32|f16|f16x2)" UNARY, .oracle = change_sign},
    {"(abs|neg).(f64|bf16|bf16x2)" UNARY, .oracle = change_sign},
    {"copysign.(f32|f64)" BINARY, .oracle = copy_sign},
    {"(min|max)" FTZ "(|.NaN)(|.xorsign.abs).(f32|f16|f16x2)" BINARY, .oracle = extremum},
    {"(min|max)(|.NaN)(|.xorsign.abs)" BRAINS BINARY, .oracle = extremum},
    {"(min|max)" FTZ "(|.NaN)(|.abs).f32" TERNARY, .oracle = extremum},
    {"(min|max).f64" BINARY, .oracle = extremum},
    {"testp.(finite|infinite|number|notanumber|normal|subnormal).(f32|f64) =pred, $T",
     .oracle = classify},
    {0},
};
