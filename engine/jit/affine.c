/* The arithmetic of affine forms: how each pure operation, such as an addition, a shift or a
 * widening, maps its sources' forms to its result's. */
#include "engine/jit/affine.h"

#include <string.h>

#include "engine/extent.h"

const struct affine_form varying_form = {.known = true, .varying = true};
const struct affine_form uniform_form = {.known = true, .groups = 1};

static int64_t wrapped(uint64_t bits, bool wide)
{
    return wide ? (int64_t)bits : (int32_t)bits;
}

static uint8_t zero_bits(int64_t value)
{
    return value ? (uint8_t)__builtin_ctzll((uint64_t)value) : 64;
}

struct affine_form affine_constant(uint64_t bits, bool wide)
{
    struct affine_form form = {.known = true, .alignment = 64};
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        form.offsets[lane] = wrapped(bits, wide);
    return form;
}

struct affine_form affine_regroup(const struct affine_form *form, unsigned groups, bool wide)
{
    struct affine_form result = *form;
    result.groups = (uint8_t)groups;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        int64_t first = form->offsets[lane & -(WARP_SIZE / groups)];
        result.offsets[lane] = wrapped((uint64_t)form->offsets[lane] - (uint64_t)first, wide);
        result.alignment = MIN(result.alignment, zero_bits(first));
    }
    return result;
}

static bool same_offsets(const struct affine_form *a, const struct affine_form *b)
{
    return memcmp(a->offsets, b->offsets, sizeof a->offsets) == 0;
}

bool affine_equal(const struct affine_form *a, const struct affine_form *b)
{
    return a->known == b->known && a->varying == b->varying && a->groups == b->groups &&
           a->alignment == b->alignment && same_offsets(a, b);
}

struct offset_range affine_offset_range(const struct affine_form *form, unsigned first_lane,
                                        unsigned lane_count)
{
    struct offset_range span = {INT64_MAX, INT64_MIN};
    for (unsigned lane = first_lane; lane < first_lane + lane_count; lane++)
        span = (struct offset_range){MIN(span.low, form->offsets[lane]),
                                     MAX(span.high, form->offsets[lane])};
    return span;
}

/* The fewest groups within each of which all lanes are equal; more than MAX_GROUPS if there is no
 * such division. */
static unsigned flat_groups(const struct affine_form *form)
{
    unsigned groups = form->varying ? WARP_SIZE : MAX(form->groups, 1);
    for (unsigned lane = 1; lane < WARP_SIZE && groups <= MAX_GROUPS; lane++)
        while (form->offsets[lane] != form->offsets[lane & -(WARP_SIZE / groups)])
            groups *= 2;
    return groups;
}

bool affine_is_uniform(const struct affine_form *form)
{
    return flat_groups(form) == 1;
}

static bool is_one_constant(const struct affine_form *form)
{
    return !form->groups && affine_is_uniform(form);
}

static struct affine_form join_in_groups(const struct affine_form *a, const struct affine_form *b,
                                         unsigned groups, bool wide)
{
    if (a->varying || b->varying)
        return varying_form;
    for (groups = MAX(groups, MAX(a->groups, b->groups)); groups <= MAX_GROUPS; groups *= 2) {
        struct affine_form x = affine_regroup(a, groups, wide), y = affine_regroup(b, groups, wide);
        x.alignment = MIN(x.alignment, y.alignment);
        if (same_offsets(&x, &y))
            return x;
    }
    return varying_form;
}

struct affine_form affine_join(const struct affine_form *a, const struct affine_form *b,
                               enum ir_class class)
{
    if (!a->known || affine_equal(a, b))
        return *b;
    if (class == CLASS_PRED)
        return affine_is_uniform(a) && affine_is_uniform(b) ? uniform_form : varying_form;
    return join_in_groups(a, b, 1, class == CLASS_64);
}

static struct affine_form scaled(const struct affine_form *form, int64_t factor, bool wide)
{
    struct affine_form result = *form;
    if (form->varying)
        return result;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        result.offsets[lane] = wrapped((uint64_t)form->offsets[lane] * (uint64_t)factor, wide);
    result.alignment = (uint8_t)MIN(form->alignment + zero_bits(factor), 64);
    return result;
}

static struct affine_form sum(const struct affine_form *a, const struct affine_form *b, bool wide)
{
    if (a->varying || b->varying)
        return varying_form;
    struct affine_form result = {.known = true, .alignment = MIN(a->alignment, b->alignment)};
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        result.offsets[lane] =
            wrapped((uint64_t)a->offsets[lane] + (uint64_t)b->offsets[lane], wide);
    return a->groups || b->groups ? affine_regroup(&result, MAX(a->groups, b->groups), wide)
                                  : result;
}

static struct affine_form flat(unsigned groups, unsigned alignment)
{
    if (groups > MAX_GROUPS)
        return varying_form;
    return (struct affine_form){
        .known = true, .groups = (uint8_t)groups, .alignment = (uint8_t)MIN(alignment, 64U)};
}

static struct affine_form product(const struct affine_form *a, const struct affine_form *b,
                                  bool wide)
{
    if (is_one_constant(a) || is_one_constant(b))
        return is_one_constant(b) ? scaled(a, b->offsets[0], wide) : scaled(b, a->offsets[0], wide);
    unsigned groups = MAX(flat_groups(a), flat_groups(b));
    if (groups > MAX_GROUPS)
        return varying_form;
    return flat(groups, affine_regroup(a, groups, wide).alignment +
                            affine_regroup(b, groups, wide).alignment);
}

/* If the offsets fit in low bits that are zero in every scalar, returns how many bits they take;
 * otherwise -1. When they fit, adding an offset to a scalar never carries. */
static int offset_bits(const struct affine_form *form)
{
    struct offset_range span = affine_offset_range(form, 0, WARP_SIZE);
    int bits = span.high ? 64 - __builtin_clzll((uint64_t)span.high) : 0;
    return !form->varying && form->groups && span.low >= 0 && bits <= MIN(form->alignment, 30)
               ? bits
               : -1;
}

static struct affine_form widened(const struct affine_form *sources, unsigned index, bool is_signed,
                                  bool speculates, unsigned *unproven)
{
    enum { SELDOM_WRAPS = 1 << 22 };
    struct affine_form form = sources[index];
    struct offset_range span = affine_offset_range(&form, 0, WARP_SIZE);
    if (!form.groups) {
        for (unsigned lane = 0; lane < WARP_SIZE && !is_signed; lane++)
            form.offsets[lane] = (uint32_t)form.offsets[lane];
    } else if (offset_bits(&form) < 0) {
        if (!speculates || span.high - span.low > SELDOM_WRAPS)
            return varying_form;
        *unproven |= 1U << index;
    }
    return form;
}

/* The form after a right shift or a logical operation with a constant, which acts on the scalars
 * and the offsets separately. */
static struct affine_form bitwise(const struct ir_insn *insn, const struct affine_form *form,
                                  int64_t constant)
{
    if (offset_bits(form) < 0)
        return varying_form;
    struct affine_form result = *form;
    uint64_t first = ir_evaluate(insn->op, insn->wide, (uint64_t[]){0, (uint64_t)constant});
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        uint64_t sources[] = {(uint64_t)form->offsets[lane], (uint64_t)constant};
        result.offsets[lane] =
            wrapped(ir_evaluate(insn->op, insn->wide, sources) - first, insn->wide);
    }
    if (insn->op == OP_AND) {
        result.alignment = MAX(form->alignment, zero_bits(constant));
        if (constant >= 0 && constant >> MIN(form->alignment, 30) == 0) {
            result.groups = 0;
            result.alignment = 64;
        }
    } else if (insn->op == OP_OR || insn->op == OP_XOR) {
        result.alignment = MIN(form->alignment, zero_bits(constant));
    } else {
        result.alignment =
            (uint8_t)(form->alignment - MIN((uint64_t)constant, (uint64_t)form->alignment));
    }
    return result;
}

/* Dividing a signed index by a power of two begins by taking its sign, and keeps its pattern only
 * if that is zero. */
static bool is_sign_of_index(const struct ir_insn *insn, const struct affine_form *sources)
{
    return !insn->wide && is_one_constant(&sources[1]) && sources[1].offsets[0] == 31 &&
           offset_bits(&sources[0]) > 0;
}

/* Whether all lanes are on the same side of `bound`, as the lanes of %tid.x are of 64. */
static bool falls_between_warps(const struct affine_form *lanes, const struct affine_form *bound,
                                bool just_after)
{
    int bits = offset_bits(lanes);
    if (bits < 0 || lanes->groups != 1 || !affine_is_uniform(bound))
        return false;
    if (bound->groups)
        return !just_after && bound->alignment >= bits;
    return zero_bits((int64_t)((uint64_t)bound->offsets[0] + just_after)) >= bits;
}

static struct affine_form wide_product_sum(const struct affine_form *s, bool is_signed,
                                           bool speculates, unsigned *unproven)
{
    struct affine_form a = widened(s, 0, is_signed, speculates, unproven);
    struct affine_form b = widened(s, 1, is_signed, speculates, unproven);
    struct affine_form both = product(&a, &b, true);
    return sum(&both, &s[2], true);
}

/* The form that follows from the operation's algebra, or varying_form. */
static struct affine_form by_algebra(const struct ir_insn *insn, const struct affine_form *s,
                                     bool speculates, unsigned *unproven)
{
    bool wide = insn->wide;
    struct affine_form part;
    switch (insn->op) {
    case OP_MOV: return s[0];
    case OP_SELECT: return join_in_groups(&s[1], &s[2], flat_groups(&s[0]), wide);
    case OP_ADD: return sum(&s[0], &s[1], wide);
    case OP_SUB: part = scaled(&s[1], -1, wide); return sum(&s[0], &part, wide);
    case OP_MUL: return product(&s[0], &s[1], wide);
    case OP_MAD: part = product(&s[0], &s[1], wide); return sum(&part, &s[2], wide);
    case OP_LOW: return scaled(&s[0], 1, false);
    case OP_SEXT:
    case OP_ZEXT: return widened(s, 0, insn->op == OP_SEXT, speculates, unproven);
    case OP_MAD_WIDE_S:
    case OP_MAD_WIDE_U: return wide_product_sum(s, insn->op == OP_MAD_WIDE_S, speculates, unproven);
    case OP_SHL:
        if (!is_one_constant(&s[1]) || (uint64_t)s[1].offsets[0] >= (wide ? 64U : 32U))
            return varying_form;
        return scaled(&s[0], (int64_t)(1ULL << s[1].offsets[0]), wide);
    case OP_XOR:
        if (is_one_constant(&s[1]) && s[1].offsets[0] == -1) {
            part = scaled(&s[0], -1, wide);
            return sum(&part, &s[1], wide);
        }
        __attribute__((fallthrough));
    case OP_AND:
    case OP_OR:
        return is_one_constant(&s[1]) ? bitwise(insn, &s[0], s[1].offsets[0]) : varying_form;
    case OP_SHR_U:
    case OP_SHR_S:
        if (speculates && is_sign_of_index(insn, s)) {
            *unproven = 1;
            return affine_constant(0, false);
        }
        return is_one_constant(&s[1]) ? bitwise(insn, &s[0], s[1].offsets[0]) : varying_form;
    case OP_LT_U:
    case OP_LT_S:
    case OP_LE_U:
    case OP_LE_S: {
        bool or_equal = insn->op == OP_LE_U || insn->op == OP_LE_S;
        bool agree = falls_between_warps(&s[0], &s[1], or_equal) ||
                     falls_between_warps(&s[1], &s[0], !or_equal);
        return agree ? uniform_form : varying_form;
    }
    default: return varying_form;
    }
}

static struct affine_form evaluated(const struct ir_insn *insn, const struct affine_form *sources,
                                    bool wide)
{
    struct affine_form result = {.known = true, .alignment = 64};
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        uint64_t values[3];
        for (unsigned i = 0; i < insn->src_count; i++)
            values[i] = (uint64_t)sources[i].offsets[lane];
        result.offsets[lane] = wrapped(ir_evaluate(insn->op, insn->wide, values), wide);
    }
    return result;
}

struct affine_result affine_derive(const struct ir_insn *insn, const struct affine_form *sources,
                                   enum ir_class class, bool speculates)
{
    unsigned groups = 1;
    bool all_constant = insn->rounding == ROUND_NEAREST;
    for (unsigned i = 0; i < insn->src_count; i++) {
        if (sources[i].varying)
            return (struct affine_result){varying_form, 0};
        groups = MAX(groups, flat_groups(&sources[i]));
        all_constant &= !sources[i].groups;
    }
    if (all_constant)
        return (struct affine_result){evaluated(insn, sources, class == CLASS_64), 0};

    struct affine_result result = {0};
    result.form = by_algebra(insn, sources, speculates, &result.unproven_sources);
    if (!result.form.varying)
        return result;
    /* A form of several groups pays only for integers, which may go on to make an address. */
    bool is_integer = class != CLASS_PRED && !strpbrk(ir_ops[insn->op].dsts, "fsd") &&
                      !strpbrk(ir_ops[insn->op].srcs, "fsd");
    return (struct affine_result){groups == 1 || is_integer ? flat(groups, 0) : varying_form, 0};
}

/* Lanes beyond the last thread get whatever continues the pattern. */
static uint32_t thread_id(enum ir_special special, struct extent shape, uint32_t thread)
{
    if (special == SPECIAL_WARP)
        return thread / WARP_SIZE;
    if (shape.z == 1)
        *(shape.y == 1 ? &shape.x : &shape.y) = MAX_BLOCK_THREADS;
    struct extent id = extent_position(shape, thread);
    return special == SPECIAL_TID_X ? id.x : special == SPECIAL_TID_Y ? id.y : id.z;
}

struct affine_form affine_thread_id(enum ir_special special, struct extent shape)
{
    struct affine_form all = {0};
    for (uint32_t first = 0; first < extent_volume(shape); first += WARP_SIZE) {
        struct affine_form warp = affine_constant(0, false);
        for (uint32_t lane = 0; lane < WARP_SIZE && extent_volume(shape) > 1; lane++)
            warp.offsets[lane] = thread_id(special, shape, first + lane);
        all = affine_join(&all, &warp, CLASS_32);
    }
    return all;
}
