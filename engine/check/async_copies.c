/* Finds races with asynchronous copies. Here a copy finishes at once, but on a GPU its memory is
 * busy until the thread waits for it.
 *
 * A copy is checked as an ordinary access when it is issued. Its shadow cells then get the time
 * IN_FLIGHT, which happens before nothing. At the wait they get the time of the wait, so other
 * threads also need a barrier after that. */
#include "engine/address_space.h"
#include "engine/check/checker.h"
#include "engine/ir/mbarrier.h"

enum { WORD = sizeof(uint32_t), MAX_GLOBAL_TARGETS = 64 };

/* The shared memory that an unfinished copy writes or reads. */
struct pending_copy {
    struct region *region;
    uint32_t first_word, end_word; /* in the region */
    uint32_t group;                /* how many groups its thread had committed */
    uint32_t thread;
    uint8_t cell; /* LAST_WRITE or FIRST_READ */
};

/* One thread's copies of one kind, in the order in which they were issued. */
struct copy_queue {
    VEC(struct pending_copy) pending;
    uint64_t completed; /* how many have completed and been removed */
    uint32_t committed;
};

/* Copies that are complete once an mbarrier's current phase ends. */
struct mbarrier_copies {
    uint64_t barrier;
    bool parity;
    uint32_t thread;
    uint64_t issued;          /* this many of the thread's cp.async copies */
    struct pending_copy bulk; /* or else this bulk copy, if it has a region */
    uint64_t tmem_work;       /* or else the warp's part of this much work on tensor memory */
};

/* Global memory that a bulk copy writes. */
struct global_target {
    uint64_t start, size;
    union shadow_cell cell;
    uint32_t group;
};

/* What has been released to an mbarrier. */
struct mbarrier_clock {
    uint64_t barrier;
    struct warp_vector_clock released;
};

struct async_copies {
    VEC(struct mbarrier_clock) clocks;
    VEC(struct mbarrier_copies) on_mbarriers;
    VEC(struct global_target) targets;
    struct thread_copies {
        struct copy_queue small, bulk;
    } threads[];
};

static uint32_t thread_count(const struct checker *checker)
{
    return warp_count(checker->block) * WARP_SIZE;
}

static union shadow_cell *cell_at(const struct pending_copy *copy, uint32_t word)
{
    return &copy->region->race_shadow[(size_t)word * CELLS_PER_WORD + copy->cell];
}

/* The result has no region unless the bytes are in the block's own shared memory. */
static struct pending_copy begin_copy(struct checker *checker, uint32_t thread, uint64_t start,
                                      uint32_t size, uint8_t cell)
{
    VEC_EACH (region, &checker->regions) {
        if (!region->race_shadow || start - region->start >= region->size)
            continue;
        uint64_t end = MIN(start + size, region->start + region->size), base = region->start / WORD;
        region->reads->in_flight++;
        return (struct pending_copy){.region = region,
                                     .first_word = (uint32_t)(start / WORD - base),
                                     .end_word = (uint32_t)(align_up(end, WORD) / WORD - base),
                                     .thread = thread,
                                     .cell = cell};
    }
    return (struct pending_copy){0};
}

static struct pending_copy mark_target_in_flight(struct checker *checker, uint32_t thread,
                                                 uint64_t start, uint32_t size)
{
    struct pending_copy copy = begin_copy(checker, thread, start, size, LAST_WRITE);
    for (uint32_t word = copy.first_word; word < copy.end_word; word++) {
        union shadow_cell *cell = cell_at(&copy, word);
        if (cell->thread == thread && cell->time >= checker->order->last_barrier)
            cell->time = IN_FLIGHT;
    }
    return copy;
}

static struct pending_copy mark_source_in_flight(struct checker *checker, union shadow_cell read,
                                                 uint64_t start, uint32_t size)
{
    struct pending_copy copy = begin_copy(checker, read.thread, start, size, FIRST_READ);
    for (uint32_t word = copy.first_word; word < copy.end_word; word++) {
        union shadow_cell *cell = cell_at(&copy, word);
        if (cell->time >= checker->order->last_barrier && cell->time != IN_FLIGHT &&
            cell->thread != read.thread)
            cell[LAST_READ - FIRST_READ] = *cell;
        *cell = read;
    }
    return copy;
}

static void complete_copy(struct checker *checker, const struct pending_copy *copy)
{
    uint32_t now = checker->order->now;
    for (uint32_t word = copy->first_word; word < copy->end_word; word++) {
        union shadow_cell *cell = cell_at(copy, word);
        if (cell->time == IN_FLIGHT && cell->thread == copy->thread)
            cell->time = now;
    }
    copy->region->reads->in_flight--;
    if (copy->cell == LAST_WRITE)
        copy->region->reads->last_write = now;
}

static void complete_oldest(struct checker *checker, struct copy_queue *queue, size_t count)
{
    if (!count)
        return;
    for (size_t i = 0; i < count; i++)
        complete_copy(checker, &queue->pending.items[i]);
    queue->completed += count;
    queue->pending.count -= count;
    memmove(queue->pending.items, queue->pending.items + count,
            queue->pending.count * sizeof *queue->pending.items);
}

static void enqueue(struct copy_queue *queue, struct pending_copy copy)
{
    copy.group = queue->committed;
    if (copy.region)
        VEC_PUSH(&queue->pending, copy);
}

/* Whether a wait covers a commit group. It leaves pending the latest `spared` groups that were
 * committed, and the group that is still open. */

static bool is_awaited(const struct copy_queue *queue, uint32_t group, uint32_t spared)
{
    return queue->committed - group > spared;
}

static void wait_for_groups(struct checker *checker, struct copy_queue *queue, uint32_t spared)
{
    size_t count = 0;
    while (count < queue->pending.count &&
           is_awaited(queue, queue->pending.items[count].group, spared))
        count++;
    complete_oldest(checker, queue, count);
}

/* Remembers the global memory that a bulk copy writes. Many kernels never wait for such copies, so
 * only the latest are kept. */

static void remember_global_target(struct async_copies *copies, struct global_target target)
{
    if (copies->targets.count == MAX_GLOBAL_TARGETS)
        memmove(copies->targets.items, copies->targets.items + 1,
                --copies->targets.count * sizeof target);
    VEC_PUSH(&copies->targets, target);
}

static void wait_for_global(struct checker *checker, uint32_t thread, uint32_t spared)
{
    struct async_copies *copies = checker->copies;
    VEC_EACH (target, &copies->targets)
        if (target->cell.thread == thread && target->cell.time == IN_FLIGHT &&
            is_awaited(&copies->threads[thread].bulk, target->group, spared))
            target->cell.time = checker->order->now;
}

void copies_check_global(const struct warp_access *access, uint32_t lanes)
{
    const struct checker *checker = access->checker;
    VEC_EACH (target, &checker->copies->targets) {
        if (target->cell.time < checker->order->last_barrier ||
            target->cell.mode & access->mode & ACCESS_IS_ATOMIC)
            continue;
        EACH_BIT (lane, lanes) {
            uint64_t address = access->addresses[lane];
            if (address < target->start + target->size && target->start < address + access->size &&
                !clocks_precedes(checker->order, target->cell, thread_of(access->warp, lane)))
                race_report_in_block(access, lane, FINDING_GLOBAL_RACE, target->cell);
        }
    }
}

/* mbarriers. */

static struct async_copies *copies_of(struct checker *checker)
{
    if (!checker->copies)
        checker->copies = xcalloc(1, sizeof *checker->copies +
                                         thread_count(checker) * sizeof(struct thread_copies));
    return checker->copies;
}

/* In a cluster, order may pass through another block's barriers, so all share one clock. */
static struct warp_vector_clock *clock_of(struct checker *checker, uint64_t barrier)
{
    struct async_copies *copies = copies_of(checker);
    if (checker->block->cluster)
        return &checker->order->in_memory;
    VEC_EACH (clock, &copies->clocks)
        if (clock->barrier == barrier)
            return &clock->released;
    return &VEC_PUSH(&copies->clocks, (struct mbarrier_clock){.barrier = barrier})->released;
}

void copies_release_to_mbarrier(struct warp *warp, uint64_t barrier)
{
    if (warp->block->cluster)
        race_release(warp, false, true);
    else
        clocks_release(checker_of(warp), warp->index, clock_of(checker_of(warp), barrier));
}

static bool parity_of(uint64_t barrier)
{
    return ((const union mbarrier *)backing_of(barrier))->phase;
}

/* Whether an mbarrier is safe to read. Its address may be a stray one, which the next step will
 * report. */
static bool is_own_barrier(const struct checker *checker, uint64_t barrier)
{
    VEC_EACH (region, &checker->regions)
        if (region->race_shadow && barrier % sizeof(union mbarrier) == 0 &&
            barrier - region->start < region->size)
            return true;
    return false;
}

static void track_on_mbarrier(struct checker *checker, struct mbarrier_copies tracked)
{
    tracked.parity = parity_of(tracked.barrier);
    VEC_PUSH(&checker->copies->on_mbarriers, tracked);
}

static void complete_tracked(struct checker *checker, const struct mbarrier_copies *tracked)
{
    struct copy_queue *queue = &checker->copies->threads[tracked->thread].small;
    if (tracked->tmem_work)
        tmem_complete(checker, tracked->thread / WARP_SIZE, ASYNC_TMEM_COMMIT, tracked->tmem_work);
    else if (tracked->bulk.region)
        complete_copy(checker, &tracked->bulk);
    else if (tracked->issued > queue->completed)
        complete_oldest(checker, queue, tracked->issued - queue->completed);
}

/* The first wait to succeed completes the barrier's copies, and releases them to the waits after
 * it. */
static void pass_mbarrier(struct checker *checker, struct warp *warp, uint64_t barrier)
{
    struct async_copies *copies = checker->copies;
    uint32_t issuers = 0;
    size_t kept = 0;
    VEC_EACH (tracked, &copies->on_mbarriers) {
        if (tracked->barrier != barrier || tracked->parity == parity_of(barrier)) {
            copies->on_mbarriers.items[kept++] = *tracked;
            continue;
        }
        complete_tracked(checker, tracked);
        issuers |= 1U << tracked->thread / WARP_SIZE;
    }
    copies->on_mbarriers.count = kept;
    EACH_BIT (index, issuers)
        clocks_release(checker, index, clock_of(checker, barrier));
    clocks_acquire(checker, warp->index, clock_of(checker, barrier));
    race_acquire(warp, false);
}

static void follow_lane(struct warp *warp, const struct step *step, unsigned lane)
{
    struct checker *checker = checker_of(warp);
    enum ir_async event = (enum ir_async)step->insn->imm;
    uint64_t address = lane_get(operand_row(warp, step, 0), true, lane);
    uint32_t amount = (uint32_t)lane_get(operand_row(warp, step, 1), false, lane);
    uint64_t other = lane_get(operand_row(warp, step, 2), true, lane);
    uint32_t thread = thread_of(warp, lane);
    struct thread_copies *own = &checker->copies->threads[thread];
    union shadow_cell cell = cell_of(checker, step, thread, IN_FLIGHT);
    switch (event) {
    case ASYNC_COPY:
        enqueue(&own->small, mark_target_in_flight(checker, thread, address, amount));
        break;
    case ASYNC_COMMIT: own->small.committed++; break;
    case ASYNC_WAIT: wait_for_groups(checker, &own->small, amount); break;
    case ASYNC_ARRIVE:
        if (own->small.pending.count && is_own_barrier(checker, address))
            track_on_mbarrier(checker,
                              (struct mbarrier_copies){.barrier = address,
                                                       .thread = thread,
                                                       .issued = own->small.completed +
                                                                 own->small.pending.count});
        break;
    case ASYNC_BULK_LOAD:
        if (is_own_barrier(checker, other))
            track_on_mbarrier(checker,
                              (struct mbarrier_copies){
                                  .barrier = other,
                                  .thread = thread,
                                  .bulk = mark_target_in_flight(checker, thread, address, amount)});
        break;
    case ASYNC_BULK_STORE:
    case ASYNC_BULK_REDUCE:
    case ASYNC_BULK_SCATTER:
        proxy_check_fenced(checker, (struct access_origin){step, thread, other}, amount);
        enqueue(&own->bulk, mark_source_in_flight(checker, cell, other, amount));
        cell.mode = ACCESS_WRITES | (event == ASYNC_BULK_REDUCE ? ACCESS_IS_ATOMIC : 0);
        if (event != ASYNC_BULK_SCATTER)
            remember_global_target(checker->copies, (struct global_target){address, amount, cell,
                                                                           own->bulk.committed});
        break;
    case ASYNC_BULK_COMMIT: own->bulk.committed++; break;
    case ASYNC_BULK_WAIT: wait_for_global(checker, thread, amount); __attribute__((fallthrough));
    case ASYNC_BULK_WAIT_READ: wait_for_groups(checker, &own->bulk, amount); break;
    case ASYNC_TEST: pass_mbarrier(checker, warp, address); break;
    case ASYNC_PROXY_FENCE: proxy_fence(checker); break;
    case ASYNC_TMEM_COMMIT:
        if (is_own_barrier(checker, address))
            track_on_mbarrier(checker,
                              (struct mbarrier_copies){.barrier = address,
                                                       .thread = thread,
                                                       .tmem_work = tmem_work_issued(checker)});
        break;
    case ASYNC_TMEM_WAIT_STORES: tmem_complete(checker, warp->index, event, UINT64_MAX); break;
    case ASYNC_WGMMA_COMMIT:
    case ASYNC_WGMMA_WAIT: wgmma_follow_event(warp, event, amount); break;
    }
}

const struct step *hook_async(struct warp *warp, const struct step *step)
{
    copies_of(checker_of(warp));
    /* Lanes mostly wait at the same mbarrier, and then only the first needs handling. */
    const uint64_t *addresses = operand_row(warp, step, 0);
    const uint32_t *passed = operand_row(warp, step, 1);
    uint64_t last_passed = 0;
    EACH_BIT (lane, warp->active) {
        if (step->insn->imm == ASYNC_TEST) {
            if (!passed[lane] || addresses[lane] == last_passed)
                continue;
            last_passed = addresses[lane];
        }
        follow_lane(warp, step, lane);
        if (step->insn->imm >= ASYNC_TMEM_WAIT_STORES)
            break;
    }
    return step + 1;
}

void copies_complete_all(struct checker *checker)
{
    struct async_copies *copies = checker->copies;
    if (!copies)
        return;
    VEC_EACH (tracked, &copies->on_mbarriers)
        complete_tracked(checker, tracked);
    copies->on_mbarriers.count = copies->targets.count = copies->clocks.count = 0;
    for (struct thread_copies *own = copies->threads; own < copies->threads + thread_count(checker);
         own++) {
        complete_oldest(checker, &own->small, own->small.pending.count);
        complete_oldest(checker, &own->bulk, own->bulk.pending.count);
    }
}

void copies_free(struct checker *checker)
{
    struct async_copies *copies = checker->copies;
    if (!copies)
        return;
    for (uint32_t thread = 0; thread < thread_count(checker); thread++) {
        VEC_FREE(&copies->threads[thread].small.pending);
        VEC_FREE(&copies->threads[thread].bulk.pending);
    }
    VEC_FREE(&copies->on_mbarriers);
    VEC_FREE(&copies->targets);
    VEC_FREE(&copies->clocks);
    free(copies);
}
