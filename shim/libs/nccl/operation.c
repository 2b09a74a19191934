/* Runs NCCL operations as a stream's command: checks their buffers, maps each collective to the
 * algorithms of algorithms.c, and faults the device if the program ignores a failure. */
#include "shim/libs/nccl/operation.h"

#include "base/clock.h"
#include "shim/device/stream/routine.h"
#include "shim/libs/nccl/algorithms.h"
#include "shim/libs/nccl/reduce.h"

/* How long a failed operation waits for ncclCommAbort. A program that polls for errors needs a
 * moment to make that call. */
static const uint64_t ABORT_NANOSECONDS = 5 * SECOND;

static size_t part_bytes(const struct nccl_operation *operation)
{
    return operation->count * nccl_type_size(operation->type);
}

struct nccl_buffer_sizes operation_buffer_sizes(const struct nccl_operation *operation,
                                                const struct communicator *comm)
{
    size_t part = part_bytes(operation), whole = part * (size_t)comm->size;
    bool is_root = comm->rank == operation->root_or_peer;
    switch (operation->kind) {
    case ALL_REDUCE: return (struct nccl_buffer_sizes){part, part};
    case REDUCE: return (struct nccl_buffer_sizes){part, is_root ? part : 0};
    case REDUCE_SCATTER: return (struct nccl_buffer_sizes){whole, part};
    case BROADCAST: return (struct nccl_buffer_sizes){is_root ? part : 0, part};
    case ALL_GATHER: return (struct nccl_buffer_sizes){part, whole};
    case ALL_TO_ALL: return (struct nccl_buffer_sizes){whole, whole};
    case GATHER: return (struct nccl_buffer_sizes){part, is_root ? whole : 0};
    case SCATTER: return (struct nccl_buffer_sizes){is_root ? whole : 0, part};
    case SEND: return (struct nccl_buffer_sizes){part, 0};
    default: return (struct nccl_buffer_sizes){0, part};
    }
}

/* Collectives. */

/* A hash of the arguments on which all ranks must agree. The type counts only in a reduction, since
 * data that is only moved may have a different type on each rank. */
static uint64_t signature_of(const struct nccl_operation *operation)
{
    uint64_t fields[] = {operation->kind, (uint64_t)operation->root_or_peer, operation->op,
                         operation->kind <= REDUCE_SCATTER ? operation->type : 0};
    const uint64_t multiplier = 4099; /* a prime above MAX_RANKS, and so above every field */
    uint64_t signature = part_bytes(operation);
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        signature = signature * multiplier + fields[i];
    return signature;
}

static void move(void *to, const void *from, size_t size)
{
    if (to != from)
        memmove(to, from, size);
}

/* Copies the input to `terms`, scaled as PreMulSum or an average of floats requires. */
static void prepare_terms(const struct nccl_collective *call,
                          const struct nccl_operation *operation, void *terms, size_t count)
{
    move(terms, operation->in, count * nccl_type_size(operation->type));
    if (operation->has_scalar)
        nccl_multiply(operation->type, terms, count, &operation->scalar.value);
    if (operation->op == ncclAvg && nccl_type_is_floating(operation->type))
        nccl_divide(operation->type, terms, count, call->size);
}

static void finish_reduction(const struct nccl_collective *call,
                             const struct nccl_operation *operation, void *results)
{
    if (operation->op == ncclAvg && !nccl_type_is_floating(operation->type))
        nccl_divide(operation->type, results, operation->count, call->size);
}

static bool all_reduce(const struct nccl_collective *call, const struct nccl_operation *operation,
                       void *results)
{
    prepare_terms(call, operation, results, operation->count);
    if (!collective_all_reduce(call, results))
        return false;
    finish_reduction(call, operation, results);
    return true;
}

/* An all-to-all brings each rank the terms of its part, which it reduces in the order of ranks. */
static bool reduce_scatter(const struct nccl_collective *call,
                           const struct nccl_operation *operation, char *scratch)
{
    size_t part = part_bytes(operation), ranks = (size_t)call->size;
    char *terms = scratch, *parts = scratch + ranks * part;
    prepare_terms(call, operation, terms, ranks * operation->count);
    if (!collective_all_to_all(call, terms, parts))
        return false;
    memcpy(operation->out, parts, part);
    for (size_t rank = 1; rank < ranks; rank++)
        nccl_combine(operation->type, call->op, operation->out, operation->out, parts + rank * part,
                     operation->count);
    finish_reduction(call, operation, operation->out);
    return true;
}

static size_t scratch_bytes(const struct nccl_operation *operation, struct nccl_buffer_sizes sizes)
{
    bool needs_copy = (operation->kind == REDUCE && !sizes.out) ||
                      (operation->kind == ALL_TO_ALL && operation->in == operation->out);
    return operation->kind == REDUCE_SCATTER ? 2 * sizes.in : needs_copy ? sizes.in : 0;
}

/* Does nothing for a send or a receive. */
static bool run_collective(struct communicator *comm, const struct nccl_operation *operation,
                           char *scratch)
{
    const struct nccl_collective call = {
        .transport = comm->transport,
        .rank = comm->rank,
        .size = comm->size,
        .root = operation->root_or_peer,
        .count = operation->count,
        .type = operation->type,
        .op = operation->op == ncclAvg ? ncclSum : operation->op,
        .signature = signature_of(operation),
    };
    struct nccl_buffer_sizes sizes = operation_buffer_sizes(operation, comm);
    const void *in = operation->in;
    char *out = operation->out;
    switch (operation->kind) {
    case ALL_REDUCE:
    case REDUCE: return all_reduce(&call, operation, sizes.out ? out : scratch);
    case REDUCE_SCATTER: return reduce_scatter(&call, operation, scratch);
    case BROADCAST:
        if (sizes.in)
            move(out, in, sizes.in);
        return collective_broadcast(&call, out);
    case ALL_GATHER:
        move(out + (size_t)comm->rank * sizes.in, in, sizes.in);
        return collective_all_gather(&call, out);
    case ALL_TO_ALL:
        return collective_all_to_all(&call, in == out ? memcpy(scratch, in, sizes.in) : in, out);
    case GATHER: return collective_gather(&call, in, out);
    case SCATTER: return collective_scatter(&call, in, out);
    default: return true;
    }
}

/* The stream's command. */

struct operation_batch {
    struct communicator *comm;
    size_t count;
    struct nccl_operation operations[];
};

/* Returns a copy of the operations with their buffers' addresses translated, and scratch memory
 * that is large enough for any of them. Everything that can fault happens here, before the
 * transport holds any transfer. */
static struct nccl_operation *prepare(const struct operation_batch *batch, char **scratch)
{
    struct nccl_operation *all = routine_scratch(batch->count, sizeof *all);
    size_t most = 0;
    for (size_t i = 0; i < batch->count; i++) {
        struct nccl_operation *operation =
            memcpy(&all[i], &batch->operations[i], sizeof *operation);
        struct nccl_buffer_sizes sizes = operation_buffer_sizes(operation, batch->comm);
        size_t element = nccl_type_size(operation->type), needed = scratch_bytes(operation, sizes);
        most = MAX(most, needed);
        operation->in = routine_reads(operation->in, sizes.in);
        operation->out = routine_writes(operation->out, sizes.out);
        if (operation->scalar.on_device)
            memcpy(&operation->scalar.value, routine_reads(operation->scalar.on_device, element),
                   element);
    }
    *scratch = routine_scratch(most, 1);
    return all;
}

/* Copies a rank's sends to itself into its receives. group.c has checked that they pair off. */
static void send_to_self(const struct nccl_operation *all, size_t count, int rank)
{
    const struct nccl_operation *receive = all;
    for (const struct nccl_operation *send = all; send < all + count; send++) {
        if (send->kind != SEND || send->root_or_peer != rank)
            continue;
        while (receive->kind != RECEIVE || receive->root_or_peer != rank)
            receive++;
        move(receive++->out, send->in, part_bytes(send));
    }
}

static bool run_all(const struct operation_batch *batch)
{
    struct communicator *comm = batch->comm;
    char *scratch;
    const struct nccl_operation *all = prepare(batch, &scratch), *end = all + batch->count;
    struct nccl_transfer *transfers = routine_scratch(batch->count, sizeof *transfers);
    size_t started = 0;
    for (const struct nccl_operation *each = all; each < end; each++) {
        if (each->kind < SEND || each->root_or_peer == comm->rank)
            continue;
        bool sends = each->kind == SEND;
        transfers[started] =
            (struct nccl_transfer){CHANNEL_POINT_TO_POINT, each->root_or_peer, sends,
                                   sends ? (void *)each->in : each->out, .size = part_bytes(each)};
        transport_start(comm->transport, &transfers[started++]);
    }
    send_to_self(all, batch->count, comm->rank);
    bool done = true;
    for (const struct nccl_operation *each = all; done && each < end; each++)
        done = run_collective(comm, each, scratch);
    for (size_t i = 0; i < started; i++)
        done &= transport_wait(comm->transport, &transfers[i]);
    return done;
}

/* After a failure, the stream must not go on as if the results were there. A GPU would hang until
 * the program aborted the communicator. Here the device faults if the program does not. */
static void run_batch(const void *arguments)
{
    const struct operation_batch *batch = arguments;
    if (!run_all(batch) && !communicator_await_abandoned(batch->comm, ABORT_NANOSECONDS))
        routine_fault(STATUS_LAUNCH_FAILED, "an operation of rank %d %s", batch->comm->rank,
                      batch->comm->is_closed ? "outlived its communicator"
                                             : "failed, and ncclCommAbort was not called");
}

static void retain_batch(const void *arguments)
{
    communicator_retain(((const struct operation_batch *)arguments)->comm);
}

/* A device fault drops queued commands, so the other ranks are told not to wait for this one. */
static void release_batch(const void *arguments)
{
    struct communicator *comm = ((const struct operation_batch *)arguments)->comm;
    if (comm->device->fault)
        transport_stop(comm->transport, ncclUnhandledCudaError);
    communicator_release(comm);
}

enum status operations_submit(struct communicator *comm, const struct nccl_operation *operations,
                              size_t count, struct stream *stream)
{
    size_t size = sizeof(struct operation_batch) + count * sizeof *operations;
    struct operation_batch *batch = xcalloc(1, size);
    *batch = (struct operation_batch){comm, count};
    memcpy(batch->operations, operations, count * sizeof *operations);
    struct routine routine = {
        .name = "NCCL",
        .run = run_batch,
        .arguments = batch,
        .size = size,
        .retain = retain_batch,
        .release = release_batch,
        .may_block = true,
        .sequence = &comm->sequence,
    };
    enum status status = routine_submit_to(stream, &routine);
    free(batch);
    return status;
}
