/* The device code that a process has registered. Registering only takes notes: a module is
 * decompressed when it is first used on a device, and a kernel is parsed when it is.
 *
 * Code that cannot be loaded is explained once, and counts as work not done. */
#pragma once

#include "shim/device/code/loaded_module.h"

struct library;
struct module;

/* A module borrows the fatbin wrapper, or cubin, and every name that it is given. */
struct module *module_create(const void *wrapper);
/* Before it is used. It borrows them. */
void module_set_register_counts(struct module *module, const struct register_counts *counts);
void module_set_library(struct module *module, struct library *library);
void module_destroy(struct module *module);

/* Gives a HANDLE_FUNCTION that is good on every device while the module lives. `stub` is the
 * function by which host code names the kernel, or NULL. */
void *module_add_function(struct module *module, const char *name, const void *stub);

enum status module_variable(struct module *module, struct device *device, const char *name,
                            struct variable *variable);
/* The same for a name that may well be absent, which is then no failure of ours. */
enum status module_probe_variable(struct module *module, struct device *device, const char *name,
                                  struct variable *variable);

/* Host code reaches a managed variable through a pointer. Binding points each at its variable,
 * and from then on a reset of the device points it at the new one. */
void module_add_managed(struct module *module, const char *name, void **pointer);
enum status module_bind_managed(struct module *module, struct device *device);

/* The lowest compute capability that can run all the PTX registered so far. */
unsigned modules_needed_capability(void);
/* Unloads them, so that variables start again from their initialisers. */
void modules_reset(struct device *device);

/* The mangled name, or NULL for a bad handle. */
const char *function_name(const void *handle);
/* A kernel that has no stub goes by its handle. */
const void *function_stub(const void *handle);
/* Fails with STATUS_NOT_FOUND for a kernel that a constructor registered. */
enum status library_of_function(const void *handle, struct library **library);

/* It does not load the kernel, since programs set this for many that they never launch. */
enum status function_prefer_cache(const void *handle, const struct device *device, int config);

/* Keeps the kernel loaded until it is released. */
enum status function_acquire(const void *handle, struct device *device,
                             struct loaded_kernel **kernel);
void function_release(struct loaded_kernel *kernel);
