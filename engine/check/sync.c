/* Checks barriers and warp collectives for --check=sync: whether all the threads that should take
 * part do so. Also gives the race check the happens-before edges that they make. */
#include "engine/check/checker.h"
#include "engine/ir/analysis.h"

/* Skipped barriers. A thread that has exited is not waited for, so returning early is allowed.
 * Branching around a barrier to the code after it is not, although that thread exits in the end
 * too. The control flow graph tells the two apart. */

static uint32_t block_of_step(const struct procedure *procedure, uint32_t step)
{
    uint32_t block = 0;
    while (procedure->block_steps[block + 1] <= step)
        block++;
    return block;
}

static void reach_successors(const struct ir_function *fn, uint32_t index, bool *reached)
{
    for (unsigned i = 0; i < ir_succ_count(&fn->blocks.items[index]); i++)
        reached[fn->blocks.items[index].succ[i]] = true;
}

/* Whether control can get from basic block `from` to `to`. A back edge is followed only to leave
 * its loop at the head. */
static bool leads_to(const struct ir_function *fn, uint32_t from, uint32_t to)
{
    bool *reached = xcalloc(fn->blocks.count, sizeof *reached);
    reached[from] = true;
    for (uint32_t index = from; index < to; index++) {
        const struct ir_block *block = &fn->blocks.items[index];
        if (!reached[index])
            continue;
        reach_successors(fn, index, reached);
        for (unsigned i = 0; i < ir_succ_count(block); i++)
            if (block->succ[i] <= from)
                reach_successors(fn, block->succ[i], reached);
    }
    bool leads = reached[to];
    free(reached);
    return leads;
}

struct step_range {
    uint32_t first, last;
};

/* The outermost loop around a basic block. If there is none, `last` is 0. */
static struct step_range loop_around(const struct ir_function *fn, uint32_t block)
{
    struct step_range loop = {block, 0};
    for (uint32_t index = block; index < fn->blocks.count; index++)
        for (unsigned i = 0; i < ir_succ_count(&fn->blocks.items[index]); i++)
            if (fn->blocks.items[index].succ[i] <= block)
                loop = (struct step_range){MIN(loop.first, fn->blocks.items[index].succ[i]), index};
    return loop;
}

/* Whether the loop also exits to code that does not lead to `end`. If so, `end` is an early return,
 * and not the code after the loop. */
static bool has_other_exit(const struct ir_function *fn, struct step_range loop, uint32_t end)
{
    for (uint32_t index = loop.first; index <= loop.last; index++) {
        for (unsigned i = 0; i < ir_succ_count(&fn->blocks.items[index]); i++) {
            uint32_t next = fn->blocks.items[index].succ[i];
            if (next > loop.last && fn->blocks.items[next].insns.items[0].op != OP_EXIT &&
                !leads_to(fn, next, end))
                return true;
        }
    }
    return false;
}

static bool dominates(const struct ir_function *fn, uint32_t ancestor, uint32_t block)
{
    uint32_t *dominators = ir_dominators(fn);
    while (block > ancestor)
        block = dominators[block];
    free(dominators);
    return block == ancestor;
}

static bool has_skipped(struct checker *checker, const struct step *sync_point, uint32_t thread)
{
    const struct procedure *entry = checker->block->code->procedures;
    uint32_t steps[] = {step_number(checker, sync_point), checker->last_steps[thread]};
    if (steps[1] <= steps[0] || steps[1] >= entry->block_steps[entry->fn->blocks.count] ||
        memcmp(steps, checker->harmless_skip, sizeof steps) == 0)
        return false;
    uint32_t from = block_of_step(entry, steps[0]), to = block_of_step(entry, steps[1]);
    struct step_range loop = loop_around(entry->fn, from);
    /* A thread may exit at a point where the others start another iteration. */
    bool ends_in_loop =
        to <= loop.last ? dominates(entry->fn, from, to) : has_other_exit(entry->fn, loop, to);
    if (!ends_in_loop && leads_to(entry->fn, from, to))
        return true;
    memcpy(checker->harmless_skip, steps, sizeof steps);
    return false;
}

/* Reports the first of `lanes`, which have all exited, that skipped the barrier or collective.
 * False if none did. */
static bool report_skipping(struct checker *checker, enum finding_kind kind,
                            struct barrier_arrival sync_point, const struct warp *warp,
                            uint32_t lanes)
{
    EACH_BIT (lane, lanes) {
        uint32_t thread = thread_of(warp, lane);
        if (thread >= checker->block->thread_count ||
            !has_skipped(checker, sync_point.step, thread))
            continue;
        struct other_thread other = {"end", warp->steps + checker->last_steps[thread],
                                     checker->grid.block, thread};
        if (!report_is_repeat(checker, sync_point.step, kind))
            report_plain(checker, kind, sync_point.step, sync_point.thread, &other, "%s",
                         kind == FINDING_WRONG_MASK
                             ? "a lane that the mask names goes past without taking part"
                             : "some threads wait at a barrier that others go past");
        return true;
    }
    return false;
}

void sync_lanes_ended(struct warp *warp, const struct step *last, uint32_t lanes)
{
    struct checker *checker = checker_of(warp);
    if (!checker->last_steps)
        return;
    checker->warps_with_new_ends |= 1U << warp->index;
    EACH_BIT (lane, lanes)
        checker->last_steps[thread_of(warp, lane)] = (uint32_t)(last - warp->steps);
}

/* Barriers. */

static bool is_same_instruction(const struct interp_code *code, const struct step *a,
                                const struct step *b)
{
    const struct ir_position *first = &code->ir->positions.items[a->insn->position];
    const struct ir_position *second = &code->ir->positions.items[b->insn->position];
    return first->unit == second->unit && first->offset == second->offset;
}

static void compare_arrival(struct checker *checker, unsigned barrier,
                            struct barrier_arrival arrival)
{
    struct barrier_arrival *first = &checker->first_arrivals[barrier];
    if (arrival.step->insn->imm == BARRIER_UNALIGNED)
        return;
    if (!first->step)
        *first = arrival;
    if (is_same_instruction(checker->block->code, first->step, arrival.step) ||
        report_is_repeat(checker, arrival.step, FINDING_DIVERGENT_BARRIER))
        return;
    struct other_thread other = {"wait", first->step, checker->grid.block, first->thread};
    report_plain(checker, FINDING_DIVERGENT_BARRIER, arrival.step, arrival.thread, &other,
                 "threads of a block wait at different barriers");
}

void sync_arrived(struct warp *warp, const struct step *step, unsigned barrier)
{
    struct checker *checker = checker_of(warp);
    if (warp->block->barriers[barrier].threads) {
        /* A barrier with a thread count is meant for warps that run different code. */
        if (checker->order)
            clocks_release(checker, warp->index, &checker->order->at_barrier[barrier]);
    } else if (checker->checks & CHECK_SYNC && !warp->parked_count) {
        compare_arrival(
            checker, barrier,
            (struct barrier_arrival){step, thread_of(warp, __builtin_ctz(warp->active))});
    } else if (checker->checks & CHECK_SYNC) {
        for (const struct warp_path *path = warp->parked; path < warp->parked + warp->parked_count;
             path++)
            compare_arrival(checker, barrier,
                            (struct barrier_arrival){warp->steps + path->step,
                                                     thread_of(warp, __builtin_ctz(path->lanes))});
    }
}

void sync_barrier_opens(struct thread_block *block, unsigned number)
{
    struct checker *checker = block->subscription;
    const struct block_barrier *barrier = &block->barriers[number];
    if (checker->checks & CHECK_INIT)
        VEC_EACH (region, &checker->regions)
            if (region->space == REGION_SHARED)
                region_extend_written(region);
    if (!barrier->threads)
        race_pass_barrier(checker);
    else if (checker->order)
        EACH_BIT (index, barrier->waiting)
            clocks_acquire(checker, index, &checker->order->at_barrier[number]);

    struct barrier_arrival first = checker->first_arrivals[number];
    checker->first_arrivals[number].step = NULL;
    if (!first.step)
        return;
    EACH_BIT (index, checker->warps_with_new_ends)
        if (report_skipping(checker, FINDING_DIVERGENT_BARRIER, first, &block->warps[index],
                            ~block->warps[index].live))
            break;
    checker->warps_with_new_ends = 0;
}

/* Collectives. */

/* Lanes that go through a collective together, though perhaps in several groups. */
struct collective {
    uint32_t lanes;
    const struct step *steps[WARP_SIZE];
    uint32_t masks[WARP_SIZE], sources[WARP_SIZE];
    struct taint offered; /* the taint of the values that a shuffle reads */
};

static void add_lanes(struct collective *m, struct warp *warp, const struct step *step,
                      uint32_t lanes, const struct call_frame *frame)
{
    const struct ir_insn *insn = step->insn;
    bool shuffles = insn->op == OP_SHUFFLE;
    const uint32_t *masks = row_in_frame(warp, frame, step->operands[insn->dst_count]);
    const uint32_t *sources = shuffles ? row_in_frame(warp, frame, step->operands[3]) : masks;
    m->lanes |= lanes;
    EACH_BIT (lane, lanes) {
        m->steps[lane] = step;
        m->masks[lane] = masks[lane];
        m->sources[lane] = sources[lane] % WARP_SIZE;
    }
    if (!checker_of(warp)->origin_count)
        return;
    /* The taint functions work on the active lanes, so make these lanes active for the moment. */
    uint32_t active = warp->active;
    warp->active = lanes;
    struct taint offered = shuffles ? taint_get(warp, step, 2) : (struct taint){0};
    if (offered.lanes)
        m->offered = (struct taint){m->offered.lanes | offered.lanes, offered.origin};
    if (!shuffles)
        taint_propagate(warp, step);
    warp->active = active;
}

static void check_masks(struct warp *warp, const struct collective *m, unsigned leader,
                        uint32_t group)
{
    struct checker *checker = checker_of(warp);
    const struct step *step = m->steps[leader];
    uint32_t mask = m->masks[leader], thread = thread_of(warp, leader);
    if (!(mask >> leader & 1)) {
        if (!report_is_repeat(checker, step, FINDING_WRONG_MASK))
            report_plain(checker, FINDING_WRONG_MASK, step, thread, NULL,
                         "lane %u is not in its own mask, 0x%08x", leader, mask);
        return;
    }
    EACH_BIT (lane, group) {
        if (!((m->masks[lane] ^ mask) & warp->live))
            continue;
        if (!report_is_repeat(checker, step, FINDING_WRONG_MASK))
            report_plain(checker, FINDING_WRONG_MASK, step, thread, NULL,
                         "the mask 0x%08x names lane %u, whose own mask is 0x%08x", mask, lane,
                         m->masks[lane]);
        return;
    }
    report_skipping(checker, FINDING_WRONG_MASK, (struct barrier_arrival){step, thread}, warp,
                    mask & ~warp->live);
}

static void follow_shuffle(struct warp *warp, const struct collective *m, uint32_t group)
{
    struct checker *checker = checker_of(warp);
    EACH_BIT (lane, group) {
        unsigned source = m->sources[lane];
        struct taint taint = {-(m->offered.lanes >> source & 1), m->offered.origin};
        if (!(group >> source & 1) && checker->checks & CHECK_SYNC) {
            struct access_origin origin = {m->steps[lane], thread_of(warp, lane), source};
            taint = (struct taint){ALL_LANES, taint_add_origin(checker, origin)};
        }
        if (checker->origin_count)
            taint_set(warp, m->steps[lane], 0, 1U << lane, taint);
    }
}

/* Checks a collective, and orders its lanes' accesses. Only __syncwarp() promises to order memory,
 * but much working code relies on the other collectives to do so. */
static void check_collective(struct warp *warp, const struct collective *m)
{
    struct checker *checker = checker_of(warp);
    for (uint32_t rest = m->lanes, group; rest; rest &= ~group) {
        unsigned leader = __builtin_ctz(rest);
        group = (m->masks[leader] | 1U << leader) & m->lanes;
        if (checker->checks & CHECK_SYNC)
            check_masks(warp, m, leader, group);
        if (m->steps[leader]->insn->op == OP_SHUFFLE &&
            (group != ALL_LANES || checker->origin_count))
            follow_shuffle(warp, m, group);
        clocks_sync_lanes(checker, warp, group);
    }
}

void sync_lanes_met(struct warp *warp, uint32_t lanes)
{
    if (!(checker_of(warp)->checks & ~CHECK_MEMORY))
        return;
    struct collective m = {0};
    for (const struct warp_path *path = warp->parked; path < warp->parked + warp->parked_count;
         path++)
        if (path->state == PATH_AT_COLLECTIVE && path->lanes & lanes)
            add_lanes(&m, warp, warp->steps + path->step, path->lanes & lanes, &path->frame);
    check_collective(warp, &m);
}

const struct step *hook_collective(struct warp *warp, const struct step *step)
{
    enum ir_op op = step->insn->op;
    handler *run = checked_step_at(warp, step)->run;
    if (op == OP_MMA || op == OP_TRANSPOSE) { /* an OP_SYNCWARP came just before */
        if (checker_of(warp)->origin_count)
            taint_propagate(warp, step);
        return run(warp, step);
    }
    const uint32_t *masks = operand_row(warp, step, step->insn->dst_count);
    uint32_t elsewhere = warp->live & ~warp->active, wanted = 0;
    EACH_BIT (lane, elsewhere ? warp->active : 0)
        wanted |= masks[lane];
    /* Otherwise sync_lanes_met() is called later. */
    if (run != run_collective && !(wanted & elsewhere)) {
        struct collective m;
        m.lanes = 0;
        m.offered = (struct taint){0};
        add_lanes(&m, warp, step, warp->active, &warp->frame);
        check_collective(warp, &m);
    }
    return run(warp, step);
}
