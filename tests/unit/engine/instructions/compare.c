/* Oracles for the comparison and selection instructions: setp, set, selp and slct. */
#include "tests/unit/engine/instructions/compare.h"

bool comparison_holds(const struct sample *s, enum order order)
{
    static const struct {
        char name[sizeof(uint64_t)];
        unsigned orders;
    } comparisons[] = {
        {"eq", EQUAL},
        {"ne", LESS | GREATER},
        {"lt", LESS},
        {"le", LESS | EQUAL},
        {"gt", GREATER},
        {"ge", GREATER | EQUAL},
        {"lo", LESS},
        {"ls", LESS | EQUAL},
        {"hi", GREATER},
        {"hs", GREATER | EQUAL},
        {"equ", UNORDERED | EQUAL},
        {"neu", UNORDERED | LESS | GREATER},
        {"ltu", UNORDERED | LESS},
        {"leu", UNORDERED | LESS | EQUAL},
        {"gtu", UNORDERED | GREATER},
        {"geu", UNORDERED | GREATER | EQUAL},
        {"num", LESS | EQUAL | GREATER},
        {"nan", UNORDERED},
    };
    for (size_t i = 0;; i++)
        if (has_key(s, word_key(comparisons[i].name, sizeof comparisons[i].name)))
            return comparisons[i].orders & order;
}

static enum order order_of_inputs(const struct sample *s)
{
    if (s->spelling->inputs[0]->kind != KIND_FLOAT)
        return order_of(integer_in(s, 0), integer_in(s, 1));
    double a = real_in(s, 0), b = real_in(s, 1);
    return a < b ? LESS : a > b ? GREATER : a == b ? EQUAL : UNORDERED;
}

static bool combine(const struct sample *s, bool truth)
{
    bool c = s->in[2] != (strchr(s->spelling->text, '!') != NULL);
    return has(s, "and")   ? truth && c
           : has(s, "or")  ? truth || c
           : has(s, "xor") ? truth != c
                           : truth;
}

/* A second result is for the other element of a pair, or else for the opposite comparison. */
static uint64_t set_predicate(const struct sample *s)
{
    bool opposite = s->result == 1 && type_at(s, 0)->elements == 1;
    return combine(s, comparison_holds(s, order_of_inputs(s)) != opposite);
}

static uint64_t set_value(const struct sample *s)
{
    const struct type *type = result_type(s);
    if (!combine(s, comparison_holds(s, order_of_inputs(s))))
        return 0;
    return type->kind == KIND_FLOAT ? real_encode(type, 1) : UINT64_MAX;
}

static uint64_t select_by_predicate(const struct sample *s)
{
    return s->in[2] ? s->in[0] : s->in[1];
}

static uint64_t select_by_sign(const struct sample *s)
{
    bool first = type_at(s, 1)->kind == KIND_FLOAT ? real_in(s, 2) >= 0 : integer_in(s, 2) >= 0;
    return first ? s->in[0] : s->in[1];
}

#define SIGNED "eq|ne|lt|le|gt|ge"
#define UNSIGNED SIGNED "|lo|ls|hi|hs"
#define REAL SIGNED "|equ|neu|ltu|leu|gtu|geu|num|nan"
#define SCALARS "b16|b32|b64|u16|u32|u64|s16|s32|s64|f32|f64"

/* Every comparison of every type alone, then each way of combining with a random comparison. */
/* clang-format off */
#define SETP(comparisons, types, results)                                              \
    {"setp.(" comparisons ")." types " " results ", $T, $T", .oracle = set_predicate}, \
    {"setp.<" comparisons ">.(and|or|xor)." types " " results ", $T, $T, (|!)$pred",   \
     .oracle = set_predicate}
#define SET(comparisons, types, result)                                            \
    {"set.<" comparisons ">." types " " result ", $S, $S", .oracle = set_value},   \
    {"set.<" comparisons ">.<and|or|xor>." types " " result ", $S, $S, <|!>$pred", \
     .oracle = set_value}
/* clang-format on */

const struct form compare_forms[] = {
    SETP("eq|ne", "(b16|b32|b64)", "=pred"),
    SETP(SIGNED, "(s16|s32|s64)", "=pred"),
    SETP(UNSIGNED, "(u16|u32|u64)", "=pred"),
    SETP(REAL, "(f32|ftz.f32|f64|f16|ftz.f16|bf16)", "=pred"),
    SETP(REAL, "(f16x2|ftz.f16x2|bf16x2)", "=pred|=pred"),
    SETP(SIGNED, "<u16|u32|u64|s16|s32|s64>", "=pred|=pred"),
    SETP(REAL, "<f32|ftz.f32|f64>", "=pred|=pred"),
    SETP(SIGNED, "<s32|f32>", "=pred|_"),

    {"set.(" UNSIGNED ").u32.u32 =T, $S, $S", .oracle = set_value},
    {"set.(" REAL ").(u32.f32|f16.f16|f16x2.f16x2) =T, $S, $S", .oracle = set_value},
    SET("eq|ne", "(u32|s32|f32|f16|bf16).(b16|b32|b64)", "=T"),
    SET(SIGNED, "(u32|s32|f32|f16|bf16).(u16|u32|u64|s16|s32|s64)", "=T"),
    SET(REAL, "(u32|s32|f32|f16|bf16).(f32|f64)", "=T"),
    SET(REAL, "ftz.(u32|s32|f32|f16).f32", "=T"),
    SET(REAL, "(|ftz.)(u16|s16|u32|s32|f16).f16", "=T"),
    SET(REAL, "(u16|s16|u32|s32).bf16", "=T"),
    SET(REAL, "bf16.f16", "=T"),
    SET(REAL, "(f16x2.f16x2|ftz.f16x2.f16x2|bf16x2.bf16x2)", "=T"),
    SET(REAL, "(u32|s32).bf16x2", "=u16x2"),
    SET(REAL, "(|ftz.)(u32|s32).f16x2", "=u16x2"),

    {"selp.(" SCALARS ") =T, $T, $T, $pred", .oracle = select_by_predicate},
    {"slct.(" SCALARS ").(s32|f32) =T, $T, $T, $S", .oracle = select_by_sign},
    {"slct.ftz.(" SCALARS ").f32 =T, $T, $T, $S", .oracle = select_by_sign},
    {0},
};
