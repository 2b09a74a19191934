/* Stream memory operations: waiting for a word of memory to have some value, and writing one. */
#pragma once

#include "shim/device/stream/stream.h"

/* Laid out and numbered as in CUDA. */
struct __attribute__((may_alias)) operation {
    enum operation_kind {
        OPERATION_WAIT_32 = 1,
        OPERATION_WRITE_32,
        OPERATION_FLUSH,
        OPERATION_WAIT_64,
        OPERATION_WRITE_64,
        OPERATION_BARRIER,
    } kind;
    unsigned barrier_flags;
    void *address;
    uint64_t value; /* whose upper half a 32-bit operation leaves unset */
    unsigned flags;
    uint64_t unused[2];
};

enum status operations_submit(struct stream *stream, struct operations_command batch);

/* Whether two batches differ only in addresses, values and comparisons. */
bool operations_are_alike(struct operations_command a, struct operations_command b);
