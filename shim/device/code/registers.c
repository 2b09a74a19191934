/* Takes a kernel's register count from its binary, from ptxas or from the engine's estimate,
 * whichever is needed and can be had. From the count follow how many warps fit a multiprocessor and
 * how many threads a block may have. */
#include "shim/device/code/registers.h"

#include "base/threads/lock.h"
#include "shim/device/code/ptxas.h"
#include "shim/device/properties.h"

/* With up to 64 registers, any block fits. Running ptxas is slow, so it is not asked about a kernel
 * whose count for another GPU, or whose estimate, is at most these. */
enum { SAFE_ON_OTHER_GPU = 56, SAFE_ESTIMATE = 40 };

enum {
    PARTITIONS = 4,      /* a multiprocessor has this many, and a warp's registers lie in one */
    REGISTER_UNIT = 256, /* a warp gets its registers in multiples of this */
    THREAD_REGISTER_UNIT = REGISTER_UNIT / WARP_SIZE,
};

static atomic_bool has_jit_limit;

void registers_note_jit_limit(void)
{
    has_jit_limit = true;
}

uint32_t registers_max_warps(uint32_t registers)
{
    uint32_t warp_registers = align_up(MAX(registers, 1) * WARP_SIZE, REGISTER_UNIT);
    return MULTIPROCESSOR_REGISTERS / PARTITIONS / warp_registers * PARTITIONS;
}

uint32_t registers_estimate(const struct kernel_info *info)
{
    uint32_t threads = (uint32_t)align_up(MAX(info->max_threads, 1), PARTITIONS * WARP_SIZE);
    return MIN(info->registers,
               MULTIPROCESSOR_REGISTERS / threads / THREAD_REGISTER_UNIT * THREAD_REGISTER_UNIT);
}

static uint32_t find_count(const struct loaded_kernel *kernel)
{
    /* ptxas makes a kernel fit the bounds that it declares. */
    const struct kernel_info *info = kernel->info;
    if (info->max_threads < MAX_BLOCK_THREADS)
        return registers_estimate(info);

    const struct register_counts *counts = loaded_module_register_counts(kernel->module);
    uint32_t recorded = register_count_of(counts, info->name), reported = 0;
    bool is_in_doubt = recorded ? !counts->are_for_device && recorded > SAFE_ON_OTHER_GPU
                                : info->registers > SAFE_ESTIMATE;
    const char *ptx = loaded_module_only_ptx(kernel->module);
    if (is_in_doubt && ptx && !counts->has_jit_limit && !has_jit_limit)
        reported = ptxas_count_registers(ptx, info->name, compute_capability());
    return reported ?: recorded ?: registers_estimate(info);
}

uint32_t kernel_registers(const struct loaded_kernel *kernel)
{
    /* The field is only a cache, and two threads that race to fill it find the same value. */
    _Atomic uint32_t *known = (_Atomic uint32_t *)&kernel->registers;
    return *known ?: (*known = find_count(kernel));
}

uint32_t kernel_max_threads(const struct loaded_kernel *kernel)
{
    return MIN(kernel->info->max_threads,
               registers_max_warps(kernel_registers(kernel)) * WARP_SIZE);
}
