/* Libraries: device code that the program loads at run time (cuLibraryLoadData, cuModuleLoad). A
 * module of the driver API is a library that ends with the context that loaded it. */
#pragma once

#include "base/list.h"
#include "base/names.h"
#include "engine/fatbin/cubin.h"
#include "shim/device/code/module.h"

struct library_kernel {
    const char *name;
    void *function; /* a HANDLE_FUNCTION */
};

struct library {
    void *handle, *module_handle; /* `handle` is NULL if a context owns the library */
    const void *context;
    struct module *module;
    VEC(struct library_kernel) kernels;
    struct names functions; /* the kernels' handles, by name */
    struct list_link link;
    struct register_counts registers;
    struct slice cubin; /* our copy of the PTX, packed as a cubin */
};

/* Both add to `units` the PTX in `code`, or in the file at `path`, and fail if there is none. Every
 * function here that takes a `diag` has already told the user of a failure. */
enum status code_read(struct slice code, ptx_list *units, struct diag *diag);
enum status code_read_file(const char *path, ptx_list *units, struct diag *diag);

/* Checks that the units define all that their kernels refer to, and packs them as a cubin, which
 * the caller frees. */
enum status code_link(const ptx_list *units, struct slice *cubin, struct diag *diag);

/* Whether any code has failed to load, which may be why the program holds a bad function. */
bool code_was_refused(void);

struct load_request {
    const void *code; /* used if `path` is NULL */
    const char *path;
    const void *context; /* NULL for a library that belongs to no context */
};

enum status library_load(struct load_request request, struct library **library, struct diag *diag);
void library_unload(struct library *library);
void libraries_end_with(const void *context);

enum status library_find(const void *handle, struct library **library);
enum status library_find_module(const void *handle, struct library **library);

enum status library_function(const struct library *library, const char *name, void **function);
void library_functions(const struct library *library, void **functions, size_t capacity);

/* `address` or `size` may be NULL, but not both. */
enum status library_variable(const struct library *library, struct device *device, const char *name,
                             bool managed_only, void **address, size_t *size);
