/* Chooses the compute capability, and holds the tables of multiprocessor limits and of device
 * attributes. */
#include "shim/device/properties.h"

#include <stdatomic.h>
#include <stdio.h>

#include "base/run/options.h"
#include "engine/engine.h"
#include "engine/texture.h"
#include "shim/device/attribute_numbers.h"
#include "shim/device/topology.h"

enum {
    BASELINE_CAPABILITY = 80,
    CONSTANT_MEMORY_BYTES = 64 << 10,
    L2_CACHE_BYTES = 4 << 20,
    MAX_CUBEMAP_LAYERS = MAX_TEXTURE_LAYERS / CUBE_FACES * CUBE_FACES,
};

/* Flags, numbered as in CUDA. */
enum { FLUSH_WRITES_FROM_HOST = 1, HANDLE_TYPE_FILE_DESCRIPTOR = 1 };

/* Per process, since all the devices are of one model. */
static struct capability_choice {
    unsigned (*needed_by_code)(void);
    _Atomic unsigned fixed; /* 0 until the first use */
} choice;

void compute_capability_set_source(unsigned (*needed_by_code)(void))
{
    choice.needed_by_code = needed_by_code;
}

unsigned compute_capability(void)
{
    if (UNLIKELY(!choice.fixed)) {
        unsigned chosen = options()->arch, unset = 0;
        if (!chosen) {
            unsigned needed = choice.needed_by_code();
            chosen = MAX(needed, BASELINE_CAPABILITY);
        }
        atomic_compare_exchange_strong(&choice.fixed, &unset, chosen);
    }
    return choice.fixed;
}

const struct multiprocessor *multiprocessor(void)
{
    enum { RESERVED = 1024 }; /* shared bytes that the system takes from each block */
    static const struct multiprocessor generations[] = {
        {.since = 0, .threads = 2048, .blocks = 32, .shared_bytes = 96 << 10},
        {.since = 75, .threads = 1024, .blocks = 16, .shared_bytes = 64 << 10},
        {.since = 80, .threads = 2048, .blocks = 32, .shared_bytes = 164 << 10, RESERVED},
        {.since = 86, .threads = 1536, .blocks = 16, .shared_bytes = 100 << 10, RESERVED},
        {.since = 87, .threads = 1536, .blocks = 16, .shared_bytes = 164 << 10, RESERVED},
        {.since = 88, .threads = 1536, .blocks = 16, .shared_bytes = 100 << 10, RESERVED},
        {.since = 89, .threads = 1536, .blocks = 24, .shared_bytes = 100 << 10, RESERVED},
        {.since = 90, .threads = 2048, .blocks = 32, .shared_bytes = 228 << 10, RESERVED},
        {.since = 101, .threads = 1536, .blocks = 24, .shared_bytes = 228 << 10, RESERVED},
        {.since = 103, .threads = 2048, .blocks = 32, .shared_bytes = 228 << 10, RESERVED},
        {.since = 110, .threads = 1536, .blocks = 24, .shared_bytes = 228 << 10, RESERVED},
        {.since = 120, .threads = 1536, .blocks = 24, .shared_bytes = 100 << 10, RESERVED},
    };
    unsigned capability = compute_capability();
    size_t index = COUNT_OF(generations) - 1;
    while (generations[index].since > capability)
        index--;
    return &generations[index];
}

enum status device_attribute(const struct device *device, int attribute, int *value)
{
    if (attribute < 1 || attribute > DEVICE_ATTRIBUTE_LAST)
        return STATUS_INVALID_VALUE;
    const struct multiprocessor *sm = multiprocessor();
    int capability = (int)compute_capability();

    /* An attribute that is left out is 0, which for a feature means that the device lacks it. */
    const int values[DEVICE_ATTRIBUTE_LAST + 1] = {
        /* Identity */
        [DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = capability / 10,
        [DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR] = capability % 10,
        [DEVICE_ATTRIBUTE_PCI_BUS_ID] = gpu_pci_bus(device->gpu),
        [DEVICE_ATTRIBUTE_NUMA_ID] = -1,     /* the device is no NUMA node */
        [DEVICE_ATTRIBUTE_HOST_NUMA_ID] = 0, /* the host has only this node */

        /* Launches */
        [DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = MAX_BLOCK_THREADS,
        [DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X] = MAX_BLOCK_THREADS,
        [DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y] = MAX_BLOCK_THREADS,
        [DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z] = MAX_BLOCK_DEPTH,
        [DEVICE_ATTRIBUTE_MAX_GRID_DIM_X] = MAX_GRID_WIDTH,
        [DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y] = MAX_GRID_HEIGHT,
        [DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z] = MAX_GRID_HEIGHT,
        [DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK] = DEFAULT_BLOCK_SHARED_BYTES,
        [DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN] = (int)max_block_shared_bytes(),
        [DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY] = CONSTANT_MEMORY_BYTES,
        [DEVICE_ATTRIBUTE_WARP_SIZE] = WARP_SIZE,
        [DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK] = MULTIPROCESSOR_REGISTERS,

        /* Multiprocessors */
        [DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = MULTIPROCESSORS,
        [DEVICE_ATTRIBUTE_LOCALITY_DOMAIN_COUNT] = 1,
        [DEVICE_ATTRIBUTE_LOCALITY_DOMAIN_MULTIPROCESSOR_COUNT] = MULTIPROCESSORS,
        [DEVICE_ATTRIBUTE_CLOCK_RATE] = CLOCK_KILOHERTZ,
        [DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR] = (int)sm->threads,
        [DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR] = (int)sm->blocks,
        [DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR] = (int)sm->shared_bytes,
        [DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK] = (int)sm->reserved_shared_bytes,
        [DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR] = MULTIPROCESSOR_REGISTERS,
        [DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO] = 2,

        /* Memory */
        [DEVICE_ATTRIBUTE_MAX_PITCH] = MAX_PITCH,
        [DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE] = CLOCK_KILOHERTZ,
        [DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH] = MEMORY_BUS_BITS,
        [DEVICE_ATTRIBUTE_L2_CACHE_SIZE] = L2_CACHE_BYTES,
        [DEVICE_ATTRIBUTE_MAX_PERSISTING_L2_CACHE_SIZE] = MAX_PERSISTING_L2_BYTES,
        [DEVICE_ATTRIBUTE_MAX_ACCESS_POLICY_WINDOW_SIZE] = MAX_CACHE_WINDOW_BYTES,
        [DEVICE_ATTRIBUTE_TENSOR_MAP_LARGE_TENSOR_MIN_SIZE] = INT32_MAX, /* no size is special */
        [DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT] = 2,
        [DEVICE_ATTRIBUTE_MEM_SYNC_DOMAIN_COUNT] = domain_count(),

        /* Features */
        [DEVICE_ATTRIBUTE_GPU_OVERLAP] = true,
        [DEVICE_ATTRIBUTE_CONCURRENT_KERNELS] = true,
        [DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED] = true,
        [DEVICE_ATTRIBUTE_COMPUTE_PREEMPTION_SUPPORTED] = true,
        [DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH] = true,
        [DEVICE_ATTRIBUTE_CLUSTER_LAUNCH] = capability >= CLUSTER_CAPABILITY,
        [DEVICE_ATTRIBUTE_GLOBAL_L1_CACHE_SUPPORTED] = true,
        [DEVICE_ATTRIBUTE_LOCAL_L1_CACHE_SUPPORTED] = true,
        [DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING] = true,
        [DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY] = true,
        [DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED] = true,
        [DEVICE_ATTRIBUTE_READ_ONLY_HOST_REGISTER_SUPPORTED] = true,
        [DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM] = true,
        [DEVICE_ATTRIBUTE_MANAGED_MEMORY] = true,
        [DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS] = true,
        [DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS] = options()->pageable_access,
        [DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES] =
            options()->pageable_access,
        [DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED] = true,
        [DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED] = true,
        [DEVICE_ATTRIBUTE_HOST_NUMA_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED] = true,
        [DEVICE_ATTRIBUTE_HOST_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED] = true,
        [DEVICE_ATTRIBUTE_GENERIC_COMPRESSION_SUPPORTED] = true, /* it changes nothing */
        [DEVICE_ATTRIBUTE_DEFERRED_MAPPING_CUDA_ARRAY_SUPPORTED] = true,
        [DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_FLUSH_WRITES_OPTIONS] = FLUSH_WRITES_FROM_HOST,
        [DEVICE_ATTRIBUTE_IPC_EVENT_SUPPORTED] = true,
        [DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED] = true,
        [DEVICE_ATTRIBUTE_MEMPOOL_SUPPORTED_HANDLE_TYPES] = HANDLE_TYPE_FILE_DESCRIPTOR,
        [DEVICE_ATTRIBUTE_HOST_NUMA_MEMORY_POOLS_SUPPORTED] = true,
        [DEVICE_ATTRIBUTE_HOST_MEMORY_POOLS_SUPPORTED] = true,
        [DEVICE_ATTRIBUTE_CAN_USE_STREAM_MEM_OPS_V1] = true,
        [DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS_V1] = true,
        [DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR_V1] = true,
        [DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS] = true,
        [DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR] = true,

        /* Textures */
        [DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT] = TEXTURE_ALIGNMENT,
        [DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT] = TEXTURE_PITCH_ALIGNMENT,
        [DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH] = MAX_TEXTURE_WIDTH,
        [DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH] = MAX_TEXTURE_WIDTH,
        [DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT] = MAX_TEXTURE_HEIGHT,
        [DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH] = MAX_VOLUME_SIDE,
        [DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT] = MAX_VOLUME_SIDE,
        [DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH] = MAX_VOLUME_SIDE,
        [DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH_ALTERNATE] = MAX_VOLUME_SIDE / 2,
        [DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT_ALTERNATE] = MAX_VOLUME_SIDE / 2,
        [DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH_ALTERNATE] = MAX_TEXTURE_SIDE,
        [DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_WIDTH] = MAX_TEXTURE_SIDE,
        [DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_LAYERS] = MAX_TEXTURE_LAYERS,
        [DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_WIDTH] = MAX_TEXTURE_SIDE,
        [DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_HEIGHT] = MAX_TEXTURE_SIDE,
        [DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_LAYERS] = MAX_TEXTURE_LAYERS,
        [DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_GATHER_WIDTH] = MAX_TEXTURE_SIDE,
        [DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_GATHER_HEIGHT] = MAX_TEXTURE_SIDE,
        [DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_WIDTH] = MAX_TEXTURE_SIDE,
        [DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_LAYERED_WIDTH] = MAX_TEXTURE_SIDE,
        [DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_LAYERED_LAYERS] = MAX_CUBEMAP_LAYERS,
        [DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH] = MAX_LINEAR_TEXTURE_WIDTH,
        [DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH] = MAX_TEXTURE_WIDTH,
        [DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT] = MAX_PITCHED_TEXTURE_HEIGHT,
        [DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH] = MAX_TEXTURE_PITCH,
        [DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_MIPMAPPED_WIDTH] = MAX_TEXTURE_SIDE,
        [DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_MIPMAPPED_WIDTH] = MAX_TEXTURE_SIDE,
        [DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_MIPMAPPED_HEIGHT] = MAX_TEXTURE_SIDE,

        /* Surfaces */
        [DEVICE_ATTRIBUTE_SURFACE_ALIGNMENT] = TEXTURE_ALIGNMENT,
        [DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_WIDTH] = MAX_TEXTURE_SIDE,
        [DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_WIDTH] = MAX_TEXTURE_WIDTH,
        [DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_HEIGHT] = MAX_TEXTURE_HEIGHT,
        [DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_WIDTH] = MAX_VOLUME_SIDE,
        [DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_HEIGHT] = MAX_VOLUME_SIDE,
        [DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_DEPTH] = MAX_VOLUME_SIDE,
        [DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_LAYERED_WIDTH] = MAX_TEXTURE_SIDE,
        [DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_LAYERED_LAYERS] = MAX_TEXTURE_LAYERS,
        [DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_WIDTH] = MAX_TEXTURE_SIDE,
        [DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_HEIGHT] = MAX_TEXTURE_SIDE,
        [DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_LAYERS] = MAX_TEXTURE_LAYERS,
        [DEVICE_ATTRIBUTE_MAXIMUM_SURFACECUBEMAP_WIDTH] = MAX_TEXTURE_SIDE,
        [DEVICE_ATTRIBUTE_MAXIMUM_SURFACECUBEMAP_LAYERED_WIDTH] = MAX_TEXTURE_SIDE,
        [DEVICE_ATTRIBUTE_MAXIMUM_SURFACECUBEMAP_LAYERED_LAYERS] = MAX_CUBEMAP_LAYERS,
    };
    *value = values[attribute];
    return STATUS_OK;
}

void device_uuid(const struct device *device, char uuid[16])
{
    gpu_uuid(device->gpu, uuid);
}

void device_pci_bus_id(const struct device *device, char *text, size_t capacity)
{
    snprintf(text, capacity, "0000:%02X:00.0", gpu_pci_bus(device->gpu));
}

enum status device_by_pci_bus_id(const char *text, struct device **device)
{
    int gpu;
    TRY(devices_start());
    TRY(gpu_by_pci_bus_id(text, &gpu));
    *device = device_of_gpu(gpu);
    return *device ? STATUS_OK : STATUS_INVALID_DEVICE;
}
