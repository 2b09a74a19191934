/* Runtime calls that report versions, and that choose, configure, synchronise and reset devices. */
#include "base/driver_version.h"
#include "shim/cuda/runtime/common.h"
#include "shim/device/context.h"
#include "shim/device/enter.h"
#include "shim/device/graph/capture.h"
#include "shim/device/lifecycle/context_lifetime.h"
#include "shim/device/memory_api/limits.h"
#include "shim/device/memory_api/p2p.h"
#include "shim/device/properties.h"
#include "shim/device/stream/device_sync.h"
#include "shim/device/stream/submit.h"
#include "shim/torch/torch.h"

cudaError_t rt_cudaDriverGetVersion(int *version)
{
    REQUIRE(version);
    *version = DRIVER_CUDA_VERSION;
    return cudaSuccess;
}

cudaError_t rt_cudaRuntimeGetVersion(unsigned own_version, int *version)
{
    REQUIRE(version);
    *version = own_version ? (int)own_version : CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t rt_cudaGetDeviceCount(int *count)
{
    REQUIRE(count);
    enum status status = devices_start();
    *count = status == STATUS_OK ? devices_count() : 0;
    if (status == STATUS_OK)
        torch_install_bridge();
    return result_of(status);
}

cudaError_t rt_cudaGetDevice(int *ordinal)
{
    struct device *device;
    REQUIRE(ordinal);
    TRY(device_current(&device));
    *ordinal = device->ordinal;
    return cudaSuccess;
}

cudaError_t rt_cudaSetDevice(int ordinal)
{
    struct device *device;
    TRY(device_get(ordinal, &device));
    context_choose_implicitly(device);
    return cudaSuccess;
}

/* Every device is usable, so the first in the list becomes the default. */
cudaError_t rt_cudaSetValidDevices(int *ordinals, int count)
{
    struct device *device;
    TRY(devices_start());
    REQUIRE(count >= 0 && count <= devices_count() && (ordinals || !count));
    for (int i = 0; i < count; i++)
        TRY(device_get(ordinals[i], &device));
    return result_of(device_set_default(count ? ordinals[0] : 0));
}

cudaError_t rt_cudaChooseDevice(int *ordinal, const struct cudaDeviceProp *wanted)
{
    REQUIRE(ordinal && wanted);
    TRY(devices_start());
    *ordinal = 0; /* all devices have the same properties */
    return cudaSuccess;
}

static cudaError_t set_flags(struct device *device, unsigned flags)
{
    unsigned schedule = flags & cudaDeviceScheduleMask;
    REQUIRE(only_flags(flags, cudaDeviceMask) && __builtin_popcount(schedule) <= 1);
    device->flags = flags;
    return cudaSuccess;
}

cudaError_t rt_cudaInitDevice(int ordinal, unsigned device_flags, unsigned flags)
{
    struct device *device;
    TRY(device_get(ordinal, &device));
    REQUIRE(only_flags(flags, cudaInitDeviceFlagsAreValid));
    context_use_implicitly(device);
    return flags ? set_flags(device, device_flags) : cudaSuccess;
}

cudaError_t rt_cudaSetDeviceFlags(unsigned flags)
{
    struct device *device;
    TRY(device_current(&device));
    return set_flags(device, flags);
}

cudaError_t rt_cudaGetDeviceFlags(unsigned *flags)
{
    struct device *device;
    REQUIRE(flags);
    TRY(device_current(&device));
    *flags = device->flags | cudaDeviceMapHost;
    return cudaSuccess;
}

cudaError_t rt_cudaDeviceSynchronize(void)
{
    struct device *device;
    TRY(device_enter(&device));
    TRY(forbid_in_host_function());
    TRY(capture_forbid_on(device));
    return result_of(device_synchronize(device));
}

cudaError_t rt_cudaDeviceReset(void)
{
    struct device *device;
    TRY(device_current(&device));
    if (device_sticky_error(device))
        rt_cudaGetLastError(); /* the reset clears the fault from the last error too */
    context_reset_primary(device);
    return cudaSuccess;
}

cudaError_t rt_cudaDeviceGetLimit(size_t *value, enum cudaLimit limit)
{
    struct device *device;
    REQUIRE(value);
    TRY(device_enter(&device));
    return result_of(device_limit(device, (enum limit)limit, value));
}

cudaError_t rt_cudaDeviceSetLimit(enum cudaLimit limit, size_t value)
{
    struct device *device;
    TRY(device_enter(&device));
    return result_of(device_set_limit(device, (enum limit)limit, value));
}

cudaError_t rt_cudaDeviceGetCacheConfig(enum cudaFuncCache *config)
{
    struct device *device;
    REQUIRE(config);
    TRY(device_enter(&device));
    *config = device->cache_config;
    return cudaSuccess;
}

cudaError_t rt_cudaDeviceSetCacheConfig(enum cudaFuncCache config)
{
    struct device *device;
    REQUIRE(config <= cudaFuncCachePreferEqual);
    TRY(device_enter(&device));
    device->cache_config = config;
    return cudaSuccess;
}

/* Every GPU since Maxwell has four-byte banks, whatever it is asked for. */
cudaError_t rt_cudaDeviceGetSharedMemConfig(enum cudaSharedMemConfig *config)
{
    struct device *device;
    REQUIRE(config);
    TRY(device_enter(&device));
    *config = cudaSharedMemBankSizeFourByte;
    return cudaSuccess;
}

cudaError_t rt_cudaDeviceSetSharedMemConfig(enum cudaSharedMemConfig config)
{
    struct device *device;
    REQUIRE(config <= cudaSharedMemBankSizeEightByte);
    return result_of(device_enter(&device));
}

cudaError_t rt_cudaDeviceGetStreamPriorityRange(int *least, int *greatest)
{
    TRY(devices_start());
    if (least)
        *least = LEAST_STREAM_PRIORITY;
    if (greatest)
        *greatest = GREATEST_STREAM_PRIORITY;
    return cudaSuccess;
}

/* All that is done for a call on something that the device lacks, such as a persisting L2 cache or
 * an attached profiler. Such calls also succeed on a GPU that lacks it. */
static cudaError_t check_device(void)
{
    struct device *device;
    return result_of(device_enter(&device));
}

cudaError_t rt_cudaCtxResetPersistingL2Cache(void)
{
    return check_device();
}

cudaError_t rt_cudaDeviceFlushGPUDirectRDMAWrites(enum cudaFlushGPUDirectRDMAWritesTarget target,
                                                  enum cudaFlushGPUDirectRDMAWritesScope scope)
{
    TRY(check_device());
    return result_of(p2p_flush_remote_writes(target, scope));
}

cudaError_t rt_cudaProfilerStart(void)
{
    return check_device();
}

cudaError_t rt_cudaProfilerStop(void)
{
    return check_device();
}
