/* Lowers PTX's comparison and selection instructions: setp, set, selp and slct. */
#include "engine/ptx/float_ops.h"
#include "engine/ptx/lower/statement.h"

/* The IR has only "less" and ordered comparisons; the rest swap or negate them. */
struct relation {
    uint8_t op, signed_op;
    bool swaps, negates;
};

#define INTEGER_RELATIONS "eq ne lt le gt ge lo ls hi hs"
static const struct relation integer_relations[] = {
    {.op = OP_EQ, .signed_op = OP_EQ},
    {.op = OP_NE, .signed_op = OP_NE},
    {.op = OP_LT_U, .signed_op = OP_LT_S},
    {.op = OP_LE_U, .signed_op = OP_LE_S},
    {.op = OP_LT_U, .signed_op = OP_LT_S, .swaps = true},
    {.op = OP_LE_U, .signed_op = OP_LE_S, .swaps = true},
    {.op = OP_LT_U, .signed_op = OP_LT_U},
    {.op = OP_LE_U, .signed_op = OP_LE_U},
    {.op = OP_LT_U, .signed_op = OP_LT_U, .swaps = true},
    {.op = OP_LE_U, .signed_op = OP_LE_U, .swaps = true},
};

#define FLOAT_RELATIONS "eq ne lt le gt ge num equ neu ltu leu gtu geu nan"
static const struct relation float_relations[] = {
    {.op = OP_FEQ},
    {.op = OP_FNE},
    {.op = OP_FLT},
    {.op = OP_FLE},
    {.op = OP_FLT, .swaps = true},
    {.op = OP_FLE, .swaps = true},
    {.op = OP_FORD},
    {.op = OP_FNE, .negates = true},
    {.op = OP_FEQ, .negates = true},
    {.op = OP_FLE, .negates = true, .swaps = true},
    {.op = OP_FLT, .negates = true, .swaps = true},
    {.op = OP_FLE, .negates = true},
    {.op = OP_FLT, .negates = true},
    {.op = OP_FORD, .negates = true},
};

static ir_value comparand(struct statement *s, unsigned index, enum ptx_type type, unsigned element)
{
    ir_value value = unpack_element(s->b, source(s, index, type), type, element);
    if (!type_is_float(type))
        return extend(s->b, value, type);
    return float_widen(s->b, value, type_element(type), take(s, "ftz") && type != TYPE_F64);
}

static ir_value compare(struct statement *s, enum ptx_type type, unsigned element)
{
    const struct relation *relation =
        type_is_float(type) ? &float_relations[require_one_of(s, FLOAT_RELATIONS)]
                            : &integer_relations[require_one_of(s, INTEGER_RELATIONS)];
    ir_value x = comparand(s, 1 + relation->swaps, type, element);
    ir_value y = comparand(s, 2 - relation->swaps, type, element);
    ir_value truth = EMIT(s->b, type_is_signed(type) ? relation->signed_op : relation->op, x, y);
    return relation->negates ? ir_not(s->b, truth) : truth;
}

static ir_value combine(struct statement *s, ir_value truth)
{
    static const enum ir_op ops[] = {OP_PAND, OP_POR, OP_PXOR};
    int how = take_one_of(s, "and or xor");
    require_operands(s, how < 0 ? 3 : 4);
    return how < 0 ? truth : EMIT(s->b, ops[how], truth, source(s, 3, TYPE_PRED));
}

static void lower_setp(struct statement *s)
{
    ir_value truth = compare(s, s->type, 0);
    if (s->operands[0].second) {
        bool is_pair = type_element_count(s->type) == 2;
        second_result(s, combine(s, is_pair ? compare(s, s->type, 1) : ir_not(s->b, truth)));
    }
    result(s, combine(s, truth), TYPE_PRED);
}

#define T_COMPARABLE (T_BITS | T_INTEGER | T_FLOAT | T_HALF)

static uint32_t true_value(enum ptx_type type)
{
    enum { F16_ONE = 0x3c00, BF16_ONE = 0x3f80, F32_ONE = 0x3f800000 };
    switch (type_element(type)) {
    case TYPE_F16: return F16_ONE;
    case TYPE_BF16: return BF16_ONE;
    case TYPE_F32: return F32_ONE;
    default: return UINT32_MAX;
    }
}

static void lower_set(struct statement *s)
{
    struct ir_builder *b = s->b;
    enum ptx_type compared = require_type(s, 1, T_COMPARABLE);
    ir_value elements[2];
    ignore(s, "ftz");
    for (unsigned i = 0; i < type_element_count(compared); i++)
        elements[i] = ir_select(b, combine(s, compare(s, compared, i)),
                                ir_word(b, true_value(s->type)), ir_word(b, 0));
    result(s, pack_elements(b, elements, compared), s->type);
}

static void choose(struct statement *s, ir_value condition)
{
    ir_value if_true = source(s, 1, s->type), if_false = source(s, 2, s->type);
    result(s, ir_select(s->b, condition, if_true, if_false), s->type);
}

static void lower_selp(struct statement *s)
{
    choose(s, source(s, 3, TYPE_PRED));
}

static void lower_slct(struct statement *s)
{
    enum ptx_type type = require_type(s, 1, T(S32) | T(F32));
    choose(s, EMIT(s->b, type == TYPE_S32 ? OP_LE_S : OP_FLE, ir_word(s->b, 0),
                   comparand(s, 3, type, 0)));
}

#define T_SET ((T_INTEGER & ~T_INT64) | T(F32) | T_HALF)
#define T_SELECTABLE (T_BITS | T_INTEGER | T_FLOAT)

/* clang-format off */
const struct mnemonic compare_mnemonics[] = {
    {"setp", lower_setp, T_COMPARABLE, .operands = 3, .pure = true, .optional_operands = 1},
    {"set",  lower_set,  T_SET,        .operands = 3, .pure = true, .optional_operands = 1, .extra_types = 1},
    {"selp", lower_selp, T_SELECTABLE, .operands = 4, .pure = true},
    {"slct", lower_slct, T_SELECTABLE, .operands = 4, .pure = true, .extra_types = 1},
    {0},
};
/* clang-format on */
