/* The checker's hooks for tcgen05. They find races in tensor memory, and reads of what nothing has
 * written there. The unit is 16 lanes of one column, which is the least that an instruction moves.
 *
 * A product or a copy is in flight until a wait at the mbarrier of a later commit, and a store
 * until its warp waits for it. Of a pair's work, only the issuing block's part is checked. */
#include "engine/interp/tensor_memory.h"

#include "engine/check/checker.h"

enum { BAND_LANES = 16, BANDS = TMEM_QUARTERS * WARP_SIZE / BAND_LANES };

enum use { BY_LOAD, BY_STORE, READ_BY_CORES, WRITTEN_BY_CORES, USES };

struct unit {
    union shadow_cell last[USES]; /* the time is 0 if there has been none */
    uint64_t numbers[USES];       /* of the pending work, while it is in flight */
    bool is_written;
    uint8_t origin; /* of a taint that the unit holds, or 0 */
};

/* Some columns of the bands in a mask. */
struct area {
    struct column_span columns;
    uint32_t bands;
    enum use use;
};

struct pending_work {
    const struct step *step;
    uint32_t thread;
    uint64_t number;
    struct shared_matrix matrices[2];
    struct area areas[SPAN_COUNT];
    unsigned matrix_count;
};

typedef VEC(struct pending_work) work_list;

struct tmem_shadow {
    struct unit units[BANDS][TMEM_COLUMNS];
    work_list pending;
    uint64_t issued;
};

static struct tmem_shadow *shadow_of(struct checker *checker)
{
    if (!checker->tmem)
        checker->tmem = xcalloc(1, sizeof *checker->tmem);
    return checker->tmem;
}

#define EACH_UNIT(each, shadow, area)                                           \
    EACH_BIT (band, (area)->bands)                                              \
        for (struct unit *each = (shadow)->units[band] + (area)->columns.first, \
                         *end = (each) + (area)->columns.count;                 \
             (each) < end; (each)++)

static uint32_t bands_of(unsigned quarter, uint32_t lanes)
{
    return ((lanes & 0xffff ? 1U : 0) | (lanes >> BAND_LANES ? 2U : 0)) << 2 * quarter;
}

static bool is_by_cores(enum use use)
{
    return use >= READ_BY_CORES;
}

static bool writes(enum use use)
{
    return use == BY_STORE || use == WRITTEN_BY_CORES;
}

/* The tensor cores keep their own work in order, and so does a warp its loads and stores. */
static bool races(const struct checker *checker, union shadow_cell earlier, enum use earlier_use,
                  uint32_t thread, enum use use)
{
    bool is_same_warp = earlier.thread / WARP_SIZE == thread / WARP_SIZE;
    if (!earlier.time || (!writes(use) && !writes(earlier_use)) ||
        (is_by_cores(use) == is_by_cores(earlier_use) && (is_by_cores(use) || is_same_warp)))
        return false;
    return earlier.time == IN_FLIGHT ||
           (!is_same_warp && !clocks_precedes(checker->order, earlier, thread));
}

static void report_race(struct checker *checker, const struct pending_work *work, enum use use,
                        size_t column, union shadow_cell earlier, enum use earlier_use)
{
    static const char *const names[] = {"load", "store", "asynchronous read", "asynchronous write"};
    enum finding_kind kind = earlier.time == IN_FLIGHT ? FINDING_MISSING_WAIT : FINDING_TENSOR_RACE;
    struct other_thread other = {names[earlier_use], step_of_cell(checker, earlier),
                                 checker->grid.block, earlier.thread};
    if (!report_is_repeat(checker, work->step, kind))
        report_plain(checker, kind, work->step, work->thread, &other,
                     "%s of column %zu of tensor memory, %s %s", names[use], column,
                     earlier.time == IN_FLIGHT ? "before the wait for an earlier"
                                               : "with nothing to order it after another warp's",
                     names[earlier_use]);
}

static void begin_work(struct checker *checker, struct pending_work work)
{
    if (!checker->order)
        return;
    struct tmem_shadow *shadow = shadow_of(checker);
    bool is_load = work.step->insn->op == OP_TMEM_LOAD;
    work.number = ++shadow->issued;
    for (const struct area *area = work.areas; area < work.areas + SPAN_COUNT; area++) {
        EACH_UNIT(unit, shadow, area)
        {
            for (enum use use = 0; use < USES; use++)
                if (races(checker, unit->last[use], use, work.thread, area->use))
                    report_race(checker, &work, area->use, (size_t)(unit - shadow->units[band]),
                                unit->last[use], use);
            unit->last[area->use] =
                cell_of(checker, work.step, work.thread, is_load ? checker->order->now : IN_FLIGHT);
            unit->numbers[area->use] = work.number;
        }
    }
    for (unsigned i = 0; i < work.matrix_count; i++)
        proxy_begin_reading(checker, work.step, work.thread, &work.matrices[i]);
    if (!is_load)
        VEC_PUSH(&shadow->pending, work);
}

static void end_work(struct checker *checker, const struct pending_work *work)
{
    for (const struct area *area = work->areas; area < work->areas + SPAN_COUNT; area++)
        EACH_UNIT(unit, checker->tmem, area)
    if (unit->numbers[area->use] == work->number)
        unit->last[area->use].time = checker->order->now;
    for (unsigned i = 0; i < work->matrix_count; i++)
        proxy_end_reading(&checker->block->warps[work->thread / WARP_SIZE], work->step,
                          &work->matrices[i]);
}

uint64_t tmem_work_issued(const struct checker *checker)
{
    return checker->tmem ? checker->tmem->issued : 0;
}

void tmem_complete(struct checker *checker, unsigned warp, enum ir_async event, uint64_t issued)
{
    if (!checker->tmem)
        return;
    work_list *pending = &checker->tmem->pending;
    size_t kept = 0;
    VEC_EACH (work, pending) {
        if (work->thread / WARP_SIZE == warp && work->number <= issued &&
            (work->step->insn->op == OP_TMEM_STORE) == (event == ASYNC_TMEM_WAIT_STORES))
            end_work(checker, work);
        else
            pending->items[kept++] = *work;
    }
    pending->count = kept;
}

static void mark_written(struct checker *checker, const struct area *area, uint8_t origin)
{
    struct tmem_shadow *shadow = shadow_of(checker);
    EACH_UNIT(unit, shadow, area)
    {
        unit->is_written = true;
        unit->origin = origin;
    }
}

/* Returns the origin of what a unit holds, or 0 if that is defined. */
static uint8_t read_unit(struct checker *checker, const struct pending_work *work,
                         const struct unit *unit)
{
    if (unit->is_written || !(checker->checks & CHECK_INIT))
        return unit->origin;
    return taint_add_origin(checker, (struct access_origin){work->step, work->thread, 0});
}

/* A load may take in padding, so it is tainted only if all that it reads is. */
static void taint_load(struct warp *warp, const struct pending_work *work)
{
    struct checker *checker = checker_of(warp);
    struct tmem_shadow *shadow = shadow_of(checker);
    struct taint taint = {ALL_LANES, 0};
    EACH_UNIT(unit, shadow, work->areas)
    if (taint.lanes && !(taint.origin = read_unit(checker, work, unit)))
        taint.lanes = 0;
    for (unsigned i = 0; checker->origin_count && i < work->step->insn->dst_count; i++)
        taint_set(warp, work->step, i, warp->active, taint);
}

const struct step *hook_tmem_transfer(struct warp *warp, const struct step *step)
{
    struct checker *checker = checker_of(warp);
    struct tmem_transfer transfer = tmem_decode_transfer(warp, step);
    bool loads = step->insn->dst_count;
    uint32_t address = *(const uint32_t *)listed_row(warp, step, step->insn->dst_count);
    unsigned named = (address >> 16) / WARP_SIZE;
    struct pending_work work = {.step = step, .thread = thread_of(warp, 0)};
    if (checker->origin_count)
        taint_use(checker, taint_get(warp, step, step->insn->dst_count));
    if (named && named != transfer.quarter && checker->checks & CHECK_MEMORY &&
        !report_is_repeat(checker, step, FINDING_INVALID_USE))
        report_plain(checker, FINDING_INVALID_USE, step, work.thread, NULL,
                     "the address names lane %u of tensor memory, but this warp reaches %u to %u",
                     address >> 16, transfer.quarter * WARP_SIZE,
                     (transfer.quarter + 1) * WARP_SIZE - 1);
    for (unsigned i = 0; i < COUNT_OF(transfer.spans); i++) {
        work.areas[i] = (struct area){transfer.spans[i], bands_of(transfer.quarter, transfer.lanes),
                                      loads ? BY_LOAD : BY_STORE};
        if (!loads)
            mark_written(checker, &work.areas[i], 0);
    }
    if (loads)
        taint_load(warp, &work);
    begin_work(checker, work);
    return checked_step_at(warp, step)->run(warp, step);
}

/* The first area is the one that is written. */
static void check_work(struct warp *warp, const struct tmem_group *group,
                       const struct pending_work *work, bool accumulates)
{
    struct checker *checker = checker_of(warp);
    struct tmem_shadow *shadow = shadow_of(checker);
    uint8_t origin = 0;
    for (unsigned i = 0; i < work->matrix_count; i++) {
        struct taint taint = proxy_check_matrix(warp, work->step, &work->matrices[i]);
        origin = taint.lanes ? taint.origin : origin;
    }
    EACH_UNIT(unit, shadow, work->areas)
    {
        unit->origin = origin || !accumulates ? origin : read_unit(checker, work, unit);
        unit->is_written = true;
    }
    for (unsigned i = 0; i < group->count; i++)
        if (group->blocks[i] != warp->block)
            mark_written(group->blocks[i]->subscription,
                         &(struct area){work->areas->columns, (1U << BANDS) - 1, WRITTEN_BY_CORES},
                         0);
    begin_work(checker, *work);
}

static void check_copy(struct warp *warp, const struct step *step, unsigned lane)
{
    struct tmem_copy copy = tmem_decode_copy(warp, step, lane);
    struct pending_work work = {.step = step,
                                .thread = thread_of(warp, lane),
                                .matrices = {copy.source},
                                .areas = {{copy.target, (1U << BANDS) - 1, WRITTEN_BY_CORES}},
                                .matrix_count = 1};
    check_work(warp, &copy.group, &work, false);
}

static void check_product(struct warp *warp, const struct step *step, unsigned lane)
{
    struct tmem_product p;
    tmem_decode_product(&p, warp, step, lane);
    struct pending_work work = {.step = step,
                                .thread = thread_of(warp, lane),
                                .matrices = {p.b, p.a},
                                .matrix_count = p.form.mma.has_a_in_tmem ? 1 : 2};
    uint32_t bands = 0;
    for (unsigned quarter = 0; quarter < TMEM_QUARTERS; quarter++)
        bands |= bands_of(quarter, p.lanes[warp->block != p.group.blocks[0]][quarter]);
    for (unsigned i = 0; i < SPAN_COUNT; i++)
        work.areas[i] =
            (struct area){p.spans[i], bands, i == SPAN_D ? WRITTEN_BY_CORES : READ_BY_CORES};
    check_work(warp, &p.group, &work, p.accumulates);
}

const struct step *hook_tmem_work(struct warp *warp, const struct step *step)
{
    for (unsigned i = 0; checker_of(warp)->origin_count && i < step->insn->src_count; i++)
        taint_use(checker_of(warp), taint_get(warp, step, i));
    EACH_BIT (lane, warp->active)
        (step->insn->op == OP_TMEM_COPY ? check_copy : check_product)(warp, step, lane);
    return checked_step_at(warp, step)->run(warp, step);
}

void tmem_shadow_free(struct checker *checker)
{
    if (checker->tmem)
        VEC_FREE(&checker->tmem->pending);
    free(checker->tmem);
    checker->tmem = NULL;
}
