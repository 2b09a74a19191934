/* Allocates from the device heap by first fit. */
#include "shim/device/memory_api/heap.h"

#include "base/alloc.h"
#include "base/threads/lock.h"
#include "shim/device/checks.h"
#include "shim/device/memory/memory.h"
#include "shim/device/memory/observer.h"
#include "shim/device/memory/ranges.h"
#include "shim/device/memory/redzone.h"
#include "shim/device/memory_api/allocate.h"

enum { HEAP_ALIGNMENT = 16 };

/* The bookkeeping is outside the heap, where a kernel's overrun cannot reach it. */
struct device_heap {
    struct mutex lock;
    struct allocation memory;
    struct ranges free_list, allocations;
};

void heap_init_device(struct device *device)
{
    device->heap = xcalloc(1, sizeof *device->heap);
    device->heap->lock = (struct mutex)MUTEX(LOCK_HEAP);
}

static bool create_heap(struct device_heap *heap, struct device *device)
{
    heap->memory = (struct allocation){
        .size = align_up(device->limits[LIMIT_HEAP_BYTES], HEAP_ALIGNMENT),
        .kind = MEMORY_DEVICE,
        .owner = OWNER_DEVICE,
        .device = device,
    };
    if (memory_allocate(&heap->memory) != STATUS_OK || !heap->memory.start)
        return false;
    NOTIFY(memory_observer, heap_created, heap->memory.start);
    ranges_give(&heap->free_list, (uintptr_t)heap->memory.start, heap->memory.size);
    return true;
}

static uintptr_t take_aligned(struct ranges *free_list, size_t size, size_t alignment)
{
    size_t slack = alignment - HEAP_ALIGNMENT;
    uintptr_t taken = ranges_take(free_list, size + slack), start = align_up(taken, alignment);
    if (start > taken)
        ranges_give(free_list, taken, start - taken);
    if (taken && start < taken + slack)
        ranges_give(free_list, start + size, taken + slack - start);
    return start;
}

void *heap_allocate(struct device *device, size_t size)
{
    return heap_allocate_aligned(device, size, HEAP_ALIGNMENT);
}

void *heap_allocate_aligned(struct device *device, size_t size, size_t alignment)
{
    HOLD(&device->heap->lock);
    struct device_heap *heap = device->heap;
    if (__builtin_popcountll(alignment) != 1 ||
        (!heap->memory.start && !create_heap(heap, device)) ||
        MAX(size, alignment) > heap->memory.size)
        return NULL;
    size_t footprint = align_up(MAX(size, 1) + MIN(redzone_after(size), 1), HEAP_ALIGNMENT);
    uintptr_t start = take_aligned(&heap->free_list, footprint, MAX(alignment, HEAP_ALIGNMENT));
    if (start) {
        struct range *allocation = xcalloc(1, sizeof *allocation);
        *allocation = (struct range){.start = start, .size = footprint};
        ranges_insert(&heap->allocations, allocation);
        NOTIFY(memory_observer, heap_allocated, device, (void *)start, size);
    }
    return (void *)start;
}

bool heap_free(struct device *device, void *allocation)
{
    HOLD(&device->heap->lock);
    struct device_heap *heap = device->heap;
    struct range *range = ranges_find(&heap->allocations, (uintptr_t)allocation);
    if (!range || range->start != (uintptr_t)allocation)
        return !allocation;
    NOTIFY(memory_observer, freed, allocation);
    ranges_give(&heap->free_list, range->start, range->size);
    ranges_discard(&heap->allocations, range);
    return true;
}

bool heap_in_use(const struct device *device)
{
    HOLD(&device->heap->lock);
    return device->heap->memory.start;
}

static void discard_all(struct ranges *set)
{
    while (set->root)
        ranges_discard(set, set->root);
}

void heap_reset(const struct device *device)
{
    HOLD(&device->heap->lock);
    struct device_heap *heap = device->heap;
    for (const struct range *allocation = NULL;
         (allocation = ranges_from(&heap->allocations, allocation ? range_end(allocation) : 0));)
        NOTIFY(memory_observer, freed, (void *)allocation->start);
    discard_all(&heap->allocations);
    discard_all(&heap->free_list);
    if (heap->memory.start)
        memory_free_internal(heap->memory.start);
    heap->memory.start = NULL;
}
