/* Lowers reads of PTX's special registers, such as %tid, %laneid and %clock. */
#include "base/run/options.h"
#include "engine/ptx/features.h"
#include "engine/ptx/lower/cluster.h"

enum { RESIDENT_WARPS = 64 };

/* In bytes: the units in which shared memory is allocated, and %reserved_smem_offset_1. */
enum { SHARED_UNIT = 128, SHARED_UNIT_BEFORE_SM_80 = 256, RESERVED_OFFSET_1 = 256 };

static ir_value read_triple(struct ir_builder *b, struct slice name, unsigned axis)
{
    static const struct {
        const char *name;
        enum ir_special first;
    } triples[] = {
        {"%tid", SPECIAL_TID_X},
        {"%ntid", SPECIAL_NTID_X},
        {"%ctaid", SPECIAL_CTAID_X},
        {"%nctaid", SPECIAL_NCTAID_X},
    };
    for (size_t i = 0; i < COUNT_OF(triples); i++)
        if (slice_is(name, triples[i].name))
            return axis < 3 ? ir_special(b, triples[i].first + axis) : ir_word(b, 0);
    return read_cluster_triple(b, name, axis);
}

static bool strip_prefix(struct slice *name, const char *prefix)
{
    size_t length = strlen(prefix);
    if (name->length < length || memcmp(name->start, prefix, length) != 0)
        return false;
    *name = (struct slice){name->start + length, name->length - length};
    return true;
}

static ir_value read_lane_mask(struct ir_builder *b, struct slice relation)
{
    ir_value lane = ir_special(b, SPECIAL_LANE);
    if (slice_is(relation, "eq"))
        return EMIT(b, OP_SHL, ir_word(b, 1), lane);
    bool below = slice_is(relation, "lt") || slice_is(relation, "le");
    bool splits_above = slice_is(relation, "gt") || slice_is(relation, "le");
    if (!below && !splits_above && !slice_is(relation, "ge"))
        return 0;
    ir_value upper = EMIT(b, OP_SHL, ir_word(b, UINT32_MAX << splits_above), lane);
    return below ? ir_not(b, upper) : upper;
}

static ir_value read_clock(struct ir_builder *b, enum ir_clock clock, struct slice part,
                           const char *whole, const char *low)
{
    ir_value time = ir_emit_as(b, OP_CLOCK, CLASS_64, 0, clock);
    return slice_is(part, whole)   ? time
           : slice_is(part, low)   ? EMIT(b, OP_LOW, time)
           : slice_is(part, "_hi") ? EMIT(b, OP_HIGH, time)
                                   : 0;
}

static ir_value read_reserved_shared(struct statement *s, struct slice which)
{
    s->f->linker->kernel->uses_reserved_shared = true;
    if (slice_is(which, "cap"))
        return ir_word(s->b, RESERVED_SHARED_BYTES);
    if (slice_is(which, "end"))
        return own_shared_address(s, ir_word(s->b, MAX_SHARED_BYTES + RESERVED_SHARED_BYTES));
    if (slice_is(which, "begin") || slice_is(which, "0") || slice_is(which, "1"))
        return own_shared_address(
            s, ir_word(s->b, MAX_SHARED_BYTES + (slice_is(which, "1") ? RESERVED_OFFSET_1 : 0)));
    return 0;
}

/* The block's static and dynamic bytes, in whole units of allocation. */
static ir_value total_shared_size(struct statement *s)
{
    struct ptx_linker *linker = s->f->linker;
    uint64_t unit =
        options()->arch && options()->arch < 80 ? SHARED_UNIT_BEFORE_SM_80 : SHARED_UNIT;
    linker->found.reads_shared_size = true;
    ir_value dynamic = ir_special(s->b, SPECIAL_DYNAMIC_SHARED_SIZE);
    ir_value padded = ir_emit_with(s->b, OP_ADD, dynamic, linker->assumed.shared_bytes + unit - 1);
    return ir_emit_with(s->b, OP_AND, padded, -unit);
}

static ir_value read_single(struct statement *s, struct slice name)
{
    static const struct {
        const char *name;
        enum ir_special special;
    } singles[] = {
        {"%laneid", SPECIAL_LANE},      {"%warpid", SPECIAL_WARP},
        {"%smid", SPECIAL_SMID},        {"%nsmid", SPECIAL_NSMID},
        {"%gridid", SPECIAL_GRID_ID},   {"%dynamic_smem_size", SPECIAL_DYNAMIC_SHARED_SIZE},
        {"%envreg0", SPECIAL_ENVREG_0}, {"%envreg1", SPECIAL_ENVREG_1},
        {"%envreg2", SPECIAL_ENVREG_2}, {"%envreg3", SPECIAL_ENVREG_3},
    };
    struct ir_builder *b = s->b;
    for (size_t i = 0; i < COUNT_OF(singles); i++)
        if (slice_is(name, singles[i].name))
            return ir_special(b, singles[i].special);
    if (slice_is(name, "%nwarpid"))
        return ir_word(b, RESIDENT_WARPS);
    if (slice_is(name, "%total_smem_size"))
        return total_shared_size(s);
    if (slice_is(name, "%aggr_smem_size"))
        return ir_emit_with(b, OP_ADD, total_shared_size(s), RESERVED_SHARED_BYTES);
    if (slice_is(name, "%is_explicit_cluster"))
        return is_explicit_cluster(b);
    if (slice_is(name, "%cluster_ctarank") || slice_is(name, "%cluster_nctarank"))
        return slice_is(name, "%cluster_ctarank") ? cluster_rank(b) : cluster_size(b);
    if (strip_prefix(&name, "%lanemask_"))
        return read_lane_mask(b, name);
    if (strip_prefix(&name, "%clock"))
        return read_clock(b, CLOCK_CYCLES, name, "64", "");
    if (strip_prefix(&name, "%globaltimer"))
        return read_clock(b, CLOCK_NANOSECONDS, name, "", "_lo");
    if (strip_prefix(&name, "%reserved_smem_offset_"))
        return read_reserved_shared(s, name);
    /* No driver has set the other environment registers, and no profiler runs the counters. */
    bool is_numbered = strip_prefix(&name, "%envreg") || strip_prefix(&name, "%pm");
    return is_numbered && name.length && name.start[0] >= '0' && name.start[0] <= '9'
               ? ir_word(b, 0)
               : 0;
}

static ir_value read_special(struct statement *s, const struct ptx_operand *operand)
{
    static const char axes[] = "xyzwrgba";
    if (!operand->suffix.length)
        return read_single(s, operand->name);
    const char *axis = strchr(axes, operand->suffix.start[0]);
    return axis && operand->suffix.length == 1
               ? read_triple(s->b, operand->name, (unsigned)(axis - axes) % 4)
               : 0;
}

static void require_level(const struct statement *s, struct slice name)
{
    static const struct {
        const char *prefix;
        struct ptx_level level;
    } levels[] = {
        {"%cluster", {78, 90}},
        {"%nclusterid", {78, 90}},
        {"%is_explicit_cluster", {78, 90}},
        {"%aggr_smem_size", {81, 90}},
        {"%reserved_smem", {76, 80}},
        {"%total_smem_size", {41, 0}},
        {"%dynamic_smem_size", {41, 0}},
        {"%globaltimer", {31, 30}},
        {"%clock_hi", {50, 0}},
    };
    const struct ptx_unit *unit = s->f->symbol->unit;
    for (size_t i = 0; i < COUNT_OF(levels); i++)
        if (!ptx_unit_has(unit, levels[i].level) &&
            strip_prefix(&(struct slice){name.start, name.length}, levels[i].prefix))
            ptx_require_level(unit, &s->f->lex, name, levels[i].level);
}

ir_value special_register(struct statement *s, const struct ptx_operand *operand)
{
    ir_value value = read_special(s, operand);
    if (!value)
        return 0;
    require_level(s, operand->name);
    bool moves = strcmp(s->mnemonic->name, "mov") == 0;
    if (!moves && strcmp(s->mnemonic->name, "cvt") != 0 && !operand->is_nested &&
        ir_class_of(s->b->fn, value) != CLASS_PRED)
        reject_invalid(s, operand, "only mov and cvt can read a special register");
    return value;
}
