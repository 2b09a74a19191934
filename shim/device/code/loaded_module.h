/* A module's code and variables as loaded on one device. The caller locks, except to release. */
#pragma once

#include "engine/engine.h"
#include "engine/fatbin/register_counts.h"
#include "shim/device/device.h"
#include "shim/device/statistics.h"

struct loaded_module;

/* Lives as long as its image. */
struct loaded_kernel {
    struct loaded_module *module;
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
enum status loaded_module_create(const void *wrapper, unsigned capability, struct device *device,
                                 struct loaded_module **module, struct diag *diag);
/* Makes a new image use the managed variables of another of the same module, which it retains. */
void loaded_module_borrow_managed(struct loaded_module *module,
                                  struct loaded_module *managed_owner);
/* For code that was taken out of its cubin. The counts last as long as the module does. */
void loaded_module_set_register_counts(struct loaded_module *module,
                                       const struct register_counts *counts);
/* Those, or else what its binary records. It takes a lock of its own. */
const struct register_counts *loaded_module_register_counts(struct loaded_module *module);
/* NULL if it has several units. */
const char *loaded_module_only_ptx(const struct loaded_module *module);

void loaded_module_retain(struct loaded_module *module);
void loaded_module_release(struct loaded_module *module);

/* The names of its kernels, and then NULL. */
const char *loaded_module_kernel_name(const struct loaded_module *module, size_t index);

/* Parses a kernel, unless that has been done. Each call gives a new `loaded_kernel` with default
 * attributes, so the caller keeps the first. */
enum status loaded_module_kernel(struct loaded_module *module, const char *name,
                                 struct loaded_kernel **kernel, struct diag *diag);
/* For device code, which names a kernel by its address. It takes a lock of its own. */
enum status loaded_module_kernel_at(struct loaded_module *module, uint64_t address,
                                    struct loaded_kernel **kernel);
enum status loaded_module_variable(struct loaded_module *module, const char *name,
                                   struct variable *variable, struct diag *diag);
