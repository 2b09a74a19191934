/* Lowers cvt, PTX's conversion between integer and floating-point types, with its rounding and
 * saturation. */
#include "engine/ptx/float_ops.h"
#include "engine/ptx/lower/statement.h"

#define T_WHOLE (T_INTEGER | T(U8) | T(S8))
#define T_SMALL_PAIR (T(E4M3X2) | T(E5M2X2) | T(E2M3X2) | T(E3M2X2) | T(E2M1X2) | T(UE8M0X2))

static uint64_t largest(enum ptx_type type)
{
    return UINT64_MAX >> (64 - type_bits(type) + type_is_signed(type));
}

/* Clamps an extended integer of type `from` to the range of `to`. */
static ir_value saturate(struct ir_builder *b, ir_value value, enum ptx_type from, enum ptx_type to)
{
    if (type_is_signed(from) && (!type_is_signed(to) || type_bits(to) < type_bits(from)))
        value = ir_emit_with(b, OP_MAX_S, value, type_is_signed(to) ? ~largest(to) : 0);
    if (largest(to) < largest(from))
        value = ir_emit_with(b, type_is_signed(from) ? OP_MIN_S : OP_MIN_U, value, largest(to));
    return value;
}

static ir_value integer_from_integer(struct statement *s, enum ptx_type to, enum ptx_type from)
{
    bool saturates = take(s, "sat");
    ir_value value = source(s, 1, from);
    if (saturates || type_bits(to) > type_bits(from))
        value = extend(s->b, value, from);
    if (saturates)
        value = saturate(s->b, value, from, to);
    return resize(s->b, value, type_bits(to) == 64, type_is_signed(from));
}

/* In the order of enum rounding. */
#define WHOLE_ROUNDINGS "rni rzi rmi rpi"
static const enum ir_op round_to_whole[] = {OP_FRINT, OP_FTRUNC, OP_FFLOOR, OP_FCEIL};

static ir_value float_source(struct statement *s, unsigned index, enum ptx_type from,
                             unsigned element)
{
    ir_value bits = unpack_element(s->b, source(s, index, from), from, element);
    return float_widen(s->b, bits, type_element(from), take(s, "ftz") && from == TYPE_F32);
}

static ir_value integer_from_float(struct statement *s, enum ptx_type to, enum ptx_type from)
{
    static const enum ir_op truncations[2][2] = {{OP_U32_FROM_F, OP_S32_FROM_F},
                                                 {OP_U64_FROM_F, OP_S64_FROM_F}};
    struct ir_builder *b = s->b;
    ir_value real = float_source(s, 1, from, 0);
    enum rounding rounding = require_one_of(s, WHOLE_ROUNDINGS);
    ignore(s, "sat");
    if (rounding != ROUND_ZERO)
        real = EMIT(b, round_to_whole[rounding], real);
    ir_value value = EMIT(b, truncations[type_bits(to) == 64][type_is_signed(to)], real);
    if (type_bits(to) >= 32)
        return value;
    value = saturate(b, value, type_is_signed(to) ? TYPE_S32 : TYPE_U32, to);
    if (from != TYPE_F64)
        return value;
    return ir_select(b, EMIT(b, OP_FORD, real, real), value, ir_word(b, 1U << (type_bits(to) - 1)));
}

static enum rounding take_rounding(struct statement *s)
{
    int index = take_one_of(s, s->type == TYPE_TF32 ? "rn rz rm rp rna" : "rn rz rm rp");
    return index < 0 ? ROUND_NEAREST : (enum rounding)index;
}

static ir_value finish_float(struct statement *s, ir_value value, enum ptx_type to)
{
    struct ir_builder *b = s->b;
    if (take(s, "sat"))
        value = EMIT(b, OP_FSAT, value);
    else if (take(s, "relu"))
        value = float_relu(b, value);
    value = float_narrow(b, value, to, take_rounding(s), take(s, "satfinite"));
    return take(s, "ftz") && to == TYPE_F32 ? float_flush(b, value, to) : value;
}

/* A 64-bit integer with its low bits folded into one, so that a double holds it exactly and it
 * still rounds to 16 bits as it would have. */
static ir_value with_sticky_bit(struct ir_builder *b, ir_value value, bool is_signed)
{
    const uint64_t low = 0x7ff;
    ir_value sticky = ir_emit_with(b, OP_ADD, ir_emit_with(b, OP_AND, value, low), low);
    ir_value folded = ir_emit_with(b, OP_AND, EMIT(b, OP_OR, value, sticky), ~low);
    ir_value size = is_signed ? EMIT(b, OP_ABS, value) : value;
    return ir_select(b, ir_emit_with(b, OP_LT_U, size, 1ULL << 53), value, folded);
}

static ir_value float_from_integer(struct statement *s, enum ptx_type to, enum ptx_type from)
{
    static const enum ir_op conversions[2][2] = {{OP_F_FROM_U32, OP_F_FROM_S32},
                                                 {OP_F_FROM_U64, OP_F_FROM_S64}};
    struct ir_builder *b = s->b;
    ir_value value = extended_source(s, 1, from);
    enum rounding rounding = take_rounding(s);
    enum ir_op op =
        conversions[type_bits(from) == 64][type_is_signed(from) || type_bits(from) < 32];
    if (type_bits(to) >= 32)
        return finish_float(s, ir_rounded(b, rounding, ir_emit_as(b, op, ptx_class(to), value, 0)),
                            to);

    /* Whatever a single cannot hold exactly is far beyond the largest half. */
    bool single_suffices = to == TYPE_F16 || type_bits(from) < 32;
    if (!single_suffices && type_bits(from) == 64)
        value = with_sticky_bit(b, value, type_is_signed(from));
    return finish_float(s, ir_emit_as(b, op, single_suffices ? CLASS_32 : CLASS_64, value, 0), to);
}

static ir_value float_from_float(struct statement *s, enum ptx_type to, enum ptx_type from)
{
    unsigned count = type_element_count(to);
    bool from_pair = count > type_element_count(from);
    if (count < type_element_count(from) || (to == TYPE_UE8M0X2 && from == TYPE_F64))
        require_type(s, 1, 0);
    require_operands(s, from_pair ? 3 : 2);

    ir_value elements[2];
    for (unsigned i = 0; i < count; i++) {
        ir_value value = from_pair ? float_source(s, 2 - i, from, 0) : float_source(s, 1, from, i);
        int rounding = take_one_of(s, WHOLE_ROUNDINGS);
        if (rounding >= 0)
            value = EMIT(s->b, round_to_whole[rounding], value);
        elements[i] = finish_float(s, value, type_element(to));
    }
    return pack_elements(s->b, elements, to);
}

static void lower_pack(struct statement *s)
{
    struct ir_builder *b = s->b;
    enum ptx_type to =
        require_type(s, 0, T(U2) | T(S2) | T(U4) | T(S4) | T(U8) | T(S8) | T(U16) | T(S16));
    uint64_t bits = type_bits(to);
    require_type(s, 1, T(S32));
    require_type(s, 2, bits == 16 ? T(NONE) : T(B32));
    require_one_of(s, "sat");
    require_operands(s, bits == 16 ? 3 : 4);

    ir_value value = bits == 16 ? ir_word(b, 0) : source(s, 3, TYPE_B32);
    for (unsigned i = 1; i <= 2; i++) {
        ir_value field = saturate(b, source(s, i, TYPE_S32), TYPE_S32, to);
        field = ir_emit_with(b, OP_AND, field, (1U << bits) - 1);
        value = EMIT(b, OP_OR, ir_emit_with(b, OP_SHL, value, bits), field);
    }
    result(s, value, TYPE_B32);
}

static void lower_cvt(struct statement *s)
{
    if (take(s, "pack")) {
        lower_pack(s);
        return;
    }
    refuse_modifiers(s, "rs");
    enum ptx_type from = require_type(s, 1, T_WHOLE | T_FLOAT | T_HALF | T_SMALL_PAIR),
                  to = s->type;
    require_type(s, 2, T(NONE));
    if (type_is_float(to) && type_is_float(from)) {
        result(s, float_from_float(s, to, from), to);
        return;
    }
    for (unsigned i = 0; i < 2; i++)
        require_type(s, i, T_WHOLE | T_FLOAT | T(F16) | T(BF16));
    require_operands(s, 2);
    result(s,
           type_is_float(to)     ? float_from_integer(s, to, from)
           : type_is_float(from) ? integer_from_float(s, to, from)
                                 : integer_from_integer(s, to, from),
           to);
}

#define T_CONVERTIBLE \
    (T_WHOLE | T_FLOAT | T_HALF | T_SMALL_PAIR | T(TF32) | T(U2) | T(S2) | T(U4) | T(S4))

const struct mnemonic convert_mnemonics[] = {
    {"cvt", lower_cvt, T_CONVERTIBLE, .operands = 2, .optional_operands = 2, .extra_types = 2,
     .relaxed = true, .pure = true},
    {0},
};
