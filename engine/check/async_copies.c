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
struct flight {
    struct region *region;
    uint32_t first_word, end_word; /* in the region */
    uint32_t group;                /* how many groups its thread had committed */
    uint32_t thread;
    uint8_t record; /* LAST_WRITE or FIRST_READ */
};

/* One thread's copies of one kind, in the order in which they were issued. */
struct queue {
    VEC(struct flight) flights;
    uint64_t landed; /* how many have completed and been removed */
    uint32_t committed;
};

/* Copies that are complete once an mbarrier's current phase ends. */
struct tie {
    uint64_t barrier;
    bool parity;
    uint32_t thread;
    uint64_t issued;    /* this many of the thread's cp.async copies */
    struct flight bulk; /* or else this bulk copy, if it has a region */
};

/* Global memory that a bulk copy writes. */
struct global_target {
    uint64_t start, size;
    union access_record record;
    uint32_t group;
};

struct copies {
    VEC(struct tie) ties;
    VEC(struct global_target) targets;
    struct thread_copies {
        struct queue small, bulk;
    } threads[];
};

static uint32_t thread_count(const struct checker *checker)
{
    return warp_count(checker->block) * WARP_SIZE;
}

static union access_record *record_at(const struct flight *flight, uint32_t word)
{
    return &flight->region->history[(size_t)word * SHARED_RECORDS + flight->record];
}

/* The result has no region unless the bytes are in the block's own shared memory. */
static struct flight find_flight(struct checker *checker, uint32_t thread, uint64_t start,
                                 uint32_t size, uint8_t record)
{
    VEC_EACH (region, &checker->regions) {
        if (!region->history || start - region->start >= region->size)
            continue;
        uint64_t end = MIN(start + size, region->start + region->size), base = region->start / WORD;
        region->reads->in_flight++;
        return (struct flight){.region = region,
                               .first_word = (uint32_t)(start / WORD - base),
                               .end_word = (uint32_t)(align_up(end, WORD) / WORD - base),
                               .thread = thread,
                               .record = record};
    }
    return (struct flight){0};
}

static struct flight hold_target(struct checker *checker, uint32_t thread, uint64_t start,
                                 uint32_t size)
{
    struct flight flight = find_flight(checker, thread, start, size, LAST_WRITE);
    for (uint32_t word = flight.first_word; word < flight.end_word; word++) {
        union access_record *record = record_at(&flight, word);
        if (record->thread == thread && record->time >= checker->order->last_barrier)
            record->time = IN_FLIGHT;
    }
    return flight;
}

static struct flight hold_source(struct checker *checker, union access_record read, uint64_t start,
                                 uint32_t size)
{
    struct flight flight = find_flight(checker, read.thread, start, size, FIRST_READ);
    for (uint32_t word = flight.first_word; word < flight.end_word; word++) {
        union access_record *record = record_at(&flight, word);
        if (record->time >= checker->order->last_barrier && record->time != IN_FLIGHT &&
            record->thread != read.thread)
            record[LAST_READ - FIRST_READ] = *record;
        *record = read;
    }
    return flight;
}

static void land(struct checker *checker, const struct flight *flight)
{
    uint32_t now = checker->order->now;
    for (uint32_t word = flight->first_word; word < flight->end_word; word++) {
        union access_record *record = record_at(flight, word);
        if (record->time == IN_FLIGHT && record->thread == flight->thread)
            record->time = now;
    }
    flight->region->reads->in_flight--;
    if (flight->record == LAST_WRITE)
        flight->region->reads->last_write = now;
}

static void land_oldest(struct checker *checker, struct queue *queue, size_t count)
{
    if (!count)
        return;
    for (size_t i = 0; i < count; i++)
        land(checker, &queue->flights.items[i]);
    queue->landed += count;
    queue->flights.count -= count;
    memmove(queue->flights.items, queue->flights.items + count,
            queue->flights.count * sizeof *queue->flights.items);
}

static void enqueue(struct queue *queue, struct flight flight)
{
    flight.group = queue->committed;
    if (flight.region)
        VEC_PUSH(&queue->flights, flight);
}

/* Whether a wait covers a commit group. It leaves pending the latest `spared` groups that were
 * committed, and the group that is still open. */

static bool is_awaited(const struct queue *queue, uint32_t group, uint32_t spared)
{
    return queue->committed - group > spared;
}

static void wait_for_groups(struct checker *checker, struct queue *queue, uint32_t spared)
{
    size_t count = 0;
    while (count < queue->flights.count &&
           is_awaited(queue, queue->flights.items[count].group, spared))
        count++;
    land_oldest(checker, queue, count);
}

/* Remembers the global memory that a bulk copy writes. Many kernels never wait for such copies, so
 * only the latest are kept. */

static void hold_global(struct copies *copies, struct global_target target)
{
    if (copies->targets.count == MAX_GLOBAL_TARGETS)
        memmove(copies->targets.items, copies->targets.items + 1,
                --copies->targets.count * sizeof target);
    VEC_PUSH(&copies->targets, target);
}

static void wait_for_global(struct checker *checker, uint32_t thread, uint32_t spared)
{
    struct copies *copies = checker->copies;
    VEC_EACH (target, &copies->targets)
        if (target->record.thread == thread && target->record.time == IN_FLIGHT &&
            is_awaited(&copies->threads[thread].bulk, target->group, spared))
            target->record.time = checker->order->now;
}

void copies_check_global(const struct access *access, uint32_t lanes)
{
    const struct checker *checker = access->checker;
    VEC_EACH (target, &checker->copies->targets) {
        if (target->record.time < checker->order->last_barrier ||
            target->record.mode & access->mode & ACCESS_IS_ATOMIC)
            continue;
        EACH_BIT (lane, lanes) {
            uint64_t address = access->addresses[lane];
            if (address < target->start + target->size && target->start < address + access->size &&
                !order_precedes(checker->order, target->record, thread_of(access->warp, lane)))
                race_report_in_block(access, lane, FINDING_GLOBAL_RACE, target->record);
        }
    }
}

/* mbarriers. */

static bool parity_of(uint64_t barrier)
{
    return ((const union mbarrier *)backing_of(barrier))->phase;
}

/* Whether an mbarrier is safe to read. Its address may be a stray one, which the next step will
 * report. */
static bool is_own_barrier(const struct checker *checker, uint64_t barrier)
{
    VEC_EACH (region, &checker->regions)
        if (region->history && barrier % sizeof(union mbarrier) == 0 &&
            barrier - region->start < region->size)
            return true;
    return false;
}

static void tie_to_barrier(struct checker *checker, struct tie tie)
{
    tie.parity = parity_of(tie.barrier);
    VEC_PUSH(&checker->copies->ties, tie);
}

static void fulfil(struct checker *checker, const struct tie *tie)
{
    struct queue *queue = &checker->copies->threads[tie->thread].small;
    if (tie->bulk.region)
        land(checker, &tie->bulk);
    else if (tie->issued > queue->landed)
        land_oldest(checker, queue, tie->issued - queue->landed);
}

/* The first wait to succeed completes the barrier's copies, and releases them to the waits after
 * it. */
static void pass_mbarrier(struct checker *checker, struct warp *warp, uint64_t barrier)
{
    struct copies *copies = checker->copies;
    uint32_t issuers = 0;
    size_t kept = 0;
    VEC_EACH (tie, &copies->ties) {
        if (tie->barrier != barrier || tie->parity == parity_of(barrier)) {
            copies->ties.items[kept++] = *tie;
            continue;
        }
        fulfil(checker, tie);
        issuers |= 1U << tie->thread / WARP_SIZE;
    }
    copies->ties.count = kept;
    EACH_BIT (index, issuers)
        order_release(checker, index, &checker->order->in_memory);
    race_hear(warp, false);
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
    union access_record record = {.time = IN_FLIGHT,
                                  .step = (uint16_t)step_number(checker, step),
                                  .thread = thread,
                                  .bytes = WHOLE_WORD};
    switch (event) {
    case ASYNC_COPY: enqueue(&own->small, hold_target(checker, thread, address, amount)); break;
    case ASYNC_COMMIT: own->small.committed++; break;
    case ASYNC_WAIT: wait_for_groups(checker, &own->small, amount); break;
    case ASYNC_ARRIVE:
        if (own->small.flights.count && is_own_barrier(checker, address))
            tie_to_barrier(checker,
                           (struct tie){.barrier = address,
                                        .thread = thread,
                                        .issued = own->small.landed + own->small.flights.count});
        break;
    case ASYNC_BULK_LOAD:
        if (is_own_barrier(checker, other))
            tie_to_barrier(checker,
                           (struct tie){.barrier = other,
                                        .thread = thread,
                                        .bulk = hold_target(checker, thread, address, amount)});
        break;
    case ASYNC_BULK_STORE:
    case ASYNC_BULK_REDUCE:
    case ASYNC_BULK_MASKED:
        enqueue(&own->bulk, hold_source(checker, record, other, amount));
        record.mode = ACCESS_WRITES | (event == ASYNC_BULK_REDUCE ? ACCESS_IS_ATOMIC : 0);
        if (event != ASYNC_BULK_MASKED)
            hold_global(checker->copies,
                        (struct global_target){address, amount, record, own->bulk.committed});
        break;
    case ASYNC_BULK_COMMIT: own->bulk.committed++; break;
    case ASYNC_BULK_WAIT: wait_for_global(checker, thread, amount); __attribute__((fallthrough));
    case ASYNC_BULK_WAIT_READ: wait_for_groups(checker, &own->bulk, amount); break;
    case ASYNC_TEST: pass_mbarrier(checker, warp, address); break;
    }
}

const struct step *watch_async(struct warp *warp, const struct step *step)
{
    struct checker *checker = checker_of(warp);
    if (!checker->copies)
        checker->copies = xcalloc(1, sizeof *checker->copies +
                                         thread_count(checker) * sizeof(struct thread_copies));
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
    }
    return step + 1;
}

void copies_land_all(struct checker *checker)
{
    struct copies *copies = checker->copies;
    if (!copies)
        return;
    VEC_EACH (tie, &copies->ties)
        fulfil(checker, tie);
    copies->ties.count = copies->targets.count = 0;
    for (struct thread_copies *own = copies->threads; own < copies->threads + thread_count(checker);
         own++) {
        land_oldest(checker, &own->small, own->small.flights.count);
        land_oldest(checker, &own->bulk, own->bulk.flights.count);
    }
}

void copies_free(struct checker *checker)
{
    struct copies *copies = checker->copies;
    if (!copies)
        return;
    for (uint32_t thread = 0; thread < thread_count(checker); thread++) {
        VEC_FREE(&copies->threads[thread].small.flights);
        VEC_FREE(&copies->threads[thread].bulk.flights);
    }
    VEC_FREE(&copies->ties);
    VEC_FREE(&copies->targets);
    free(copies);
}
