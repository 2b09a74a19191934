/* The checker's hooks for wgmma. On a GPU its operands in shared memory are being read, and its
 * accumulators are not ready, until the wait for its group. */
#include "engine/interp/wgmma.h"

#include "engine/check/checker.h"

struct pending_operand {
    const struct step *step;
    struct shared_matrix matrix;
    uint32_t group; /* numbered from 1 */
};

/* The wgmma whose result a row holds, or a copy of it. */
struct pending_result {
    const struct step *step;
    uint32_t group;
};

struct warpgroups {
    struct warpgroup {
        VEC(struct pending_operand) pending; /* as the first warp issued them */
        struct warp_vector_clock at_wait;
    } of[MAX_WARPS / WARPGROUP_WARPS];
    struct warp_groups {
        uint32_t issued, committed, awaited; /* the last group of each sort */
    } warps[MAX_WARPS];
    struct pending_result results[]; /* by warp and row */
};

static struct warpgroups *warpgroups_of(const struct warp *warp)
{
    struct checker *checker = checker_of(warp);
    size_t rows = tracked_row_count(checker) * warp_count(checker->block);
    if (!checker->warpgroups)
        checker->warpgroups =
            xcalloc(1, sizeof *checker->warpgroups + rows * sizeof(struct pending_result));
    return checker->warpgroups;
}

static struct pending_result *result_in(const struct warp *warp, const struct step *step,
                                        unsigned operand)
{
    ptrdiff_t row = tracked_row(warp, step, operand);
    return row < 0 ? NULL : &checker_of(warp)->warpgroups->results[row];
}

static void set_results(const struct warp *warp, const struct step *step,
                        struct pending_result result)
{
    for (unsigned i = 0; i < step->insn->dst_count; i++) {
        struct pending_result *row = result_in(warp, step, i);
        if (row)
            *row = result;
    }
}

/* Every warp reads the operand, but the first stands for all four in the list of what is
 * pending. */
static struct taint read_operand(struct warp *warp, const struct step *step,
                                 enum wgmma_source source)
{
    struct pending_operand operand = {step, wgmma_matrix(warp, step, source), 0};
    if (checker_of(warp)->order && warp->index % WARPGROUP_WARPS == 0) {
        struct warpgroups *all = warpgroups_of(warp);
        operand.group = all->warps[warp->index].committed + 1;
        VEC_PUSH(&all->of[warp->index / WARPGROUP_WARPS].pending, operand);
        proxy_begin_reading(checker_of(warp), step, thread_of(warp, 0), &operand.matrix);
    }
    return proxy_check_matrix(warp, step, &operand.matrix);
}

const struct step *hook_wgmma(struct warp *warp, const struct step *step)
{
    struct checker *checker = checker_of(warp);
    unsigned count = step->insn->dst_count;
    for (unsigned i = 0; checker->origin_count && i <= WGMMA_ACCUMULATES; i++)
        taint_use(checker, taint_get(warp, step, count + i));

    struct taint operands = read_operand(warp, step, WGMMA_B_DESCRIPTOR);
    if (!(union wgmma_immediate){.imm = step->insn->imm}.has_a_in_registers) {
        struct taint a = read_operand(warp, step, WGMMA_A_DESCRIPTOR);
        operands = a.lanes ? a : operands;
    }
    bool accumulates = *(const uint32_t *)wgmma_source(warp, step, WGMMA_ACCUMULATES);
    for (unsigned i = 0; checker->origin_count && i < count; i++)
        taint_set(warp, step, i, warp->active,
                  operands.lanes || !accumulates
                      ? operands
                      : taint_get(warp, step, count + WGMMA_FIRST_C + i));
    if (checker->order) {
        struct warp_groups *own = &warpgroups_of(warp)->warps[warp->index];
        own->issued = own->committed + 1;
        set_results(warp, step, (struct pending_result){step, own->issued});
    }
    clocks_sync_lanes(checker, warp, warp->active);
    return checked_step_at(warp, step)->run(warp, step);
}

/* Compilers move and regroup registers that are in flight, and ptxas removes such moves. */
static bool only_moves(const struct ir_insn *insn)
{
    return ir_is_move(insn) || insn->op == OP_PACK || insn->op == OP_LOW || insn->op == OP_HIGH ||
           insn->op == OP_SELECT;
}

const struct step *hook_beside_wgmma(struct warp *warp, const struct step *step)
{
    struct checker *checker = checker_of(warp);
    const struct checked_step *checked = checked_step_at(warp, step);
    const struct warp_groups *own =
        checker->warpgroups ? &checker->warpgroups->warps[warp->index] : NULL;
    if (!own || own->awaited >= own->issued)
        return checked->hook(warp, step);

    const struct ir_insn *insn = step->insn;
    struct pending_result found = {0};
    for (unsigned i = insn->dst_count; i < insn->dst_count + insn->src_count; i++) {
        const struct pending_result *row = result_in(warp, step, i);
        if (row && row->group > own->awaited)
            found = *row;
    }
    if (found.step && !only_moves(insn) && !checked->is_part_of_wgmma) {
        uint32_t thread = thread_of(warp, __builtin_ctz(warp->active));
        struct other_thread other = {"wgmma", found.step, checker->grid.block, thread};
        if (!report_is_repeat(checker, step, FINDING_MISSING_WAIT))
            report_plain(checker, FINDING_MISSING_WAIT, step, thread, &other,
                         "an accumulator is used before the wait for its wgmma");
        found = (struct pending_result){0};
    }
    set_results(warp, step, found);
    return checked->hook(warp, step);
}

/* The warps have met at the commit, so the first to wait does so for all four. */
void wgmma_follow_event(struct warp *warp, enum ir_async event, uint32_t spared)
{
    struct checker *checker = checker_of(warp);
    struct warp_groups *own = &warpgroups_of(warp)->warps[warp->index];
    struct warpgroup *warpgroup = &checker->warpgroups->of[warp->index / WARPGROUP_WARPS];
    if (event == ASYNC_WGMMA_COMMIT) {
        own->committed++;
        return;
    }
    own->awaited = MAX(own->awaited, own->committed - MIN(spared, own->committed));
    size_t kept = 0;
    VEC_EACH (operand, &warpgroup->pending) {
        if (operand->group > own->awaited)
            warpgroup->pending.items[kept++] = *operand;
        else
            proxy_end_reading(warp, operand->step, &operand->matrix);
    }
    if (kept < warpgroup->pending.count)
        clocks_release(checker, warp->index, &warpgroup->at_wait);
    warpgroup->pending.count = kept;
    clocks_acquire(checker, warp->index, &warpgroup->at_wait);
}

void warpgroups_free(struct checker *checker)
{
    for (unsigned i = 0; checker->warpgroups && i < COUNT_OF(checker->warpgroups->of); i++)
        VEC_FREE(&checker->warpgroups->of[i].pending);
    free(checker->warpgroups);
    checker->warpgroups = NULL;
}
