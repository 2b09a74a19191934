/* Shares of a device, from which green contexts are made. The structures are laid out and numbered
 * as in both of CUDA's APIs. */
#pragma once

#include "shim/device/context.h"

enum dev_resource_type {
    DEV_RESOURCE_INVALID,
    DEV_RESOURCE_MULTIPROCESSORS,
    DEV_RESOURCE_QUEUE_SETTINGS = 1000,
    DEV_RESOURCE_QUEUES = 10000,
};

struct __attribute__((may_alias)) dev_resource {
    enum dev_resource_type type;

    /* What the program cannot see. */
    int ordinal;
    unsigned split; /* numbers the call that made it; 0 for all that a context has */
    unsigned first; /* of its multiprocessors, among those that were split */
    unsigned hidden[20];

    union {
        struct {
            unsigned count, smallest_part, alignment, flags;
        } multiprocessors;
        struct queue_settings queues;
        char room[48];
    };
};

/* What the program asks of one part. */
struct __attribute__((may_alias)) dev_resource_request {
    unsigned count; /* 0 for as many as can be, which is then filled in */
    unsigned alignment, preferred_alignment, flags, reserved[12];
};

enum status dev_resource_of_context(const struct context *context, enum dev_resource_type type,
                                    struct dev_resource *resource);
enum status dev_resource_of_device(int ordinal, enum dev_resource_type type,
                                   struct dev_resource *resource);

/* Both only plan if `parts` is NULL. `rest` may be NULL too. In the first, `count` holds the
 * capacity of `parts`, and is set to how many there are. */
enum status dev_resource_split_evenly(struct dev_resource *parts, unsigned *count,
                                      const struct dev_resource *whole, struct dev_resource *rest,
                                      unsigned flags, unsigned least);
enum status dev_resource_split(struct dev_resource *parts, unsigned count,
                               const struct dev_resource *whole, struct dev_resource *rest,
                               struct dev_resource_request *requests);

/* A description lasts as long as the process, since CUDA has no call to destroy one. */
enum status dev_resources_describe(void **description, const struct dev_resource *resources,
                                   unsigned count);
enum status dev_resources_make_context(void **handle, const void *description, int ordinal);
