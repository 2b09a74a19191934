#include "shim/device/properties.h"

#include <stdatomic.h>
#include <stdio.h>

#include "base/run/options.h"
#include "engine/engine.h"
#include "shim/device/code/module.h"
#include "shim/device/memory/storage.h"
#include "shim/device/topology.h"

enum { BASELINE_CAPABILITY = 80, LAST_ATTRIBUTE = 147 };

unsigned compute_capability(void)
{
    static _Atomic unsigned fixed;
    if (UNLIKELY(!fixed)) {
        unsigned chosen = options()->arch, unset = 0;
        if (!chosen) {
            unsigned needed = modules_needed_capability();
            chosen = MAX(needed, BASELINE_CAPABILITY);
        }
        atomic_compare_exchange_strong(&fixed, &unset, chosen);
    }
    return fixed;
}

const struct multiprocessor *multiprocessor(void)
{
    static const struct multiprocessor generations[] = {
        {.since = 0, .threads = 2048, .blocks = 32, .shared_bytes = 96 << 10},
        {.since = 75, .threads = 1024, .blocks = 16, .shared_bytes = 64 << 10},
        {.since = 80, .threads = 2048, .blocks = 32, .shared_bytes = 164 << 10, 1024},
        {.since = 86, .threads = 1536, .blocks = 16, .shared_bytes = 100 << 10, 1024},
        {.since = 87, .threads = 1536, .blocks = 16, .shared_bytes = 164 << 10, 1024},
        {.since = 88, .threads = 1536, .blocks = 16, .shared_bytes = 100 << 10, 1024},
        {.since = 89, .threads = 1536, .blocks = 24, .shared_bytes = 100 << 10, 1024},
        {.since = 90, .threads = 2048, .blocks = 32, .shared_bytes = 228 << 10, 1024},
        {.since = 101, .threads = 1536, .blocks = 24, .shared_bytes = 228 << 10, 1024},
        {.since = 103, .threads = 2048, .blocks = 32, .shared_bytes = 228 << 10, 1024},
        {.since = 110, .threads = 1536, .blocks = 24, .shared_bytes = 228 << 10, 1024},
        {.since = 120, .threads = 1536, .blocks = 24, .shared_bytes = 100 << 10, 1024},
    };
    unsigned capability = compute_capability();
    size_t index = COUNT_OF(generations) - 1;
    while (generations[index].since > capability)
        index--;
    return &generations[index];
}

enum status device_attribute(const struct device *device, int attribute, int *value)
{
    if (attribute < 1 || attribute > LAST_ATTRIBUTE)
        return STATUS_INVALID_VALUE;
    const struct multiprocessor *sm = multiprocessor();
    int capability = (int)compute_capability();

    /* A row with several values fills consecutive numbers. What is left out is 0, which for a
     * feature means that the device lacks it. */
    // clang-format off
    const int values[LAST_ATTRIBUTE + 1] = {
        /* Identity */
        [75] = capability / 10, capability % 10,
        [33] = gpu_pci_bus(device->gpu),
        [131] = -1,                             /* NUMA node of the device */
        [134] = 0,                              /* and of its host, which has only that one */

        /* Launches */
        [1] = MAX_BLOCK_THREADS,
        [2] = MAX_BLOCK_THREADS, MAX_BLOCK_THREADS, MAX_BLOCK_DEPTH,
        [5] = MAX_GRID_WIDTH, MAX_GRID_HEIGHT, MAX_GRID_HEIGHT,
        [8] = DEFAULT_BLOCK_SHARED_BYTES,
        [97] = (int)max_block_shared_bytes(),
        [9] = 64 << 10,                         /* constant memory */
        [10] = WARP_SIZE,
        [12] = MULTIPROCESSOR_REGISTERS,        /* for a block */

        /* Multiprocessors */
        [16] = MULTIPROCESSORS,
        [13] = CLOCK_KILOHERTZ,
        [39] = (int)sm->threads,
        [106] = (int)sm->blocks,
        [81] = (int)sm->shared_bytes,
        [111] = (int)sm->reserved_shared_bytes,
        [82] = MULTIPROCESSOR_REGISTERS,
        [87] = 2,                               /* speed of float over double */

        /* Memory */
        [11] = MAX_PITCH,
        [36] = CLOCK_KILOHERTZ, MEMORY_BUS_BITS,
        [38] = 4 << 20,                         /* L2 cache */
        [108] = MAX_PERSISTING_L2_BYTES,
        [109] = MAX_CACHE_WINDOW_BYTES,         /* access policy window */
        [40] = 2,                               /* copy engines */
        [126] = domain_count(),                 /* synchronisation domains */

        /* Features */
        [15] = true,                            /* copies beside kernels */
        [31] = true,                            /* concurrent kernels */
        [78] = true,                            /* stream priorities */
        [90] = true,                            /* pre-emption */
        [95] = true,                            /* cooperative launch */
        [120] = capability >= CLUSTER_CAPABILITY,
        [79] = true, true,                      /* L1 caching of global and local memory */
        [41] = true,                            /* unified addressing */
        [19] = true,                            /* mapped host memory */
        [99] = true,                            /* registered host memory, */
        [113] = true,                           /* also read-only, */
        [91] = true,                            /* at the host's own address */
        [83] = true,                            /* managed memory, */
        [89] = true,                            /* which the host may use at any time */
        [88] = options()->pageable_access,      /* pageable host memory, */
        [100] = options()->pageable_access,     /* through the host's page tables */
        [102] = true, true,                     /* virtual memory management, with descriptors, */
        [141] = true,                           /* also of a NUMA node's memory */
        [145] = true,                           /* or the host's */
        [107] = true,                           /* compression of it, which changes nothing */
        [121] = true,                           /* arrays with deferred mapping */
        [117] = 1,                              /* flushing remote writes, from the host */
        [125] = true,                           /* events between processes */
        [115] = true,                           /* stream-ordered allocation, */
        [119] = 1,                              /* with pools shared by descriptor, */
        [142] = true,                           /* pools of a NUMA node's memory */
        [144] = true,                           /* and of the host's */
        [92] = true, true, true,                /* stream memory operations, 64-bit and NOR, */
        [122] = true, true,                     /* and their second versions */

        /* Textures: width, then height, depth, layers or pitch */
        [14] = STORAGE_ALIGNMENT,
        [51] = TEXTURE_PITCH_ALIGNMENT,                                     /* pitch alignment */
        [21] = MAX_TEXTURE_WIDTH,                                           /* 1D */
        [22] = MAX_TEXTURE_WIDTH, MAX_TEXTURE_HEIGHT,                       /* 2D */
        [24] = MAX_VOLUME_SIDE, MAX_VOLUME_SIDE, MAX_VOLUME_SIDE,           /* 3D */
        [47] = MAX_VOLUME_SIDE / 2, MAX_VOLUME_SIDE / 2, MAX_TEXTURE_SIDE,  /* 3D, alternative */
        [42] = MAX_TEXTURE_SIDE, MAX_TEXTURE_LAYERS,                        /* 1D layered */
        [27] = MAX_TEXTURE_SIDE, MAX_TEXTURE_SIDE, MAX_TEXTURE_LAYERS,      /* 2D layered */
        [45] = MAX_TEXTURE_SIDE, MAX_TEXTURE_SIDE,                          /* 2D gather */
        [52] = MAX_TEXTURE_SIDE,                                            /* cubemap */
        [53] = MAX_TEXTURE_SIDE, MAX_TEXTURE_LAYERS / 6 * 6,                /* cubemap layered */
        [69] = MAX_LINEAR_TEXTURE_WIDTH,                                    /* 1D linear */
        [70] = MAX_TEXTURE_WIDTH, MAX_PITCHED_TEXTURE_HEIGHT, MAX_TEXTURE_PITCH, /* 2D linear */
        [77] = MAX_TEXTURE_SIDE,                                            /* 1D mipmapped */
        [73] = MAX_TEXTURE_SIDE, MAX_TEXTURE_SIDE,                          /* 2D mipmapped */

        /* Surfaces, likewise */
        [30] = STORAGE_ALIGNMENT,
        [55] = MAX_TEXTURE_SIDE,                                            /* 1D */
        [56] = MAX_TEXTURE_WIDTH, MAX_TEXTURE_HEIGHT,                       /* 2D */
        [58] = MAX_VOLUME_SIDE, MAX_VOLUME_SIDE, MAX_VOLUME_SIDE,           /* 3D */
        [61] = MAX_TEXTURE_SIDE, MAX_TEXTURE_LAYERS,                        /* 1D layered */
        [63] = MAX_TEXTURE_SIDE, MAX_TEXTURE_SIDE, MAX_TEXTURE_LAYERS,      /* 2D layered */
        [66] = MAX_TEXTURE_SIDE,                                            /* cubemap */
        [67] = MAX_TEXTURE_SIDE, MAX_TEXTURE_LAYERS / 6 * 6,                /* cubemap layered */
    };
    // clang-format on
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
