#include "shim/device/code/module.h"

#include "base/demangle.h"
#include "base/list.h"
#include "base/run/verdict.h"
#include "base/text.h"
#include "base/threads/lock.h"
#include "shim/device/code/library.h"
#include "shim/device/code/ptx_units.h"
#include "shim/device/handle.h"
#include "shim/device/printf_buffer.h"
#include "shim/device/properties.h"
#include "shim/device/stream/queue.h"

struct function {
    struct module *module;
    const char *name;
    const void *stub; /* or NULL */
    size_t number;    /* in its module */
    enum status failure;
    uint8_t next_cache_configs[MAX_DEVICES]; /* 1 more than each that the kernel has yet to get */
};

struct managed {
    const char *name;
    void **pointer;
};

struct module {
    struct list_link link;
    struct library *library; /* or NULL */
    const void *wrapper;
    const struct register_counts *counts;      /* NULL if the wrapper has them */
    struct loaded_module *loaded[MAX_DEVICES]; /* NULL until used */
    enum status failure;
    struct arena functions;
    VEC(void *) handles;
    VEC(struct managed) managed;
    struct device *managed_home; /* NULL until bound */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct list modules;

struct module *module_create(const void *wrapper)
{
    struct module *module = xcalloc(1, sizeof *module);
    module->wrapper = wrapper;
    HOLD(&lock);
    list_append(&modules, &module->link);
    return module;
}

void module_set_register_counts(struct module *module, const struct register_counts *counts)
{
    module->counts = counts;
}

void module_set_library(struct module *module, struct library *library)
{
    module->library = library;
}

static void unload(struct module *module, int ordinal)
{
    if (module->loaded[ordinal])
        loaded_module_release(module->loaded[ordinal]);
    module->loaded[ordinal] = NULL;
}

void module_destroy(struct module *module)
{
    queues_finish();
    printf_buffer_flush();
    HOLD(&lock);
    list_remove(&modules, &module->link);
    for (int ordinal = 0; ordinal < MAX_DEVICES; ordinal++)
        unload(module, ordinal);
    VEC_EACH (handle, &module->handles)
        handle_revoke(HANDLE_FUNCTION, *handle);
    VEC_FREE(&module->handles);
    VEC_FREE(&module->managed);
    arena_free(&module->functions);
    free(module);
}

void *module_add_function(struct module *module, const char *name, const void *stub)
{
    HOLD(&lock);
    struct function *function = ARENA_NEW(&module->functions, struct function, 1);
    *function = (struct function){module, name, stub, .number = module->handles.count};
    return *VEC_PUSH(&module->handles, handle_create(HANDLE_FUNCTION, function));
}

void module_add_managed(struct module *module, const char *name, void **pointer)
{
    HOLD(&lock);
    VEC_PUSH(&module->managed, (struct managed){name, pointer});
}

unsigned modules_needed_capability(void)
{
    HOLD(&lock);
    unsigned needed = 0;
    LIST_EACH (module, &modules, struct module, link) {
        unsigned own = ptx_units_needed_capability(module->wrapper);
        needed = MAX(needed, own);
    }
    return needed;
}

/* One attempt to load something. */
struct attempt {
    struct device *device;
    unsigned capability;
    const char *name;
    struct diag diag; /* stays empty for a failure that was explained before */
};

/* Comes before the lock, which fixing the compute capability takes too. */
static void begin(struct attempt *attempt, struct device *device, const char *name)
{
    attempt->device = device;
    attempt->capability = compute_capability();
    attempt->name = name;
    attempt->diag.text[0] = '\0';
}

static enum status finish(const struct attempt *attempt, const char *what, enum status status)
{
    if (LIKELY(status == STATUS_OK) || !attempt->diag.text[0])
        return status;
    SCOPED_TEXT name = demangle(attempt->name);
    return work_not_done(status, "cannot load %s %s: %s", what, name, attempt->diag.text);
}

/* Only a lack of memory is worth trying again. */
static enum status remember(enum status *failure, enum status status)
{
    if (status != STATUS_OUT_OF_MEMORY)
        *failure = status;
    return status;
}

/* All devices see one copy of a managed variable, which lasts while any has the module loaded. */
static void share_managed(const struct module *module, struct loaded_module *loaded)
{
    for (int ordinal = 0; module->managed.count && ordinal < devices_count(); ordinal++) {
        struct loaded_module *other = module->loaded[ordinal];
        if (other && other != loaded) {
            loaded_module_borrow_managed(loaded, other);
            return;
        }
    }
}

static enum status load_on_device(struct module *module, struct attempt *attempt,
                                  struct loaded_module **loaded)
{
    struct loaded_module **slot = &module->loaded[attempt->device->ordinal];
    TRY(module->failure);
    if (!*slot) {
        TRY(remember(&module->failure,
                     loaded_module_create(module->wrapper, attempt->capability, attempt->device,
                                          slot, &attempt->diag)));
        loaded_module_set_register_counts(*slot, module->counts);
        share_managed(module, *slot);
    }
    *loaded = *slot;
    return STATUS_OK;
}

static enum status load_variable(struct module *module, struct attempt *attempt,
                                 struct variable *variable)
{
    struct loaded_module *loaded;
    TRY(load_on_device(module, attempt, &loaded));
    return loaded_module_variable(loaded, attempt->name, variable, &attempt->diag);
}

enum status module_variable(struct module *module, struct device *device, const char *name,
                            struct variable *variable)
{
    struct attempt attempt;
    begin(&attempt, device, name);
    HOLD(&lock);
    return finish(&attempt, "variable", load_variable(module, &attempt, variable));
}

enum status module_probe_variable(struct module *module, struct device *device, const char *name,
                                  struct variable *variable)
{
    struct attempt attempt;
    begin(&attempt, device, name);
    HOLD(&lock);
    enum status status = load_variable(module, &attempt, variable);
    return status == STATUS_NOT_FOUND ? status : finish(&attempt, "variable", status);
}

static enum status bind_managed(struct module *module, struct attempt *attempt)
{
    VEC_EACH (managed, &module->managed) {
        struct variable variable;
        attempt->name = managed->name;
        TRY(finish(attempt, "managed variable", load_variable(module, attempt, &variable)));
        *managed->pointer = variable.address;
    }
    module->managed_home = attempt->device;
    return STATUS_OK;
}

enum status module_bind_managed(struct module *module, struct device *device)
{
    struct attempt attempt;
    begin(&attempt, device, NULL);
    HOLD(&lock);
    if (module->managed_home)
        attempt.device = module->managed_home;
    return bind_managed(module, &attempt);
}

void modules_reset(struct device *device)
{
    struct attempt attempt;
    begin(&attempt, device, NULL);
    HOLD(&lock);
    LIST_EACH (module, &modules, struct module, link) {
        unload(module, device->ordinal);
        if (module->managed_home == device)
            bind_managed(module, &attempt);
    }
}

const char *function_name(const void *handle)
{
    HOLD(&lock);
    const struct function *function = handle_lookup(HANDLE_FUNCTION, handle);
    return function ? function->name : NULL;
}

const void *function_stub(const void *handle)
{
    HOLD(&lock);
    const struct function *function = handle_lookup(HANDLE_FUNCTION, handle);
    return function && function->stub ? function->stub : handle;
}

enum status library_of_function(const void *handle, struct library **library)
{
    HOLD(&lock);
    const struct function *function = handle_lookup(HANDLE_FUNCTION, handle);
    if (!function)
        return STATUS_INVALID_HANDLE;
    *library = function->module->library;
    return *library ? STATUS_OK : STATUS_NOT_FOUND;
}

enum status function_prefer_cache(const void *handle, const struct device *device, int config)
{
    HOLD(&lock);
    struct function *function = handle_lookup(HANDLE_FUNCTION, handle);
    if (!function)
        return STATUS_INVALID_HANDLE;
    function->next_cache_configs[device->ordinal] = (uint8_t)(config + 1);
    return STATUS_OK;
}

static enum status load_kernel(const void *handle, struct attempt *attempt,
                               struct loaded_kernel **kernel)
{
    struct function *function = handle_lookup(HANDLE_FUNCTION, handle);
    if (!function)
        return STATUS_INVALID_HANDLE;
    attempt->name = function->name;
    struct loaded_module *loaded;
    TRY(function->failure);
    TRY(load_on_device(function->module, attempt, &loaded));
    TRY(remember(&function->failure, loaded_module_kernel(loaded, function->number, function->name,
                                                          kernel, &attempt->diag)));
    uint8_t *next_cache_config = &function->next_cache_configs[attempt->device->ordinal];
    if (UNLIKELY(*next_cache_config)) {
        (*kernel)->cache_config = *next_cache_config - 1;
        *next_cache_config = 0;
    }
    loaded_module_retain(loaded);
    return STATUS_OK;
}

enum status function_acquire(const void *handle, struct device *device,
                             struct loaded_kernel **kernel)
{
    struct attempt attempt;
    begin(&attempt, device, NULL);
    HOLD(&lock);
    return finish(&attempt, "kernel", load_kernel(handle, &attempt, kernel));
}

void function_release(struct loaded_kernel *kernel)
{
    loaded_module_release(kernel->module);
}
