/* Stream memory operations (cuStreamWaitValue32, cuStreamWriteValue32 and the like): waiting for a
 * word of memory to have some value, and writing one. */
#pragma once

#include "shim/device/stream/stream.h"

/* Laid out and numbered as in CUDA. */
struct __attribute__((may_alias)) mem_op {
    enum mem_op_kind {
        MEM_OP_WAIT_32 = 1,
        MEM_OP_WRITE_32,
        MEM_OP_FLUSH,
        MEM_OP_WAIT_64,
        MEM_OP_WRITE_64,
        MEM_OP_BARRIER,
    } kind;
    unsigned barrier_flags;
    void *address;
    uint64_t value; /* a 32-bit operation leaves the upper half unset */
    unsigned flags;
    uint64_t unused[2];
};

enum status mem_ops_submit(struct stream *stream, struct mem_ops_command batch);

/* Whether two batches differ only in addresses, values and comparisons. */
bool mem_ops_are_alike(struct mem_ops_command a, struct mem_ops_command b);
