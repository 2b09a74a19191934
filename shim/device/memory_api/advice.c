/* Advice, prefetches, stream attachment and range queries for managed memory. A range is validated
 * and rounded out to pages, and its hints are stored by memory/hints.c. */
#include "shim/device/memory_api/advice.h"

#include "arch/host.h"
#include "shim/device/memory/hints.h"
#include "shim/device/memory/memory.h"

enum { ATTACH_GLOBAL = 1, ATTACH_HOST = 2, ATTACH_SINGLE = 4 };

/* With --pageable-access, a device accepts advice about ordinary host memory too. Such advice is
 * not kept. */
static bool is_system_memory(const void *start, size_t size)
{
    struct allocation allocation;
    return options()->pageable_access && size &&
           memory_locate(start, size, &allocation) == PLACE_PAGEABLE &&
           memory_is_mapped((uintptr_t)start, size);
}

static enum status find_span(const void *start, size_t size, struct managed_span *span)
{
    struct allocation allocation;
    if (!size || memory_locate(start, size, &allocation) != PLACE_ALLOCATED ||
        allocation.kind != MEMORY_MANAGED)
        return STATUS_INVALID_VALUE;
    uintptr_t address = (uintptr_t)start, base = (uintptr_t)allocation.start;
    *span = (struct managed_span){
        .start = MAX(address - address % HOST_PAGE_BYTES, base),
        .end = MIN(align_up(address + size, HOST_PAGE_BYTES), base + allocation.size),
        .allocation = allocation.start,
    };
    return STATUS_OK;
}

enum status advice_check_range(const void *start, size_t size)
{
    struct managed_span span;
    return find_span(start, size, &span);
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

struct given_advice {
    enum advice advice;
    struct location location;
};

static void apply(struct managed_hints *hints, void *data)
{
    const struct given_advice *given = data;
    struct location location = given->location;
    switch (given->advice) {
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
    struct managed_span span;
    TRY(find_span(start, size, &span));
    TRY(check_advice(advice, &location));
    hints_visit(span, apply, &(struct given_advice){advice, location});
    return STATUS_OK;
}

static void note_prefetch(struct managed_hints *hints, void *location)
{
    hints->prefetched = *(const struct location *)location;
}

enum status advice_prefetch(const void *start, size_t size, struct location location)
{
    if (is_system_memory(start, size))
        return location_normalize(&location);
    struct managed_span span;
    TRY(find_span(start, size, &span));
    TRY(location_normalize(&location));
    hints_visit(span, note_prefetch, &location);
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

struct intersection {
    struct managed_hints common;
    bool has_begun;
};

static void intersect(struct managed_hints *hints, void *data)
{
    struct intersection *intersection = data;
    struct managed_hints *common = &intersection->common;
    if (!intersection->has_begun)
        *common = *hints;
    intersection->has_begun = true;
    keep_if_same(&common->preferred, hints->preferred);
    keep_if_same(&common->prefetched, hints->prefetched);
    common->accessed_by &= hints->accessed_by;
    common->read_mostly &= hints->read_mostly;
}

static struct managed_hints common_hints(struct managed_span span)
{
    struct intersection intersection = {0};
    hints_visit(span, intersect, &intersection);
    return intersection.common;
}

static int32_t id_of(struct location location)
{
    return location.type == LOCATION_NONE ? NO_ID : location.id;
}

/* For the older attributes, which know no NUMA nodes, a node is the host. */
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
    struct managed_span span;
    int32_t *value = answer;
    size_t count = answer_bytes / sizeof *value;
    TRY(devices_start());
    TRY(find_span(start, size, &span));
    if (!answer || !count || answer_bytes % sizeof *value ||
        (count > 1 && attribute != RANGE_ACCESSED_BY))
        return STATUS_INVALID_VALUE;

    struct managed_hints hints = common_hints(span);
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
