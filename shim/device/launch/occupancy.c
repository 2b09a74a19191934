/* Computes occupancy from a multiprocessor's limits on threads, blocks, registers and shared
 * memory. */
#include "shim/device/launch/occupancy.h"

#include "shim/device/code/registers.h"
#include "shim/device/properties.h"

/* A block gets shared memory in multiples of this many bytes. */
static uint32_t shared_unit(void)
{
    return compute_capability() >= AMPERE_CAPABILITY ? 128 : 256;
}

static uint32_t shared_bytes_of_block(const struct loaded_kernel *kernel, size_t dynamic_bytes)
{
    size_t reserved = multiprocessor()->reserved_shared_bytes;
    return align_up(kernel->info->shared_bytes + dynamic_bytes + reserved, shared_unit());
}

/* The smallest size that a multiprocessor's shared memory can be configured to that holds this many
 * bytes. */
static uint32_t carveout_for(uint32_t bytes)
{
    static const uint32_t kilobytes[] = {8, 16, 32, 64, 100, 132, 164, 196};
    uint32_t least = compute_capability() == TURING_CAPABILITY ? 32 << 10 : 0;
    uint32_t most = multiprocessor()->shared_bytes;
    for (size_t i = 0; i < COUNT_OF(kilobytes); i++)
        if (kilobytes[i] << 10 >= MAX(bytes, least))
            return MIN(kilobytes[i] << 10, most);
    return most;
}

/* The kernel's carveout overrides its cache configuration, which overrides the device's. */
static uint32_t preferred_shared_bytes(const struct loaded_kernel *kernel)
{
    /* By cache configuration: no preference, prefer shared memory, prefer L1, and equal shares. */
    static const int percent_of_config[] = {100, 100, 0, 50};
    int percent = kernel->shared_carveout;
    if (percent < 0)
        percent = percent_of_config[kernel->cache_config ?: (int)kernel->device->cache_config];
    if (compute_capability() < CARVEOUT_CAPABILITY)
        percent = 100;
    return carveout_for((uint32_t)percent * multiprocessor()->shared_bytes / 100);
}

uint32_t occupancy_blocks(const struct loaded_kernel *kernel, uint32_t threads,
                          size_t dynamic_shared_bytes)
{
    uint32_t blocks =
        occupancy_blocks_with(kernel, kernel_registers(kernel), threads, dynamic_shared_bytes);
    uint32_t shared = shared_bytes_of_block(kernel, dynamic_shared_bytes);
    if (!blocks || !shared)
        return blocks;
    /* A preferred size is raised as far as one block needs. */
    uint32_t preferred = preferred_shared_bytes(kernel);
    return MIN(blocks, (preferred >= shared ? preferred : carveout_for(shared)) / shared);
}

uint32_t occupancy_blocks_with(const struct loaded_kernel *kernel, uint32_t registers,
                               uint32_t threads, size_t dynamic_shared_bytes)
{
    if (threads > kernel->info->max_threads ||
        dynamic_shared_bytes > kernel->max_dynamic_shared_bytes)
        return 0;
    const struct multiprocessor *sm = multiprocessor();

    uint32_t warps = MIN(registers_max_warps(registers), sm->threads / WARP_SIZE);
    uint32_t blocks = warps / ((threads + WARP_SIZE - 1) / WARP_SIZE);

    uint32_t shared = shared_bytes_of_block(kernel, dynamic_shared_bytes);
    if (shared)
        blocks = MIN(blocks, sm->shared_bytes / shared);
    return MIN(blocks, sm->blocks);
}

enum status occupancy_shared_bytes(const struct loaded_kernel *kernel, uint32_t threads,
                                   uint32_t blocks, size_t *dynamic_shared_bytes)
{
    if (occupancy_blocks(kernel, threads, 0) < blocks)
        return STATUS_INVALID_VALUE;
    const struct multiprocessor *sm = multiprocessor();
    uint32_t whole = blocks == 1 ? sm->shared_bytes : preferred_shared_bytes(kernel);
    uint32_t share = whole / blocks / shared_unit() * shared_unit();
    uint32_t spare = share - sm->reserved_shared_bytes - kernel->info->shared_bytes;
    *dynamic_shared_bytes = MIN(spare, kernel->max_dynamic_shared_bytes);
    return STATUS_OK;
}
