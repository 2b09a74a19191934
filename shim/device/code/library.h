/* Device code that the program loads itself. The driver's modules are libraries that end with the
 * context that loaded them. */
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
    void *handle, *module_handle; /* the first is NULL if a context owns it */
    const void *context;
    struct module *module;
    VEC(struct library_kernel) kernels;
    struct names functions; /* their handles */
    struct list_link link;
    struct register_counts registers;
    struct slice cubin; /* our copy of the PTX */
};

/* Adds the PTX in `code`, or in the file at `path`, which must have some. Each of the calls that
 * take a `diag` has told the user of it. */
enum status code_read(struct slice code, ptx_list *units, struct diag *diag);
enum status code_read_file(const char *path, ptx_list *units, struct diag *diag);

/* Checks that units have all that their kernels refer to, and packs them as a cubin to free. */
enum status code_link(const ptx_list *units, struct slice *cubin, struct diag *diag);

/* Whether the program has been refused any, which may be why it holds a bad function. */
bool code_was_refused(void);

struct load_request {
    const void *code; /* or else */
    const char *path;
    const void *context; /* NULL for a library that belongs to none */
};

enum status library_load(struct load_request request, struct library **library, struct diag *diag);
void library_unload(struct library *library);
void libraries_end_with(const void *context);

enum status library_find(const void *handle, struct library **library);
enum status library_find_module(const void *handle, struct library **library);

enum status library_function(const struct library *library, const char *name, void **function);
void library_functions(const struct library *library, void **functions, size_t capacity);

/* Either result may be NULL, but not both. */
enum status library_variable(const struct library *library, struct device *device, const char *name,
                             bool managed_only, void **address, size_t *size);
