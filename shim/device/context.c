#include "shim/device/context.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/threads/lock.h"
#include "shim/device/check/stream_races.h"
#include "shim/device/code/library.h"
#include "shim/device/graph/capture.h"
#include "shim/device/handle.h"
#include "shim/device/memory/memory.h"
#include "shim/device/properties.h"
#include "shim/device/stream/event.h"
#include "shim/device/stream/stream.h"

enum { DEFAULT_QUEUE_CONCURRENCY = 8 };

struct explicit_context {
    struct context context;
    _Atomic unsigned flags;
};

static struct device_contexts {
    struct context primary;
    _Atomic unsigned retains;
    atomic_bool held_by_runtime, active;
    unsigned explicit_count;
} all_contexts[MAX_DEVICES];

/* Keeps a context from beginning while its device is being reset. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Handles, since another thread may destroy a context that is current here. */
struct stack_entry {
    void *handle;
    struct stack_entry *below;
};

static _Thread_local struct stack_entry top;

static void initialize(struct context *context, struct device *device, _Atomic unsigned *flags)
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

static void create_primaries(void)
{
    struct device *device;
    for (int ordinal = 0; device_get(ordinal, &device) == STATUS_OK; ordinal++)
        initialize(&all_contexts[ordinal].primary, device, &device->flags);
}

static struct device_contexts *contexts_of(const struct device *device)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_primaries);
    return &all_contexts[device->ordinal];
}

static bool is_primary(const struct context *context)
{
    return context == &all_contexts[context->device->ordinal].primary;
}

enum status context_find(const void *handle, struct context **context)
{
    if (!handle && !top.handle)
        return STATUS_INVALID_CONTEXT;
    *context = handle_lookup(HANDLE_CONTEXT, handle ? handle : top.handle);
    if (!*context)
        return handle ? STATUS_INVALID_CONTEXT : STATUS_CONTEXT_DESTROYED;
    struct device_contexts *contexts = contexts_of((*context)->device);
    if (!is_primary(*context) || contexts->active)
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

/* With the last context of a device go the things that its contexts share. */
static void end(const struct context *context, bool is_last)
{
    check_host_follows_device(context->device);
    mark_wait(mark_of_device(context->device));
    libraries_end_with(context->handle);
    if (is_last) {
        device_reset(context->device);
    } else {
        streams_end_with(context->handle);
        events_end_with(context->handle);
        memory_end_with(context->handle);
    }
}

enum status context_create(struct device *device, unsigned flags, void **handle)
{
    struct explicit_context *created = xcalloc(1, sizeof *created);
    created->flags = flags;
    initialize(&created->context, device, &created->flags);
    *handle = created->context.handle;
    if (!*handle) {
        free(created);
        return STATUS_OUT_OF_MEMORY;
    }
    HOLD(&lock);
    contexts_of(device)->explicit_count++;
    return context_push(*handle);
}

enum status context_destroy(const void *handle)
{
    HOLD(&lock);
    struct context *context = handle_lookup(HANDLE_CONTEXT, handle);
    if (!context || is_primary(context) || context->green)
        return STATUS_INVALID_CONTEXT;
    if (handle == top.handle)
        context_set_current(NULL);
    struct device_contexts *contexts = contexts_of(context->device);
    end(context, --contexts->explicit_count == 0 && !contexts->active);
    free(handle_revoke(HANDLE_CONTEXT, handle));
    return STATUS_OK;
}

/* A primary context's work includes that of its green ones. */
static bool stream_works_in(const void *stream, const void *context)
{
    const struct context *own = stream_context(stream);
    return own == context || (own->green && context_primary(own->device) == context);
}

enum status context_synchronize(const struct context *context)
{
    TRY(check_outside_host_function());
    TRY(capture_forbid_among(stream_works_in, context));
    return device_synchronize(context->device);
}

static enum status stream_for_all(const struct context *context, struct stream **stream)
{
    TRY(capture_forbid_among(stream_works_in, context));
    return stream_find(STREAM_LEGACY, context->device, stream);
}

enum status context_record_event(const struct context *context, const void *event)
{
    struct stream *stream;
    TRY(stream_for_all(context, &stream));
    stream_hold_until(stream, mark_of_device(context->device));
    return event_record(event, stream, false);
}

enum status context_wait_event(const struct context *context, const void *event)
{
    struct stream *stream;
    TRY(stream_for_all(context, &stream));
    TRY(capture_forbid_event(event, STATUS_CAPTURE_UNSUPPORTED));
    event_await(event); /* which holds back every stream, and those yet to be made */
    return event_wait(event, stream, false);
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

const struct context *context_primary(const struct device *device)
{
    return &contexts_of(device)->primary;
}

void *context_retain_primary(struct device *device)
{
    struct device_contexts *contexts = contexts_of(device);
    HOLD(&lock);
    contexts->retains++;
    contexts->active = true;
    return contexts->primary.handle;
}

static void end_primary(struct device_contexts *contexts)
{
    contexts->active = contexts->held_by_runtime = false;
    end(&contexts->primary, contexts->explicit_count == 0);
}

enum status context_release_primary(struct device *device)
{
    struct device_contexts *contexts = contexts_of(device);
    HOLD(&lock);
    if (!contexts->retains)
        return STATUS_INVALID_CONTEXT;
    if (--contexts->retains == 0 && !contexts->held_by_runtime)
        end_primary(contexts);
    return STATUS_OK;
}

void context_reset_primary(struct device *device)
{
    struct device_contexts *contexts = contexts_of(device);
    HOLD(&lock);
    end_primary(contexts);
}

bool context_primary_is_active(const struct device *device)
{
    return contexts_of(device)->active;
}

enum status context_create_green(struct device *device, struct partition partition, void **handle)
{
    struct context *context = xcalloc(1, sizeof *context);
    initialize(context, device, &device->flags);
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

const struct context *context_as_green(const void *handle)
{
    const struct context *context = handle_lookup(HANDLE_CONTEXT, handle);
    return context && context->green ? context : NULL;
}

enum status context_destroy_green(const void *handle)
{
    struct context *context =
        context_as_green(handle) ? handle_revoke(HANDLE_CONTEXT, handle) : NULL;
    if (!context)
        return STATUS_INVALID_CONTEXT;
    struct device *device = context->device;
    free(context);
    if (handle == top.handle)
        context_set_current(NULL);
    streams_detach_from(handle);
    return context_release_primary(device);
}

void context_choose_implicitly(struct device *device)
{
    struct device_contexts *contexts = contexts_of(device);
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
    struct device_contexts *contexts = contexts_of(device);
    if (!top.handle && device == current_device())
        top.handle = contexts->primary.handle;
    if (context_owning(device) == contexts->primary.handle)
        context_hold_implicitly(device);
}

void context_hold_implicitly(struct device *device)
{
    struct device_contexts *contexts = contexts_of(device);
    if (UNLIKELY(!contexts->active || !contexts->held_by_runtime))
        contexts->active = contexts->held_by_runtime = true;
}
