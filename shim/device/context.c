/* Looks contexts up, keeps each thread's stack of them, and activates a primary context when the
 * runtime first needs it. */
#include "shim/device/context.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/threads/lock.h"
#include "shim/device/handle.h"
#include "shim/device/properties.h"

enum { DEFAULT_QUEUE_CONCURRENCY = 8 };

/* The stack holds handles and not pointers, since another thread may destroy a context that is
 * current here. */
struct stack_entry {
    void *handle;
    struct stack_entry *below;
};

static _Thread_local struct stack_entry top;

void context_init(struct context *context, struct device *device, _Atomic unsigned *flags)
{
    static _Atomic uint64_t last_id;
    *context = (struct context){
        .device = device,
        .id = ++last_id,
        .flags = flags,
        .partition = {MULTIPROCESSORS, {device->ordinal, DEFAULT_QUEUE_CONCURRENCY, 0}},
    };
    context->handle = handle_create(HANDLE_CONTEXT, context);
}

void contexts_init_device(struct device *device)
{
    device->contexts = xcalloc(1, sizeof *device->contexts);
    context_init(&device->contexts->primary, device, &device->flags);
}

enum status context_find(const void *handle, struct context **context)
{
    if (!handle && !top.handle)
        return STATUS_INVALID_CONTEXT;
    *context = handle_lookup(HANDLE_CONTEXT, handle ? handle : top.handle);
    if (!*context)
        return handle ? STATUS_INVALID_CONTEXT : STATUS_CONTEXT_DESTROYED;
    struct device_contexts *contexts = (*context)->device->contexts;
    if (!context_is_primary(*context) || contexts->active)
        return STATUS_OK;
    if (!contexts->retains && !contexts->held_by_runtime)
        return STATUS_CONTEXT_DESTROYED;
    contexts->active = true;
    return STATUS_OK;
}

const struct context *context_in_use(const struct device *device)
{
    const struct context *current = handle_lookup(HANDLE_CONTEXT, top.handle);
    return current && current->device == device ? current : context_primary(device);
}

void *context_owner(const struct context *context)
{
    return (context->green ? context_primary(context->device) : context)->handle;
}

void *context_owning(const struct device *device)
{
    return context_owner(context_in_use(device));
}

void *context_current(void)
{
    return top.handle;
}

static void make_current(void *handle)
{
    const struct context *context = handle_lookup(HANDLE_CONTEXT, handle);
    top.handle = handle;
    if (context)
        device_select(context->device->ordinal);
}

enum status context_push(void *handle)
{
    if (!handle_lookup(HANDLE_CONTEXT, handle))
        return STATUS_INVALID_CONTEXT;
    if (top.handle)
        top.below = memcpy(xcalloc(1, sizeof top), &top, sizeof top);
    make_current(handle);
    return STATUS_OK;
}

enum status context_pop(void **handle)
{
    if (!top.handle)
        return STATUS_INVALID_CONTEXT;
    if (handle)
        *handle = top.handle;
    struct stack_entry *below = top.below;
    top = below ? *below : (struct stack_entry){0};
    free(below);
    make_current(top.handle);
    return STATUS_OK;
}

enum status context_set_current(void *handle)
{
    if (!handle)
        return top.handle ? context_pop(NULL) : STATUS_OK;
    if (!handle_lookup(HANDLE_CONTEXT, handle))
        return STATUS_INVALID_CONTEXT;
    make_current(handle);
    return STATUS_OK;
}

bool context_primary_is_active(const struct device *device)
{
    return device->contexts->active;
}

const struct context *context_as_green(const void *handle)
{
    const struct context *context = handle_lookup(HANDLE_CONTEXT, handle);
    return context && context->green ? context : NULL;
}

void context_choose_implicitly(struct device *device)
{
    struct device_contexts *contexts = device->contexts;
    contexts->held_by_runtime = true;
    make_current(contexts->primary.handle);
}

static struct device *current_device(void)
{
    struct device *device = NULL;
    device_current(&device);
    return device;
}

void context_use_implicitly(struct device *device)
{
    struct device_contexts *contexts = device->contexts;
    if (!top.handle && device == current_device())
        top.handle = contexts->primary.handle;
    if (context_owning(device) == contexts->primary.handle)
        context_hold_implicitly(device);
}

void context_hold_implicitly(struct device *device)
{
    struct device_contexts *contexts = device->contexts;
    if (UNLIKELY(!contexts->active || !contexts->held_by_runtime))
        contexts->active = contexts->held_by_runtime = true;
}
