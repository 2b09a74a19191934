/* As on a GPU, memory is mapped in granules of 2 MiB: a large block has granules of its own, and
 * small ones share a slab of one granule. That keeps mappings far fewer than the kernel's limit.
 * An unmapped granule follows each mapping, so that a kernel which runs off the end faults. */
#include "shim/device/storage.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "shim/device/check/hooks.h"
#include "shim/device/check/seal.h"
#include "shim/device/lock.h"
#include "shim/device/sharing.h"

#define GRANULE STORAGE_GRANULE
#define LARGEST_SMALL_BLOCK (GRANULE / 2)
#define PREFERRED_RESERVATION ((size_t)1 << 40)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    _Atomic uintptr_t start; /* these two are read without the lock */
    _Atomic size_t size;
    struct ranges unmapped;
} reservation;

static void *map_inaccessible(uintptr_t address, size_t size)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0);
    return mmap((void *)address, size, PROT_NONE, flags, -1, 0);
}

static bool reserve(void)
{
    size_t size = PREFERRED_RESERVATION;
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur / 2 < size)
        size = limit.rlim_cur / 2; /* the other half is the program's */

    for (; size >= 4 * GRANULE; size /= 2) {
        void *start = map_inaccessible(0, size);
        if (start == MAP_FAILED)
            continue;
        reservation.start = (uintptr_t)start;
        reservation.size = size;
        uintptr_t first = align_up(reservation.start + 1, GRANULE); /* a guard comes first too */
        ranges_give(&reservation.unmapped, first, (size / GRANULE - 1) * GRANULE);
        return true;
    }
    return false;
}

bool storage_covers(uintptr_t address)
{
    size_t size = reservation.size; /* which is written last */
    return address - reservation.start < size;
}

static size_t span_with_guard(size_t size)
{
    return align_up(size, GRANULE) + GRANULE;
}

uintptr_t storage_take_addresses(size_t size)
{
    HOLD(&lock);
    if ((!reservation.size && !reserve()) || size > reservation.size)
        return 0;
    return ranges_take(&reservation.unmapped, span_with_guard(size));
}

bool storage_drop_pages(uintptr_t start, size_t size)
{
    return map_inaccessible(start, align_up(size, GRANULE)) != MAP_FAILED;
}

void storage_give_addresses(uintptr_t start, size_t size)
{
    sharing_end(start);
    seal_remove(start);
    /* Losing the addresses is better than handing them out dirty. */
    if (!storage_drop_pages(start, size))
        return;
    HOLD(&lock);
    ranges_give(&reservation.unmapped, start, span_with_guard(size));
}

static uintptr_t map_granules(size_t size)
{
    uintptr_t start = storage_take_addresses(size);
    if (start && mprotect((void *)start, align_up(size, GRANULE), PROT_READ | PROT_WRITE) != 0) {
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
        if (pool->is_sealed)
            seal_add(start, GRANULE);
        ranges_give(&pool->free_list, start + size, GRANULE - size);
    }
    return start;
}

/* Large blocks start at different places in a page, and so end in the first page of their guards.
 * Kernels index several arrays alike, and a load stalls behind a store that has the same low bits:
 * a stencil took up to three times as long without this. */
static uintptr_t take_large(const struct storage_pool *pool, size_t size)
{
    static atomic_uint taken;
    uintptr_t start = map_granules(size), end = start + align_up(size, GRANULE);
    if (!start)
        return 0;
    if (mprotect((void *)end, STORAGE_PAGE, PROT_READ | PROT_WRITE) != 0) {
        storage_give_addresses(start, size);
        return 0;
    }
    /* Huge pages make the first touch several times cheaper. They are only a hint. */
    madvise((void *)start, end + STORAGE_PAGE - start, MADV_HUGEPAGE);
    if (pool->is_sealed)
        seal_add(start, end + STORAGE_PAGE - start);
    return start + taken++ * 3 * STORAGE_ALIGNMENT % STORAGE_PAGE;
}

static size_t small_footprint(size_t size)
{
    return align_up(size + check_gap_after(size), STORAGE_ALIGNMENT);
}

static void give_small(struct storage_pool *pool, uintptr_t start, size_t size)
{
    /* Guards keep slabs from merging. The last one stays, so that a loop which allocates and
     * frees makes no system calls. */
    struct range *gap = ranges_give(&pool->free_list, start, small_footprint(size));
    if (gap->size == GRANULE && pool->slabs > 1) {
        storage_give_addresses(gap->start, GRANULE);
        ranges_discard(&pool->free_list, gap);
        pool->slabs--;
    }
}

/* Under --check=memory a freed block waits here, so that a stale pointer does not lead into its
 * successor. It gives up its whole pages meanwhile. */
static struct {
    struct held_block {
        struct storage_pool *pool; /* NULL for none */
        uintptr_t start;
        size_t size;
    } blocks[1024];
    size_t next;
} quarantine;

static void let_out(struct held_block *block)
{
    if (!block->pool)
        return;
    if (block->size > LARGEST_SMALL_BLOCK)
        storage_give_addresses(block->start, block->size);
    else
        give_small(block->pool, block->start, block->size);
    block->pool = NULL;
}

static void hold_back(struct held_block block)
{
    uintptr_t first = align_up(block.start, STORAGE_PAGE);
    uintptr_t end = (block.start + block.size) / STORAGE_PAGE * STORAGE_PAGE;
    if (block.size > LARGEST_SMALL_BLOCK) {
        sharing_end(block.start);
        storage_drop_pages(block.start, block.size);
    } else if (first < end) {
        madvise((void *)first, end - first, MADV_DONTNEED);
    }
    struct held_block *place = &quarantine.blocks[quarantine.next++ % COUNT_OF(quarantine.blocks)];
    let_out(place);
    *place = block;
}

/* Under --check=memory the first blocks, which in a small program are all, stand well apart, so
 * that an access far past one does not land in the next. That room is never used again. */
static size_t extra_room(void)
{
    enum { ROOMY_BLOCKS = 64, ROOM = 16 << 10 };
    static unsigned given;
    if (!(checks_on & CHECK_MEMORY) || given == ROOMY_BLOCKS)
        return 0;
    given++;
    return ROOM;
}

static uintptr_t take(struct storage_pool *pool, size_t size)
{
    return size <= LARGEST_SMALL_BLOCK ? take_small(pool, small_footprint(size) + extra_room())
                                       : take_large(pool, size);
}

uintptr_t storage_take(struct storage_pool *pool, size_t size, bool zeroed)
{
    uintptr_t start = take(pool, size);
    if (!start && quarantine.next) {
        for (size_t i = 0; i < COUNT_OF(quarantine.blocks); i++)
            let_out(&quarantine.blocks[i]);
        start = take(pool, size);
    }
    if (start && zeroed && size <= LARGEST_SMALL_BLOCK)
        memset((void *)start, 0, size);
    return start;
}

void storage_give(struct storage_pool *pool, uintptr_t start, size_t size)
{
    if (size > LARGEST_SMALL_BLOCK) {
        start -= start % GRANULE;
        seal_remove(start);
        if (map_inaccessible(start + align_up(size, GRANULE), STORAGE_PAGE) == MAP_FAILED)
            return;
    }
    struct held_block block = {pool, start, size};
    if (checks_on & CHECK_MEMORY)
        hold_back(block);
    else
        let_out(&block);
}
