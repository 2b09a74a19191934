/* Modules: the device code that a process has registered, and the handles of its kernels.
 * Registering reads nothing. A module is decompressed when it is first used on a device, and a
 * kernel is parsed when it is first used. Code that cannot be loaded is explained once, and counts
 * as work not done. */
#pragma once

#include "shim/device/code/loaded_module.h"

struct library;
struct module;

/* A module borrows the fatbin wrapper, or cubin, and every name that it is given. */
struct module *module_create(const void *wrapper);
/* Call these two before the module is used. The module borrows what it is given. */
void module_set_register_counts(struct module *module, const struct register_counts *counts);
void module_set_library(struct module *module, struct library *library);
void module_destroy(struct module *module);

/* Gives a HANDLE_FUNCTION that is good on every device while the module lives. `stub` is the
 * function by which host code names the kernel, or NULL. */
void *module_add_function(struct module *module, const char *name, const void *stub);

enum status module_variable(struct module *module, struct device *device, const char *name,
                            struct variable *variable);
/* module_variable() for a name that may well be absent, which then does not count as work not
 * done. */
enum status module_probe_variable(struct module *module, struct device *device, const char *name,
                                  struct variable *variable);

/* Host code reaches a managed variable through a pointer. Binding points each such pointer at its
 * variable. From then on, a reset of the device points it at the reloaded variable. */
void module_add_managed(struct module *module, const char *name, void **pointer);
enum status module_bind_managed(struct module *module, struct device *device);

/* The lowest compute capability that can run all the PTX registered so far. */
unsigned modules_needed_capability(void);
/* Unloads every module from the device, so that variables start again from their initialisers. */
void modules_reset(struct device *device);

/* The mangled name, or NULL for a bad handle. */
const char *function_name(const void *handle);
/* The kernel's host stub, or its handle if it has none. */
const void *function_stub(const void *handle);
/* Fails with STATUS_NOT_FOUND for a kernel that nvcc's start-up code registered, which is in no
 * library. */
enum status library_of_function(const void *handle, struct library **library);

/* Sets a kernel's cache configuration without loading it, since programs set this for many kernels
 * that they never launch. */
enum status function_prefer_cache(const void *handle, const struct device *device, int config);

/* Loads the kernel on the device if need be, and keeps it loaded until function_release(). If the
 * kernel is loaded already, this never waits for another thread's loading. */
enum status function_acquire(const void *handle, struct device *device,
                             struct loaded_kernel **kernel);
void function_release(struct loaded_kernel *kernel);
