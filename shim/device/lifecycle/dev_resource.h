/* CUDA's device resources (CUdevResource): shares of a device's multiprocessors and work queues,
 * from which green contexts are made. The structs are laid out and numbered as in both of CUDA's
 * APIs. */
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

    /* These are in the part of CUDA's struct that is opaque to the program. */
    int ordinal;
    unsigned split; /* numbers the call that split it off; 0 for a context's whole resource */
    unsigned first; /* the index of its first multiprocessor, among those that were split */
    unsigned hidden[20];

    union {
        struct {
            unsigned count, smallest_part, alignment, flags;
        } multiprocessors;
        struct queue_settings queues;
        char room[48];
    };
};

/* What the program asks of one part of a split. */
struct __attribute__((may_alias)) dev_resource_request {
    unsigned count; /* 0 for as many as can be, which is then filled in */
    unsigned alignment, preferred_alignment, flags, reserved[12];
};

enum status dev_resource_of_context(const struct context *context, enum dev_resource_type type,
                                    struct dev_resource *resource);
enum status dev_resource_of_device(int ordinal, enum dev_resource_type type,
                                   struct dev_resource *resource);

/* Both split a resource, or only count if `parts` is NULL. `rest` may be NULL too. In the first,
 * `count` holds the capacity of `parts`, and is set to the number of parts. */
enum status dev_resource_split_evenly(struct dev_resource *parts, unsigned *count,
                                      const struct dev_resource *whole, struct dev_resource *rest,
                                      unsigned flags, unsigned least);
enum status dev_resource_split(struct dev_resource *parts, unsigned count,
                               const struct dev_resource *whole, struct dev_resource *rest,
                               struct dev_resource_request *requests);

/* Combines resources into a description, from which a green context can be made. A description
 * lasts as long as the process, since CUDA has no call to destroy one. */
enum status dev_resources_describe(void **description, const struct dev_resource *resources,
                                   unsigned count);
enum status dev_resources_make_context(void **handle, const void *description, int ordinal);
