/* The fixed properties of the emulated GPU: its limits, compute capability and attributes. None
 * depends on the host, so that a program chooses the same kernels and shapes, and gets the same
 * results, everywhere. */
#pragma once

#include "base/run/gpu_identity.h"
#include "shim/device/device.h"

enum {
    /* Few, because programs scale their grids by this number, but enough to keep a large host
     * busy. */
    MULTIPROCESSORS = 16,
    MULTIPROCESSOR_REGISTERS = 64 << 10,
    DEFAULT_BLOCK_SHARED_BYTES = 48 << 10,
    CARVEOUT_CAPABILITY = 70, /* the first with shared memory carved out of the L1 cache */
    TURING_CAPABILITY = 75,
    AMPERE_CAPABILITY = 80,
    CLUSTER_CAPABILITY = 90,
    MEMORY_SYNC_DOMAINS = 4, /* from CLUSTER_CAPABILITY on */
    CLOCK_KILOHERTZ = 1000000,
    MEMORY_BUS_BITS = 256,
    MAX_BLOCK_DEPTH = 64,
    MAX_GRID_WIDTH = INT32_MAX,
    MAX_GRID_HEIGHT = 65535, /* and the most depth */
    MAX_PARAM_BYTES = 32764,
    MAX_PITCH = INT32_MAX,
    MAX_PERSISTING_L2_BYTES = 3 << 20,
    MAX_CACHE_WINDOW_BYTES = 128 << 20,
    LEAST_STREAM_PRIORITY = 0,
    GREATEST_STREAM_PRIORITY = -5,
};

/* The limits of textures and surfaces. Pitches and alignments are in bytes, and the rest in
 * texels. */
enum {
    MAX_TEXTURE_WIDTH = 131072, /* of a plain 1D or 2D texture */
    MAX_TEXTURE_HEIGHT = 65536,
    MAX_TEXTURE_SIDE = 32768, /* of layered, cubemap, gather and mipmapped textures */
    MAX_TEXTURE_LAYERS = 2048,
    MAX_VOLUME_SIDE = 16384,
    MAX_LINEAR_TEXTURE_WIDTH = 1 << 28,
    MAX_PITCHED_TEXTURE_HEIGHT = 65000,
    MAX_TEXTURE_PITCH = 2097120,
    TEXTURE_ALIGNMENT = 512,
    TEXTURE_PITCH_ALIGNMENT = 32,
};

/* Gives 80 for sm_80. The first call fixes the value: --arch, or else 8.0 raised to what the PTX
 * registered so far needs. It matters because host code picks kernels by it, and PTX built for a
 * newer GPU has empty bodies for the kernels that such a GPU would never be given. */
unsigned compute_capability(void);
/* Sets the function that tells what the registered PTX needs. */
void compute_capability_set_source(unsigned (*needed_by_code)(void));

/* Memory synchronisation domains change nothing here, since a memory fence is the same in all of
 * them. The program only reads these numbers back. */
static inline int domain_count(void)
{
    return compute_capability() >= CLUSTER_CAPABILITY ? MEMORY_SYNC_DOMAINS : 1;
}

static inline uint8_t default_remote_domain(void)
{
    return domain_count() > 1;
}

/* The limits that differ between compute capabilities. */
struct multiprocessor {
    unsigned since; /* the lowest capability that the row applies to */
    uint32_t threads, blocks;
    uint32_t shared_bytes;
    uint32_t reserved_shared_bytes; /* for each block */
};

const struct multiprocessor *multiprocessor(void);

/* The most shared memory for a block that a kernel can opt in to. */
static inline uint32_t max_block_shared_bytes(void)
{
    if (compute_capability() < CARVEOUT_CAPABILITY)
        return DEFAULT_BLOCK_SHARED_BYTES;
    return multiprocessor()->shared_bytes - multiprocessor()->reserved_shared_bytes;
}

/* `attribute` is the number that the runtime and the driver API both use. */
enum status device_attribute(const struct device *device, int attribute, int *value);

void device_uuid(const struct device *device, char uuid[16]);
void device_pci_bus_id(const struct device *device, char *text, size_t capacity);
enum status device_by_pci_bus_id(const char *text, struct device **device);
