/* While an allocation is cut into blocks, those take its place among the tracked allocations. The
 * history of --check=stream is left alone, so a race through the reuse of a block is still found.
 */
#include "shim/device/check/suballocations.h"

#include "base/alloc.h"
#include "base/threads/lock.h"
#include "shim/device/check/tracked_allocations.h"
#include "shim/device/checks.h"
#include "shim/device/memory/ranges.h"

struct divided_allocation {
    struct range range;
    struct allocation_info whole;
};

static struct mutex lock = MUTEX(LOCK_DIVIDED);
static struct ranges divided;

static struct divided_allocation *divided_at(const void *address)
{
    struct range *range = ranges_find(&divided, (uintptr_t)address);
    return range ? CONTAINER_OF(range, struct divided_allocation, range) : NULL;
}

void suballocations_begin(const void *start)
{
    HOLD(&lock);
    struct allocation_info whole;
    if (!tracked_find((uintptr_t)start, &whole) || whole.start != (uintptr_t)start ||
        whole.kind != MEMORY_DEVICE || divided_at(start))
        return;
    tracked_remove(whole.start, false);
    whole.is_cached = true;
    struct divided_allocation *allocation = xcalloc(1, sizeof *allocation);
    *allocation = (struct divided_allocation){{.start = whole.start, .size = whole.size}, whole};
    ranges_insert(&divided, &allocation->range);
}

void suballocation_add(const void *start, size_t size)
{
    struct backtrace *made = backtrace_capture();
    HOLD(&lock);
    const struct divided_allocation *allocation = divided_at(start);
    if (!allocation || !size)
        return;
    struct allocation_info block = allocation->whole;
    block.start = (uintptr_t)start;
    block.size = size;
    block.made = made;
    tracked_add(block);
}

void suballocation_remove(const void *start)
{
    HOLD(&lock);
    if (divided_at(start))
        tracked_remove((uintptr_t)start, checks_on & CHECK_MEMORY);
}

void suballocations_end(const void *address)
{
    HOLD(&lock);
    struct divided_allocation *allocation = divided_at(address);
    if (!allocation)
        return;
    allocation->whole.is_written = true;
    tracked_add(allocation->whole);
    ranges_remove(&divided, &allocation->range);
    free(allocation);
}
