/* Contexts. Each owns the memory, streams, events and modules that were made while it was current.
 * The contexts of one device share its limits, its default streams and its fault. */
#pragma once

#include "shim/device/device.h"

/* How many streams' work may be under way at once: a hint, laid out as in CUDA. */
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

/* A null handle means the thread's current context. Fails if that has ended. */
enum status context_find(const void *handle, struct context **context);
/* The thread's current context if that is of the device, or else the device's primary one. */
const struct context *context_in_use(const struct device *device);
/* The handle of the context that owns what is made in this one, as a green one does not. */
void *context_owner(const struct context *context);
/* The handle of the context that owns whatever this thread makes on a device now. */
void *context_owning(const struct device *device);

/* Creating pushes the context, and destroying pops it if it is current. */
enum status context_create(struct device *device, unsigned flags, void **handle);
enum status context_destroy(const void *handle);

/* These concern all of a context's work, and so spoil its captures. */
enum status context_synchronize(const struct context *context);
enum status context_record_event(const struct context *context, const void *event);
enum status context_wait_event(const struct context *context, const void *event);

/* Each thread has a stack of them. The device of the top one is the thread's current device. */

void *context_current(void); /* or NULL */
enum status context_push(void *handle);
enum status context_pop(void **handle);
/* Replaces the top one, or pops it if `handle` is null. */
enum status context_set_current(void *handle);

/* Each device has a primary context, which is reset when its last holder lets go. */

const struct context *context_primary(const struct device *device);
void *context_retain_primary(struct device *device);
enum status context_release_primary(struct device *device);
void context_reset_primary(struct device *device);
bool context_primary_is_active(const struct device *device);

/* A green context is the primary one, which it holds, with fewer multiprocessors. It owns nothing,
 * but the streams made in it are useless once it has gone. */

enum status context_create_green(struct device *device, struct partition partition, void **handle);
enum status context_destroy_green(const void *handle);
/* NULL unless it is a green one's handle. */
const struct context *context_as_green(const void *handle);

/* The runtime holds a primary context from its first need of it. Choosing a device makes that
 * device's current, but only using it makes it active. */
void context_choose_implicitly(struct device *device);
void context_use_implicitly(struct device *device);
void context_hold_implicitly(struct device *device); /* whichever context is current */
