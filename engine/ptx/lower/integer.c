/* Lowers PTX's integer arithmetic. 16-bit operations run at 32 bits. */
#include "engine/ptx/lower/statement.h"

enum part { PART_LO, PART_HI, PART_WIDE };

static enum ir_op op_for(const struct statement *s)
{
    return type_is_signed(s->type) && s->mnemonic->signed_op ? s->mnemonic->signed_op
                                                             : s->mnemonic->op;
}

/* a + b or a - b, clamped to the range of s32. */
static ir_value saturating(struct ir_builder *b, enum ir_op op, ir_value x, ir_value y)
{
    ir_value wide_x = EMIT(b, OP_SEXT, x);
    ir_value exact = EMIT(b, op, wide_x, EMIT(b, OP_SEXT, y));
    ir_value floored = ir_emit_with(b, OP_MAX_S, exact, (uint64_t)INT32_MIN);
    return EMIT(b, OP_LOW, ir_emit_with(b, OP_MIN_S, floored, INT32_MAX));
}

/* The flag is the adder's carry, so after a subtraction it is the opposite of the borrow. The ISA
 * says otherwise, but nvcc's 128-bit division relies on this: it reads a subc's flag with addc. */
static ir_value flip_for_borrow(struct ir_builder *b, enum ir_op op, ir_value flag)
{
    return op == OP_SUB ? ir_emit_with(b, OP_XOR, flag, 1) : flag;
}

/* Emits an addition or a subtraction. The carry flag is an input for addc, subc and madc, and an
 * output for .cc. */
static ir_value with_carry(struct statement *s, enum ir_op op, ir_value x, ir_value y)
{
    struct ir_builder *b = s->b;
    bool carries_in = s->mnemonic->name[3] == 'c', carries_out = take(s, "cc");
    if (s->type == TYPE_S32 && !carries_in && !carries_out && take(s, "sat"))
        return saturating(b, op, x, y);
    ir_value partial = EMIT(b, op, x, y);
    if (!carries_in && !carries_out)
        return partial;

    require_type(s, 0, T_INT32 | T_INT64);
    ir_value carry = carries_in
                         ? resize(b, flip_for_borrow(b, op, s->f->carry), ir_is_wide(b, x), false)
                         : ir_int_like(b, x, 0);
    ir_value total = EMIT(b, op, partial, carry);
    if (carries_out) {
        ir_value first = op == OP_ADD ? EMIT(b, OP_LT_U, partial, x) : EMIT(b, OP_LT_U, x, y);
        ir_value second = EMIT(b, OP_LT_U, op == OP_ADD ? total : partial, carry);
        ir_value flag = ir_select(b, EMIT(b, OP_POR, first, second), ir_word(b, 1), ir_word(b, 0));
        VEC_PUSH(&s->f->writes, (struct deferred_write){s->f->carry, flip_for_borrow(b, op, flag)});
    }
    return total;
}

static void lower_add(struct statement *s)
{
    ir_value x = source(s, 1, s->type), y = source(s, 2, s->type);
    result(s, with_carry(s, s->mnemonic->op, x, y), s->type);
}

/* Lowers an operation that needs its narrow operands extended, element by element. */
static void lower_binary(struct statement *s)
{
    struct ir_builder *b = s->b;
    enum ptx_type element = type_element(s->type);
    ir_value x = source(s, 1, s->type), y = source(s, 2, s->type), results[2];
    enum ir_op op = op_for(s);
    for (unsigned i = 0; i < type_element_count(s->type); i++) {
        ir_value left = extend(b, unpack_element(b, x, s->type, i), element);
        results[i] = EMIT(b, op, left, extend(b, unpack_element(b, y, s->type, i), element));
        if ((op == OP_MIN_S || op == OP_MAX_S) && type_bits(s->type) == 32 && take(s, "relu"))
            results[i] = ir_emit_with(b, OP_MAX_S, results[i], 0);
    }
    result(s, pack_elements(b, results, s->type), s->type);
}

static enum ptx_type product_type(struct statement *s, enum part part)
{
    if (part != PART_WIDE)
        return s->type;
    return type_bits(require_type(s, 0, T_INTEGER & ~T_INT64)) == 16 ? TYPE_B32 : TYPE_B64;
}

static ir_value product(struct statement *s, enum part part)
{
    struct ir_builder *b = s->b;
    bool is_signed = type_is_signed(s->type);
    ir_value x = source(s, 1, s->type), y = source(s, 2, s->type);
    if (part == PART_LO)
        return EMIT(b, OP_MUL, x, y);
    if (type_bits(s->type) == 16) {
        x = extend(b, x, s->type);
        ir_value whole = EMIT(b, OP_MUL, x, extend(b, y, s->type));
        return part == PART_HI ? ir_emit_with(b, OP_SHR_U, whole, 16) : whole;
    }
    if (part == PART_HI)
        return EMIT(b, is_signed ? OP_MULHI_S : OP_MULHI_U, x, y);
    return EMIT(b, is_signed ? OP_MAD_WIDE_S : OP_MAD_WIDE_U, x, y, ir_long(b, 0));
}

static void lower_mul(struct statement *s)
{
    enum part part = require_one_of(s, "lo hi wide");
    enum ptx_type type = product_type(s, part);
    result(s, product(s, part), type);
}

static void lower_mad(struct statement *s)
{
    enum part part = require_one_of(s, "lo hi wide");
    enum ptx_type type = product_type(s, part);
    ir_value addend = source(s, 3, type);
    if (part == PART_LO && s->modifier_count == 1 && !s->mnemonic->name[3]) {
        ir_value x = source(s, 1, type), y = source(s, 2, type);
        result(s, EMIT(s->b, OP_MAD, x, y, addend), type);
    } else {
        result(s, with_carry(s, OP_ADD, product(s, part), addend), type);
    }
}

static ir_value source24(struct statement *s, unsigned index)
{
    ir_value top = ir_emit_with(s->b, OP_SHL, source(s, index, s->type), 8);
    return ir_emit_with(s->b, type_is_signed(s->type) ? OP_SHR_S : OP_SHR_U, top, 8);
}

static void lower_mul24(struct statement *s)
{
    struct ir_builder *b = s->b;
    ir_value x = source24(s, 1), y = source24(s, 2), value;
    if (require_one_of(s, "lo hi") == PART_LO) {
        value = EMIT(b, OP_MUL, x, y);
    } else {
        ir_value whole = EMIT(b, OP_MAD_WIDE_S, x, y, ir_long(b, 0));
        value = EMIT(b, OP_LOW, ir_emit_with(b, OP_SHR_U, whole, 16));
    }
    if (s->operand_count == 4) {
        ir_value addend = source(s, 3, s->type);
        value = s->type == TYPE_S32 && take(s, "sat") ? saturating(b, OP_ADD, value, addend)
                                                      : EMIT(b, OP_ADD, value, addend);
    }
    result(s, value, s->type);
}

static void lower_sad(struct statement *s)
{
    struct ir_builder *b = s->b;
    bool is_signed = type_is_signed(s->type);
    ir_value x = extended_source(s, 1, s->type), y = extended_source(s, 2, s->type);
    ir_value larger = EMIT(b, is_signed ? OP_MAX_S : OP_MAX_U, x, y);
    ir_value distance = EMIT(b, OP_SUB, larger, EMIT(b, is_signed ? OP_MIN_S : OP_MIN_U, x, y));
    result(s, EMIT(b, OP_ADD, distance, source(s, 3, s->type)), s->type);
}

static void lower_abs(struct statement *s)
{
    result(s, EMIT(s->b, OP_ABS, extended_source(s, 1, s->type)), s->type);
}

static void lower_neg(struct statement *s)
{
    ir_value x = source(s, 1, s->type);
    result(s, EMIT(s->b, OP_SUB, ir_int_like(s->b, x, 0), x), s->type);
}

static void lower_dp4a(struct statement *s)
{
    bool x_signed = type_is_signed(s->type), y_signed = type_is_signed(require_type(s, 1, T_INT32));
    ir_value x = source(s, 1, TYPE_B32), y = source(s, 2, TYPE_B32), sum = source(s, 3, TYPE_B32);
    enum ir_op op = x_signed != y_signed ? OP_DOT4_SU : x_signed ? OP_DOT4_SS : OP_DOT4_UU;
    result(s, x_signed ? EMIT(s->b, op, x, y, sum) : EMIT(s->b, op, y, x, sum), TYPE_B32);
}

static void lower_dp2a(struct statement *s)
{
    struct ir_builder *b = s->b;
    enum ptx_type x_type = type_is_signed(s->type) ? TYPE_S16 : TYPE_U16;
    enum ptx_type y_type = type_is_signed(require_type(s, 1, T_INT32)) ? TYPE_S8 : TYPE_U8;
    uint64_t first_bit = require_one_of(s, "lo hi") == PART_HI ? 16 : 0;
    ir_value x = source(s, 1, TYPE_B32), y = source(s, 2, TYPE_B32), sum = source(s, 3, TYPE_B32);
    for (uint64_t i = 0; i < 2; i++) {
        ir_value half = extend(b, ir_emit_with(b, OP_SHR_U, x, 16 * i), x_type);
        ir_value byte = extend(b, ir_emit_with(b, OP_SHR_U, y, first_bit + 8 * i), y_type);
        sum = EMIT(b, OP_MAD, half, byte, sum);
    }
    result(s, sum, TYPE_B32);
}

#define T_CARRY (T_INT32 | T_INT64)

/* clang-format off */
const struct mnemonic integer_mnemonics[] = {
    {"add",   lower_add,    T_INTEGER,             .operands = 3, .pure = true, .op = OP_ADD},
    {"add",   lower_binary, T_INT16X2,             .operands = 3, .pure = true, .op = OP_ADD},
    {"addc",  lower_add,    T_CARRY,               .operands = 3, .pure = true, .op = OP_ADD},
    {"sub",   lower_add,    T_INTEGER,             .operands = 3, .pure = true, .op = OP_SUB},
    {"subc",  lower_add,    T_CARRY,               .operands = 3, .pure = true, .op = OP_SUB},
    {"mul",   lower_mul,    T_INTEGER,             .operands = 3, .pure = true},
    {"mad",   lower_mad,    T_INTEGER,             .operands = 4, .pure = true},
    {"madc",  lower_mad,    T_CARRY,               .operands = 4, .pure = true},
    {"mul24", lower_mul24,  T_INT32,               .operands = 3, .pure = true},
    {"mad24", lower_mul24,  T_INT32,               .operands = 4, .pure = true},
    {"sad",   lower_sad,    T_INTEGER,             .operands = 4, .pure = true},
    {"div",   lower_binary, T_INTEGER,             .operands = 3, .op = OP_DIV_U, .signed_op = OP_DIV_S},
    {"rem",   lower_binary, T_INTEGER,             .operands = 3, .op = OP_REM_U, .signed_op = OP_REM_S},
    {"min",   lower_binary, T_INTEGER | T_INT16X2, .operands = 3, .pure = true, .op = OP_MIN_U, .signed_op = OP_MIN_S},
    {"max",   lower_binary, T_INTEGER | T_INT16X2, .operands = 3, .pure = true, .op = OP_MAX_U, .signed_op = OP_MAX_S},
    {"abs",   lower_abs,    T_SIGNED,              .operands = 2, .pure = true},
    {"neg",   lower_neg,    T_SIGNED,              .operands = 2, .pure = true},
    {"dp4a",  lower_dp4a,   T_INT32,               .operands = 4, .pure = true, .extra_types = 1},
    {"dp2a",  lower_dp2a,   T_INT32,               .operands = 4, .pure = true, .extra_types = 1},
    {0},
};
/* clang-format on */
