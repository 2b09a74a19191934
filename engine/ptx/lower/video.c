/* Lowers PTX's video instructions (vadd, vmad, vadd4 and so on): exact arithmetic on selected
 * bytes, half-words or words. The scalar ones run at 64 bits and the SIMD ones at 32, where nothing
 * overflows. */
#include "engine/ptx/lower/statement.h"

enum video_op {
    VIDEO_ADD,
    VIDEO_SUB,
    VIDEO_AVERAGE,
    VIDEO_DIFFERENCE,
    VIDEO_MIN,
    VIDEO_MAX,
    VIDEO_SHL,
    VIDEO_SHR,
    VIDEO_COMPARE,
};

enum { D, A, B, C }; /* the operands */

/* An operand's suffix, such as .b2 or .h10. */
struct video_selector {
    unsigned bits;    /* of a part; 32 if there is no suffix */
    unsigned count;   /* of parts */
    uint8_t parts[4]; /* the last written comes first */
};

/* Takes the suffix off an operand, which is then a plain register. The suffix selects among `span`
 * bits. */
static struct video_selector take_selector(struct statement *s, unsigned index, unsigned span)
{
    struct ptx_operand *operand = &s->operands[index];
    struct slice suffix = operand->suffix;
    struct video_selector selector = {.bits = 32};
    if (suffix.length < 2 || !strchr("bh", suffix.start[0]))
        return selector;

    selector.bits = suffix.start[0] == 'b' ? 8 : 16;
    while (--suffix.length) {
        unsigned part = (uint8_t)(suffix.start[suffix.length] - '0');
        if (part >= span / selector.bits || selector.count == 32 / selector.bits)
            reject(s, operand, "no such part can be selected");
        selector.parts[selector.count++] = (uint8_t)part;
    }
    operand->suffix.length = 0;
    return selector;
}

static struct video_selector take_scalar_selector(struct statement *s, unsigned index)
{
    struct video_selector selector = take_selector(s, index, 32);
    if (selector.count > 1)
        reject(s, &s->operands[index], "only one part can be selected");
    return selector;
}

/* A comparison names no type for its result, which is unsigned. */
static bool is_signed(const struct statement *s, unsigned operand)
{
    if (s->mnemonic->op != VIDEO_COMPARE)
        return type_is_signed(require_type(s, operand, T_INT32));
    return operand != D && type_is_signed(require_type(s, operand - 1, T_INT32));
}

static ir_value extract(struct ir_builder *b, ir_value word, unsigned bits, unsigned part,
                        bool sign)
{
    ir_value top = ir_emit_with(b, OP_SHL, word, 32 - (part + 1) * bits);
    return ir_emit_with(b, sign ? OP_SHR_S : OP_SHR_U, top, 32 - bits);
}

static ir_value insert(struct ir_builder *b, ir_value word, unsigned bits, unsigned part,
                       ir_value value)
{
    uint32_t mask = ((1U << bits) - 1) << part * bits;
    ir_value field = ir_emit_with(b, OP_AND, ir_emit_with(b, OP_SHL, value, part * bits), mask);
    return EMIT(b, OP_OR, ir_emit_with(b, OP_AND, word, ~mask), field);
}

static ir_value saturate(struct ir_builder *b, ir_value value, unsigned bits, bool sign)
{
    uint64_t highest = (1ULL << (bits - sign)) - 1;
    return ir_emit_with(b, OP_MIN_S, ir_emit_with(b, OP_MAX_S, value, sign ? ~highest : 0),
                        highest);
}

static ir_value compare(struct statement *s, ir_value x, ir_value y)
{
    static const struct {
        enum ir_op op;
        bool swapped;
    } comparisons[] = {{OP_EQ, false},   {OP_NE, false},  {OP_LT_S, false},
                       {OP_LE_S, false}, {OP_LT_S, true}, {OP_LE_S, true}};
    struct ir_builder *b = s->b;
    int which = require_one_of(s, "eq ne lt le gt ge");
    enum ir_op op = comparisons[which].op;
    ir_value truth = comparisons[which].swapped ? EMIT(b, op, y, x) : EMIT(b, op, x, y);
    ir_value one = ir_int_like(b, x, 1);
    return ir_select(b, truth, one, ir_int_like(b, x, 0));
}

static ir_value shift(struct statement *s, ir_value x, ir_value y)
{
    enum { SPARE_BITS = 64 - 34 }; /* above PTX's intermediate result */
    struct ir_builder *b = s->b;
    require_type(s, B, T(U32));
    bool clamps = require_one_of(s, "wrap clamp");
    ir_value count = ir_emit_with(b, clamps ? OP_MIN_U : OP_AND, EMIT(b, OP_LOW, y), 31 + clamps);
    if (s->mnemonic->op == VIDEO_SHR)
        return EMIT(b, OP_SHR_S, x, count);
    ir_value top = EMIT(b, OP_SHL, x, ir_emit_with(b, OP_ADD, count, SPARE_BITS));
    return EMIT(b, OP_SHR_S, top, ir_word(b, SPARE_BITS));
}

static ir_value operate(struct statement *s, ir_value x, ir_value y)
{
    struct ir_builder *b = s->b;
    switch (s->mnemonic->op) {
    case VIDEO_ADD: return EMIT(b, OP_ADD, x, y);
    case VIDEO_SUB: return EMIT(b, OP_SUB, x, y);
    case VIDEO_DIFFERENCE: return EMIT(b, OP_ABS, EMIT(b, OP_SUB, x, y));
    case VIDEO_MIN: return EMIT(b, OP_MIN_S, x, y);
    case VIDEO_MAX: return EMIT(b, OP_MAX_S, x, y);
    case VIDEO_COMPARE: return compare(s, x, y);
    case VIDEO_AVERAGE: { /* halves round away from zero */
        ir_value sum = EMIT(b, OP_ADD, x, y);
        ir_value not_negative = ir_emit_with(b, OP_SHR_U, ir_not(b, sum), 31);
        return ir_emit_with(b, OP_SHR_S, EMIT(b, OP_ADD, sum, not_negative), 1);
    }
    default: return shift(s, x, y);
    }
}

static ir_value limited(struct statement *s, ir_value value, unsigned bits)
{
    bool sign = is_signed(s, D);
    return s->mnemonic->op != VIDEO_COMPARE && take(s, "sat") ? saturate(s->b, value, bits, sign)
                                                              : value;
}

static ir_value scalar_source(struct statement *s, unsigned index)
{
    struct video_selector from = take_scalar_selector(s, index);
    bool sign = is_signed(s, index);
    ir_value part = extract(s->b, source(s, index, TYPE_B32), from.bits, from.parts[0], sign);
    return resize(s->b, part, true, sign);
}

/* The result is combined with c by a second operation, or takes the place of a part of c. */
static void lower_scalar(struct statement *s)
{
    static const enum ir_op second_ops[] = {OP_ADD, OP_MIN_S, OP_MAX_S};
    struct ir_builder *b = s->b;
    struct video_selector to = take_scalar_selector(s, D);
    int second = to.count ? -1 : take_one_of(s, "add min max");
    if (to.count || second >= 0)
        require_operands(s, 4);

    ir_value x = scalar_source(s, A), y = scalar_source(s, B);
    ir_value value = limited(s, operate(s, x, y), to.bits);
    if (second >= 0)
        value = EMIT(b, second_ops[second], value,
                     resize(b, source(s, C, TYPE_B32), true, is_signed(s, D)));
    value = EMIT(b, OP_LOW, value);
    if (to.count)
        value = insert(b, source(s, C, TYPE_B32), to.bits, to.parts[0], value);
    result(s, value, TYPE_B32);
}

static bool take_negation(struct statement *s, unsigned index)
{
    bool negated = s->operands[index].negated;
    s->operands[index].negated = false;
    return negated;
}

static void lower_vmad(struct statement *s)
{
    struct ir_builder *b = s->b;
    bool plus_one = take(s, "po"), saturates = take(s, "sat");
    bool negates_product = !plus_one && take_negation(s, A) != take_negation(s, B);
    bool negates_c = !plus_one && !negates_product && take_negation(s, C);
    bool signed_product = is_signed(s, A) || is_signed(s, B);
    bool sign = signed_product || negates_product || negates_c;

    ir_value x = scalar_source(s, A), y = scalar_source(s, B);
    ir_value product = EMIT(b, OP_MUL, x, y);
    /* An unsigned product could pass for a negative one, so it is capped, far above where it
     * saturates. */
    if (saturates && !signed_product)
        product = ir_emit_with(b, OP_MIN_U, product, 1ULL << 62);

    ir_value c = resize(b, source(s, C, TYPE_B32), true, sign);
    ir_value value = negates_product ? EMIT(b, OP_SUB, c, product)
                                     : EMIT(b, negates_c ? OP_SUB : OP_ADD, product, c);
    int scale = take_one_of(s, "shr7 shr15");
    value = ir_emit_with(b, OP_ADD, value, plus_one);
    value = EMIT(b, OP_SHR_S, value, ir_word(b, scale < 0 ? 0 : scale ? 15 : 7));
    result(s, EMIT(b, OP_LOW, saturates ? saturate(b, value, 32, sign) : value), TYPE_B32);
}

/* Sources pick among the parts of both a and b. Without a suffix, each has its own in order. */
static struct video_selector take_simd_selector(struct statement *s, unsigned index, unsigned lanes)
{
    struct video_selector selector = take_selector(s, index, index == D ? 32 : 64);
    if (!selector.count) {
        for (; selector.count < lanes; selector.count++)
            selector.parts[selector.count] = (uint8_t)(selector.count + (index == B ? lanes : 0));
    } else if (selector.bits * lanes != 32 || (index != D && selector.count != lanes)) {
        reject(s, &s->operands[index], "the selector does not suit %u lanes", lanes);
    }
    return selector;
}

/* Each lane that d selects is added to c, or takes the place of that part of c. */
static void lower_simd(struct statement *s)
{
    struct ir_builder *b = s->b;
    unsigned lanes = strchr(s->mnemonic->name, '2') ? 2 : 4, bits = 32 / lanes;
    struct video_selector selectors[C];
    for (unsigned i = D; i < C; i++)
        selectors[i] = take_simd_selector(s, i, lanes);

    bool accumulates = take(s, "add");
    ir_value first = source(s, A, TYPE_B32), second = source(s, B, TYPE_B32);
    ir_value whole = source(s, C, TYPE_B32);
    for (unsigned i = 0; i < selectors[D].count; i++) {
        unsigned lane = selectors[D].parts[i];
        ir_value inputs[C];
        for (unsigned side = A; side <= B; side++) {
            unsigned part = selectors[side].parts[lane];
            inputs[side] =
                extract(b, part < lanes ? first : second, bits, part % lanes, is_signed(s, side));
        }
        ir_value value = operate(s, inputs[A], inputs[B]);
        whole = accumulates ? EMIT(b, OP_ADD, whole, value)
                            : insert(b, whole, bits, lane, limited(s, value, bits));
    }
    result(s, whole, TYPE_B32);
}

#define SCALAR lower_scalar, T_INT32, .operands = 3, .optional_operands = 1, .pure = true
#define SIMD lower_simd, T_INT32, .operands = 4, .pure = true

/* clang-format off */
const struct mnemonic video_mnemonics[] = {
    {"vadd",      SCALAR, .extra_types = 2, .op = VIDEO_ADD},
    {"vsub",      SCALAR, .extra_types = 2, .op = VIDEO_SUB},
    {"vabsdiff",  SCALAR, .extra_types = 2, .op = VIDEO_DIFFERENCE},
    {"vmin",      SCALAR, .extra_types = 2, .op = VIDEO_MIN},
    {"vmax",      SCALAR, .extra_types = 2, .op = VIDEO_MAX},
    {"vshl",      SCALAR, .extra_types = 2, .op = VIDEO_SHL},
    {"vshr",      SCALAR, .extra_types = 2, .op = VIDEO_SHR},
    {"vset",      SCALAR, .extra_types = 1, .op = VIDEO_COMPARE},
    {"vadd2",     SIMD,   .extra_types = 2, .op = VIDEO_ADD},
    {"vadd4",     SIMD,   .extra_types = 2, .op = VIDEO_ADD},
    {"vsub2",     SIMD,   .extra_types = 2, .op = VIDEO_SUB},
    {"vsub4",     SIMD,   .extra_types = 2, .op = VIDEO_SUB},
    {"vavrg2",    SIMD,   .extra_types = 2, .op = VIDEO_AVERAGE},
    {"vavrg4",    SIMD,   .extra_types = 2, .op = VIDEO_AVERAGE},
    {"vabsdiff2", SIMD,   .extra_types = 2, .op = VIDEO_DIFFERENCE},
    {"vabsdiff4", SIMD,   .extra_types = 2, .op = VIDEO_DIFFERENCE},
    {"vmin2",     SIMD,   .extra_types = 2, .op = VIDEO_MIN},
    {"vmin4",     SIMD,   .extra_types = 2, .op = VIDEO_MIN},
    {"vmax2",     SIMD,   .extra_types = 2, .op = VIDEO_MAX},
    {"vmax4",     SIMD,   .extra_types = 2, .op = VIDEO_MAX},
    {"vset2",     SIMD,   .extra_types = 1, .op = VIDEO_COMPARE},
    {"vset4",     SIMD,   .extra_types = 1, .op = VIDEO_COMPARE},
    {"vmad",      lower_vmad, T_INT32, .operands = 4, .pure = true, .extra_types = 2},
    {0},
};
/* clang-format on */
