/* The memory that blocks run in. It is kept between launches. */
#include <pthread.h>
#include <string.h>

#include "base/pool.h"
#include "engine/interp/block.h"

/* A GPU hands out shared memory in units, and its test of the bound is coarser still: GROMACS reads
 * 128 bytes past the end. The slack also keeps the inactive lanes of most vector accesses off the
 * closed page, where they would cost a thousand cycles. */
enum { SHARED_UNIT = 128, SHARED_SLACK = 256, PAGE_BYTES = 4096 };

#define SHARED_PAGES_BYTES align_up(MAX_SHARED_BYTES, PAGE_BYTES)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct block *spare_blocks;
static unsigned spare_count;

/* The window is placed so that the launch's shared memory ends where the open pages do. An access
 * beyond it then faults, at no cost to the others. */
static uint64_t shared_window(const struct block *block, uint64_t slot)
{
    const struct ir_kernel *ir = block->code->ir;
    uint64_t dynamic = block->special[SPECIAL_DYNAMIC_SHARED_SIZE];
    uint64_t bytes = dynamic ? ir->dynamic_shared_offset + dynamic : ir->shared_bytes;
    bytes = bytes ? align_up(bytes + SHARED_SLACK, MAX(ir->shared_alignment, (uint32_t)SHARED_UNIT))
                  : 0;
    return slot + SHARED_PAGES_BYTES - MIN(bytes, SHARED_PAGES_BYTES);
}

/* The pages that hold the reserved bytes, which few kernels use. */
static struct interval reserved_pages(const struct block *block, uint64_t slot)
{
    uint64_t start = shared_window(block, slot) + MAX_SHARED_BYTES;
    uint64_t first = start / PAGE_BYTES * PAGE_BYTES;
    return (struct interval){first, align_up(start + RESERVED_SHARED_BYTES, PAGE_BYTES) - first};
}

static bool open_reserved(const struct block *block, uint64_t slot)
{
    struct interval pages = reserved_pages(block, slot);
    return !block->code->ir->uses_reserved_shared || pages_open(pages.start, pages.size);
}

uint64_t block_open_shared(const struct block *block, uint64_t slot)
{
    return pages_open(slot, SHARED_PAGES_BYTES) && open_reserved(block, slot)
               ? shared_window(block, slot)
               : 0;
}

static void destroy(struct block *block)
{
    slot_give(ZONE_SHARED, block->shared_slot);
    slot_give(ZONE_LOCAL, block->local_slot);
    slot_give(ZONE_PARAMS, (uintptr_t)block->params.bytes);
    for (unsigned i = 0; i < MAX_WARPS; i++) {
        free(block->files[i].banks[BANK_32].bytes);
        free(block->files[i].banks[BANK_64].bytes);
    }
    free(block->invariants.bytes);
    free(block->text.bytes);
    free(block->workspace.bytes);
    free(block);
}

static struct block *create(void)
{
    struct block *block = memset(xalloc_aligned(sizeof *block), 0, sizeof *block);
    for (unsigned i = 0; i < MAX_WARPS; i++) {
        block->warps[i].block = block;
        block->warps[i].index = i;
        block->warps[i].banks[BANK_WARP] = (char *)block->ids[i] - BANK_WARP;
    }
    block->shared_slot = slot_take(ZONE_SHARED);
    block->params = (struct buffer){(char *)slot_take(ZONE_PARAMS), PARAMS_SLOT_BYTES};
    block->special[SPECIAL_LOCAL_WINDOW] = slot_unused(ZONE_LOCAL);
    if (block->shared_slot && block->params.bytes &&
        pages_open(block->shared_slot, SHARED_PAGES_BYTES))
        return block;
    destroy(block);
    return NULL;
}

static void number_threads(struct block *block, struct extent shape)
{
    if (memcmp(&shape, &block->shape, sizeof shape) == 0)
        return;
    block->shape = shape;
    block->thread_count = shape.x * shape.y * shape.z;
    struct extent id = {0, 0, 0};
    for (uint32_t thread = 0; thread < align_up(block->thread_count, WARP_SIZE); thread++) {
        uint32_t(*rows)[WARP_SIZE] = block->ids[thread / WARP_SIZE];
        rows[SPECIAL_TID_X][thread % WARP_SIZE] = id.x;
        rows[SPECIAL_TID_Y][thread % WARP_SIZE] = id.y;
        rows[SPECIAL_TID_Z][thread % WARP_SIZE] = id.z;
        rows[SPECIAL_WARP][thread % WARP_SIZE] = thread / WARP_SIZE;
        extent_advance(&id, shape);
    }
}

static bool make_stacks(struct block *block, const struct launch *launch)
{
    /* Twice the limit, because inlining makes our frames larger than a GPU's. */
    const struct ir_kernel *ir = block->code->ir;
    uint64_t stack =
        ir->stack_bytes + (ir->stack_unbounded ? 2 * (uint64_t)launch->stack_bytes : 0);
    stack = align_up(stack, ir->frame_alignment);
    uint64_t area =
        ir->uses_alloca ? align_up(launch->stack_bytes, FRAME_ALIGNMENT) + FRAME_ALIGNMENT : 0;
    uint64_t bytes = align_up((stack + area) * block->thread_count, PAGE_BYTES);
    block->special[SPECIAL_STACK_SIZE] = stack;
    block->special[SPECIAL_ALLOCA_START] = stack * block->thread_count;
    block->special[SPECIAL_ALLOCA_SIZE] = area;
    if (bytes <= block->local_bytes)
        return true;
    /* Compiled code takes the offsets of the window's second half as negative. */
    block->local_bytes = 0;
    block->local_slot = block->local_slot ?: slot_take(ZONE_LOCAL);
    if (!block->local_slot || bytes > LOCAL_WINDOW_BYTES / 2 ||
        !pages_open(block->local_slot, bytes))
        return false;
    block->special[SPECIAL_LOCAL_WINDOW] = block->local_slot;
    block->local_bytes = bytes;
    return true;
}

static void set_specials(struct block *block, const struct launch *launch)
{
    uint64_t *special = block->special;
    special[SPECIAL_NTID_X] = launch->block.x;
    special[SPECIAL_NTID_Y] = launch->block.y;
    special[SPECIAL_NTID_Z] = launch->block.z;
    special[SPECIAL_NCTAID_X] = launch->grid.x;
    special[SPECIAL_NCTAID_Y] = launch->grid.y;
    special[SPECIAL_NCTAID_Z] = launch->grid.z;
    special[SPECIAL_CLUSTER_X] = MAX(launch->cluster.x, 1U);
    special[SPECIAL_CLUSTER_Y] = MAX(launch->cluster.y, 1U);
    special[SPECIAL_CLUSTER_Z] = MAX(launch->cluster.z, 1U);
    special[SPECIAL_EXPLICIT_CLUSTER] = launch->cluster.x != 0;
    special[SPECIAL_NSMID] = MAX(launch->multiprocessors, 1U);
    special[SPECIAL_DYNAMIC_SHARED_OFFSET] = block->code->ir->dynamic_shared_offset;
    special[SPECIAL_DYNAMIC_SHARED_SIZE] = launch->dynamic_shared_bytes;
    special[SPECIAL_SHARED_WINDOW] = shared_window(block, block->shared_slot);
    special[SPECIAL_GRID_ID] = launch->grid_id;
    special[SPECIAL_PARAMS] = (uintptr_t)block->params.bytes;
    for (size_t i = 0; i < COUNT_OF(launch->environment); i++)
        special[SPECIAL_ENVREG_0 + i] = launch->environment[i];
}

struct block *block_acquire(const struct code *code, const struct program_host *host,
                            const struct launch *launch, uint32_t param_bytes)
{
    pthread_mutex_lock(&lock);
    struct block *block = spare_blocks;
    if (block) {
        spare_blocks = block->next;
        spare_count--;
    }
    pthread_mutex_unlock(&lock);
    if (!block && !(block = create()))
        return NULL;

    block->code = code;
    block->host = host;
    block->launch_context = launch->context;
    static const _Atomic unsigned never;
    block->expired = launch->expired ? launch->expired : &never;
    block->symbols = code->ir->symbols.items;
    block->interpreted_this_launch = false;
    if (block->spare_file_count != MAX_WARPS) /* it is new, or was left in the middle */
        for (block->spare_file_count = 0; block->spare_file_count < MAX_WARPS;
             block->spare_file_count++)
            block->spare_files[block->spare_file_count] = &block->files[block->spare_file_count];
    reach_prepare(&block->reach, launch);
    if (param_bytes)
        memcpy(block->params.bytes, launch->params, param_bytes);
    number_threads(block, launch->block);
    set_specials(block, launch);
    block->subscriber = code->subscriber;
    NOTIFY(block, acquired, block, launch);
    if (make_stacks(block, launch) && open_reserved(block, block->shared_slot))
        return block;
    block_release(block);
    return NULL;
}

void block_release(struct block *block)
{
    NOTIFY(block, released, block);
    if (block->code->ir->uses_reserved_shared) {
        struct interval pages = reserved_pages(block, block->shared_slot);
        pages_close(pages.start, pages.size);
    }
    pthread_mutex_lock(&lock);
    bool keep = spare_count < 2 * pool_thread_count();
    if (keep) {
        block->next = spare_blocks;
        spare_blocks = block;
        spare_count++;
    }
    pthread_mutex_unlock(&lock);
    if (!keep)
        destroy(block);
}
