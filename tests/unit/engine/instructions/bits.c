/* Oracles for logic, shifts, bit fields and packing, worked out a bit or a byte at a time. */
#include <stdlib.h>

#include "tests/unit/engine/instructions/form.h"

enum { NOT_FOUND = -1 };

static unsigned width(const struct sample *s)
{
    return type_at(s, 0)->bits;
}

static uint64_t logic(const struct sample *s)
{
    uint64_t a = s->in[0], b = s->in[1];
    return has(s, "and") ? a & b : has(s, "or") ? a | b : a ^ b;
}

static uint64_t invert(const struct sample *s)
{
    return has(s, "cnot") ? s->in[0] == 0 : ~s->in[0];
}

static uint64_t look_up(const struct sample *s)
{
    unsigned long table = strtoul(strstr(s->spelling->text, "0x"), NULL, 16);
    uint64_t d = 0;
    for (unsigned i = 0; i < 32; i++) {
        unsigned row = bit_at(s->in[0], i) << 2 | bit_at(s->in[1], i) << 1 | bit_at(s->in[2], i);
        d |= (uint64_t)bit_at(table, row) << i;
    }
    if (result_type(s)->kind != KIND_PREDICATE)
        return d;
    return has(s, "and") ? d && s->in[3] : d || s->in[3];
}

static uint64_t shift(const struct sample *s)
{
    unsigned count = MIN(s->in[1], width(s));
    return has(s, "shl") ? (wide)((unsigned __int128)s->in[0] << count) : integer_in(s, 0) >> count;
}

static unsigned clamp_or_wrap(const struct sample *s, uint64_t count)
{
    return has(s, "clamp") ? MIN(count, 32) : count % 32;
}

static uint64_t funnel_shift(const struct sample *s)
{
    uint64_t pair = s->in[1] << 32 | s->in[0];
    unsigned count = clamp_or_wrap(s, s->in[2]);
    return has(s, "l") ? pair << count >> 32 : pair >> count;
}

static uint64_t count_ones(const struct sample *s)
{
    unsigned count = 0;
    for (unsigned i = 0; i < width(s); i++)
        count += bit_at(s->in[0], i);
    return count;
}

static int highest_one(uint64_t value)
{
    int position = NOT_FOUND;
    for (; value; value >>= 1)
        position++;
    return position;
}

static uint64_t count_leading_zeros(const struct sample *s)
{
    return (int)width(s) - 1 - highest_one(s->in[0]);
}

static uint64_t find_highest(const struct sample *s)
{
    wide a = integer_in(s, 0);
    int position = highest_one(a < 0 ? ~a : a);
    return position != NOT_FOUND && has(s, "shiftamt") ? (int)width(s) - 1 - position : position;
}

static uint64_t find_nth(const struct sample *s)
{
    int base = s->in[1];
    wide offset = integer_in(s, 2), step = offset < 0 ? -1 : 1;
    if (offset == 0)
        return bit_at(s->in[0], base) ? base : NOT_FOUND;
    for (int position = base; position >= 0 && position < 32; position += step)
        if (bit_at(s->in[0], position) && (offset -= step) == 0)
            return position;
    return NOT_FOUND;
}

static uint64_t reverse(const struct sample *s)
{
    uint64_t d = 0;
    for (unsigned i = 0; i < width(s); i++)
        d = d << 1 | bit_at(s->in[0], i);
    return d;
}

/* The source goes on for ever in zeros or copies of its sign. */
static uint64_t extract_field(const struct sample *s)
{
    unsigned start = MIN(s->in[1], 64), length = MIN(s->in[2], 64);
    return length ? extend(integer_in(s, 0) >> start, length, is_signed(type_at(s, 0))) : 0;
}

static uint64_t insert_field(const struct sample *s)
{
    uint64_t d = s->in[1], start = s->in[2];
    for (unsigned i = 0; i < s->in[3] && start + i < width(s); i++)
        d ^= (uint64_t)(bit_at(d, start + i) != bit_at(s->in[0], i)) << (start + i);
    return d;
}

static uint64_t extend_field(const struct sample *s)
{
    unsigned length = clamp_or_wrap(s, s->in[1]);
    return length ? extend(s->in[0], length, is_signed(type_at(s, 0))) : 0;
}

static uint64_t field_mask(const struct sample *s)
{
    return low_bits(clamp_or_wrap(s, s->in[1])) << clamp_or_wrap(s, s->in[0]);
}

/* Which of the eight source bytes goes to byte `i`, with 8 added for its sign alone. */
static unsigned byte_selector(const struct sample *s, unsigned i)
{
    unsigned c = s->in[2] % 4;
    if (has(s, "f4e"))
        return c + i;
    if (has(s, "b4e"))
        return (c - i) % 8;
    if (has(s, "rc8"))
        return c;
    if (has(s, "ecl"))
        return MAX(c, i);
    if (has(s, "ecr"))
        return MIN(c, i);
    if (has(s, "rc16"))
        return c % 2 * 2 + i % 2;
    return s->in[2] >> 4 * i & 15;
}

static uint64_t permute(const struct sample *s)
{
    uint64_t bytes = s->in[1] << 32 | s->in[0], d = 0;
    for (unsigned i = 0; i < 4; i++) {
        unsigned selector = byte_selector(s, i);
        uint8_t byte = bytes >> selector % 8 * 8;
        d |= (uint64_t)(selector < 8 ? byte : byte < 0x80 ? 0 : 0xff) << 8 * i;
    }
    return d;
}

/* The inputs are laid end to end and cut into results. `operation` pieces go to the sink first. */
static uint64_t repack(const struct sample *s)
{
    unsigned __int128 all = 0;
    for (unsigned i = s->spelling->input_count; i-- > 0;)
        all = all << s->spelling->inputs[i]->bits | s->in[i];
    return all >> (operation_of(s) + s->result) * result_type(s)->bits;
}

#define HEX_DIGIT "0|1|2|3|4|5|6|7|8|9|a|b|c|d|e|f"

const struct form bit_forms[] = {
    {"(and|or|xor).(pred|b16|b32|b64) =T, $T, $T", .oracle = logic},
    {"not.(pred|b16|b32|b64) =T, $T", .oracle = invert},
    {"cnot.(b16|b32|b64) =T, $T", .oracle = invert},
    {"lop3.b32 =T, $T, $T, $T, 0x(" HEX_DIGIT ")(" HEX_DIGIT ")", .oracle = look_up},
    {"lop3.(and|or).b32 =T|=pred, $T, $T, $T, 0x(80|96|e8), $pred", .oracle = look_up},
    {"lop3.(and|or).b32 _|=pred, $T, $T, $T, 0x(80|1a), $pred", .oracle = look_up},

    {"shl.(b16|b32|b64) =T, $T, $u32", .oracle = shift},
    {"shr.(b16|b32|b64|u16|u32|u64|s16|s32|s64) =T, $T, $u32", .oracle = shift},
    {"shf.(l|r).(clamp|wrap).b32 =T, $T, $T, $u32", .oracle = funnel_shift},

    {"popc.(b32|b64) =u32, $T", .oracle = count_ones},
    {"clz.(b32|b64) =u32, $T", .oracle = count_leading_zeros},
    {"bfind(|.shiftamt).(u32|u64|s32|s64) =u32, $T", .oracle = find_highest},
    {"fns.b32 =T, $T, $position, $s32", .oracle = find_nth},
    {"brev.(b32|b64) =T, $T", .oracle = reverse},
    {"bfe.(u32|u64|s32|s64) =T, $T, $field, $field", .oracle = extract_field},
    {"bfi.(b32|b64) =T, $T, $T, $field, $field", .oracle = insert_field},
    {"szext.(clamp|wrap).(u32|s32) =T, $T, $u32", .oracle = extend_field},
    {"bmsk.(clamp|wrap).b32 =T, $u32, $u32", .oracle = field_mask},
    {"prmt.b32(|.f4e|.b4e|.rc8|.ecl|.ecr|.rc16) =T, $T, $T, $T", .oracle = permute},

    {"mov.(pred|b16|b32|b64|u16|u32|u64|s16|s32|s64|f32|f64) =T, $T", .oracle = repack},
    {"mov.b16 =T, {$b8, $b8}", .oracle = repack, .registers_only = true},
    {"mov.b32 =T, {$b8, $b8, $b8, $b8}", .oracle = repack, .registers_only = true},
    {"mov.b32 =T, {$b16, $b16}", .oracle = repack},
    {"mov.b64 =T, {$b16, $b16, $b16, $b16}", .oracle = repack},
    {"mov.b64 =T, {$b32, $b32}", .oracle = repack},
    {"mov.b16 {=b8, =b8}, $T", .oracle = repack},
    {"mov.b32 {=b8, =b8, =b8, =b8}, $T", .oracle = repack},
    {"mov.b32 {=b16, (=b16|_)}, $T", .oracle = repack},
    {"mov.b64 {=b16, =b16, =b16, (=b16|_)}, $T", .oracle = repack},
    {"mov.b64 {=b32, (=b32|_)}, $T", .oracle = repack},
    {"mov.b32 {_, =b16}, $T", .oracle = repack, .operation = 1},
    {"mov.b64 {_, =b32}, $T", .oracle = repack, .operation = 1},
    {"mov.b128 %wide, {($b64, $b64|$b32, $b32, $b32, $b32)}; "
     "mov.b128 {(=b64, =b64|=b32, =b32, =b32, =b32)}, %wide",
     .oracle = repack, .registers_only = true},
    {0},
};
