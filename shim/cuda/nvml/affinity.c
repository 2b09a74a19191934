/* NVML calls on where a GPU is in the machine. Each is on a board of its own, and is equally near
 * to every other GPU and to every processor. The host counts as one NUMA node, as it does in CUDA's
 * attributes. */
#include <limits.h>
#include <unistd.h>

#include "shim/cuda/nvml/common.h"

/* Sets the first `count` bits of a set of `words` words, and clears the rest. */
static nvmlReturn_t fill_set(nvmlDevice_t handle, unsigned words, unsigned long *set, size_t count)
{
    REQUIRE(is_gpu(handle) && words > 0 && set);
    memset(set, 0, words * sizeof *set);
    for (size_t bit = 0; bit < count && bit / LONG_BIT < words; bit++)
        set[bit / LONG_BIT] |= 1ul << bit % LONG_BIT;
    return NVML_SUCCESS;
}

static size_t processor_count(void)
{
    return (size_t)sysconf(_SC_NPROCESSORS_CONF);
}

nvmlReturn_t ml_nvmlDeviceGetCpuAffinity(nvmlDevice_t handle, unsigned words, unsigned long *set)
{
    return fill_set(handle, words, set, processor_count());
}

nvmlReturn_t ml_nvmlDeviceGetCpuAffinityWithinScope(nvmlDevice_t handle, unsigned words,
                                                    unsigned long *set, nvmlAffinityScope_t scope)
{
    REQUIRE(scope <= NVML_AFFINITY_SCOPE_SOCKET);
    return ml_nvmlDeviceGetCpuAffinity(handle, words, set);
}

nvmlReturn_t ml_nvmlDeviceGetMemoryAffinity(nvmlDevice_t handle, unsigned words, unsigned long *set,
                                            nvmlAffinityScope_t scope)
{
    REQUIRE(scope <= NVML_AFFINITY_SCOPE_SOCKET);
    return fill_set(handle, words, set, 1);
}

/* The thread is on the GPU's ideal processors wherever it runs. Clearing the affinity shares this
 * function, since there is nothing to undo. */
nvmlReturn_t ml_nvmlDeviceSetCpuAffinity(nvmlDevice_t handle)
{
    REQUIRE(is_gpu(handle));
    return NVML_SUCCESS;
}

/* Lists the GPUs but `skipped`. A count of 0 asks only how many there are. */
static nvmlReturn_t list_gpus(nvmlDevice_t skipped, unsigned *count, nvmlDevice_t *list)
{
    unsigned capacity = *count, found = 0;
    REQUIRE(list || !capacity);
    for (int gpu = 0; gpu < topology_gpu_count(); gpu++)
        if (handle_of(gpu) != skipped && found++ < capacity)
            list[found - 1] = handle_of(gpu);
    *count = capacity ? MIN(found, capacity) : found;
    return NVML_SUCCESS;
}

nvmlReturn_t ml_nvmlDeviceGetTopologyNearestGpus(nvmlDevice_t handle, nvmlGpuTopologyLevel_t level,
                                                 unsigned *count, nvmlDevice_t *list)
{
    REQUIRE(is_gpu(handle) && count && level <= NVML_TOPOLOGY_SYSTEM);
    if (level >= NVML_TOPOLOGY_HOSTBRIDGE)
        return list_gpus(handle, count, list);
    *count = 0;
    return NVML_SUCCESS;
}

nvmlReturn_t ml_nvmlSystemGetTopologyGpuSet(unsigned processor, unsigned *count, nvmlDevice_t *list)
{
    REQUIRE(processor < processor_count() && count);
    return list_gpus(NULL, count, list);
}

nvmlReturn_t ml_nvmlDeviceOnSameBoard(nvmlDevice_t handle, nvmlDevice_t peer, int *is_same)
{
    REQUIRE(is_gpu(handle) && is_gpu(peer) && is_same);
    *is_same = handle == peer;
    return NVML_SUCCESS;
}
