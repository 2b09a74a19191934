/* CUDA contexts, and each thread's stack of current ones. A context owns the memory, streams,
 * events and modules that were made while it was current. The contexts of one device share its
 * limits, its default streams and its fault. lifecycle/context_lifetime.h creates and ends them. */
#pragma once

#include <stdatomic.h>

#include "shim/device/device.h"

/* A hint about how many streams may run at once. Laid out as CUDA's work queue configuration. */
struct queue_settings {
    int ordinal;
    unsigned concurrency, scope;
};

/* The part of its device that a context may use. */
struct partition {
    unsigned multiprocessors;
    struct queue_settings queues;
};

struct context {
    struct device *device;
    void *handle;
    uint64_t id; /* unique in the process */
    _Atomic unsigned *flags;
    struct partition partition;
    bool green;
    _Atomic unsigned attachments; /* by cuCtxAttach */
};

struct device_contexts {
    struct context primary;
    _Atomic unsigned retains;            /* of the primary context, by the program */
    atomic_bool held_by_runtime, active; /* likewise about the primary context */
    unsigned explicit_count;             /* contexts from cuCtxCreate */
};

void contexts_init_device(struct device *device);
/* Gives a context the whole device and a handle, which is NULL if there are too many. */
void context_init(struct context *context, struct device *device, _Atomic unsigned *flags);

static inline const struct context *context_primary(const struct device *device)
{
    return &device->contexts->primary;
}

static inline bool context_is_primary(const struct context *context)
{
    return context == context_primary(context->device);
}

bool context_primary_is_active(const struct device *device);

/* A null handle means the thread's current context. Fails if the context has been destroyed. */
enum status context_find(const void *handle, struct context **context);
/* NULL unless the handle is that of a green context. */
const struct context *context_as_green(const void *handle);
/* The thread's current context if that belongs to the device, or else the primary context. */
const struct context *context_in_use(const struct device *device);
/* The handle of the context that owns what is made in `context`. That is the context itself, unless
 * it is green: then it is the primary context. */
void *context_owner(const struct context *context);
/* The handle of the context that owns what the calling thread makes on a device now. */
void *context_owning(const struct device *device);

/* Each thread has a stack of contexts. The top one decides the thread's current device. */

void *context_current(void); /* or NULL */
enum status context_push(void *handle);
enum status context_pop(void **handle);
/* Replaces the top context, or pops it if `handle` is null. */
enum status context_set_current(void *handle);

/* The runtime API holds a device's primary context from the first call that needs it. */

/* Makes the primary context current, as cudaSetDevice does, without activating it. */
void context_choose_implicitly(struct device *device);
/* Activates the primary context, unless another context of the device is current. */
void context_use_implicitly(struct device *device);
/* Activates the primary context, whichever context is current. */
void context_hold_implicitly(struct device *device);
