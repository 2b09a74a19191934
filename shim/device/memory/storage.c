/* As on a GPU, memory is mapped in granules of 2 MiB. A large allocation has granules of its own,
 * and small ones share a slab of one granule, which keeps the mappings far fewer than Linux allows.
 * An unmapped guard granule follows each mapping, so that a kernel which runs off the end
 * faults. */
#include "shim/device/memory/storage.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#include "arch/host.h"
#include "base/threads/lock.h"
#include "engine/address_space.h"
#include "engine/fault_guard.h"
#include "shim/device/checks.h"
#include "shim/device/memory/memfd.h"
#include "shim/device/memory/redzone.h"

#define GRANULE STORAGE_GRANULE
#define LARGEST_SMALL_SIZE (GRANULE / 2)

/* Per process: the part of the global zone that has not been handed out. */
static struct address_ranges {
    struct mutex lock;
    struct ranges unmapped;
} addresses = {.lock = MUTEX(LOCK_LEAF)};

static void claim_zone(void)
{
    address_space_reserve();
    struct interval zone = zone_interval(ZONE_GLOBAL);
    ranges_give(&addresses.unmapped, zone.start + GRANULE,
                zone.size - GRANULE); /* the first granule is a guard too */
}

bool storage_covers(uintptr_t address)
{
    return address_space_covers(address) &&
           interval_has(zone_interval(ZONE_GLOBAL), (uintptr_t)backing_of(address));
}

static size_t span_with_guard(size_t size)
{
    return align_up(size, GRANULE) + GRANULE;
}

uintptr_t storage_take_addresses(size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, claim_zone);
    fault_guard_install(); /* the program may have put a signal handler of its own on top of ours */
    HOLD(&addresses.lock);
    return size > zone_interval(ZONE_GLOBAL).size
               ? 0
               : ranges_take(&addresses.unmapped, span_with_guard(size));
}

bool storage_drop_pages(uintptr_t start, size_t size)
{
    return pages_unmap((uintptr_t)backing_of(start), align_up(size, GRANULE));
}

void storage_give_addresses(uintptr_t start, size_t size)
{
    start = (uintptr_t)backing_of(start);
    memfd_unshare(start);
    /* If the pages cannot be dropped, leak the addresses rather than hand them out with old
     * contents. */
    if (!storage_drop_pages(start, size))
        return;
    HOLD(&addresses.lock);
    ranges_give(&addresses.unmapped, start, span_with_guard(size));
}

static uintptr_t map_granules(size_t size)
{
    uintptr_t start = storage_take_addresses(size);
    if (start && !pages_map(start, align_up(size, GRANULE))) {
        storage_give_addresses(start, size);
        return 0;
    }
    return start;
}

static uintptr_t take_small(struct storage_pool *pool, size_t size)
{
    uintptr_t start = ranges_take(&pool->free_list, size);
    if (start)
        return start;
    start = map_granules(GRANULE);
    if (start) {
        pool->slabs++;
        ranges_give(&pool->free_list, start + size, GRANULE - size);
    }
    return start;
}

/* Large allocations start at different offsets in a page, and so end in the first page of their
 * guards. Kernels index several arrays alike, and a load stalls behind a store whose address has
 * the same low bits: a stencil took up to three times as long without this staggering. */
static uintptr_t take_large(size_t size)
{
    static atomic_uint taken;
    uintptr_t start = map_granules(size), end = start + align_up(size, GRANULE);
    if (!start)
        return 0;
    if (!pages_map(end, HOST_PAGE_BYTES)) {
        storage_give_addresses(start, size);
        return 0;
    }
    /* Huge pages make the first touch several times cheaper. They are only a hint. */
    madvise((void *)start, end + HOST_PAGE_BYTES - start, MADV_HUGEPAGE);
    return start + taken++ * 3 * STORAGE_ALIGNMENT % HOST_PAGE_BYTES;
}

static size_t small_footprint(size_t size)
{
    return align_up(size + redzone_after(size), STORAGE_ALIGNMENT);
}

static void give_small(struct storage_pool *pool, uintptr_t start, size_t size)
{
    /* Guards keep slabs from merging, so a free range of one granule is an empty slab. The last
     * slab stays, so that a loop which allocates and frees makes no system calls. */
    struct range *gap = ranges_give(&pool->free_list, start, small_footprint(size));
    if (gap->size == GRANULE && pool->slabs > 1) {
        storage_give_addresses(gap->start, GRANULE);
        ranges_discard(&pool->free_list, gap);
        pool->slabs--;
    }
}

/* Per process. Under --check=memory, freed storage waits here before it is reused, so that a stale
 * pointer does not lead into a newer allocation. Its whole pages are given back to Linux
 * meanwhile. */
static struct quarantine {
    struct freed_extent {
        struct storage_pool *pool; /* NULL if the place is empty */
        uintptr_t start;
        size_t size;
    } extents[1024];
    size_t next;
} quarantine;

static void release_extent(struct freed_extent *extent)
{
    if (!extent->pool)
        return;
    if (extent->size > LARGEST_SMALL_SIZE)
        storage_give_addresses(extent->start, extent->size);
    else
        give_small(extent->pool, extent->start, extent->size);
    extent->pool = NULL;
}

static void quarantine_extent(struct freed_extent extent)
{
    uintptr_t first = align_up(extent.start, HOST_PAGE_BYTES);
    uintptr_t end = (extent.start + extent.size) / HOST_PAGE_BYTES * HOST_PAGE_BYTES;
    if (extent.size > LARGEST_SMALL_SIZE) {
        memfd_unshare(extent.start);
        storage_drop_pages(extent.start, extent.size);
    } else if (first < end) {
        madvise((void *)first, end - first, MADV_DONTNEED);
    }
    struct freed_extent *place =
        &quarantine.extents[quarantine.next++ % COUNT_OF(quarantine.extents)];
    release_extent(place);
    *place = extent;
}

/* Under --check=memory the first allocations, which in a small program are all of them, stand well
 * apart, so that an access far past one does not land in the next. That room is never used
 * again. */
static size_t extra_room(void)
{
    enum { ROOMY_ALLOCATIONS = 64, ROOM = 16 << 10 };
    static unsigned given;
    if (!(checks_on & CHECK_MEMORY) || given == ROOMY_ALLOCATIONS)
        return 0;
    given++;
    return ROOM;
}

static uintptr_t take(struct storage_pool *pool, size_t size)
{
    return size <= LARGEST_SMALL_SIZE ? take_small(pool, small_footprint(size) + extra_room())
                                      : take_large(size);
}

uintptr_t storage_take(struct storage_pool *pool, size_t size, bool zeroed)
{
    uintptr_t start = take(pool, size);
    if (!start && quarantine.next) {
        for (size_t i = 0; i < COUNT_OF(quarantine.extents); i++)
            release_extent(&quarantine.extents[i]);
        start = take(pool, size);
    }
    if (start && zeroed && size <= LARGEST_SMALL_SIZE)
        memset((void *)start, 0, size);
    return start;
}

void storage_give(struct storage_pool *pool, uintptr_t start, size_t size)
{
    start = (uintptr_t)backing_of(start);
    if (size > LARGEST_SMALL_SIZE) {
        start -= start % GRANULE;
        if (!pages_unmap(start + align_up(size, GRANULE), HOST_PAGE_BYTES))
            return;
    }
    struct freed_extent extent = {pool, start, size};
    if (checks_on & CHECK_MEMORY)
        quarantine_extent(extent);
    else
        release_extent(&extent);
}
