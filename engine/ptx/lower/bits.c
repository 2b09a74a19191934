/* Lowers PTX's logic, shift, bit field and byte permutation instructions. Much here relies on the
 * IR's shifts, which clamp their counts. */
#include "engine/ptx/lower/statement.h"

static void lower_logic(struct statement *s)
{
    enum ir_op op = s->mnemonic->op;
    ir_value x = source(s, 1, s->type), y = source(s, 2, s->type);
    result(s, EMIT(s->b, op, x, y), s->type);
}

static void lower_not(struct statement *s)
{
    result(s, ir_not(s->b, source(s, 1, s->type)), s->type);
}

static void lower_cnot(struct statement *s)
{
    struct ir_builder *b = s->b;
    ir_value x = extended_source(s, 1, s->type);
    ir_value is_zero = ir_emit_with(b, OP_EQ, x, 0);
    result(s, ir_select(b, is_zero, ir_int_like(b, x, 1), ir_int_like(b, x, 0)), s->type);
}

/* Emits the function of `count` inputs that has a given truth table, by splitting on the first
 * input. */
static ir_value from_truth_table(struct ir_builder *b, uint32_t table, const ir_value *inputs,
                                 unsigned count)
{
    if (count == 0)
        return ir_word(b, table ? UINT32_MAX : 0);
    unsigned half = 1U << (count - 1), all = (1U << half) - 1;
    uint32_t if_clear = table & all, if_set = table >> half;
    if (if_clear == if_set)
        return from_truth_table(b, if_set, inputs + 1, count - 1);

    ir_value base = from_truth_table(b, if_clear, inputs + 1, count - 1);
    if (if_set == all)
        return EMIT(b, OP_OR, base, inputs[0]);
    ir_value change = from_truth_table(b, if_clear ^ if_set, inputs + 1, count - 1);
    return EMIT(b, OP_XOR, base, EMIT(b, OP_AND, inputs[0], change));
}

static void lower_lop3(struct statement *s)
{
    struct ir_builder *b = s->b;
    ir_value inputs[3];
    for (unsigned i = 0; i < 3; i++)
        inputs[i] = source(s, 1 + i, TYPE_B32);
    /* ptxas takes the low byte, and a table that was made with C's ~ has ones above it. */
    s->operands[4].constant.bits &= 0xff;
    ir_value value = from_truth_table(b, require_constant(s, 4, 256), inputs, 3);
    result(s, value, TYPE_B32);

    int combine = take_one_of(s, "and or");
    require_operands(s, combine < 0 ? 5 : 6);
    if (combine >= 0) {
        ir_value nonzero = ir_emit_with(b, OP_NE, value, 0);
        second_result(s, EMIT(b, combine ? OP_POR : OP_PAND, nonzero, source(s, 5, TYPE_PRED)));
    }
}

static void lower_shl(struct statement *s)
{
    ir_value x = source(s, 1, s->type);
    result(s, EMIT(s->b, OP_SHL, x, source(s, 2, TYPE_U32)), s->type);
}

static enum ir_op right_shift(enum ptx_type type)
{
    return type_is_signed(type) ? OP_SHR_S : OP_SHR_U;
}

static void lower_shr(struct statement *s)
{
    ir_value x = extended_source(s, 1, s->type);
    result(s, EMIT(s->b, right_shift(s->type), x, source(s, 2, TYPE_U32)), s->type);
}

/* Reads a shift count, and clamps it to 32 or wraps it, as the modifier says. */
static ir_value limited_count(struct statement *s, unsigned index)
{
    bool wraps = require_one_of(s, "clamp wrap");
    return ir_emit_with(s->b, wraps ? OP_AND : OP_MIN_U, source(s, index, TYPE_U32),
                        wraps ? 31 : 32);
}

static ir_value subtracted_from(struct ir_builder *b, uint32_t constant, ir_value value)
{
    return EMIT(b, OP_SUB, ir_word(b, constant), value);
}

static void lower_shf(struct statement *s)
{
    struct ir_builder *b = s->b;
    bool rightwards = require_one_of(s, "l r");
    ir_value count = limited_count(s, 3), rest = subtracted_from(b, 32, count);
    ir_value low = EMIT(b, OP_SHR_U, source(s, 1, TYPE_B32), rightwards ? count : rest);
    ir_value high = EMIT(b, OP_SHL, source(s, 2, TYPE_B32), rightwards ? rest : count);
    result(s, EMIT(b, OP_OR, low, high), TYPE_B32);
}

static void lower_count(struct statement *s)
{
    result(s, EMIT(s->b, s->mnemonic->op, source(s, 1, s->type)), TYPE_U32);
}

static void lower_brev(struct statement *s)
{
    result(s, EMIT(s->b, OP_BREV, source(s, 1, s->type)), s->type);
}

static void lower_bfind(struct statement *s)
{
    struct ir_builder *b = s->b;
    unsigned top = type_bits(s->type) - 1;
    ir_value x = source(s, 1, s->type);
    if (type_is_signed(s->type))
        x = EMIT(b, OP_XOR, x, ir_emit_with(b, OP_SHR_S, x, top));
    ir_value zeros = EMIT(b, OP_CLZ, x);
    if (take(s, "shiftamt"))
        result(s, ir_select(b, ir_emit_with(b, OP_EQ, x, 0), ir_word(b, UINT32_MAX), zeros),
               TYPE_U32);
    else
        result(s, subtracted_from(b, top, zeros), TYPE_U32);
}

static void lower_fns(struct statement *s)
{
    ir_value mask = source(s, 1, TYPE_B32), base = source(s, 2, TYPE_B32);
    result(s, EMIT(s->b, OP_FNS, mask, base, source(s, 3, TYPE_B32)), TYPE_B32);
}

static ir_value low_ones(struct ir_builder *b, ir_value model, ir_value count)
{
    return ir_not(b, EMIT(b, OP_SHL, ir_int_like(b, model, UINT64_MAX), count));
}

/* Keeps the low `length` bits, and extends them as the type says. */
static ir_value keep_low(struct ir_builder *b, ir_value x, ir_value length, enum ptx_type type)
{
    if (!type_is_signed(type))
        return EMIT(b, OP_AND, x, low_ones(b, x, length));
    ir_value spare =
        subtracted_from(b, type_bits(type), ir_emit_with(b, OP_MIN_U, length, type_bits(type)));
    return EMIT(b, OP_SHR_S, EMIT(b, OP_SHL, x, spare), spare);
}

static ir_value byte_source(struct statement *s, unsigned index)
{
    return ir_emit_with(s->b, OP_AND, source(s, index, TYPE_U32), 0xff);
}

static void lower_bfe(struct statement *s)
{
    ir_value x = source(s, 1, s->type);
    ir_value shifted = EMIT(s->b, right_shift(s->type), x, byte_source(s, 2));
    result(s, keep_low(s->b, shifted, byte_source(s, 3), s->type), s->type);
}

static void lower_bfi(struct statement *s)
{
    struct ir_builder *b = s->b;
    ir_value field = source(s, 1, s->type), into = source(s, 2, s->type), start = byte_source(s, 3);
    ir_value mask = EMIT(b, OP_SHL, low_ones(b, into, byte_source(s, 4)), start);
    ir_value placed = EMIT(b, OP_AND, EMIT(b, OP_SHL, field, start), mask);
    result(s, EMIT(b, OP_OR, placed, EMIT(b, OP_AND, into, ir_not(b, mask))), s->type);
}

static void lower_szext(struct statement *s)
{
    ir_value x = source(s, 1, s->type);
    result(s, keep_low(s->b, x, limited_count(s, 2), s->type), s->type);
}

static void lower_bmsk(struct statement *s)
{
    ir_value start = limited_count(s, 1);
    result(s, EMIT(s->b, OP_SHL, low_ones(s->b, start, limited_count(s, 2)), start), TYPE_B32);
}

/* Lowers prmt with a constant selector to shifts and masks. Bytes that move the same distance share
 * one term. */
static ir_value permute_by_shifts(struct ir_builder *b, const ir_value words[2], uint32_t selector)
{
    ir_value value = ir_word(b, 0);
    for (unsigned word = 0; word < 2; word++) {
        for (int distance = -3; distance <= 3; distance++) {
            uint32_t mask = 0;
            for (int to = 0; to < 4; to++) {
                uint32_t from = selector >> 4 * to & 7;
                if (from / 4 == word && to - (int)(from % 4) == distance)
                    mask |= 0xffU << 8 * to;
            }
            if (!mask)
                continue;
            ir_value moved = ir_emit_with(b, distance < 0 ? OP_SHR_U : OP_SHL, words[word],
                                          8 * (uint64_t)abs(distance));
            value = EMIT(b, OP_OR, value, ir_emit_with(b, OP_AND, moved, mask));
        }
    }
    return value;
}

static void lower_prmt(struct statement *s)
{
    enum { SIGN_REPLICATION_BITS = 0x8888 };
    /* For each mode, the four selectors that the operand's low two bits choose among. */
    static const uint64_t modes[] = {
        0x6543543243213210, 0x0123701267015670, 0x3333222211110000,
        0x3333322232113210, 0x3210221011100000, 0x3232101032321010,
    };
    struct ir_builder *b = s->b;
    ir_value words[] = {source(s, 1, TYPE_B32), source(s, 2, TYPE_B32)};
    ir_value selector = source(s, 3, TYPE_B32);
    int mode = take_one_of(s, "f4e b4e rc8 ecl ecr rc16");
    if (mode >= 0) {
        ir_value shift = ir_emit_with(b, OP_SHL, ir_emit_with(b, OP_AND, selector, 3), 4);
        selector = EMIT(b, OP_LOW, EMIT(b, OP_SHR_U, ir_long(b, modes[mode]), shift));
    }
    if (ir_is_constant(b->fn, selector) && !(ir_bits(b->fn, selector) & SIGN_REPLICATION_BITS))
        result(s, permute_by_shifts(b, words, (uint32_t)ir_bits(b->fn, selector)), TYPE_B32);
    else
        result(s, EMIT(b, OP_PRMT, words[0], words[1], selector), TYPE_B32);
}

#define T_WORDS (T(B32) | T(B64))

/* clang-format off */
const struct mnemonic bit_mnemonics[] = {
    {"and",   lower_logic, T_BITS,             .operands = 3, .pure = true, .op = OP_AND},
    {"or",    lower_logic, T_BITS,             .operands = 3, .pure = true, .op = OP_OR},
    {"xor",   lower_logic, T_BITS,             .operands = 3, .pure = true, .op = OP_XOR},
    {"and",   lower_logic, T(PRED),            .operands = 3, .pure = true, .op = OP_PAND},
    {"or",    lower_logic, T(PRED),            .operands = 3, .pure = true, .op = OP_POR},
    {"xor",   lower_logic, T(PRED),            .operands = 3, .pure = true, .op = OP_PXOR},
    {"not",   lower_not,   T_BITS | T(PRED),   .operands = 2, .pure = true},
    {"cnot",  lower_cnot,  T_BITS,             .operands = 2, .pure = true},
    {"lop3",  lower_lop3,  T(B32),             .operands = 5, .pure = true, .optional_operands = 1},
    {"shl",   lower_shl,   T_BITS,             .operands = 3, .pure = true},
    {"shr",   lower_shr,   T_BITS | T_INTEGER, .operands = 3, .pure = true},
    {"shf",   lower_shf,   T(B32),             .operands = 4, .pure = true},
    {"popc",  lower_count, T_WORDS,            .operands = 2, .pure = true, .op = OP_POPC},
    {"clz",   lower_count, T_WORDS,            .operands = 2, .pure = true, .op = OP_CLZ},
    {"brev",  lower_brev,  T_WORDS,            .operands = 2, .pure = true},
    {"bfind", lower_bfind, T_INT32 | T_INT64,  .operands = 2, .pure = true},
    {"fns",   lower_fns,   T(B32),             .operands = 4, .pure = true},
    {"bfe",   lower_bfe,   T_INT32 | T_INT64,  .operands = 4, .pure = true},
    {"bfi",   lower_bfi,   T_WORDS,            .operands = 5, .pure = true},
    {"szext", lower_szext, T_INT32,            .operands = 3, .pure = true},
    {"bmsk",  lower_bmsk,  T(B32),             .operands = 3, .pure = true},
    {"prmt",  lower_prmt,  T(B32),             .operands = 4, .pure = true},
    {0},
};
/* clang-format on */
