/* A module's code and variables as loaded on one device. The caller calls the two functions that
 * set it up before it shares the loaded module; the rest are thread-safe. */
#pragma once

#include "engine/engine.h"
#include "engine/fatbin/register_counts.h"
#include "shim/device/device.h"
#include "shim/device/statistics.h"

struct loaded_module;

/* A kernel and its attributes on one device. It lives as long as its loaded module. */
struct loaded_kernel {
    struct loaded_module *module;
    const struct device *device;
    struct kernel *engine_kernel;
    const struct kernel_info *info;
    struct kernel_statistics *statistics;
    struct kernel_usage counted; /* what has been added to `statistics`, under their lock */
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

/* Decompresses and indexes the module's PTX. The caller gets the first reference. Launches take
 * their own, so that unloading a module, as exit does, cannot pull the code from under another
 * thread. */
enum status loaded_module_create(const void *wrapper, unsigned capability, struct device *device,
                                 struct loaded_module **module, struct diag *diag);
/* Makes a new loaded module use the managed variables of the same module on another device, which
 * it retains. */
void loaded_module_borrow_managed(struct loaded_module *module,
                                  struct loaded_module *managed_owner);
/* Supplies the register counts of code that was taken out of its cubin. They must last as long as
 * the module does. */
void loaded_module_set_register_counts(struct loaded_module *module,
                                       const struct register_counts *counts);
/* Gives the counts that were supplied, or else those that the module's binary records. */
const struct register_counts *loaded_module_register_counts(struct loaded_module *module);
/* The module's PTX, or NULL if it has several units. */
const char *loaded_module_only_ptx(const struct loaded_module *module);

void loaded_module_retain(struct loaded_module *module);
void loaded_module_release(struct loaded_module *module);

/* The name of the kernel with this index, or NULL past the last. */
const char *loaded_module_kernel_name(const struct loaded_module *module, size_t index);

/* Parses a kernel, unless that has been done. Each call gives a new `loaded_kernel` with default
 * attributes, so the caller keeps the first. */
enum status loaded_module_kernel(struct loaded_module *module, const char *name,
                                 struct loaded_kernel **kernel, struct diag *diag);
/* Finds a kernel for device code, which names it by its address. */
enum status loaded_module_kernel_at(struct loaded_module *module, uint64_t address,
                                    struct loaded_kernel **kernel);
enum status loaded_module_variable(struct loaded_module *module, const char *name,
                                   struct variable *variable, struct diag *diag);
