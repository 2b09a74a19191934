/* Oracles for the scalar and SIMD video instructions. */
#include <stdlib.h>

#include "tests/unit/engine/instructions/compare.h"

/* What is written around an operand, as in -a.b2 or d.h10. */
struct selector {
    bool negated;
    unsigned bits;        /* of each part selected: 8, 16, or 32 where there is no selector */
    unsigned count;       /* of digits */
    unsigned long digits; /* four bits each */
};

enum { D, A, B, C };

static struct selector selector_of(const struct sample *s, unsigned operand)
{
    const char *cursor = strchr(s->spelling->text, '=');
    for (unsigned i = 0; i < operand; i++)
        cursor = strchr(cursor + 1, '$');

    struct selector selector = {.negated = cursor[-1] == '-', .bits = 32};
    cursor += strcspn(cursor, ".,");
    if (*cursor == '.') {
        selector.bits = cursor[1] == 'b' ? 8 : 16;
        selector.count = strcspn(cursor + 2, ",");
        selector.digits = strtoul(cursor + 2, NULL, 16);
    }
    return selector;
}

/* The sources' types are the last two; a comparison names none for its result. */
static bool operand_is_signed(const struct sample *s, unsigned operand)
{
    int index = (int)(s->spelling->type_count + operand) - 3;
    return index >= 0 && is_signed(type_at(s, index));
}

static wide scalar_source(const struct sample *s, unsigned operand)
{
    struct selector part = selector_of(s, operand);
    return extend(s->in[operand - A] >> part.digits * part.bits, part.bits,
                  operand_is_signed(s, operand));
}

enum { ADD, SUBTRACT, AVERAGE, DIFFERENCE, MINIMUM, MAXIMUM, SHIFT_LEFT, SHIFT_RIGHT, COMPARE };

static wide operate(const struct sample *s, wide a, wide b)
{
    unsigned count = has(s, "clamp") ? MIN(b, 32) : b & 31;
    switch (operation_of(s)) {
    case ADD: return a + b;
    case SUBTRACT: return a - b;
    case AVERAGE: return (a + b + (a + b < 0 ? -1 : 1)) / 2;
    case DIFFERENCE: return MAX(a, b) - MIN(a, b);
    case MINIMUM: return MIN(a, b);
    case MAXIMUM: return MAX(a, b);
    case SHIFT_LEFT: return extend(a * ((wide)1 << count), 34, true); /* the intermediate's width */
    case SHIFT_RIGHT: return a >> count;
    default: return comparison_holds(s, order_of(a, b));
    }
}

static wide limit(const struct sample *s, wide value, unsigned bits)
{
    return has(s, "sat") ? saturate(value, bits, operand_is_signed(s, D)) : value;
}

static uint64_t merge(uint64_t whole, uint64_t part, unsigned bits, unsigned index)
{
    uint64_t mask = low_bits(bits) << index * bits;
    return (whole & ~mask) | (part << index * bits & mask);
}

static uint64_t scalar(const struct sample *s)
{
    struct selector place = selector_of(s, D);
    wide d = limit(s, operate(s, scalar_source(s, A), scalar_source(s, B)), place.bits);
    wide c = extend(s->in[2], 32, operand_is_signed(s, D));
    if (has(s, "add"))
        return d + c;
    if (has(s, "min"))
        return MIN(d, c);
    if (has(s, "max"))
        return MAX(d, c);
    return merge(c, d, place.bits, place.digits);
}

static uint64_t multiply_add(const struct sample *s)
{
    bool negates_product = selector_of(s, A).negated != selector_of(s, B).negated;
    bool negates_c = selector_of(s, C).negated;
    bool sign = operand_is_signed(s, A) || operand_is_signed(s, B) || negates_product || negates_c;

    wide product = scalar_source(s, A) * scalar_source(s, B), c = extend(s->in[2], 32, sign);
    wide d = (negates_product ? -product : product) + (negates_c ? -c : c) + has(s, "po");
    d >>= has(s, "shr7") ? 7 : has(s, "shr15") ? 15 : 0;
    return has(s, "sat") ? saturate(d, 32, sign) : d;
}

static wide simd_source(const struct sample *s, unsigned operand, unsigned bits, unsigned lane)
{
    struct selector parts = selector_of(s, operand);
    unsigned own = (operand - A) * 32 / bits + lane;
    unsigned index = parts.count ? parts.digits >> 4 * lane & 15 : own;
    return extend((s->in[1] << 32 | s->in[0]) >> index * bits, bits, operand_is_signed(s, operand));
}

static bool writes_lane(struct selector mask, unsigned lane)
{
    for (unsigned i = 0; i < mask.count; i++)
        if ((mask.digits >> 4 * i & 15) == lane)
            return true;
    return mask.count == 0;
}

static uint64_t simd(const struct sample *s)
{
    const char *text = s->spelling->text;
    unsigned lanes = strchr(text, '.')[-1] - '0', bits = 32 / lanes;
    struct selector mask = selector_of(s, D);
    uint64_t d = s->in[2];
    for (unsigned lane = 0; lane < lanes; lane++) {
        if (!writes_lane(mask, lane))
            continue;
        wide a = simd_source(s, A, bits, lane), b = simd_source(s, B, bits, lane);
        wide value = limit(s, operate(s, a, b), bits);
        d = has(s, "add") ? d + (uint64_t)value : merge(d, value, bits, lane);
    }
    return d;
}

#define SIGN ".(u32|s32)"
#define ANY_SIGN ".<u32|s32>"
#define COMPARISON ".(eq|ne|lt|le|gt|ge)"
#define PART "<||||.b0|.b1|.b2|.b3|.h0|.h1>"
#define SOURCES "$b32" PART ", $b32" PART
#define HALVES "$b32.h<0|1|2|3><0|1|2|3>"
#define BYTE "<0|1|2|3|4|5|6|7>"
#define BYTES "$b32.b" BYTE BYTE BYTE BYTE
#define BYTE_MASK "<|.b0|.b1|.b10|.b2|.b20|.b21|.b210|.b3|.b30|.b31|.b310|.b32|.b320|.b321|.b3210>"
#define HALF_OPERANDS " =b32<|.h0|.h1|.h10>, " HALVES ", " HALVES ", $b32"
#define BYTE_OPERANDS " =b32" BYTE_MASK ", " BYTES ", " BYTES ", $b32"

/* clang-format off */
#define VIDEO(pattern, oracle, operation) {pattern, oracle, operation, .registers_only = true}
#define SCALAR(opcode, operation)                                                \
    VIDEO(opcode " =b32, " SOURCES, scalar, operation),                          \
    VIDEO(opcode "<.add|.min|.max> =b32, " SOURCES ", $b32", scalar, operation), \
    VIDEO(opcode " =b32.<b0|b1|b2|b3|h0|h1>, " SOURCES ", $b32", scalar, operation)
#define SIMD(opcode, modifiers, operation)                                      \
    VIDEO(opcode "(2|4)" modifiers " =b32, $b32, $b32, $b32", simd, operation), \
    VIDEO(opcode "2" modifiers HALF_OPERANDS, simd, operation),                 \
    VIDEO(opcode "4" modifiers BYTE_OPERANDS, simd, operation)
/* clang-format on */

#define SCALAR_MODIFIERS SIGN SIGN ANY_SIGN "(|.sat)"
#define SHIFT_MODIFIERS SIGN ANY_SIGN ".u32(|.sat).(clamp|wrap)"
#define SIMD_MODIFIERS ANY_SIGN SIGN ANY_SIGN "(|.sat|.add)"
#define SCALE "(|.sat)(|.shr7|.shr15)"

const struct form video_forms[] = {
    SCALAR("vadd" SCALAR_MODIFIERS, ADD),
    SCALAR("vsub" SCALAR_MODIFIERS, SUBTRACT),
    SCALAR("vabsdiff" SCALAR_MODIFIERS, DIFFERENCE),
    SCALAR("vmin" SCALAR_MODIFIERS, MINIMUM),
    SCALAR("vmax" SCALAR_MODIFIERS, MAXIMUM),
    SCALAR("vshl" SHIFT_MODIFIERS, SHIFT_LEFT),
    SCALAR("vshr" SHIFT_MODIFIERS, SHIFT_RIGHT),
    SCALAR("vset" SIGN ANY_SIGN COMPARISON, COMPARE),

    VIDEO("vmad" ANY_SIGN SIGN SIGN "(|.po)" SCALE " =b32, " SOURCES ", $b32", multiply_add, 0),
    VIDEO("vmad.s32" ANY_SIGN ANY_SIGN SCALE " =b32, -$b32" PART ", (|-)$b32" PART ", $b32",
          multiply_add, 0),
    VIDEO("vmad.s32" SIGN ANY_SIGN SCALE " =b32, " SOURCES ", -$b32", multiply_add, 0),

    SIMD("vadd", SIMD_MODIFIERS, ADD),
    SIMD("vsub", SIMD_MODIFIERS, SUBTRACT),
    SIMD("vavrg", SIMD_MODIFIERS, AVERAGE),
    SIMD("vabsdiff", SIMD_MODIFIERS, DIFFERENCE),
    SIMD("vmin", SIMD_MODIFIERS, MINIMUM),
    SIMD("vmax", SIMD_MODIFIERS, MAXIMUM),
    SIMD("vset", ANY_SIGN ANY_SIGN COMPARISON "(|.add)", COMPARE),
    {0},
};
