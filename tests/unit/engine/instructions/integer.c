/* Oracles for integer arithmetic, worked out in 128 bits, where nothing overflows. */
#include "tests/unit/engine/instructions/form.h"

static wide magnitude(wide value)
{
    return value < 0 ? -value : value;
}

static uint64_t finish(const struct sample *s, wide value)
{
    if (has(s, "sat"))
        return saturate(value, 32, true);
    return has(s, "relu") ? MAX(value, 0) : value;
}

static uint64_t add(const struct sample *s)
{
    return finish(s, integer_in(s, 0) + integer_in(s, 1));
}

static uint64_t subtract(const struct sample *s)
{
    return finish(s, integer_in(s, 0) - integer_in(s, 1));
}

static uint64_t minimum(const struct sample *s)
{
    return finish(s, MIN(integer_in(s, 0), integer_in(s, 1)));
}

static uint64_t maximum(const struct sample *s)
{
    return finish(s, MAX(integer_in(s, 0), integer_in(s, 1)));
}

static uint64_t absolute(const struct sample *s)
{
    return magnitude(integer_in(s, 0));
}

static uint64_t negate(const struct sample *s)
{
    return -integer_in(s, 0);
}

static uint64_t absolute_difference(const struct sample *s)
{
    return magnitude(integer_in(s, 0) - integer_in(s, 1)) + integer_in(s, 2);
}

/* The product of two 64-bit unsigned numbers may wrap, but its bits are still right. */
static wide product(wide a, wide b)
{
    return (unsigned __int128)a * b;
}

static wide addend(const struct sample *s)
{
    return s->spelling->input_count > 2 ? integer_in(s, 2) : 0;
}

static uint64_t multiply(const struct sample *s)
{
    wide whole = product(integer_in(s, 0), integer_in(s, 1));
    wide part = has(s, "hi") ? whole >> type_at(s, 0)->bits : (int64_t)whole;
    return finish(s, part + addend(s));
}

static uint64_t multiply24(const struct sample *s)
{
    bool sign = is_signed(type_at(s, 0));
    wide whole = extend(s->in[0], 24, sign) * extend(s->in[1], 24, sign);
    return finish(s, (has(s, "hi") ? whole >> 16 : whole) + addend(s));
}

/* PTX leaves division by zero to the machine. Ours gives all ones. */
static uint64_t divide(const struct sample *s)
{
    wide a = integer_in(s, 0), b = integer_in(s, 1);
    return b == 0 ? -1 : has(s, "rem") ? a % b : a / b;
}

static uint64_t dot_product(const struct sample *s)
{
    unsigned terms = has(s, "dp4a") ? 4 : 2, a_bits = 32 / terms;
    uint64_t b = has(s, "hi") ? s->in[1] >> 16 : s->in[1];
    wide sum = s->in[2];
    for (unsigned i = 0; i < terms; i++)
        sum += extend(s->in[0] >> i * a_bits, a_bits, is_signed(type_at(s, 0))) *
               extend(b >> i * 8, 8, is_signed(type_at(s, 1)));
    return sum;
}

/* Each instruction of a chain gives one result, and passes its carry to the next. A subtraction
 * adds the complement, and so carries when it does not borrow, as nvcc's 128-bit division expects.
 */
static uint64_t carry_chain(const struct sample *s)
{
    const struct spelling *spelling = s->spelling;
    unsigned bits = type_at(s, 0)->bits, input = 0, result = 0;
    wide carry = 0;
    for (const uint64_t *word = spelling->words;; word++) {
        wide a = s->in[input], b = s->in[input + 1], sum;
        if (*word == WORD("add") || *word == WORD("addc")) {
            sum = a + b + carry;
            input += 2;
        } else if (*word == WORD("sub") || *word == WORD("subc")) {
            sum = a + (low_bits(bits) - b) + (*word == WORD("sub") ? 1 : carry);
            input += 2;
        } else if (*word == WORD("lo") || *word == WORD("hi")) {
            wide whole = product(integer_in(s, input), integer_in(s, input + 1));
            sum = extend(*word == WORD("hi") ? whole >> bits : whole, bits, false);
            sum += s->in[input + 2] + carry;
            input += 3;
        } else {
            continue;
        }
        if (result++ == s->result)
            return sum;
        carry = sum >> bits != 0;
    }
}

#define INTEGERS "(u16|u32|u64|s16|s32|s64)"
#define WORDS "(u32|s32|u64|s64)"
#define BINARY " =T, $T, $T"
#define TERNARY " =T, $T, $T, $T"

const struct form integer_forms[] = {
    {"add." INTEGERS BINARY, .oracle = add},
    {"add.(sat.s32|u16x2|s16x2)" BINARY, .oracle = add},
    {"sub." INTEGERS BINARY, .oracle = subtract},
    {"sub.sat.s32" BINARY, .oracle = subtract},
    {"min." INTEGERS BINARY, .oracle = minimum},
    {"min.(u16x2|s16x2|relu.s16x2|relu.s32)" BINARY, .oracle = minimum},
    {"max." INTEGERS BINARY, .oracle = maximum},
    {"max.(u16x2|s16x2|relu.s16x2|relu.s32)" BINARY, .oracle = maximum},
    {"abs.(s16|s32|s64) =T, $T", .oracle = absolute},
    {"neg.(s16|s32|s64) =T, $T", .oracle = negate},
    {"sad." INTEGERS TERNARY, .oracle = absolute_difference},

    {"mul.(lo|hi)." INTEGERS BINARY, .oracle = multiply},
    {"mul.wide.(u16|u32|s16|s32) =W, $T, $T", .oracle = multiply},
    {"mad.(lo|hi)." INTEGERS TERNARY, .oracle = multiply},
    {"mad.hi.sat.s32" TERNARY, .oracle = multiply},
    {"mad.wide.(u16|u32|s16|s32) =W, $T, $T, $W", .oracle = multiply},
    {"mul24.(lo|hi).(u32|s32)" BINARY, .oracle = multiply24},
    {"mad24.(lo|hi).(u32|s32)" TERNARY, .oracle = multiply24},
    {"mad24.hi.sat.s32" TERNARY, .oracle = multiply24},
    {"(div|rem)." INTEGERS BINARY, .oracle = divide},
    {"(dp4a|dp2a.lo|dp2a.hi).(u32|s32).(u32|s32) =b32, $T, $S, $b32", .oracle = dot_product},

    {"add.cc." WORDS BINARY "; addc.cc.#T" BINARY "; addc.#T" BINARY, .oracle = carry_chain},
    {"sub.cc." WORDS BINARY "; subc.cc.#T" BINARY "; subc.#T" BINARY, .oracle = carry_chain},
    {"(add|sub).cc." WORDS BINARY "; subc.cc.#T" BINARY "; addc.#T" BINARY, .oracle = carry_chain},
    {"mad.(lo|hi).cc." WORDS TERNARY "; madc.(lo|hi).cc.#T" TERNARY "; addc.#T" BINARY,
     .oracle = carry_chain},
    {"add.cc." WORDS BINARY "; madc.(lo|hi).#T" TERNARY, .oracle = carry_chain},
    {0},
};
