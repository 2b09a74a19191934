#include "shim/device/code/loaded_module.h"

#include <stdio.h>

#include "base/demangle.h"
#include "base/log.h"
#include "base/run/verdict.h"
#include "base/text.h"
#include "base/threads/lock.h"
#include "engine/fatbin/cubin.h"
#include "shim/device/check/checker.h"
#include "shim/device/code/ptx_units.h"
#include "shim/device/lifecycle/externals.h"
#include "shim/device/memory/memory.h"
#include "shim/device/memory/storage.h"
#include "shim/device/memory_api/heap.h"
#include "shim/device/memory_api/texture.h"
#include "shim/device/printf_buffer.h"
#include "shim/device/properties.h"

typedef VEC(struct loaded_kernel *) kernel_list; /* by number; NULL until loaded */

struct image {
    _Atomic size_t references;
    struct device *device;
    struct ptx_units units;
    struct program_host host;
    struct program *program;
    struct image *lender;          /* of the managed variables, or NULL */
    VEC(void *) variables;         /* their allocations */
    kernel_list kernels, children; /* as the host and as device code launch them */
    const void *wrapper;
    const struct register_counts *counts; /* NULL until they are needed */
    struct register_counts own_counts;
};

static external_finder *find_external;

void loaded_modules_set_externals(external_finder *finder)
{
    find_external = finder;
}

static void *place_variable(void *context, const struct variable *variable)
{
    struct image *image = context;
    size_t alignment = MAX(variable->alignment, STORAGE_ALIGNMENT);
    struct allocation allocation = {
        .kind = variable->managed ? MEMORY_MANAGED : MEMORY_DEVICE,
        .owner = OWNER_DEVICE,
        .device = image->device,
    };
    if (__builtin_add_overflow(MAX(variable->size, 1), alignment - STORAGE_ALIGNMENT,
                               &allocation.size) ||
        memory_allocate(&allocation) != STATUS_OK)
        return NULL;
    VEC_PUSH(&image->variables, allocation.start);
    NOTIFY(memory_observer, variable_named, allocation.start, variable->name);
    return (void *)align_up((uintptr_t)allocation.start, alignment);
}

static void *borrow_variable(void *context, const struct variable *variable)
{
    const struct image *lender = ((const struct image *)context)->lender;
    const struct variable *lent;
    struct diag diag;
    if (!lender || !variable->managed ||
        program_variable(lender->program, variable->name, &lent, &diag) != LOOKUP_FOUND)
        return NULL;
    return lent->address;
}

static void print(void *context, const char *text, size_t length)
{
    const struct image *image = context;
    output_append(text, length, image->device->limits[LIMIT_PRINTF_BYTES]);
}

static void print_assertion(void *context UNUSED, const char *text, size_t length)
{
    fwrite(text, 1, length, stderr);
}

static void *allocate_block(void *context, size_t size)
{
    const struct image *image = context;
    return heap_allocate(image->device, size);
}

static void free_block(void *context, void *block)
{
    struct device *device = ((const struct image *)context)->device;
    if (heap_free(device, block))
        return;
    if (!device->fault)
        log_message("a kernel freed %p, which is no live block from its malloc", block);
    device_raise_fault(device, STATUS_LAUNCH_FAILED);
}

static const struct texture *find_texture(void *context, uint64_t handle, bool is_surface)
{
    const struct image *image = context;
    return texture_find(image->device, is_surface ? OBJECT_SURFACE : OBJECT_TEXTURE, handle);
}

static enum status create_program(struct image *image, struct diag *diag)
{
    image->host = (struct program_host){
        .context = image,
        .checks = checks_on & ~(unsigned)CHECK_LEAK,
        .place = place_variable,
        .find_function = find_external,
        .borrow = borrow_variable,
        .print = print,
        .print_assertion = print_assertion,
        .heap_alloc = allocate_block,
        .heap_free = free_block,
        .find_texture = find_texture,
    };
    image->program =
        program_create(image->units.texts.items, image->units.texts.count, &image->host, diag);
    return image->program ? STATUS_OK : STATUS_INVALID_PTX;
}

enum status image_load(const void *wrapper, unsigned capability, struct device *device,
                       struct image **image, struct diag *diag)
{
    struct image *loaded = xcalloc(1, sizeof *loaded);
    loaded->references = 1;
    loaded->device = device;
    loaded->wrapper = wrapper;
    enum status status = binary_read(wrapper, capability, &loaded->units, diag);
    if (status == STATUS_OK)
        status = create_program(loaded, diag);
    if (status == STATUS_OK)
        *image = loaded;
    else
        image_release(loaded);
    return status;
}

void image_borrow_managed(struct image *image, struct image *lender)
{
    image->lender = lender->lender ? lender->lender : lender;
    image_retain(image->lender);
}

void image_set_register_counts(struct image *image, const struct register_counts *counts)
{
    image->counts = counts;
}

const struct register_counts *image_register_counts(struct image *image)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    unsigned capability = compute_capability();
    HOLD(&lock);
    if (!image->counts) {
        register_counts_read((struct slice){image->wrapper, SIZE_UNKNOWN}, capability,
                             &image->own_counts);
        image->counts = &image->own_counts;
    }
    return image->counts;
}

const char *image_only_ptx(const struct image *image)
{
    return image->units.texts.count == 1 ? image->units.texts.items[0].text : NULL;
}

void image_retain(struct image *image)
{
    image->references++;
}

static void free_kernels(kernel_list *kernels)
{
    VEC_EACH (kernel, kernels)
        free(*kernel);
    VEC_FREE(kernels);
}

void image_release(struct image *image)
{
    if (--image->references)
        return;
    if (image->program)
        program_destroy(image->program);
    free_kernels(&image->kernels);
    free_kernels(&image->children);
    VEC_EACH (variable, &image->variables)
        memory_release(*variable);
    if (image->lender)
        image_release(image->lender);
    VEC_FREE(&image->variables);
    register_counts_free(&image->own_counts);
    ptx_units_free(&image->units);
    free(image);
}

static enum status explain(const struct image *image, enum lookup lookup, struct diag *diag)
{
    const char *skipped = image->units.skipped;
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
    if (skipped) { /* it may hold the definition that is missing */
        struct diag cause = *diag;
        diag_fail(diag, "%s; note that %s", cause.text, skipped);
    }
    return STATUS_INVALID_PTX;
}

static struct loaded_kernel *describe_kernel(struct image *image, struct kernel *code)
{
    const struct kernel_info *info = kernel_info(code);
    struct loaded_kernel *kernel = xcalloc(1, sizeof *kernel);
    *kernel = (struct loaded_kernel){
        .image = image,
        .device = image->device,
        .code = code,
        .info = info,
        .statistics = statistics_of_kernel(info->name),
        .max_dynamic_shared_bytes =
            DEFAULT_BLOCK_SHARED_BYTES - MIN(info->shared_bytes, DEFAULT_BLOCK_SHARED_BYTES),
        .shared_carveout = -1,
    };
    return kernel;
}

static enum status find_kernel(struct image *image, kernel_list *kernels, size_t number,
                               const char *name, struct loaded_kernel **kernel, struct diag *diag)
{
    while (kernels->count <= number)
        VEC_PUSH(kernels, NULL);
    if (UNLIKELY(!kernels->items[number])) {
        struct kernel *code;
        TRY(explain(image, program_kernel(image->program, name, &code, diag), diag));
        kernels->items[number] = describe_kernel(image, code);
    }
    *kernel = kernels->items[number];
    return STATUS_OK;
}

const char *image_kernel_name(const struct image *image, size_t index)
{
    const struct program *program = image->program;
    return index < program_kernel_count(program) ? program_kernel_name(program, index) : NULL;
}

enum status image_kernel(struct image *image, size_t number, const char *name,
                         struct loaded_kernel **kernel, struct diag *diag)
{
    return find_kernel(image, &image->kernels, number, name, kernel, diag);
}

enum status image_kernel_at(struct image *image, uint64_t address, struct loaded_kernel **kernel)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    size_t index = program_kernel_index(image->program, address);
    if (index == program_kernel_count(image->program))
        return STATUS_INVALID_DEVICE_FUNCTION;
    HOLD(&lock);
    const char *name = program_kernel_name(image->program, index);
    struct diag diag;
    enum status status = find_kernel(image, &image->children, index, name, kernel, &diag);
    if (status == STATUS_OK) {
        /* What the host has opted in to is not known here. */
        uint32_t most = max_block_shared_bytes();
        (*kernel)->max_dynamic_shared_bytes = most - MIN((*kernel)->info->shared_bytes, most);
    } else {
        SCOPED_TEXT readable = demangle(name);
        work_not_done(status, "cannot load kernel %s: %s", readable, diag.text);
    }
    return status;
}

enum status image_variable(struct image *image, const char *name, struct variable *variable,
                           struct diag *diag)
{
    const struct variable *found;
    TRY(explain(image, program_variable(image->program, name, &found, diag), diag));
    *variable = *found;
    return STATUS_OK;
}
