/* Extracts the PTX from what the program loads, test-loads it so that errors show at once, and
 * registers it as a module. */
#include "shim/device/code/library.h"

#include <errno.h>
#include <stdatomic.h>

#include "base/file.h"
#include "base/log.h"
#include "base/run/verdict.h"
#include "base/threads/lock.h"
#include "shim/device/handle.h"
#include "shim/device/properties.h"

/* Per process, since a library is good on every device. */
static struct library_registry {
    struct mutex lock;
    struct list libraries;
    atomic_bool refused_any;
} registry = {.lock = MUTEX(LOCK_LIBRARIES)};

bool code_was_refused(void)
{
    return registry.refused_any;
}

/* Reports a failure to load. If a GPU would refuse the code too, the program may expect that, and
 * no work is lost. */
static enum status refuse(enum status status, const struct diag *diag)
{
    registry.refused_any = true;
    if (!diag->invalid)
        return work_not_done(status, "cannot load device code: %s", diag->text);
    log_message("cannot load device code: %s", diag->text);
    return status;
}

enum status code_read(struct slice code, ptx_list *units, struct diag *diag)
{
    size_t before = units->count;
    if (!ptx_extract(code, compute_capability(), units, diag))
        return refuse(STATUS_INVALID_IMAGE, diag);
    if (units->count > before)
        return STATUS_OK;
    diag_fail(diag, "it has only machine code; compile it again under accel-run or with -lineinfo, "
                    "either of which keeps the PTX in a cubin, or load the PTX itself");
    return refuse(STATUS_NO_IMAGE_FOR_DEVICE, diag);
}

static enum status map_code(const char *path, struct mapped_file *file, struct diag *diag)
{
    if (file_map(path, file))
        return STATUS_OK;
    diag_fail(diag, "%s: %m", path);
    diag->invalid = true;
    /* Programs look a kernel up in their disk cache by trying to load its file. */
    return access(path, R_OK) ? STATUS_FILE_NOT_FOUND : refuse(STATUS_INVALID_IMAGE, diag);
}

enum status code_read_file(const char *path, ptx_list *units, struct diag *diag)
{
    struct mapped_file file;
    TRY(map_code(path, &file, diag));
    enum status status = code_read((struct slice){(const char *)file.data, file.size}, units, diag);
    file_unmap(&file);
    return status;
}

/* Which kernels must load for the code to be accepted. A GPU rejects a whole module for one invalid
 * kernel. But a kernel that we merely do not support should fail only if it is used, so such
 * kernels reject a module only if none of its kernels will load. Code that has been through ptxas
 * has no invalid kernel, and is not searched for one. */
enum strictness { ANY_KERNEL, NO_INVALID_KERNEL, EVERY_KERNEL };

static enum status check_kernels(struct loaded_module *loaded, enum strictness strictness,
                                 struct diag *diag)
{
    enum status failure = STATUS_OK;
    bool loaded_any = false;
    const char *name;
    for (size_t i = 0; (name = loaded_module_kernel_name(loaded, i)); i++) {
        struct loaded_kernel *kernel;
        enum status status = loaded_module_kernel(loaded, name, &kernel, diag);
        if (status == STATUS_OK ? strictness == ANY_KERNEL
                                : strictness == EVERY_KERNEL || diag->invalid)
            return status;
        loaded_any |= status == STATUS_OK;
        failure = status ?: failure;
    }
    return loaded_any ? STATUS_OK : failure;
}

/* Loads the code on the current device and checks its kernels. After a success, the caller releases
 * `loaded`. */
static enum status try_cubin(struct slice cubin, enum strictness strictness,
                             struct loaded_module **loaded, struct diag *diag)
{
    struct device *device;
    TRY(device_current(&device));
    enum status status =
        loaded_module_create(cubin.start, compute_capability(), device, loaded, diag);
    if (status == STATUS_OK && (status = check_kernels(*loaded, strictness, diag)) != STATUS_OK)
        loaded_module_release(*loaded);
    return status == STATUS_OK ? status : refuse(status, diag);
}

enum status code_link(const ptx_list *units, struct slice *cubin, struct diag *diag)
{
    struct loaded_module *loaded;
    *cubin = cubin_with_ptx((struct slice){0}, units);
    TRY(try_cubin(*cubin, EVERY_KERNEL, &loaded, diag));
    loaded_module_release(loaded);
    return STATUS_OK;
}

static struct library *create(struct slice cubin, const struct loaded_module *loaded,
                              const void *context)
{
    struct library *library = xcalloc(1, sizeof *library);
    *library = (struct library){
        .handle = context ? NULL : handle_create(HANDLE_LIBRARY, library),
        .module_handle = handle_create(HANDLE_MODULE, library),
        .context = context,
        .module = module_create(cubin.start),
        .cubin = cubin,
    };
    for (size_t i = 0; loaded_module_kernel_name(loaded, i); i++) {
        const char *name = xstrdup(loaded_module_kernel_name(loaded, i));
        void *function = module_add_function(library->module, name, NULL);
        VEC_PUSH(&library->kernels, (struct library_kernel){name, function});
        if (!names_get(&library->functions, slice_of(name)))
            names_set(&library->functions, slice_of(name), function);
    }
    module_set_library(library->module, library);
    HOLD(&registry.lock);
    list_append(&registry.libraries, &library->link);
    return library;
}

static enum status load(struct slice code, const void *context, struct library **library,
                        struct diag *diag)
{
    ptx_list units = {0};
    enum status status = code_read(code, &units, diag);
    struct slice cubin = cubin_with_ptx((struct slice){0}, &units);
    ptx_list_free(&units);

    struct loaded_module *loaded;
    if (status == STATUS_OK)
        status =
            try_cubin(cubin, is_packaged(code) ? ANY_KERNEL : NO_INVALID_KERNEL, &loaded, diag);
    if (status != STATUS_OK) {
        free((void *)cubin.start);
        return status;
    }
    *library = create(cubin, loaded, context);
    register_counts_read(code, compute_capability(), &(*library)->registers);
    module_set_register_counts((*library)->module, &(*library)->registers);
    loaded_module_release(loaded);
    return STATUS_OK;
}

enum status library_load(struct load_request request, struct library **library, struct diag *diag)
{
    diag->text[0] = '\0';
    TRY(devices_start());
    if (!request.path)
        return request.code ? load((struct slice){request.code, SIZE_UNKNOWN}, request.context,
                                   library, diag)
                            : STATUS_INVALID_VALUE;
    struct mapped_file file;
    TRY(map_code(request.path, &file, diag));
    enum status status =
        load((struct slice){(const char *)file.data, file.size}, request.context, library, diag);
    file_unmap(&file);
    return status;
}

static void destroy(struct library *library)
{
    list_remove(&registry.libraries, &library->link);
    handle_revoke(HANDLE_LIBRARY, library->handle);
    handle_revoke(HANDLE_MODULE, library->module_handle);
    module_destroy(library->module);
    VEC_EACH (kernel, &library->kernels)
        free((void *)kernel->name);
    VEC_FREE(&library->kernels);
    names_free(&library->functions);
    register_counts_free(&library->registers);
    free((void *)library->cubin.start);
    free(library);
}

void library_unload(struct library *library)
{
    HOLD(&registry.lock);
    destroy(library);
}

void libraries_end_with(const void *context)
{
    HOLD(&registry.lock);
    LIST_EACH (library, &registry.libraries, struct library, link)
        if (library->context == context)
            destroy(library);
}

static enum status find(enum handle_kind kind, const void *handle, struct library **library)
{
    TRY(devices_start());
    *library = handle_lookup(kind, handle);
    return *library ? STATUS_OK : STATUS_INVALID_HANDLE;
}

enum status library_find(const void *handle, struct library **library)
{
    return find(HANDLE_LIBRARY, handle, library);
}

enum status library_find_module(const void *handle, struct library **library)
{
    return find(HANDLE_MODULE, handle, library);
}

enum status library_function(const struct library *library, const char *name, void **function)
{
    void *found = names_get(&library->functions, slice_of(name));
    if (!found)
        return STATUS_NOT_FOUND;
    *function = found;
    return STATUS_OK;
}

void library_functions(const struct library *library, void **functions, size_t capacity)
{
    for (size_t i = 0; i < MIN(capacity, library->kernels.count); i++)
        functions[i] = library->kernels.items[i].function;
}

enum status library_variable(const struct library *library, struct device *device, const char *name,
                             bool managed_only, void **address, size_t *size)
{
    struct variable variable;
    if (!name || (!address && !size))
        return STATUS_INVALID_VALUE;
    TRY(module_probe_variable(library->module, device, name, &variable));
    if (managed_only && !variable.managed)
        return STATUS_NOT_FOUND;
    if (address)
        *address = variable.address;
    if (size)
        *size = variable.size;
    return STATUS_OK;
}
