/* Shares of a device, from which green contexts are made. The structures are laid out and numbered
 * as in both of CUDA's APIs. */
#pragma once

#include "shim/device/context.h"

enum share_type {
    SHARE_INVALID,
    SHARE_MULTIPROCESSORS,
    SHARE_QUEUE_SETTINGS = 1000,
    SHARE_QUEUES = 10000,
};

struct __attribute__((may_alias)) share {
    enum share_type type;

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
struct __attribute__((may_alias)) share_request {
    unsigned count; /* 0 for as many as can be, which is then filled in */
    unsigned alignment, preferred_alignment, flags, reserved[12];
};

enum status share_of_context(const struct context *context, enum share_type type,
                             struct share *share);
enum status share_of_device(int ordinal, enum share_type type, struct share *share);

/* Both only plan if `parts` is NULL. `rest` may be NULL too. In the first, `count` holds the
 * capacity of `parts`, and is set to how many there are. */
enum status share_split_evenly(struct share *parts, unsigned *count, const struct share *whole,
                               struct share *rest, unsigned flags, unsigned least);
enum status share_split(struct share *parts, unsigned count, const struct share *whole,
                        struct share *rest, struct share_request *requests);

/* A description lasts as long as the process, since CUDA has no call to destroy one. */
enum status shares_describe(void **description, const struct share *shares, unsigned count);
enum status shares_make_context(void **handle, const void *description, int ordinal);
