#include "shim/device/memory_api/advice.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/threads/lock.h"
#include "shim/device/memory/memory.h"
#include "shim/device/memory/ranges.h"
#include "shim/device/transfer/batch.h"

enum { PAGE_BYTES = 4096 };
enum { ATTACH_GLOBAL = 1, ATTACH_HOST = 2, ATTACH_SINGLE = 4 };

struct hints {
    struct location preferred, prefetched;
    uint32_t accessed_by; /* a bit for each location_slot() */
    bool read_mostly;
};

/* Bytes of one allocation that have the same hints. Bytes in no run have none. */
struct run {
    struct range range;
    struct hints hints;
    const void *allocation;
};

/* Whole pages, as far as they are in one allocation. */
struct span {
    uintptr_t start, end;
    const void *allocation;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct ranges runs;

static struct run *run_of(struct range *range)
{
    return range ? CONTAINER_OF(range, struct run, range) : NULL;
}

/* A device that can reach the host's own memory takes hints about that too. None are kept. */
static bool is_system_memory(const void *start, size_t size)
{
    struct allocation allocation;
    return options()->pageable_access && size &&
           memory_locate(start, size, &allocation) == PLACE_PAGEABLE &&
           memory_is_mapped((uintptr_t)start, size);
}

static enum status find_span(const void *start, size_t size, struct span *span)
{
    struct allocation allocation;
    if (!size || memory_locate(start, size, &allocation) != PLACE_ALLOCATED ||
        allocation.kind != MEMORY_MANAGED)
        return STATUS_INVALID_VALUE;
    uintptr_t address = (uintptr_t)start, base = (uintptr_t)allocation.start;
    *span = (struct span){
        .start = MAX(address - address % PAGE_BYTES, base),
        .end = MIN(align_up(address + size, PAGE_BYTES), base + allocation.size),
        .allocation = allocation.start,
    };
    return STATUS_OK;
}

static struct run *add_run(uintptr_t start, uintptr_t end, const void *allocation,
                           struct hints hints)
{
    struct run *run = xcalloc(1, sizeof *run);
    *run = (struct run){{.start = start, .size = end - start}, hints, allocation};
    ranges_insert(&runs, &run->range);
    return run;
}

static void remove_run(struct run *run)
{
    ranges_remove(&runs, &run->range);
    free(run);
}

static void split_at(uintptr_t address)
{
    struct run *run = run_of(ranges_find(&runs, address));
    if (!run || run->range.start == address)
        return;
    struct run whole = *run;
    remove_run(run);
    add_run(whole.range.start, address, whole.allocation, whole.hints);
    add_run(address, range_end(&whole.range), whole.allocation, whole.hints);
}

/* The hints of the run that starts at the front of the span, which loses those bytes. Runs are cut
 * or made to fit. NULL once the span is empty. */
static struct hints *take_run(struct span *span)
{
    if (span->start == span->end)
        return NULL;
    split_at(span->start);
    split_at(span->end);
    struct run *run = run_of(ranges_from(&runs, span->start));
    if (!run || run->range.start > span->start) {
        uintptr_t end = run ? MIN(run->range.start, span->end) : span->end;
        run = add_run(span->start, end, span->allocation, (struct hints){0});
    }
    span->start = range_end(&run->range);
    return &run->hints;
}

void advice_forget(const void *start)
{
    HOLD(&lock);
    struct run *run;
    while ((run = run_of(ranges_from(&runs, (uintptr_t)start))) && run->allocation == start)
        remove_run(run);
}

static enum status check_advice(enum advice advice, struct location *location)
{
    switch (advice) {
    case ADVICE_READ_MOSTLY:
    case ADVICE_NOT_READ_MOSTLY:
    case ADVICE_NO_PREFERENCE: return STATUS_OK;
    case ADVICE_PREFER_LOCATION: return location_normalize(location);
    case ADVICE_ACCESSED_BY:
    case ADVICE_NOT_ACCESSED_BY:
        return location->type > LOCATION_HOST ? STATUS_INVALID_VALUE : location_normalize(location);
    default: return STATUS_INVALID_VALUE;
    }
}

static void apply(struct hints *hints, enum advice advice, struct location location)
{
    switch (advice) {
    case ADVICE_READ_MOSTLY: hints->read_mostly = true; break;
    case ADVICE_NOT_READ_MOSTLY: hints->read_mostly = false; break;
    case ADVICE_PREFER_LOCATION: hints->preferred = location; break;
    case ADVICE_NO_PREFERENCE: hints->preferred = (struct location){0}; break;
    case ADVICE_ACCESSED_BY: hints->accessed_by |= 1u << location_slot(location); break;
    case ADVICE_NOT_ACCESSED_BY: hints->accessed_by &= ~(1u << location_slot(location)); break;
    }
}

enum status advice_give(const void *start, size_t size, enum advice advice,
                        struct location location)
{
    if (is_system_memory(start, size))
        return check_advice(advice, &location);
    struct span span;
    TRY(find_span(start, size, &span));
    TRY(check_advice(advice, &location));
    HOLD(&lock);
    for (struct hints *hints; (hints = take_run(&span));)
        apply(hints, advice, location);
    return STATUS_OK;
}

enum status advice_prefetch(const void *start, size_t size, struct location location)
{
    if (is_system_memory(start, size))
        return location_normalize(&location);
    struct span span;
    TRY(find_span(start, size, &span));
    TRY(location_normalize(&location));
    HOLD(&lock);
    for (struct hints *hints; (hints = take_run(&span));)
        hints->prefetched = location;
    return STATUS_OK;
}

enum status advice_attach(const void *start, size_t size, unsigned flags,
                          const struct stream *stream)
{
    struct allocation allocation;
    bool legacy = stream_is_legacy(stream);
    if (flags != ATTACH_GLOBAL && flags != ATTACH_HOST && (flags != ATTACH_SINGLE || legacy))
        return STATUS_INVALID_VALUE;
    if (is_system_memory(start, size))
        return STATUS_OK;
    bool valid = memory_locate(start, 1, &allocation) == PLACE_ALLOCATED &&
                 allocation.kind == MEMORY_MANAGED && (size == 0 || size == allocation.size);
    return valid ? STATUS_OK : STATUS_INVALID_VALUE;
}

static void keep_if_same(struct location *common, struct location other)
{
    if (common->type != other.type || common->id != other.id)
        *common = (struct location){0};
}

static struct hints common_hints(struct span span)
{
    HOLD(&lock);
    struct hints common = *take_run(&span);
    for (const struct hints *hints; (hints = take_run(&span));) {
        keep_if_same(&common.preferred, hints->preferred);
        keep_if_same(&common.prefetched, hints->prefetched);
        common.accessed_by &= hints->accessed_by;
        common.read_mostly &= hints->read_mostly;
    }
    return common;
}

static int32_t id_of(struct location location)
{
    return location.type == LOCATION_NONE ? NO_ID : location.id;
}

/* The older attributes do not know of NUMA nodes. */
static int32_t processor_of(struct location location)
{
    return location.type == LOCATION_NUMA_NODE ? HOST_ID : id_of(location);
}

static void list_accessors(uint32_t slots, int32_t *ids, size_t capacity)
{
    for (size_t i = 0; i < capacity; i++, slots &= slots - 1) {
        int slot = slots ? __builtin_ctz(slots) : NO_ID;
        ids[i] = slot == HOST_SLOT ? HOST_ID : slot;
    }
}

enum status advice_query(const void *start, size_t size, enum range_attribute attribute,
                         void *answer, size_t answer_bytes)
{
    struct span span;
    int32_t *value = answer;
    size_t count = answer_bytes / sizeof *value;
    TRY(devices_start());
    TRY(find_span(start, size, &span));
    if (!answer || !count || answer_bytes % sizeof *value ||
        (count > 1 && attribute != RANGE_ACCESSED_BY))
        return STATUS_INVALID_VALUE;

    struct hints hints = common_hints(span);
    switch (attribute) {
    case RANGE_READ_MOSTLY: *value = hints.read_mostly; break;
    case RANGE_ACCESSED_BY: list_accessors(hints.accessed_by, value, count); break;
    case RANGE_PREFERRED: *value = processor_of(hints.preferred); break;
    case RANGE_PREFERRED_TYPE: *value = (int32_t)hints.preferred.type; break;
    case RANGE_PREFERRED_ID: *value = id_of(hints.preferred); break;
    case RANGE_PREFETCHED: *value = processor_of(hints.prefetched); break;
    case RANGE_PREFETCHED_TYPE: *value = (int32_t)hints.prefetched.type; break;
    case RANGE_PREFETCHED_ID: *value = id_of(hints.prefetched); break;
    default: return STATUS_INVALID_VALUE;
    }
    return STATUS_OK;
}

enum status advice_discard_batch(struct managed_ranges ranges, uint64_t flags,
                                 const struct stream *stream)
{
    struct span span;
    TRY(batch_check_stream(stream));
    if (flags || !ranges.starts || !ranges.sizes || !ranges.count)
        return STATUS_INVALID_VALUE;
    for (size_t i = 0; i < ranges.count; i++)
        TRY(find_span(ranges.starts[i], ranges.sizes[i], &span));
    return STATUS_OK;
}

enum status advice_prefetch_batch(struct managed_ranges ranges, struct range_locations where,
                                  uint64_t flags, const struct stream *stream)
{
    TRY(advice_discard_batch(ranges, flags, stream)); /* which only checks */
    if (!where.locations || !batch_is_partition(where.firsts, where.count, ranges.count))
        return STATUS_INVALID_VALUE;
    for (size_t i = 0, part = 0; i < ranges.count; i++) {
        part += part + 1 < where.count && where.firsts[part + 1] == i;
        TRY(advice_prefetch(ranges.starts[i], ranges.sizes[i], where.locations[part]));
    }
    return STATUS_OK;
}
