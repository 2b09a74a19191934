/* A module's code and variables as loaded on one device. The caller locks, except to release. */
#pragma once

#include "engine/engine.h"
#include "engine/fatbin/register_counts.h"
#include "shim/device/device.h"
#include "shim/device/statistics.h"

struct image;

/* Lives as long as its image. */
struct loaded_kernel {
    struct image *image;
    const struct device *device;
    struct kernel *code;
    const struct kernel_info *info;
    struct kernel_statistics *statistics;
    struct kernel_usage counted; /* what `statistics` has been told of, under its lock */
    _Atomic uint32_t registers;  /* for kernel_registers(); 0 until that is called */
    _Atomic uint32_t max_dynamic_shared_bytes;    /* the program can raise it */
    _Atomic int shared_carveout;                  /* a preference in percent, or -1 */
    _Atomic int cache_config, cluster_scheduling; /* preferences, numbered as in CUDA */
    _Atomic uint32_t required_cluster[3];         /* as the program has set it */
    _Atomic bool allows_large_clusters;
    _Atomic bool found_empty;
};

/* Sets the function that finds what kernels declare .extern and a GPU's driver supplies. Those call
 * into the layers above, so lifecycle/startup.c provides it. */
typedef const struct external_function *external_finder(void *context, const char *name);
void loaded_modules_set_externals(external_finder *finder);

/* The caller gets the first reference. Launches take their own, so that unloading a module, as
 * exit does, cannot pull the code from under another thread. */
enum status image_load(const void *wrapper, unsigned capability, struct device *device,
                       struct image **image, struct diag *diag);
/* Makes a new image use the managed variables of another of the same module, which it retains. */
void image_borrow_managed(struct image *image, struct image *lender);
/* For code that was taken out of its cubin. The counts last as long as the module does. */
void image_set_register_counts(struct image *image, const struct register_counts *counts);
/* Those, or else what its binary records. It takes a lock of its own. */
const struct register_counts *image_register_counts(struct image *image);
/* NULL if it has several units. */
const char *image_only_ptx(const struct image *image);

void image_retain(struct image *image);
void image_release(struct image *image);

/* The names of its kernels, and then NULL. */
const char *image_kernel_name(const struct image *image, size_t index);

/* The caller numbers the kernels densely, which makes every call after the first a look-up. */
enum status image_kernel(struct image *image, size_t number, const char *name,
                         struct loaded_kernel **kernel, struct diag *diag);
/* For device code, which names a kernel by its address. It takes a lock of its own. */
enum status image_kernel_at(struct image *image, uint64_t address, struct loaded_kernel **kernel);
enum status image_variable(struct image *image, const char *name, struct variable *variable,
                           struct diag *diag);
