/* Oracles for cvt. The spelling's types say what is converted; its registers may be wider. */
#include "tests/unit/engine/instructions/form.h"

static const struct type *target(const struct sample *s)
{
    return type_at(s, 0);
}

static const struct type *source(const struct sample *s)
{
    return type_at(s, 1);
}

static wide integer_source(const struct sample *s)
{
    return extend(s->in[0], source(s)->bits, is_signed(source(s)));
}

/* Here .ftz touches only single precision. */
static double flush_single(const struct sample *s, const struct type *type, double value)
{
    return has(s, "ftz") && type->bits == 32 ? real_flush(type, value) : value;
}

/* Of two inputs, the first goes to the upper element. */
static double real_source(const struct sample *s)
{
    uint64_t bits = s->in[s->spelling->input_count == 2 ? 1 - s->part : 0];
    return flush_single(s, source(s), real_decode(source(s), bits));
}

static uint64_t integer_to_integer(const struct sample *s)
{
    const struct type *type = target(s);
    wide a = integer_source(s);
    return has(s, "sat") ? saturate(a, type->bits, is_signed(type))
                         : extend(a, type->bits, is_signed(type));
}

static uint64_t integer_to_real(const struct sample *s)
{
    double d = real_from_integer(target(s), rounding_of(s), integer_source(s));
    return real_encode(target(s), real_clamp(s, d));
}

static uint64_t real_to_integer(const struct sample *s)
{
    const struct type *type = target(s);
    double a = real_to_integral(rounding_of(s), real_source(s));
    if (isnan(a)) {
        bool gives_top_bit = source(s)->bits == 64 || type->bits == 64;
        return gives_top_bit ? extend(sign_bit(type), type->bits, is_signed(type)) : 0;
    }
    return saturate(MIN(MAX(a, -0x1p65), 0x1p65), type->bits, is_signed(type));
}

static double round_ties_away(const struct type *type, double value)
{
    double inner = real_round(type, MPFR_RNDZ, value);
    bool reaches_half = fabs(value - inner) >= real_ulp(type, inner) / 2;
    return reaches_half ? real_round(type, MPFR_RNDA, value) : inner;
}

static bool rounds_to_whole(const struct sample *s)
{
    return has(s, "rni") || has(s, "rzi") || has(s, "rmi") || has(s, "rpi");
}

static double convert_real(const struct sample *s)
{
    const struct type *type = target(s);
    double d = real_source(s);
    if (rounds_to_whole(s))
        d = real_to_integral(rounding_of(s), d);
    else if (has(s, "rna") && isfinite(d))
        d = round_ties_away(type, d);
    else
        d = real_round(type, rounding_of(s), d);

    if (has(s, "satfinite") && fabs(d) > real_largest(type))
        d = copysign(real_largest(type), d);
    return real_clamp(s, flush_single(s, type, d));
}

/* Between a double and a single or a double, a NaN keeps its payload. Any other conversion may keep
 * it, but with .relu must give the canonical NaN. */
static uint64_t real_to_real(const struct sample *s)
{
    double d = convert_real(s);
    bool keeps_payload = target(s)->bits + source(s)->bits >= 96 && !has(s, "ftz");
    bool only_copies = target(s) == source(s) && !rounds_to_whole(s);
    if (isnan(d) && keeps_payload && !only_copies)
        return real_convert_nan(target(s), source(s), s->in[0]);
    if (isnan(d) && !has(s, "relu") && isnan(real_actual(s)))
        return s->actual;
    return real_encode(target(s), d);
}

/* A tf32 lies in the top of a single, and its NaN must not look like infinity once the low bits are
 * cut off. */
static uint64_t real_to_tf32(const struct sample *s)
{
    unsigned spare_bits = 32 - target(s)->bits;
    double d = convert_real(s);
    if (isnan(d) && isnan(real_decode(target(s), s->actual >> spare_bits)))
        return s->actual;
    return real_encode(target(s), d) << spare_bits;
}

static uint64_t pack(const struct sample *s)
{
    const struct type *type = target(s);
    uint64_t d = s->in[2];
    for (unsigned i = 0; i < 2; i++)
        d = d << type->bits |
            (saturate(integer_in(s, i), type->bits, is_signed(type)) & low_bits(type->bits));
    return d;
}

#define INTEGERS "(u8|u16|u32|u64|s8|s16|s32|s64)"
#define ROUND "(.rn|.rz|.rm|.rp)"
#define INTEGRAL "(.rni|.rzi|.rmi|.rpi)"
#define FTZ "(|.ftz)"
#define SAT "(|.sat)"
#define LIMITS "(|.relu)(|.satfinite)"
#define UNARY " =T, $S"

const struct form convert_forms[] = {
    {"cvt." INTEGERS "." INTEGERS UNARY, .oracle = integer_to_integer},
    {"cvt.(u8|s8|u16|s16).(u8|s8|u16|s16) =b(16|32|64), $b<16|32|64>",
     .oracle = integer_to_integer},
    {"cvt.(u32|s32).(u8|s8|u16|s16|u32|s32) =b(32|64), $b<32|64>", .oracle = integer_to_integer},
    {"cvt.(u64|s64).(u8|s8|u16|s16|u32|s32) =T, $b(32|64)", .oracle = integer_to_integer},
    {"cvt.(u8|s8|u16|s16).(u32|s32|u64|s64) =b<16|32|64>, $S", .oracle = integer_to_integer},

    /* .sat is legal only where the target lacks some of the source's values. */
    {"cvt.sat.(u8|s8).(u16|s16|u32|s32|u64|s64) =<T|b16|b32>, $S", .oracle = integer_to_integer},
    {"cvt.sat.(u16|s16).(u32|s32|u64|s64) =<T|b32>, $S", .oracle = integer_to_integer},
    {"cvt.sat.(u32|s32).(u64|s64)" UNARY, .oracle = integer_to_integer},
    {"cvt.sat.(s8.u8|s16.u16|s32.u32|s64.u64)" UNARY, .oracle = integer_to_integer},
    {"cvt.sat.(u8.s8|u16.s8|u16.s16|u32.s8|u32.s16|u32.s32|u64.s8|u64.s16|u64.s32|u64.s64)" UNARY,
     .oracle = integer_to_integer},

    {"cvt" ROUND ".(f16|f32|f64)." INTEGERS UNARY, .oracle = integer_to_real},
    {"cvt" ROUND ".bf16.(u16|u32|u64|s16|s32|s64)" UNARY, .oracle = integer_to_real},
    {"cvt<.rn|.rz|.rm|.rp>.(sat.f16|sat.f32|sat.f64|ftz.f32)." INTEGERS UNARY,
     .oracle = integer_to_real},
    {"cvt.rn.(f32|f64).(u8|s8|u16|s16) =T, $b32", .oracle = integer_to_real},

    {"cvt" INTEGRAL "." INTEGERS ".(f16|f32|f64)" UNARY, .oracle = real_to_integer},
    {"cvt" INTEGRAL ".(u16|u32|u64|s16|s32|s64).bf16" UNARY, .oracle = real_to_integer},
    {"cvt" INTEGRAL ".ftz<|.sat>." INTEGERS ".f32" UNARY, .oracle = real_to_integer},
    {"cvt<.rni|.rzi|.rmi|.rpi>.sat.(u8|s8|u16|s16).(f16|f32|f64) =b32, $S",
     .oracle = real_to_integer},

    {"cvt(|.rni|.rzi|.rmi|.rpi)" FTZ SAT ".f32.f32" UNARY, .oracle = real_to_real},
    {"cvt(|.rni|.rzi|.rmi|.rpi)" SAT ".(f16.f16|f64.f64)" UNARY, .oracle = real_to_real},
    {"cvt(|.rni|.rzi|.rmi|.rpi).bf16.bf16" UNARY, .oracle = real_to_real},
    {"cvt" FTZ SAT ".(f32.f16|f64.f32)" UNARY, .oracle = real_to_real},
    {"cvt.(f64.f16|sat.f64.f16|f32.bf16|ftz.f32.bf16|f64.bf16)" UNARY, .oracle = real_to_real},
    {"cvt" ROUND FTZ SAT ".(f16.f32|f32.f64)" UNARY, .oracle = real_to_real},
    {"cvt" ROUND ".(f16.f64|sat.f16.f64|bf16.f32|ftz.bf16.f32|bf16.f64|bf16.f16|f16.bf16)" UNARY,
     .oracle = real_to_real},
    {"cvt(.rn|.rz)(.relu|.satfinite|.relu.satfinite).(f16|bf16).f32" UNARY, .oracle = real_to_real},
    {"cvt(.rn|.rz)" LIMITS ".(f16x2|bf16x2).f32 =T, $S, $S", .oracle = real_to_real},
    {"cvt.rn.satfinite(|.relu).(e4m3x2|e5m2x2).f32 =T, $S, $S", .oracle = real_to_real},
    {"cvt.rn.satfinite(|.relu).(e4m3x2|e5m2x2).f16x2" UNARY, .oracle = real_to_real},
    {"cvt.rn(|.relu).f16x2.(e4m3x2|e5m2x2)" UNARY, .oracle = real_to_real},
    {"cvt.rna(|.satfinite).tf32.f32 =f32, $S", .oracle = real_to_tf32},
    {"cvt(.rn|.rz)" LIMITS ".tf32.f32 =f32, $S", .oracle = real_to_tf32},

    {"cvt.pack.sat.(u16|s16).s32 =u32, $S, $S", .oracle = pack},
    {"cvt.pack.sat.(u2|s2|u4|s4|u8|s8).s32.b32 =u32, $S, $S, $b32", .oracle = pack},
    {0},
};
