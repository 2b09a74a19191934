/* Maps a block's shared memory. The shared window is placed so that the launch's bytes end where
 * the mapped pages do, so an access beyond them faults without any bounds check. */
#include "arch/host.h"
#include "engine/interp/block.h"

/* A GPU allocates shared memory in units, and its bounds check is coarser still: GROMACS reads 128
 * bytes past the end. The slack also keeps the inactive lanes of most vector accesses off the
 * unmapped page, where they would cost a thousand cycles. */
enum { UNIT_BYTES = 128, SLACK_BYTES = 256 };

/* On a GPU a generic address has the low bits of the shared one, and kernels align and swizzle by
 * either. The widest swizzle repeats after this many bytes. */
enum { VISIBLE_ALIGNMENT = 1024 };

_Static_assert(MAX_SHARED_BYTES % HOST_PAGE_BYTES == 0 &&
                   MAX_SHARED_BYTES <= HOST_PAGE_BYTES << (SHARED_SIZES - 1),
               "the largest size holds it");

static uint64_t window_bytes(const struct thread_block *block)
{
    const struct ir_kernel *ir = block->code->ir;
    uint64_t dynamic = block->special[SPECIAL_DYNAMIC_SHARED_SIZE];
    uint64_t bytes = dynamic ? ir->dynamic_shared_offset + dynamic : ir->shared_bytes;
    uint64_t alignment = block->code->sees_shared_window
                             ? MAX(ir->shared_alignment, (uint32_t)VISIBLE_ALIGNMENT)
                             : UNIT_BYTES;
    return bytes ? MIN(align_up(bytes + SLACK_BYTES, alignment), (uint64_t)MAX_SHARED_BYTES) : 0;
}

/* Returns a size class. Compiled code can access the mapped pages before a window, so they are kept
 * few. Changing their number would take a system call for each launch, so a block has a slot for
 * each size class. */
static unsigned size_for(uint64_t bytes)
{
    unsigned size = 0;
    while ((uint64_t)HOST_PAGE_BYTES << size < bytes)
        size++;
    return size;
}

static uint64_t open_bytes(unsigned size)
{
    return MIN((uint64_t)HOST_PAGE_BYTES << size, (uint64_t)MAX_SHARED_BYTES);
}

/* The pages that hold the reserved shared memory, which few kernels use. */
static struct interval reserved_pages(uint64_t window)
{
    uint64_t start = window + MAX_SHARED_BYTES, first = start / HOST_PAGE_BYTES * HOST_PAGE_BYTES;
    return (struct interval){first,
                             align_up(start + RESERVED_SHARED_BYTES, HOST_PAGE_BYTES) - first};
}

static bool place_window(struct thread_block *block, uint64_t slot, uint64_t bytes)
{
    uint64_t window = slot + open_bytes(size_for(bytes)) - bytes;
    block->special[SPECIAL_SHARED_WINDOW] = window;
    if (!block->code->ir->uses_reserved_shared)
        return true;
    block->reserved_pages = reserved_pages(window);
    return pages_map(block->reserved_pages.start, block->reserved_pages.size);
}

bool shared_acquire(struct thread_block *block)
{
    uint64_t bytes = window_bytes(block), *slot = &block->shared_slots[size_for(bytes)];
    if (UNLIKELY(!*slot)) {
        uint64_t taken = slot_take(ZONE_SHARED);
        if (!taken || !pages_map(taken, open_bytes(size_for(bytes)))) {
            slot_give(ZONE_SHARED, taken);
            return false;
        }
        *slot = taken;
    }
    return place_window(block, *slot, bytes);
}

bool shared_move(struct thread_block *block, uint64_t place)
{
    uint64_t bytes = window_bytes(block);
    shared_release(block);
    return pages_map(place, open_bytes(size_for(bytes))) && place_window(block, place, bytes);
}

void shared_release(struct thread_block *block)
{
    if (block->reserved_pages.size)
        pages_unmap(block->reserved_pages.start, block->reserved_pages.size);
    block->reserved_pages.size = 0;
}

void shared_destroy(struct thread_block *block)
{
    for (unsigned size = 0; size < SHARED_SIZES; size++)
        slot_give(ZONE_SHARED, block->shared_slots[size]);
}
