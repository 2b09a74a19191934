/* The registry of modules, and their loading on first use.
 *
 * The registry's lock is only ever held briefly. A module is decompressed and indexed under its own
 * lock, which the launch of a loaded kernel does not take. Kernels are parsed under neither. */
#include "shim/device/code/module.h"

#include "base/demangle.h"
#include "base/list.h"
#include "base/run/verdict.h"
#include "base/text.h"
#include "base/threads/lock.h"
#include "shim/device/code/ptx_units.h"
#include "shim/device/handle.h"
#include "shim/device/printf_buffer.h"
#include "shim/device/properties.h"
#include "shim/device/stream/queue.h"

struct function {
    struct module *module;
    const char *name;
    const void *stub;    /* or NULL */
    size_t number;       /* its index in the module */
    enum status failure; /* why it will not load; guarded by the module's `load_lock` */
    /* For each device, 1 more than a cache configuration that the kernel has yet to get, or 0. */
    uint8_t next_cache_configs[MAX_DEVICES];
};

struct managed {
    const char *name;
    void **pointer;
};

struct module {
    struct library *library;              /* or NULL */
    const void *wrapper;                  /* nvcc's struct that points at the fatbin */
    const struct register_counts *counts; /* NULL if the wrapper has them */

    /* Guarded by the registry's lock. */
    struct list_link link;
    unsigned users; /* threads that are loading from it, and so delay module_destroy() */
    struct arena functions;
    VEC(void *) handles;
    VEC(struct loaded_kernel *) kernels[MAX_DEVICES]; /* by number; NULL until loaded */

    /* Guards the rest. */
    struct mutex load_lock;
    struct loaded_module *loaded[MAX_DEVICES]; /* NULL until used */
    enum status failure;
    VEC(struct managed) managed;
    struct device *managed_home; /* the device that holds the managed variables; NULL until bound */
};

/* Per process, since code is registered before there are devices, and for all of them. A forked
 * child never meets a load in progress: loading needs a device, and then the child takes no locks.
 */
static struct module_registry {
    struct mutex lock;
    pthread_cond_t unused; /* some module has lost its last user */
    struct list modules;
} registry = {.lock = MUTEX(LOCK_MODULES), .unused = PTHREAD_COND_INITIALIZER};

/* The caller holds the registry's lock. */
static void remove_user(struct module *module)
{
    if (!--module->users)
        pthread_cond_broadcast(&registry.unused);
}

static void lock_module(struct module *module)
{
    mutex_lock(&registry.lock);
    module->users++;
    mutex_unlock(&registry.lock);
    mutex_lock(&module->load_lock);
}

static void unlock_module(struct module *module)
{
    mutex_unlock(&module->load_lock);
    HOLD(&registry.lock);
    remove_user(module);
}

/* Registering. */

struct module *module_create(const void *wrapper)
{
    struct module *module = xcalloc(1, sizeof *module);
    *module = (struct module){.wrapper = wrapper, .load_lock = MUTEX(LOCK_MODULE_LOAD)};
    HOLD(&registry.lock);
    list_append(&registry.modules, &module->link);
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

void *module_add_function(struct module *module, const char *name, const void *stub)
{
    HOLD(&registry.lock);
    struct function *function = ARENA_NEW(&module->functions, struct function, 1);
    *function = (struct function){module, name, stub, .number = module->handles.count};
    return *VEC_PUSH(&module->handles, handle_create(HANDLE_FUNCTION, function));
}

void module_add_managed(struct module *module, const char *name, void **pointer)
{
    lock_module(module);
    VEC_PUSH(&module->managed, (struct managed){name, pointer});
    unlock_module(module);
}

unsigned modules_needed_capability(void)
{
    HOLD(&registry.lock);
    unsigned needed = 0;
    LIST_EACH (module, &registry.modules, struct module, link) {
        unsigned own = ptx_units_needed_capability(module->wrapper);
        needed = MAX(needed, own);
    }
    return needed;
}

/* Loading. The functions that take an attempt need the module's `load_lock`. */

/* One attempt to load a kernel or a variable. */
struct attempt {
    struct device *device;
    unsigned capability;
    const char *name;
    struct diag diag; /* stays empty for a failure that was explained before */
};

/* Call this with no lock held, since fixing the compute capability takes the registry's. */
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
    SCOPED_TEXT name = demangle_briefly(attempt->name);
    return work_not_done(status, "cannot load %s %s: %s", what, name, attempt->diag.text);
}

/* Keeps a failure for later attempts, unless it is a lack of memory, which is worth trying
 * again. */
static enum status remember(enum status *failure, enum status status)
{
    if (status != STATUS_OUT_OF_MEMORY)
        *failure = status;
    return status;
}

/* All devices see one copy of a managed variable, which lasts while any device has the module
 * loaded. */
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
    lock_module(module);
    enum status status = finish(&attempt, "variable", load_variable(module, &attempt, variable));
    unlock_module(module);
    return status;
}

enum status module_probe_variable(struct module *module, struct device *device, const char *name,
                                  struct variable *variable)
{
    struct attempt attempt;
    begin(&attempt, device, name);
    lock_module(module);
    enum status status = load_variable(module, &attempt, variable);
    unlock_module(module);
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
    lock_module(module);
    if (module->managed_home)
        attempt.device = module->managed_home;
    enum status status = bind_managed(module, &attempt);
    unlock_module(module);
    return status;
}

/* Unloading. */

static void unload(struct module *module, int ordinal)
{
    if (!module->loaded[ordinal])
        return;
    mutex_lock(&registry.lock);
    VEC_FREE(&module->kernels[ordinal]);
    mutex_unlock(&registry.lock);
    loaded_module_release(module->loaded[ordinal]);
    module->loaded[ordinal] = NULL;
}

/* Waits for the loads in progress, which read memory that the module only borrows. Revoking the
 * handles first keeps launches from starting any more. */
static void unregister(struct module *module)
{
    HOLD(&registry.lock);
    VEC_EACH (handle, &module->handles)
        handle_revoke(HANDLE_FUNCTION, *handle);
    while (module->users)
        condition_wait(&registry.unused, &registry.lock);
    list_remove(&registry.modules, &module->link);
}

void module_destroy(struct module *module)
{
    queues_finish();
    printf_buffer_flush();
    unregister(module);
    for (int ordinal = 0; ordinal < MAX_DEVICES; ordinal++)
        unload(module, ordinal);
    VEC_FREE(&module->handles);
    VEC_FREE(&module->managed);
    arena_free(&module->functions);
    free(module);
}

/* Steps through the registry, from NULL to NULL. The caller is a user of the module in hand. */
static struct module *next_module(struct module *module)
{
    HOLD(&registry.lock);
    struct module *next =
        LIST_ITEM(module ? module->link.next : registry.modules.first, struct module, link);
    if (module)
        remove_user(module);
    if (next)
        next->users++;
    return next;
}

void modules_reset(struct device *device)
{
    struct attempt attempt;
    begin(&attempt, device, NULL);
    for (struct module *module = NULL; (module = next_module(module));) {
        HOLD(&module->load_lock);
        unload(module, device->ordinal);
        if (module->managed_home == device)
            bind_managed(module, &attempt);
    }
}

/* Functions. */

const char *function_name(const void *handle)
{
    HOLD(&registry.lock);
    const struct function *function = handle_lookup(HANDLE_FUNCTION, handle);
    return function ? function->name : NULL;
}

const void *function_stub(const void *handle)
{
    HOLD(&registry.lock);
    const struct function *function = handle_lookup(HANDLE_FUNCTION, handle);
    return function && function->stub ? function->stub : handle;
}

enum status library_of_function(const void *handle, struct library **library)
{
    HOLD(&registry.lock);
    const struct function *function = handle_lookup(HANDLE_FUNCTION, handle);
    if (!function)
        return STATUS_INVALID_HANDLE;
    *library = function->module->library;
    return *library ? STATUS_OK : STATUS_NOT_FOUND;
}

enum status function_prefer_cache(const void *handle, const struct device *device, int config)
{
    HOLD(&registry.lock);
    struct function *function = handle_lookup(HANDLE_FUNCTION, handle);
    if (!function)
        return STATUS_INVALID_HANDLE;
    function->next_cache_configs[device->ordinal] = (uint8_t)(config + 1);
    return STATUS_OK;
}

/* NULL if the kernel is not loaded on the device. The caller holds the registry's lock. */
static struct loaded_kernel *acquire_if_loaded(struct function *function, int ordinal)
{
    const struct module *module = function->module;
    if (function->number >= module->kernels[ordinal].count)
        return NULL;
    struct loaded_kernel *kernel = module->kernels[ordinal].items[function->number];
    if (!kernel)
        return NULL;
    uint8_t *next_cache_config = &function->next_cache_configs[ordinal];
    if (UNLIKELY(*next_cache_config)) {
        kernel->cache_config = *next_cache_config - 1;
        *next_cache_config = 0;
    }
    loaded_module_retain(kernel->module);
    return kernel;
}

static struct loaded_kernel *publish_and_acquire(struct function *function, int ordinal,
                                                 struct loaded_kernel *kernel)
{
    struct module *module = function->module;
    HOLD(&registry.lock);
    while (module->kernels[ordinal].count <= function->number)
        VEC_PUSH(&module->kernels[ordinal], NULL);
    struct loaded_kernel **published = &module->kernels[ordinal].items[function->number];
    *published = *published ?: kernel; /* another thread may have been first */
    return acquire_if_loaded(function, ordinal);
}

/* Releases the module's `load_lock` while the kernel is parsed, so that other kernels can load. */
static enum status load_kernel(struct function *function, struct attempt *attempt,
                               struct loaded_kernel **kernel)
{
    struct module *module = function->module;
    int ordinal = attempt->device->ordinal;
    struct loaded_module *loaded;
    TRY(function->failure);
    TRY(load_on_device(module, attempt, &loaded));

    loaded_module_retain(loaded);
    mutex_unlock(&module->load_lock);
    enum status status = loaded_module_kernel(loaded, function->name, kernel, &attempt->diag);
    mutex_lock(&module->load_lock);

    /* If the device was reset meanwhile, the kernel serves only this caller, who keeps this
     * reference to the old copy of the module. */
    if (status == STATUS_OK && module->loaded[ordinal] != loaded)
        return STATUS_OK;
    if (status == STATUS_OK)
        *kernel = publish_and_acquire(function, ordinal, *kernel);
    else
        remember(&function->failure, status);
    loaded_module_release(loaded);
    return status;
}

/* The caller has become a user of the function's module, which this ends. */
static enum status load_and_acquire(struct function *function, struct device *device,
                                    struct loaded_kernel **kernel)
{
    struct module *module = function->module;
    struct attempt attempt;
    begin(&attempt, device, function->name);
    mutex_lock(&module->load_lock);
    enum status status = finish(&attempt, "kernel", load_kernel(function, &attempt, kernel));
    unlock_module(module);
    return status;
}

enum status function_acquire(const void *handle, struct device *device,
                             struct loaded_kernel **kernel)
{
    mutex_lock(&registry.lock);
    struct function *function = handle_lookup(HANDLE_FUNCTION, handle);
    *kernel = function ? acquire_if_loaded(function, device->ordinal) : NULL;
    if (function && !*kernel)
        function->module->users++;
    mutex_unlock(&registry.lock);
    if (LIKELY(*kernel))
        return STATUS_OK;
    return function ? load_and_acquire(function, device, kernel) : STATUS_INVALID_HANDLE;
}

void function_release(struct loaded_kernel *kernel)
{
    loaded_module_release(kernel->module);
}
