/* Emits IR that widens, narrows and flushes PTX's floating-point types. */
#include "engine/ptx/float_ops.h"

enum { TF32_DROPPED_BITS = 13 }; /* of a single's fraction */

static enum minifloat format_of(enum ptx_type type)
{
    switch (type) {
    case TYPE_F16: return MINI_F16;
    case TYPE_BF16: return MINI_BF16;
    case TYPE_TF32: return MINI_TF32;
    case TYPE_E4M3: return MINI_E4M3;
    case TYPE_E2M3: return MINI_E2M3;
    case TYPE_E3M2: return MINI_E3M2;
    case TYPE_E2M1: return MINI_E2M1;
    default: return MINI_E5M2;
    }
}

ir_value float_with(struct ir_builder *b, enum ir_op op, ir_value value, double constant)
{
    return EMIT(b, op, value, ir_float_like(b, value, constant));
}

ir_value float_flush(struct ir_builder *b, ir_value bits, enum ptx_type type)
{
    if (type_bits(type) >= 32)
        return EMIT(b, OP_FLUSH, bits);
    enum { F16_EXPONENT = 0x7c00, BF16_EXPONENT = 0x7f80, SIGN = 0x8000 };
    ir_value exponent =
        ir_emit_with(b, OP_AND, bits, type == TYPE_F16 ? F16_EXPONENT : BF16_EXPONENT);
    ir_value is_small = ir_emit_with(b, OP_EQ, exponent, 0);
    return ir_select(b, is_small, ir_emit_with(b, OP_AND, bits, SIGN), bits);
}

/* A ue8m0 is a single's exponent, except that 0 stands for 2^-127 and all ones for NaN. */
enum { FRACTION_BITS = 23, LEAST_POWER = 1 << 22, E8M0_NAN = 0xff };

static ir_value single_from_e8m0(struct ir_builder *b, ir_value bits)
{
    ir_value exponent = ir_emit_with(b, OP_AND, bits, 0xff);
    ir_value power = ir_emit_with(b, OP_SHL, exponent, FRACTION_BITS);
    return ir_select(b, ir_emit_with(b, OP_EQ, exponent, E8M0_NAN), ir_word(b, INT32_MAX),
                     ir_emit_with(b, OP_MAX_U, power, LEAST_POWER));
}

static ir_value e8m0_from_single(struct ir_builder *b, ir_value value, enum rounding rounding,
                                 bool stay_finite)
{
    ir_value magnitude = ir_emit_with(b, OP_AND, value, INT32_MAX);
    ir_value raised =
        ir_emit_with(b, OP_ADD, magnitude, rounding == ROUND_UP ? (1U << FRACTION_BITS) - 1 : 0);
    ir_value exponent = ir_emit_with(b, OP_MIN_U, ir_emit_with(b, OP_SHR_U, raised, FRACTION_BITS),
                                     E8M0_NAN - stay_finite);
    exponent =
        ir_select(b, ir_emit_with(b, OP_LT_U, magnitude, LEAST_POWER + 1), ir_word(b, 0), exponent);
    return ir_select(b, EMIT(b, OP_FORD, value, value), exponent, ir_word(b, E8M0_NAN));
}

ir_value float_widen(struct ir_builder *b, ir_value bits, enum ptx_type type, bool flush)
{
    if (flush)
        bits = float_flush(b, bits, type);
    if (type_bits(type) >= 32)
        return bits;
    if (type == TYPE_F16)
        return EMIT(b, OP_F32_FROM_F16, bits);
    if (type == TYPE_BF16)
        return ir_emit_with(b, OP_SHL, bits, 16);
    if (type == TYPE_UE8M0)
        return single_from_e8m0(b, bits);
    return ir_emit_with(b, OP_WIDEN, bits,
                        minifloat_request(format_of(type), ROUND_NEAREST, false));
}

/* A tf32 is the top 19 bits of a single, so rounding is a carry into those bits, perhaps up to
 * infinity. */
static ir_value tf32_from_single(struct ir_builder *b, ir_value value, enum rounding rounding,
                                 bool stay_finite)
{
    const uint32_t unit = 1U << TF32_DROPPED_BITS, sign = 1U << 31, infinity = 0x7f800000;
    ir_value magnitude = ir_emit_with(b, OP_AND, value, ~sign);
    ir_value bump = ir_word(b, rounding == ROUND_ZERO ? 0 : unit / 2);
    if (rounding == ROUND_NEAREST) {
        ir_value odd =
            ir_emit_with(b, OP_AND, ir_emit_with(b, OP_SHR_U, value, TF32_DROPPED_BITS), 1);
        bump = ir_emit_with(b, OP_ADD, odd, unit / 2 - 1);
    }
    ir_value bits = ir_emit_with(b, OP_AND, EMIT(b, OP_ADD, magnitude, bump), -unit);
    if (stay_finite)
        bits = ir_emit_with(b, OP_MIN_U, bits, infinity - unit);
    return ir_select(b, ir_emit_with(b, OP_LT_U, magnitude, infinity + 1),
                     EMIT(b, OP_OR, bits, ir_emit_with(b, OP_AND, value, sign)),
                     ir_word(b, sign - unit));
}

ir_value float_narrow(struct ir_builder *b, ir_value value, enum ptx_type type,
                      enum rounding rounding, bool stay_finite)
{
    bool is_double = ir_is_wide(b, value);
    if (type == TYPE_F32)
        return is_double ? ir_rounded(b, rounding, EMIT(b, OP_F32_FROM_F64, value)) : value;
    if (type_bits(type) == 16 && !is_double && rounding == ROUND_NEAREST && !stay_finite)
        return EMIT(b, type == TYPE_F16 ? OP_F16_FROM_F32 : OP_BF16_FROM_F32, value);
    if (type == TYPE_UE8M0 && !is_double)
        return e8m0_from_single(b, value, rounding, stay_finite);
    if (type == TYPE_TF32 && !is_double && rounding != ROUND_UP && rounding != ROUND_DOWN)
        return tf32_from_single(b, value, rounding, stay_finite);

    ir_value exact = is_double ? value : EMIT(b, OP_F64_FROM_F32, value);
    if (type == TYPE_F64)
        return exact;
    ir_value bits = ir_emit_with(b, OP_NARROW, exact,
                                 minifloat_request(format_of(type), rounding, stay_finite));
    return type == TYPE_TF32 ? ir_emit_with(b, OP_SHL, bits, TF32_DROPPED_BITS) : bits;
}

ir_value float_relu(struct ir_builder *b, ir_value value)
{
    return ir_select(b, float_with(b, OP_FLE, value, 0), ir_float_like(b, value, 0), value);
}

ir_value float_copysign(struct ir_builder *b, ir_value magnitude, ir_value sign)
{
    uint64_t sign_bit = 1ULL << (ir_is_wide(b, sign) ? 63 : 31);
    ir_value rest = ir_emit_with(b, OP_AND, magnitude, ~sign_bit);
    return EMIT(b, OP_OR, rest, ir_emit_with(b, OP_AND, sign, sign_bit));
}
