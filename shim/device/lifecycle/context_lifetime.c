/* Counts the holders of contexts, and tells each part of the device when a context ends. */
#include "shim/device/lifecycle/context_lifetime.h"

#include <stdlib.h>

#include "base/threads/lock.h"
#include "shim/device/code/library.h"
#include "shim/device/handle.h"
#include "shim/device/lifecycle/reset.h"
#include "shim/device/memory/memory.h"
#include "shim/device/stream/device_sync.h"
#include "shim/device/stream/event.h"
#include "shim/device/stream/stream.h"

struct explicit_context {
    struct context context;
    _Atomic unsigned flags;
};

/* Per process. Keeps a context from being created or retained while a device is being reset. */
static struct mutex lock = MUTEX(LOCK_CONTEXTS);

/* Destroys what a context owns. With a device's last context, what its contexts share goes too. */
static void end_context(const struct context *context, bool is_last)
{
    device_wait(context->device);
    libraries_end_with(context->handle);
    if (is_last) {
        device_reset(context->device);
    } else {
        streams_end_with(context->handle);
        events_end_with(context->handle);
        memory_free_all_of_context(context->handle);
    }
}

enum status context_create(struct device *device, unsigned flags, void **handle)
{
    struct explicit_context *created = xcalloc(1, sizeof *created);
    created->flags = flags;
    context_init(&created->context, device, &created->flags);
    *handle = created->context.handle;
    if (!*handle) {
        free(created);
        return STATUS_OUT_OF_MEMORY;
    }
    HOLD(&lock);
    device->contexts->explicit_count++;
    return context_push(*handle);
}

enum status context_destroy(const void *handle)
{
    HOLD(&lock);
    struct context *context = handle_lookup(HANDLE_CONTEXT, handle);
    if (!context || context_is_primary(context) || context->green)
        return STATUS_INVALID_CONTEXT;
    if (handle == context_current())
        context_set_current(NULL);
    struct device_contexts *contexts = context->device->contexts;
    end_context(context, --contexts->explicit_count == 0 && !contexts->active);
    free(handle_revoke(HANDLE_CONTEXT, handle));
    return STATUS_OK;
}

void *context_retain_primary(struct device *device)
{
    struct device_contexts *contexts = device->contexts;
    HOLD(&lock);
    contexts->retains++;
    contexts->active = true;
    return contexts->primary.handle;
}

static void end_primary(struct device_contexts *contexts)
{
    contexts->active = contexts->held_by_runtime = false;
    end_context(&contexts->primary, contexts->explicit_count == 0);
}

enum status context_release_primary(struct device *device)
{
    struct device_contexts *contexts = device->contexts;
    HOLD(&lock);
    if (!contexts->retains)
        return STATUS_INVALID_CONTEXT;
    if (--contexts->retains == 0 && !contexts->held_by_runtime)
        end_primary(contexts);
    return STATUS_OK;
}

void context_reset_primary(struct device *device)
{
    struct device_contexts *contexts = device->contexts;
    HOLD(&lock);
    end_primary(contexts);
}

enum status context_create_green(struct device *device, struct partition partition, void **handle)
{
    struct context *context = xcalloc(1, sizeof *context);
    context_init(context, device, &device->flags);
    context->partition = partition;
    context->green = true;
    *handle = context->handle;
    if (!*handle) {
        free(context);
        return STATUS_OUT_OF_MEMORY;
    }
    context_retain_primary(device);
    return STATUS_OK;
}

enum status context_destroy_green(const void *handle)
{
    struct context *context =
        context_as_green(handle) ? handle_revoke(HANDLE_CONTEXT, handle) : NULL;
    if (!context)
        return STATUS_INVALID_CONTEXT;
    struct device *device = context->device;
    free(context);
    if (handle == context_current())
        context_set_current(NULL);
    streams_detach_from(handle);
    return context_release_primary(device);
}
