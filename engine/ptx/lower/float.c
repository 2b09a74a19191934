/* Lowers PTX's floating-point arithmetic. Half and bfloat operations run on singles: for all but
 * fma, rounding twice from that much precision gives the same as rounding once. */
#include <math.h>

#include "engine/ir/semantics.h"
#include "engine/ptx/float_ops.h"
#include "engine/ptx/lower/statement.h"
#include "engine/tensor_map.h"

typedef ir_value computation(struct statement *s, const ir_value *x);

static bool is_half(const struct statement *s)
{
    return type_bits(type_element(s->type)) == 16;
}

static enum ir_op half_fma(const struct statement *s)
{
    return type_element(s->type) == TYPE_F16 ? OP_FMA_ODD_F16 : OP_FMA_ODD;
}

static bool flushes(struct statement *s)
{
    return s->type != TYPE_F64 && take(s, "ftz");
}

/* In mixed forms such as add.f32.f16, all sources but the last have the second type. */
static enum ptx_type source_type(const struct statement *s, unsigned index)
{
    if (s->type_count == 1 || index == s->operand_count - 1)
        return s->type;
    require_type(s, 0, T(F32));
    return require_type(s, 1, T(F16) | T(BF16));
}

/* One element of source `index`, whose bits are given, as a single or a double. */
static ir_value element_of(struct statement *s, unsigned index, ir_value bits, unsigned element)
{
    enum ptx_type type = source_type(s, index);
    return float_widen(s->b, unpack_element(s->b, bits, type, element), type_element(type),
                       flushes(s));
}

static ir_value finish_element(struct statement *s, ir_value value)
{
    enum ptx_type element = type_element(s->type);
    value = float_narrow(s->b, value, element, ROUND_NEAREST, false);
    return flushes(s) ? float_flush(s->b, value, element) : value;
}

static void for_each_element(struct statement *s, computation *compute)
{
    ir_value results[2];
    for (unsigned e = 0; e < type_element_count(s->type); e++) {
        ir_value x[3] = {0};
        s->element = e;
        for (unsigned i = 1; i < s->operand_count; i++)
            x[i - 1] = element_of(s, i, source(s, i, source_type(s, i)), e);
        results[e] = finish_element(s, compute(s, x));
    }
    result(s, pack_elements(s->b, results, s->type), s->type);
}

static enum rounding take_rounding(struct statement *s)
{
    int index = take_one_of(s, is_half(s) ? "rn" : "rn rz rm rp");
    return index < 0 ? ROUND_NEAREST : (enum rounding)index;
}

static bool saturates(struct statement *s)
{
    return s->type != TYPE_F64 && take(s, "sat");
}

/* Whether an operand's current element is the NaN with which a tensor copy fills. */
static ir_value is_out_of_bounds(struct statement *s, unsigned index)
{
    ir_value bits = unpack_element(s->b, source(s, index, s->type), s->type, s->element);
    return ir_emit_with(s->b, OP_EQ, ir_emit_with(s->b, OP_AND, bits, 0xffff), OUT_OF_BOUNDS_NAN);
}

static ir_value arithmetic(struct statement *s, const ir_value *x)
{
    struct ir_builder *b = s->b;
    bool is_half_fma = s->mnemonic->op == OP_FMA && is_half(s);
    enum ir_op op = is_half_fma ? half_fma(s) : s->mnemonic->op;
    ir_value value = ir_rounded(b, take_rounding(s), EMIT(b, op, x[0], x[1], x[2]));
    for (unsigned i = 1; i <= 2 && is_half_fma && take(s, "oob"); i++)
        value = ir_select(b, is_out_of_bounds(s, i), ir_float_like(b, value, 0), value);
    if (saturates(s))
        return EMIT(b, OP_FSAT, value);
    return is_half_fma && take(s, "relu") ? float_relu(b, value) : value;
}

static ir_value reciprocal_of(struct ir_builder *b, ir_value x)
{
    return EMIT(b, OP_FDIV, ir_float_like(b, x, 1), x);
}

static ir_value quotient(struct statement *s, const ir_value *x)
{
    struct ir_builder *b = s->b;
    ir_value divisor = x[1];
    int approximation = s->type == TYPE_F32 ? take_one_of(s, "approx full") : -1;
    if (approximation == 0) { /* .approx gives 0 where the reciprocal would be subnormal */
        ir_value is_ordinary = float_with(b, OP_FLE, EMIT(b, OP_FABS, divisor), 0x1p126);
        divisor = ir_select(b, is_ordinary, divisor, float_with(b, OP_FMUL, divisor, INFINITY));
    }
    enum rounding rounding = approximation < 0 ? take_rounding(s) : ROUND_NEAREST;
    return ir_rounded(b, rounding, EMIT(b, OP_FDIV, x[0], divisor));
}

/* rcp.approx.ftz.f64 and rsqrt.approx.ftz.f64 read and write only the upper word. */
static ir_value coarse_reciprocal(struct ir_builder *b, ir_value x, bool of_root)
{
    const uint64_t upper = 0xffffffff00000000;
    ir_value input = EMIT(b, OP_FLUSH, ir_emit_with(b, OP_AND, x, upper));
    ir_value value =
        EMIT(b, OP_FLUSH, reciprocal_of(b, of_root ? EMIT(b, OP_FSQRT, input) : input));
    ir_value rounded = ir_emit_with(b, OP_AND, ir_emit_with(b, OP_ADD, value, 1U << 31), upper);
    return ir_select(b, EMIT(b, OP_FORD, value, value), rounded, ir_long(b, upper << 1 >> 1));
}

static ir_value reciprocal(struct statement *s, const ir_value *x)
{
    if (!take(s, "approx"))
        return ir_rounded(s->b, take_rounding(s), reciprocal_of(s->b, x[0]));
    return s->type == TYPE_F64 && take(s, "ftz") ? coarse_reciprocal(s->b, x[0], false)
                                                 : reciprocal_of(s->b, x[0]);
}

static ir_value square_root(struct statement *s, const ir_value *x)
{
    enum rounding rounding = take(s, "approx") ? ROUND_NEAREST : take_rounding(s);
    return ir_rounded(s->b, rounding, EMIT(s->b, OP_FSQRT, x[0]));
}

static ir_value reciprocal_root(struct statement *s, const ir_value *x)
{
    require_one_of(s, "approx");
    return s->type == TYPE_F64 && take(s, "ftz") ? coarse_reciprocal(s->b, x[0], true)
                                                 : reciprocal_of(s->b, EMIT(s->b, OP_FSQRT, x[0]));
}

static ir_value transcendental(struct statement *s, const ir_value *x)
{
    require_one_of(s, "approx");
    switch (s->mnemonic->name[0]) {
    case 'e': return approximate_ex2(s->b, x[0]);
    case 'l': return approximate_lg2(s->b, x[0], !flushes(s));
    case 's': return approximate_sin(s->b, x[0]);
    case 'c': return approximate_cos(s->b, x[0]);
    default: return approximate_tanh(s->b, x[0]);
    }
}

static ir_value sign_change(struct statement *s, const ir_value *x)
{
    /* A double's NaN keeps its payload, on which the maths library relies. */
    if (s->type == TYPE_F64)
        return s->mnemonic->op == OP_FNEG ? ir_emit_with(s->b, OP_XOR, x[0], 1ULL << 63)
                                          : ir_emit_with(s->b, OP_AND, x[0], INT64_MAX);
    return EMIT(s->b, s->mnemonic->op, x[0]);
}

/* This reads the operands' own bits, since a NaN may lose its sign when it is widened or
 * flushed. */
static ir_value signs_differ(struct statement *s)
{
    ir_value first = source(s, 1, s->type), second = source(s, 2, s->type);
    unsigned above = 32 - (s->element + 1) * type_bits(type_element(s->type));
    ir_value difference = ir_emit_with(s->b, OP_SHL, EMIT(s->b, OP_XOR, first, second), above);
    return ir_emit_with(s->b, OP_LT_S, difference, 0);
}

static ir_value extreme(struct statement *s, const ir_value *x)
{
    struct ir_builder *b = s->b;
    bool keeps_nan = take(s, "NaN"), of_magnitudes = take(s, "abs");
    ir_value value = 0;
    for (unsigned i = 0; i < s->operand_count - 1; i++) {
        ir_value next = of_magnitudes ? EMIT(b, OP_FABS, x[i]) : x[i];
        ir_value chosen = value ? EMIT(b, s->mnemonic->op, value, next) : next;
        if (value && keeps_nan) {
            ir_value both_are_numbers = EMIT(b, OP_FORD, value, next);
            chosen = ir_select(b, both_are_numbers, chosen, EMIT(b, OP_FADD, value, next));
        }
        value = chosen;
    }
    if (of_magnitudes && s->type != TYPE_F64 && s->operand_count == 3 && take(s, "xorsign"))
        value = ir_select(b, signs_differ(s), EMIT(b, OP_FNEG, value), value);
    return value;
}

#define ELEMENTWISE(compute)                         \
    static void lower_##compute(struct statement *s) \
    {                                                \
        for_each_element(s, compute);                \
    }

ELEMENTWISE(arithmetic)
ELEMENTWISE(quotient)
ELEMENTWISE(reciprocal)
ELEMENTWISE(square_root)
ELEMENTWISE(reciprocal_root)
ELEMENTWISE(transcendental)
ELEMENTWISE(sign_change)
ELEMENTWISE(extreme)

/* PTX leaves fusing to the optimiser, which a rounding modifier or a debug build turns off. */
static bool may_fuse(struct statement *s)
{
    return s->type_count == 1 && take_one_of(s, is_half(s) ? "rn" : "rn rz rm rp") < 0 &&
           !s->f->symbol->unit->source.never_fuses && !s->f->symbol->unit->is_debug;
}

static union ir_fusible fusible(struct statement *s, unsigned element)
{
    union ir_fusible fusible = {0};
    fusible.format = (uint16_t)(2 * s->type + flushes(s));
    fusible.element = (uint8_t)element;
    fusible.subtracts = s->mnemonic->op == OP_FSUB;
    fusible.half_fma = is_half(s) ? half_fma(s) : 0;
    return fusible;
}

/* Copies a source for ir/fuse.c. The copy is written only once, and counts as one use of the source
 * however often it is read. */
static ir_value copy_of_source(struct statement *s, unsigned index)
{
    return EMIT(s->b, OP_MOV, source(s, index, s->type));
}

static void lower_mul(struct statement *s)
{
    if (!may_fuse(s) || saturates(s)) {
        lower_arithmetic(s);
        return;
    }
    struct ir_builder *b = s->b;
    unsigned count = type_element_count(s->type);
    ir_value left = copy_of_source(s, 1), right = copy_of_source(s, 2), results[2];
    struct ir_insn product = ir_make(b->fn, OP_PRODUCT, 1, 1 + 2 * count);
    for (unsigned e = 0; e < count; e++) {
        ir_value x = product.src[1 + 2 * e] = element_of(s, 1, left, e);
        ir_value y = product.src[2 + 2 * e] = element_of(s, 2, right, e);
        results[e] = finish_element(s, EMIT(b, OP_FMUL, x, y));
    }
    product.src[0] = pack_elements(b, results, s->type);
    product.dst[0] = ir_register(b->fn, ptx_class(s->type));
    product.imm = fusible(s, 0).imm;
    result(s, ir_append(b, product)->dst[0], s->type);
}

static void lower_sum(struct statement *s)
{
    if (!may_fuse(s)) {
        lower_arithmetic(s);
        return;
    }
    struct ir_builder *b = s->b;
    ir_value left = copy_of_source(s, 1), right = copy_of_source(s, 2), results[2];
    for (unsigned e = 0; e < type_element_count(s->type); e++) {
        ir_value x = element_of(s, 1, left, e), y = element_of(s, 2, right, e);
        ir_value sum = EMIT(b, OP_SUM, left, right, x, y);
        ir_last(b)->imm = fusible(s, e).imm;
        results[e] = finish_element(s, saturates(s) ? EMIT(b, OP_FSAT, sum) : sum);
    }
    result(s, pack_elements(b, results, s->type), s->type);
}

static void lower_copysign(struct statement *s)
{
    ir_value sign = source(s, 1, s->type);
    result(s, float_copysign(s->b, source(s, 2, s->type), sign), s->type);
}

static void lower_testp(struct statement *s)
{
    enum { FINITE, INFINITE, NUMBER, NOT_A_NUMBER, NORMAL, SUBNORMAL };
    struct ir_builder *b = s->b;
    ir_value size = EMIT(b, OP_FABS, source(s, 1, s->type));
    ir_value finite = float_with(b, OP_FLT, size, INFINITY), number = EMIT(b, OP_FORD, size, size);
    ir_value small = float_with(b, OP_FLT, size, s->type == TYPE_F64 ? DBL_MIN : FLT_MIN);
    ir_value subnormal = EMIT(b, OP_PAND, small, float_with(b, OP_FNE, size, 0));
    ir_value answers[SUBNORMAL + 1] = {
        [FINITE] = finite, [NUMBER] = number, [SUBNORMAL] = subnormal};
    answers[INFINITE] = EMIT(b, OP_PXOR, number, finite);
    answers[NOT_A_NUMBER] = ir_not(b, number);
    answers[NORMAL] = EMIT(b, OP_PXOR, finite, subnormal);
    result(s, answers[require_one_of(s, "finite infinite number notanumber normal subnormal")],
           TYPE_PRED);
}

#define T_SCALAR_OR_PACKED (T_FLOAT | T_HALF | T(F32X2))

/* clang-format off */
const struct mnemonic float_mnemonics[] = {
    {"add",      lower_sum,             T_SCALAR_OR_PACKED, .operands = 3, .pure = true, .op = OP_FADD, .extra_types = 1},
    {"sub",      lower_sum,             T_SCALAR_OR_PACKED, .operands = 3, .pure = true, .op = OP_FSUB, .extra_types = 1},
    {"mul",      lower_mul,             T_SCALAR_OR_PACKED, .operands = 3, .pure = true, .op = OP_FMUL},
    {"fma",      lower_arithmetic,      T_SCALAR_OR_PACKED, .operands = 4, .pure = true, .op = OP_FMA, .extra_types = 1},
    {"mad",      lower_arithmetic,      T_FLOAT,            .operands = 4, .pure = true, .op = OP_FMA},
    {"div",      lower_quotient,        T_FLOAT,            .operands = 3, .pure = true},
    {"rcp",      lower_reciprocal,      T_FLOAT,            .operands = 2, .pure = true},
    {"sqrt",     lower_square_root,     T_FLOAT,            .operands = 2, .pure = true},
    {"rsqrt",    lower_reciprocal_root, T_FLOAT,            .operands = 2, .pure = true},
    {"ex2",      lower_transcendental,  T(F32) | T_HALF,    .operands = 2, .pure = true},
    {"lg2",      lower_transcendental,  T(F32),             .operands = 2, .pure = true},
    {"sin",      lower_transcendental,  T(F32),             .operands = 2, .pure = true},
    {"cos",      lower_transcendental,  T(F32),             .operands = 2, .pure = true},
    {"tanh",     lower_transcendental,  T(F32) | T_HALF,    .operands = 2, .pure = true},
    {"neg",      lower_sign_change,     T_FLOAT | T_HALF,   .operands = 2, .pure = true, .op = OP_FNEG},
    {"abs",      lower_sign_change,     T_FLOAT | T_HALF,   .operands = 2, .pure = true, .op = OP_FABS},
    {"min",      lower_extreme,         T_FLOAT | T_HALF,   .operands = 3, .pure = true, .op = OP_FMIN, .optional_operands = 1},
    {"max",      lower_extreme,         T_FLOAT | T_HALF,   .operands = 3, .pure = true, .op = OP_FMAX, .optional_operands = 1},
    {"copysign", lower_copysign,        T_FLOAT,            .operands = 3, .pure = true},
    {"testp",    lower_testp,           T_FLOAT,            .operands = 2, .pure = true},
    {0},
};
/* clang-format on */
