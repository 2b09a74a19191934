/* Creates the state that thread blocks run in, prepares it for a launch (parameters, special
 * registers, stacks), and caches it between launches. */
#include <string.h>

#include "arch/host.h"
#include "base/threads/lock.h"
#include "base/threads/thread_pool.h"
#include "engine/interp/block.h"

static struct mutex lock = MUTEX(LOCK_LEAF);
static struct thread_block *spare_blocks;
static unsigned spare_count;

static void destroy(struct thread_block *block)
{
    shared_destroy(block);
    slot_give(ZONE_LOCAL, block->local_slot);
    slot_give(ZONE_PARAMS, (uintptr_t)block->params.bytes);
    for (unsigned i = 0; i < MAX_WARPS; i++) {
        free(block->files[i].banks[BANK_32].bytes);
        free(block->files[i].banks[BANK_64].bytes);
    }
    free(block->invariants.bytes);
    free(block->tensor_memory);
    free(block->text.bytes);
    free(block->jit_state.bytes);
    free(block);
}

static struct thread_block *create(void)
{
    struct thread_block *block = memset(xalloc_aligned(sizeof *block), 0, sizeof *block);
    for (unsigned i = 0; i < MAX_WARPS; i++) {
        block->warps[i].block = block;
        block->warps[i].index = i;
        block->warps[i].banks[BANK_WARP] = (char *)block->ids[i] - BANK_WARP;
    }
    block->params = (struct byte_buffer){(char *)slot_take(ZONE_PARAMS), PARAMS_SLOT_BYTES};
    block->special[SPECIAL_LOCAL_WINDOW] = slot_unused(ZONE_LOCAL);
    if (block->params.bytes)
        return block;
    destroy(block);
    return NULL;
}

static void number_threads(struct thread_block *block, struct extent shape)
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

static bool make_stacks(struct thread_block *block, const struct launch *launch)
{
    /* Recursion gets twice the launch's stack limit, because inlining makes our frames larger than
     * a GPU's. */
    const struct ir_kernel *ir = block->code->ir;
    uint64_t stack =
        ir->stack_bytes + (ir->stack_unbounded ? 2 * (uint64_t)launch->stack_bytes : 0);
    stack = align_up(stack, ir->frame_alignment);
    uint64_t area =
        ir->uses_alloca ? align_up(launch->stack_bytes, FRAME_ALIGNMENT) + FRAME_ALIGNMENT : 0;
    uint64_t bytes = align_up((stack + area) * block->thread_count, HOST_PAGE_BYTES);
    block->special[SPECIAL_STACK_SIZE] = stack;
    block->special[SPECIAL_ALLOCA_START] = stack * block->thread_count;
    block->special[SPECIAL_ALLOCA_SIZE] = area;
    if (bytes <= block->local_bytes)
        return true;
    /* Only half of the window can be used, since compiled code takes offsets in the second half as
     * negative. */
    block->local_bytes = 0;
    block->local_slot = block->local_slot ?: slot_take(ZONE_LOCAL);
    if (!block->local_slot || bytes > LOCAL_WINDOW_BYTES / 2 ||
        !pages_map(block->local_slot, bytes))
        return false;
    block->special[SPECIAL_LOCAL_WINDOW] = block->local_slot;
    block->local_bytes = bytes;
    return true;
}

static void set_specials(struct thread_block *block, const struct launch *launch)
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
    special[SPECIAL_GRID_ID] = launch->grid_id;
    special[SPECIAL_PARAMS] = (uintptr_t)block->params.bytes;
    for (size_t i = 0; i < COUNT_OF(launch->environment); i++)
        special[SPECIAL_ENVREG_0 + i] = launch->environment[i];
}

struct thread_block *block_acquire(const struct interp_code *code,
                                   const struct program_callbacks *callbacks,
                                   const struct launch *launch, uint32_t param_bytes)
{
    mutex_lock(&lock);
    struct thread_block *block = spare_blocks;
    if (block) {
        spare_blocks = block->next;
        spare_count--;
    }
    mutex_unlock(&lock);
    if (!block && !(block = create()))
        return NULL;

    block->code = code;
    block->callbacks = callbacks;
    block->launch_context = launch->context;
    static const _Atomic unsigned never;
    block->expired = launch->expired ? launch->expired : &never;
    block->symbols = code->ir->symbols.items;
    block->interpreted_this_launch = block->in_compiled_code = false;
    address_map_prepare(&block->address_map, launch);
    if (param_bytes)
        memcpy(block->params.bytes, launch->params, param_bytes);
    number_threads(block, launch->block);
    set_specials(block, launch);
    block->subscriber = code->subscriber;
    NOTIFY_CHECKER(block, acquired, block, launch);
    if (make_stacks(block, launch) && shared_acquire(block))
        return block;
    block_release(block);
    return NULL;
}

void block_release(struct thread_block *block)
{
    NOTIFY_CHECKER(block, released, block);
    shared_release(block);
    mutex_lock(&lock);
    bool keep = spare_count < 2 * thread_pool_size();
    if (keep) {
        block->next = spare_blocks;
        spare_blocks = block;
        spare_count++;
    }
    mutex_unlock(&lock);
    if (!keep)
        destroy(block);
}
