/* NVML queries for a GPU's memory use, utilisation and processes. Each process emulates its own
 * GPUs, so the answers describe only the calling process. */
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "shim/cuda/nvml/common.h"
#include "shim/device/memory/memory.h"

/* NULL unless this process is using the GPU. */
static const struct device *device_of(nvmlDevice_t handle)
{
    return devices_lost_in_fork() ? NULL : device_of_gpu(gpu_of(handle));
}

static size_t used_bytes(nvmlDevice_t handle)
{
    const struct device *device = device_of(handle);
    return device ? memory_total() - memory_available(device) : 0;
}

nvmlReturn_t ml_nvmlDeviceGetMemoryInfo(nvmlDevice_t handle, nvmlMemory_t *memory)
{
    REQUIRE(is_gpu(handle) && memory);
    size_t total = memory_total(), used = used_bytes(handle);
    *memory = (nvmlMemory_t){.total = total, .free = total - used, .used = used};
    return NVML_SUCCESS;
}

nvmlReturn_t ml_nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t handle, nvmlMemory_v2_t *memory)
{
    nvmlMemory_t plain;
    REQUIRE(memory);
    TRY(ml_nvmlDeviceGetMemoryInfo(handle, &plain));
    if (memory->version != nvmlMemory_v2)
        return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    *memory = (nvmlMemory_v2_t){nvmlMemory_v2, .total = plain.total, .free = plain.free,
                                .used = plain.used};
    return NVML_SUCCESS;
}

/* Reports the running time of the kernels that have ended since the previous call, as a percentage
 * of the time since that call. */
nvmlReturn_t ml_nvmlDeviceGetUtilizationRates(nvmlDevice_t handle, nvmlUtilization_t *rates)
{
    static struct usage_sample {
        _Atomic uint64_t time, busy;
    } samples[MAX_DEVICES];

    REQUIRE(is_gpu(handle) && rates);
    const struct device *device = device_of(handle);
    struct usage_sample *last = &samples[gpu_of(handle)];
    uint64_t now = clock_nanoseconds(), busy = device ? device->busy_nanoseconds : 0;
    uint64_t period = now - atomic_exchange(&last->time, now);
    uint64_t work = busy - atomic_exchange(&last->busy, busy);
    unsigned percent = work < period ? (unsigned)(100 * work / period) : 100;
    *rates = (nvmlUtilization_t){.gpu = percent, .memory = percent};
    return NVML_SUCCESS;
}

/* Lists this process if it holds memory on the GPU. `size` is that of the caller's version of the
 * structure; each version begins with the members of the one before. */
static nvmlReturn_t list_processes(nvmlDevice_t handle, unsigned *count, void *list, size_t size)
{
    enum { NO_INSTANCE = -1 };
    REQUIRE(is_gpu(handle) && count);
    nvmlProcessInfo_t self = {(unsigned)getpid(), used_bytes(handle), NO_INSTANCE, NO_INSTANCE};
    unsigned capacity = *count;
    *count = self.usedGpuMemory > 0;
    if (*count > capacity)
        return NVML_ERROR_INSUFFICIENT_SIZE;
    REQUIRE(list || !*count);
    if (*count)
        memcpy(list, &self, size);
    return NVML_SUCCESS;
}

nvmlReturn_t ml_nvmlDeviceGetComputeRunningProcesses(nvmlDevice_t handle, unsigned *count,
                                                     nvmlProcessInfo_v1_t *list)
{
    return list_processes(handle, count, list, sizeof *list);
}

nvmlReturn_t ml_nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t handle, unsigned *count,
                                                        nvmlProcessInfo_t *list)
{
    return list_processes(handle, count, list, sizeof *list);
}

nvmlReturn_t ml_nvmlDeviceGetGraphicsRunningProcesses_v3(nvmlDevice_t handle, unsigned *count,
                                                         nvmlProcessInfo_t *list UNUSED)
{
    REQUIRE(is_gpu(handle) && count);
    *count = 0; /* an emulated GPU runs no graphics, and no MPS, whose queries come here too */
    return NVML_SUCCESS;
}

nvmlReturn_t ml_nvmlDeviceGetGraphicsRunningProcesses(nvmlDevice_t handle, unsigned *count,
                                                      nvmlProcessInfo_v1_t *list UNUSED)
{
    return ml_nvmlDeviceGetGraphicsRunningProcesses_v3(handle, count, NULL);
}

/* Gives the first word of the process's command line, cut to fit. */
nvmlReturn_t ml_nvmlSystemGetProcessName(unsigned process, char *name, unsigned capacity)
{
    char path[sizeof "/proc/4294967295/cmdline"];
    REQUIRE(name && capacity > 0);
    snprintf(path, sizeof path, "/proc/%u/cmdline", process);
    FILE *file = fopen(path, "re");
    if (!file)
        return errno == ENOENT ? NVML_ERROR_NOT_FOUND : NVML_ERROR_NO_PERMISSION;
    name[fread(name, 1, capacity - 1, file)] = '\0';
    fclose(file);
    return NVML_SUCCESS;
}
