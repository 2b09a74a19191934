/* Taint tracking of undefined values: those loaded from memory that was never written, and those
 * shuffled from lanes that took no part. Such a value is reported, at the place where it was read,
 * once it decides a branch or an address or leaves the block. Only the kernel's entry function is
 * tracked, with all that is inlined in it. */
#include "base/run/quirks.h"
#include "engine/check/checker.h"

static const struct procedure *entry_of(const struct checker *checker)
{
    return checker->block->code->procedures;
}

size_t tracked_row_count(const struct checker *checker)
{
    const uint32_t *bytes = entry_of(checker)->bytes;
    return bytes[BANK_32] / ROW_BYTES_32 + bytes[BANK_64] / ROW_BYTES_64;
}

/* Returns an origin's number, or 0 if the table is full. A step has one origin in each block, which
 * names the first thread that needed it. */
uint8_t taint_add_origin(struct checker *checker, struct access_origin origin)
{
    if (!checker->origins) {
        checker->taints = xcalloc(tracked_row_count(checker) * warp_count(checker->block),
                                  sizeof *checker->taints);
        checker->origins = xcalloc(MAX_ORIGINS + 1, sizeof *checker->origins);
    }
    for (unsigned number = checker->origin_count; number; number--)
        if (checker->origins[number].step == origin.step)
            return (uint8_t)number;
    if (checker->origin_count == MAX_ORIGINS)
        return 0;
    checker->origins[++checker->origin_count] = origin;
    return (uint8_t)checker->origin_count;
}

void taint_start_block(struct checker *checker)
{
    if (checker->origin_count)
        memset(checker->taints, 0,
               tracked_row_count(checker) * warp_count(checker->block) * sizeof *checker->taints);
    checker->origin_count = 0;
}

static row_ref operand_ref(const struct step *step, unsigned operand)
{
    enum ir_op op = step->insn->op;
    bool is_listed = ir_has(step->insn, OP_LISTED) || op == OP_CALL || op == OP_CALL_INDIRECT;
    return (is_listed ? step->list->operands : step->operands)[operand];
}

ptrdiff_t tracked_row(const struct warp *warp, const struct step *step, unsigned operand)
{
    const struct checker *checker = checker_of(warp);
    const struct procedure *entry = entry_of(checker);
    if (step_number(checker, step) >= entry->block_steps[entry->fn->blocks.count])
        return -1;
    ptrdiff_t first = (ptrdiff_t)(warp->index * tracked_row_count(checker));
    row_ref row = operand_ref(step, operand);
    switch (row % BANK_COUNT) {
    case BANK_32: return first + row / ROW_BYTES_32;
    case BANK_64: return first + entry->bytes[BANK_32] / ROW_BYTES_32 + row / ROW_BYTES_64;
    default: return -1;
    }
}

/* Returns NULL for a row that is not tracked. */
static struct taint *taint_of(const struct warp *warp, const struct step *step, unsigned operand)
{
    ptrdiff_t row = tracked_row(warp, step, operand);
    return row < 0 ? NULL : checker_of(warp)->taints + row;
}

struct taint taint_get(const struct warp *warp, const struct step *step, unsigned operand)
{
    const struct taint *taint = taint_of(warp, step, operand);
    return taint ? (struct taint){taint->lanes & warp->active, taint->origin} : (struct taint){0};
}

void taint_set(struct warp *warp, const struct step *step, unsigned operand, uint32_t lanes,
               struct taint taint)
{
    struct taint *row = taint_of(warp, step, operand);
    if (!row)
        return;
    row->lanes = (row->lanes & ~lanes) | (taint.lanes & lanes);
    if (taint.lanes & lanes)
        row->origin = taint.origin;
}

void taint_use(struct checker *checker, struct taint taint)
{
    if (!taint.lanes || !taint.origin)
        return;
    struct access_origin origin = checker->origins[taint.origin];
    const struct ir_insn *insn = origin.step->insn;
    if (!origin.address && (insn->op == OP_TMEM_LOAD || insn->op == OP_TMEM_MMA)) {
        if (!report_is_repeat(checker, origin.step, FINDING_NEVER_WRITTEN))
            report_plain(checker, FINDING_NEVER_WRITTEN, origin.step, origin.thread, NULL,
                         "%s tensor memory, where nothing has been written",
                         insn->op == OP_TMEM_LOAD ? "load of" : "a product is added to");
    } else if (insn->op != OP_SHUFFLE) {
        if (!report_is_repeat(checker, origin.step, FINDING_NEVER_WRITTEN))
            report_access(checker, FINDING_NEVER_WRITTEN, origin, access_size(insn), mode_of(insn),
                          ", where nothing has been written", NULL);
    } else if (!report_is_repeat(checker, origin.step, FINDING_WRONG_MASK)) {
        report_plain(checker, FINDING_WRONG_MASK, origin.step, origin.thread, NULL,
                     "a shuffle reads lane %u, which takes no part in it, and the result is used",
                     (unsigned)origin.address);
    }
}

static uint32_t lanes_equal_to(const struct warp *warp, const struct step *step, unsigned operand,
                               uint64_t value)
{
    const void *row = operand_row(warp, step, operand);
    bool wide =
        ir_class_of(entry_of(checker_of(warp))->fn, step->insn->src[operand - 1]) == CLASS_64;
    uint32_t lanes = 0;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        lanes |= (uint32_t)(lane_get(row, wide, lane) == (wide ? value : (uint32_t)value)) << lane;
    return lanes;
}

/* The lanes in which another operand decides the result, whatever this one holds. */
static uint32_t lanes_ignoring(const struct warp *warp, const struct step *step, unsigned operand)
{
    unsigned other = 3 - operand; /* for an operation with two sources */
    switch (step->insn->op) {
    case OP_SELECT:
    case OP_PSELECT:
        return operand == 1 ? 0 : lanes_equal_to(warp, step, 1, operand == 2 ? 0 : UINT64_MAX);
    case OP_AND:
    case OP_PAND:
    case OP_MUL: return lanes_equal_to(warp, step, other, 0) & ~taint_get(warp, step, other).lanes;
    case OP_OR:
    case OP_POR:
        return lanes_equal_to(warp, step, other, UINT64_MAX) & ~taint_get(warp, step, other).lanes;
    default: return 0;
    }
}

/* Thrust's merges read past the end of a tile, choose what to load next by what they find there,
 * and ignore it all. So a value from shared memory may steer loads from it. */
bool taint_may_steer(const struct checker *checker, struct taint taint)
{
    uint64_t window = checker->block->special[SPECIAL_SHARED_WINDOW];
    return taint.lanes && checker->origins[taint.origin].address - window < SHARED_WINDOW_BYTES &&
           quirk_is_enabled(QUIRK_THRUST_MERGE);
}

/* Whether the two sides of a branch reconverge with nothing done but loads and arithmetic. */
static bool is_idle_branch(const struct warp *warp, const struct step *branch)
{
    uint32_t at = (uint32_t)(branch - warp->steps), join = at + 1;
    for (; at < join; at++) {
        const struct step *step = &warp->steps[at];
        enum ir_op op = step->insn->op;
        if (op != OP_BRANCH && op != OP_JUMP && ir_has(step->insn, OP_EFFECT))
            return false;
        for (unsigned i = 0; i < (op == OP_BRANCH ? 2U : op == OP_JUMP); i++) {
            uint32_t target = i ? step->other_target : step->target;
            if (target <= at || target == NO_STEP)
                return false;
            join = MAX(join, target);
        }
    }
    return true;
}

void taint_propagate(struct warp *warp, const struct step *step)
{
    const struct ir_insn *insn = step->insn;
    struct taint result = {0};
    for (unsigned i = insn->dst_count; i < insn->dst_count + insn->src_count; i++) {
        struct taint source = taint_get(warp, step, i);
        if (source.lanes && (source.lanes &= ~lanes_ignoring(warp, step, i)))
            result = (struct taint){result.lanes | source.lanes, source.origin};
    }
    bool may_steer = taint_may_steer(checker_of(warp), result);
    if (insn->op == OP_BRANCH ? !(may_steer && is_idle_branch(warp, step))
        : insn->op == OP_LOAD ? !may_steer
                              : insn->op == OP_STORE_TEXEL)
        taint_use(checker_of(warp), result);
    /* A collective's result is tainted only if all its lanes are, since it may leave out the
     * tainted ones. */
    bool spreads = ir_has(insn, OP_PURE) || insn->op == OP_LOAD || insn->op == OP_TEXTURE ||
                   (ir_has(insn, OP_COLLECTIVE) && result.lanes == warp->active);
    for (unsigned i = 0; i < insn->dst_count; i++)
        taint_set(warp, step, i, warp->active, spreads ? result : (struct taint){0});
}
