/* Wraps the engine's `struct program`, and gives it what it needs of the device: storage for
 * variables, printf, the heap and textures. */
#include "shim/device/code/loaded_module.h"

#include <stdio.h>

#include "base/demangle.h"
#include "base/log.h"
#include "base/run/verdict.h"
#include "base/text.h"
#include "base/threads/lock.h"
#include "engine/fatbin/cubin.h"
#include "shim/device/checks.h"
#include "shim/device/code/ptx_units.h"
#include "shim/device/memory/memory.h"
#include "shim/device/memory/observer.h"
#include "shim/device/memory/storage.h"
#include "shim/device/memory_api/allocate.h"
#include "shim/device/memory_api/heap.h"
#include "shim/device/memory_api/texture.h"
#include "shim/device/printf_buffer.h"
#include "shim/device/properties.h"

struct loaded_module {
    _Atomic size_t references;
    struct device *device;
    struct ptx_units units;
    struct program_callbacks host;
    struct program *program;
    struct loaded_module *managed_owner; /* holds the managed variables, or NULL */
    VEC(void *) variables;               /* their allocations */
    const void *wrapper;

    struct mutex lock; /* guards these two, and is not held while a kernel is parsed */
    VEC(struct loaded_kernel *) kernels;  /* all that have been given out, which the module owns */
    VEC(struct loaded_kernel *) children; /* for launches from device code, by the engine's index */

    struct mutex counts_lock;
    const struct register_counts *counts; /* NULL until they are needed */
    struct register_counts own_counts;
};

/* Per process, and set once when the library is loaded. */
static external_finder *find_external;

void loaded_modules_set_externals(external_finder *finder)
{
    find_external = finder;
}

static void *place_variable(void *context, const struct variable *variable)
{
    struct loaded_module *module = context;
    size_t alignment = MAX(variable->alignment, STORAGE_ALIGNMENT);
    struct allocation allocation = {
        .kind = variable->managed ? MEMORY_MANAGED : MEMORY_DEVICE,
        .owner = OWNER_DEVICE,
        .device = module->device,
    };
    if (__builtin_add_overflow(MAX(variable->size, 1), alignment - STORAGE_ALIGNMENT,
                               &allocation.size) ||
        memory_allocate(&allocation) != STATUS_OK)
        return NULL;
    VEC_PUSH(&module->variables, allocation.start);
    NOTIFY(memory_observer, variable_named, allocation.start, variable->name);
    return (void *)align_up((uintptr_t)allocation.start, alignment);
}

static void *borrow_variable(void *context, const struct variable *variable)
{
    const struct loaded_module *managed_owner =
        ((const struct loaded_module *)context)->managed_owner;
    const struct variable *borrowed;
    struct diag diag;
    if (!managed_owner || !variable->managed ||
        program_variable(managed_owner->program, variable->name, &borrowed, &diag) != LOOKUP_FOUND)
        return NULL;
    return borrowed->address;
}

static void print(void *context, const char *text, size_t length)
{
    const struct loaded_module *module = context;
    printf_buffer_append(text, length, module->device->limits[LIMIT_PRINTF_BYTES]);
}

static void print_assertion(void *context UNUSED, const char *text, size_t length)
{
    fwrite(text, 1, length, stderr);
}

static void *allocate_on_heap(void *context, size_t size)
{
    const struct loaded_module *module = context;
    return heap_allocate(module->device, size);
}

static void free_on_heap(void *context, void *block)
{
    struct device *device = ((const struct loaded_module *)context)->device;
    if (heap_free(device, block))
        return;
    if (!device->fault)
        log_message("a kernel freed %p, which is no live block from its malloc", block);
    device_raise_fault(device, STATUS_LAUNCH_FAILED);
}

static const struct texture *find_texture(void *context, uint64_t handle, bool is_surface)
{
    const struct loaded_module *module = context;
    return texture_find(module->device, is_surface ? OBJECT_SURFACE : OBJECT_TEXTURE, handle);
}

static enum status create_program(struct loaded_module *module, struct diag *diag)
{
    module->host = (struct program_callbacks){
        .context = module,
        .checks = checks_on & ~(unsigned)CHECK_LEAK,
        .place = place_variable,
        .find_function = find_external,
        .borrow = borrow_variable,
        .print = print,
        .print_assertion = print_assertion,
        .heap_alloc = allocate_on_heap,
        .heap_free = free_on_heap,
        .find_texture = find_texture,
    };
    module->program =
        program_create(module->units.texts.items, module->units.texts.count, &module->host, diag);
    return module->program ? STATUS_OK : STATUS_INVALID_PTX;
}

enum status loaded_module_create(const void *wrapper, unsigned capability, struct device *device,
                                 struct loaded_module **module, struct diag *diag)
{
    struct loaded_module *created = xcalloc(1, sizeof *created);
    *created = (struct loaded_module){
        .references = 1,
        .device = device,
        .wrapper = wrapper,
        .lock = MUTEX(LOCK_LEAF),
        .counts_lock = MUTEX(LOCK_LEAF),
    };
    enum status status = ptx_units_read(wrapper, capability, &created->units, diag);
    if (status == STATUS_OK)
        status = create_program(created, diag);
    if (status == STATUS_OK)
        *module = created;
    else
        loaded_module_release(created);
    return status;
}

void loaded_module_borrow_managed(struct loaded_module *module, struct loaded_module *managed_owner)
{
    module->managed_owner =
        managed_owner->managed_owner ? managed_owner->managed_owner : managed_owner;
    loaded_module_retain(module->managed_owner);
}

void loaded_module_set_register_counts(struct loaded_module *module,
                                       const struct register_counts *counts)
{
    module->counts = counts;
}

const struct register_counts *loaded_module_register_counts(struct loaded_module *module)
{
    unsigned capability = compute_capability();
    HOLD(&module->counts_lock);
    if (!module->counts) {
        register_counts_read((struct slice){module->wrapper, SIZE_UNKNOWN}, capability,
                             &module->own_counts);
        module->counts = &module->own_counts;
    }
    return module->counts;
}

const char *loaded_module_only_ptx(const struct loaded_module *module)
{
    return module->units.texts.count == 1 ? module->units.texts.items[0].text : NULL;
}

void loaded_module_retain(struct loaded_module *module)
{
    module->references++;
}

void loaded_module_release(struct loaded_module *module)
{
    if (--module->references)
        return;
    if (module->program)
        program_destroy(module->program);
    VEC_EACH (kernel, &module->kernels)
        free(*kernel);
    VEC_FREE(&module->kernels);
    VEC_FREE(&module->children);
    VEC_EACH (variable, &module->variables)
        memory_free_internal(*variable);
    if (module->managed_owner)
        loaded_module_release(module->managed_owner);
    VEC_FREE(&module->variables);
    register_counts_free(&module->own_counts);
    ptx_units_free(&module->units);
    free(module);
}

static enum status explain(const struct loaded_module *module, enum lookup lookup,
                           struct diag *diag)
{
    const char *skipped = module->units.skipped;
    switch (lookup) {
    case LOOKUP_FOUND: return STATUS_OK;
    case LOOKUP_ABSENT:
        diag_fail(diag, "%s", skipped ? skipped : "the PTX does not define it");
        return skipped ? STATUS_NO_IMAGE_FOR_DEVICE : STATUS_NOT_FOUND;
    case LOOKUP_NO_MEMORY:
        diag_fail(diag, "the device has no room for the variables");
        return STATUS_OUT_OF_MEMORY;
    case LOOKUP_INVALID: break;
    }
    if (skipped) { /* the code without PTX may hold the missing definition */
        struct diag cause = *diag;
        diag_fail(diag, "%s; note that %s", cause.text, skipped);
    }
    return STATUS_INVALID_PTX;
}

static struct loaded_kernel *describe_kernel(struct loaded_module *module, struct kernel *code)
{
    const struct kernel_info *info = kernel_info(code);
    struct loaded_kernel *kernel = xcalloc(1, sizeof *kernel);
    *kernel = (struct loaded_kernel){
        .module = module,
        .device = module->device,
        .engine_kernel = code,
        .info = info,
        .statistics = statistics_of_kernel(info->name),
        .max_dynamic_shared_bytes =
            DEFAULT_BLOCK_SHARED_BYTES - MIN(info->shared_bytes, DEFAULT_BLOCK_SHARED_BYTES),
        .shared_carveout = -1,
    };
    return kernel;
}

const char *loaded_module_kernel_name(const struct loaded_module *module, size_t index)
{
    const struct program *program = module->program;
    return index < program_kernel_count(program) ? program_kernel_name(program, index) : NULL;
}

enum status loaded_module_kernel(struct loaded_module *module, const char *name,
                                 struct loaded_kernel **kernel, struct diag *diag)
{
    struct kernel *code;
    TRY(explain(module, program_kernel(module->program, name, &code, diag), diag));
    *kernel = describe_kernel(module, code);
    HOLD(&module->lock);
    VEC_PUSH(&module->kernels, *kernel);
    return STATUS_OK;
}

/* Gives the kernel that device code launches by this index. If there is none yet, `candidate`,
 * which may be NULL, becomes that kernel. */
static struct loaded_kernel *choose_child(struct loaded_module *module, size_t index,
                                          struct loaded_kernel *candidate)
{
    HOLD(&module->lock);
    while (module->children.count <= index)
        VEC_PUSH(&module->children, NULL);
    struct loaded_kernel **child = &module->children.items[index];
    return *child ?: (*child = candidate);
}

enum status loaded_module_kernel_at(struct loaded_module *module, uint64_t address,
                                    struct loaded_kernel **kernel)
{
    size_t index = program_kernel_index(module->program, address);
    if (index == program_kernel_count(module->program))
        return STATUS_INVALID_DEVICE_FUNCTION;
    *kernel = choose_child(module, index, NULL);
    if (*kernel)
        return STATUS_OK;

    const char *name = program_kernel_name(module->program, index);
    struct loaded_kernel *fresh;
    struct diag diag;
    enum status status = loaded_module_kernel(module, name, &fresh, &diag);
    if (status != STATUS_OK) {
        SCOPED_TEXT readable = demangle_briefly(name);
        return work_not_done(status, "cannot load kernel %s: %s", readable, diag.text);
    }
    /* How much shared memory the host has opted in to is not known here, so allow the most. */
    uint32_t most = max_block_shared_bytes();
    fresh->max_dynamic_shared_bytes = most - MIN(fresh->info->shared_bytes, most);
    *kernel = choose_child(module, index, fresh);
    return STATUS_OK;
}

enum status loaded_module_variable(struct loaded_module *module, const char *name,
                                   struct variable *variable, struct diag *diag)
{
    const struct variable *found;
    TRY(explain(module, program_variable(module->program, name, &found, diag), diag));
    *variable = *found;
    return STATUS_OK;
}
