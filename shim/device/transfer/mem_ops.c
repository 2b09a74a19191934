/* Validates a batch of stream memory operations, and runs it as one command whose waits poll. */
#include "shim/device/transfer/mem_ops.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/run/verdict.h"
#include "shim/device/checks.h"
#include "shim/device/memory/graph_memory.h"
#include "shim/device/memory/memfd.h"
#include "shim/device/memory/memory.h"
#include "shim/device/stream/observer.h"
#include "shim/device/stream/submit.h"

/* Numbered as in CUDA. */
enum { WAIT_AT_LEAST, WAIT_EQUAL, WAIT_ANY_BIT, WAIT_ANY_CLEAR_BIT, WAIT_AND_FLUSH = 1 << 30 };
enum { WRITE_WITHOUT_BARRIER = 1, BARRIER_WITHIN_DEVICE = 1, MAX_OPERATIONS = 255 };

enum { EAGER_NANOSECONDS = 100000, NAP_NANOSECONDS = 200000 };

static bool is_wait(const struct mem_op *operation)
{
    return operation->kind == MEM_OP_WAIT_32 || operation->kind == MEM_OP_WAIT_64;
}

static size_t width_of(const struct mem_op *operation)
{
    bool wide = operation->kind == MEM_OP_WAIT_64 || operation->kind == MEM_OP_WRITE_64;
    return wide ? sizeof(uint64_t) : sizeof(uint32_t);
}

static bool is_accessible(const struct mem_op *operation)
{
    struct allocation allocation;
    return memory_locate(operation->address, width_of(operation), &allocation) == PLACE_ALLOCATED &&
           allocation.kind != MEMORY_MANAGED && (is_wait(operation) || !allocation.read_only);
}

static enum status check(const struct mem_op *operation)
{
    switch (operation->kind) {
    case MEM_OP_WAIT_32:
    case MEM_OP_WAIT_64:
        if (operation->flags & WAIT_AND_FLUSH)
            return NVIDIA_REFUSES_TOO(STATUS_NOT_SUPPORTED); /* as the device's attributes say */
        REQUIRE_VALID(operation->flags <= WAIT_ANY_CLEAR_BIT);
        break;
    case MEM_OP_WRITE_32:
    case MEM_OP_WRITE_64: REQUIRE_VALID(operation->flags <= WRITE_WITHOUT_BARRIER); break;
    case MEM_OP_BARRIER:
        return operation->barrier_flags <= BARRIER_WITHIN_DEVICE ? STATUS_OK : STATUS_INVALID_VALUE;
    case MEM_OP_FLUSH: return NVIDIA_REFUSES_TOO(STATUS_NOT_SUPPORTED);
    default: return STATUS_INVALID_VALUE;
    }
    size_t width = width_of(operation);
    REQUIRE_VALID((uintptr_t)operation->address % width == 0);
    REQUIRE_VALID(is_accessible(operation) || graph_memory_covers(operation->address, width));
    return STATUS_OK;
}

static bool is_satisfied(const struct mem_op *wait)
{
    /* A 32-bit value is shifted into the upper half, where it wraps and has its sign like a 64-bit
     * value. */
    unsigned shift = width_of(wait) == sizeof(uint32_t) ? 32 : 0;
    void *bytes = backing_of((uintptr_t)wait->address);
    uint64_t seen = shift ? *(_Atomic uint32_t *)bytes : *(_Atomic uint64_t *)bytes;
    switch (wait->flags) {
    case WAIT_AT_LEAST: return (int64_t)((seen - wait->value) << shift) >= 0;
    case WAIT_EQUAL: return !((seen ^ wait->value) << shift);
    case WAIT_ANY_BIT: return (seen & wait->value) << shift;
    default: return ~(seen | wait->value) << shift;
    }
}

/* Raises a fault if the memory has been freed, as it may be after a graph has kept the operation,
 * or during a wait. */
static bool may_proceed(struct device *device, const struct mem_op *operation)
{
    if (!device->fault && !is_accessible(operation)) {
        log_message("a stream memory operation uses %p, which is not allocated",
                    operation->address);
        device_raise_fault(device, STATUS_ILLEGAL_ADDRESS);
    }
    return !device->fault;
}

/* Polls, since a plain store from anywhere may end the wait. */
static void wait_for_value(struct device *device, const struct mem_op *wait)
{
    uint64_t start = clock_nanoseconds();
    while (may_proceed(device, wait) && !is_satisfied(wait)) {
        uint64_t waited = clock_nanoseconds() - start;
        if (waited < EAGER_NANOSECONDS)
            sched_yield();
        else
            nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
    }
}

static void write_value(const struct mem_op *write)
{
    PREVENT_PAGE_MOVES;
    NOTIFY(command_observer, writes, write->address, width_of(write));
    void *bytes = backing_of((uintptr_t)write->address);
    if (width_of(write) == sizeof(uint32_t))
        *(_Atomic uint32_t *)bytes = (uint32_t)write->value;
    else
        *(_Atomic uint64_t *)bytes = write->value;
}

/* A wait ends only when another thread or process writes the value, or the device faults. */
static void run_batch(struct device *device, const struct command *command)
{
    struct mem_ops_command batch = command->mem_ops;
    for (size_t i = 0; i < batch.count; i++) {
        const struct mem_op *operation = &batch.items[i];
        if (operation->kind == MEM_OP_BARRIER)
            atomic_thread_fence(memory_order_seq_cst);
        else if (is_wait(operation))
            wait_for_value(device, operation);
        else if (may_proceed(device, operation))
            write_value(operation);
    }
}

static bool has_wait(struct mem_ops_command batch)
{
    for (size_t i = 0; i < batch.count; i++)
        if (is_wait(&batch.items[i]))
            return true;
    return false;
}

static void retain_batch(struct command *command)
{
    struct mem_ops_command *batch = &command->mem_ops;
    batch->items = command_copy_bytes(batch->items, batch->count * sizeof *batch->items);
}

static void release_batch(const struct command *command)
{
    free((void *)command->mem_ops.items);
}

static void log_dropped(UNUSED const struct command *command)
{
    log_message("  a stream memory operation");
}

static const struct command_ops batch_ops = {
    .kind = COMMAND_MEM_OPS,
    .run = run_batch,
    .retain = retain_batch,
    .release = release_batch,
    .log_dropped = log_dropped,
};

enum status mem_ops_submit(struct stream *stream, struct mem_ops_command batch)
{
    REQUIRE_VALID(batch.items && batch.count && batch.count <= MAX_OPERATIONS);
    for (size_t i = 0; i < batch.count; i++)
        TRY(check(&batch.items[i]));
    return stream_submit(stream, &(struct command){&batch_ops, .mem_ops = batch,
                                                   .may_wait_for_host = has_wait(batch)});
}

bool mem_ops_are_alike(struct mem_ops_command a, struct mem_ops_command b)
{
    for (size_t i = 0; i < MIN(a.count, b.count); i++)
        if (a.items[i].kind != b.items[i].kind)
            return false;
    return a.count == b.count;
}
