/* Emits IR for PTX's approximate ex2, lg2, sin, cos and tanh: a range reduction, and then a
 * polynomial that interpolates the function at Chebyshev points of the reduced range. */
#include <math.h>

#include "engine/ptx/float_ops.h"

static ir_value single(struct ir_builder *b, double value)
{
    return ir_float_like(b, ir_word(b, 0), value);
}

static ir_value multiply_add(struct ir_builder *b, ir_value x, double factor, ir_value addend)
{
    return EMIT(b, OP_FMA, x, single(b, factor), addend);
}

static ir_value clamp(struct ir_builder *b, ir_value x, double low, double high)
{
    return EMIT(b, OP_FCLAMP, x, single(b, low), single(b, high));
}

/* Evaluates a polynomial by Horner's rule. `terms` starts with the constant term. */
static ir_value polynomial(struct ir_builder *b, ir_value x, const float *terms, size_t count)
{
    ir_value sum = single(b, terms[count - 1]);
    for (size_t i = count - 1; i-- > 0;)
        sum = EMIT(b, OP_FMA, sum, x, single(b, terms[i]));
    return sum;
}

ir_value approximate_ex2(struct ir_builder *b, ir_value x)
{
    static const float terms[] = {1,
                                  0x1.62e430p-1F,
                                  0x1.ebfbe0p-3F,
                                  0x1.c6af6cp-5F,
                                  0x1.3b2a54p-7F,
                                  0x1.5f0890p-10F,
                                  0x1.44138ap-13F};
    x = clamp(b, x, -152, 129);
    ir_value whole = EMIT(b, OP_FRINT, x);
    return EMIT(b, OP_FSCALE, polynomial(b, EMIT(b, OP_FSUB, x, whole), terms, COUNT_OF(terms)),
                whole);
}

ir_value approximate_lg2(struct ir_builder *b, ir_value x, bool may_be_subnormal)
{
    /* log2(1 + f) / f, with 1 + f between the square roots of 1/2 and 2. */
    static const float terms[] = {0x1.715476p+0F,  -0x1.715474p-1F, 0x1.ec73dep-2F,
                                  -0x1.715994p-2F, 0x1.26d01cp-2F,  -0x1.e9d1e6p-3F,
                                  0x1.ba8738p-3F,  -0x1.a59aeap-3F, 0x1.f841dcp-4F};
    const uint32_t root_half = 0x3f3504f3;
    ir_value normal = x, correction = ir_word(b, 0);
    if (may_be_subnormal) {
        ir_value is_small = float_with(b, OP_FLT, x, 0x1p-126);
        normal = ir_select(b, is_small, float_with(b, OP_FMUL, x, 0x1p24), x);
        correction = ir_select(b, is_small, ir_word(b, 24), correction);
    }
    ir_value shifted = ir_emit_with(b, OP_SUB, normal, root_half);
    ir_value power = EMIT(b, OP_SUB, ir_emit_with(b, OP_SHR_S, shifted, 23), correction);
    ir_value near_one =
        ir_emit_with(b, OP_ADD, ir_emit_with(b, OP_AND, shifted, 0x7fffff), root_half);
    ir_value f = float_with(b, OP_FSUB, near_one, 1);
    ir_value whole = ir_emit_as(b, OP_F_FROM_S32, CLASS_32, power, 0);
    ir_value value = EMIT(b, OP_FMA, polynomial(b, f, terms, COUNT_OF(terms)), f, whole);

    /* Infinity and NaN are their own logarithms. */
    value = ir_select(b, float_with(b, OP_FLT, x, INFINITY), value, float_with(b, OP_FMUL, x, 1));
    value = ir_select(b, float_with(b, OP_FEQ, x, 0), single(b, -INFINITY), value);
    return ir_select(b, float_with(b, OP_FLT, x, 0), float_with(b, OP_FMUL, single(b, INFINITY), 0),
                     value);
}

/* sin(x + quarter_turns * pi/2) */
static ir_value sine(struct ir_builder *b, ir_value x, unsigned quarter_turns)
{
    /* sin(r) / r in powers of r^2, to pi/2. */
    static const float terms[] = {1, -0x1.555554p-3F, 0x1.111046p-7F, -0x1.9fb3eap-13F,
                                  0x1.616bd4p-19F};
    /* Both parts of pi are positive, so that -0 survives the reduction. */
    const double pi_high = 0x1.921fb4p+1, pi_low = M_PI - pi_high;
    double phase = quarter_turns / 2.0;

    ir_value half_turns = EMIT(b, OP_FRINT, multiply_add(b, x, M_1_PI, single(b, phase)));
    ir_value steps = float_with(b, OP_FADD, half_turns, 0 - phase);
    ir_value r = multiply_add(b, steps, -pi_low, multiply_add(b, steps, -pi_high, x));
    ir_value turns = float_with(b, OP_FMUL, half_turns, 0.5);
    ir_value odd_half = EMIT(b, OP_FSUB, turns, EMIT(b, OP_FFLOOR, turns));
    r = EMIT(b, OP_FMUL, r, multiply_add(b, odd_half, -4, single(b, 1)));
    ir_value ratio = polynomial(b, EMIT(b, OP_FMUL, r, r), terms, COUNT_OF(terms));
    return clamp(b, EMIT(b, OP_FMUL, r, ratio), -1, 1);
}

ir_value approximate_sin(struct ir_builder *b, ir_value x)
{
    return sine(b, x, 0);
}

ir_value approximate_cos(struct ir_builder *b, ir_value x)
{
    /* Programs count on the cosine of 0 being 1 exactly. */
    ir_value is_tiny = float_with(b, OP_FLT, EMIT(b, OP_FABS, x), 0x1p-12);
    return ir_select(b, is_tiny, single(b, 1), sine(b, x, 1));
}

ir_value approximate_tanh(struct ir_builder *b, ir_value x)
{
    static const float taylor[] = {1, -1.0F / 3, 2.0F / 15, -17.0F / 315};
    ir_value near =
        EMIT(b, OP_FMUL, x, polynomial(b, EMIT(b, OP_FMUL, x, x), taylor, COUNT_OF(taylor)));
    ir_value growth = approximate_ex2(b, float_with(b, OP_FMUL, clamp(b, x, -20, 20), 2 * M_LOG2E));
    ir_value shortfall = EMIT(b, OP_FDIV, single(b, 2), float_with(b, OP_FADD, growth, 1));
    ir_value far = EMIT(b, OP_FSUB, single(b, 1), shortfall);
    return ir_select(b, float_with(b, OP_FLT, EMIT(b, OP_FABS, x), 0.25), near, far);
}
