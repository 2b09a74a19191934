#include "shim/device/occupancy.h"

#include "shim/device/properties.h"
#include "shim/device/registers.h"

enum {
    PARTITIONS = 4,      /* of a multiprocessor; a warp's registers lie in one */
    REGISTER_UNIT = 256, /* a warp's registers are handed out in these */
    SHARED_UNIT = 128,   /* and a block's shared bytes in these */
};

uint32_t occupancy_warps(uint32_t registers)
{
    uint32_t warp_registers = align_up(MAX(registers, 1) * WARP_SIZE, REGISTER_UNIT);
    return MULTIPROCESSOR_REGISTERS / PARTITIONS / warp_registers * PARTITIONS;
}

uint32_t occupancy_blocks(const struct loaded_kernel *kernel, uint32_t threads,
                          size_t dynamic_shared_bytes)
{
    return occupancy_blocks_with(kernel, kernel_registers(kernel), threads, dynamic_shared_bytes);
}

uint32_t occupancy_blocks_with(const struct loaded_kernel *kernel, uint32_t registers,
                               uint32_t threads, size_t dynamic_shared_bytes)
{
    if (threads > kernel->info->max_threads ||
        dynamic_shared_bytes > kernel->max_dynamic_shared_bytes)
        return 0;
    const struct multiprocessor *sm = multiprocessor();

    uint32_t warps = MIN(occupancy_warps(registers), sm->threads / WARP_SIZE);
    uint32_t blocks = warps / ((threads + WARP_SIZE - 1) / WARP_SIZE);

    uint32_t shared = align_up(
        kernel->info->shared_bytes + dynamic_shared_bytes + sm->reserved_shared_bytes, SHARED_UNIT);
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
    uint32_t share = sm->shared_bytes / blocks / SHARED_UNIT * SHARED_UNIT;
    uint32_t spare = share - sm->reserved_shared_bytes - kernel->info->shared_bytes;
    *dynamic_shared_bytes = MIN(spare, kernel->max_dynamic_shared_bytes);
    return STATUS_OK;
}
