#include "shim/libs/nccl/operation.h"

#include "base/clock.h"
#include "shim/libs/backend/private.h"
#include "shim/libs/nccl/gloo.h"
#include "shim/libs/nccl/reduce.h"

/* A program that polls for errors needs a moment to abort. */
static const uint64_t ABORT_NANOSECONDS = 5 * SECOND;

static gloo_runner *run_gloo;

bool collectives_load(void)
{
    static struct private_library gloo = {
        .user = "NCCL",
        .needs = "the package libgloo0, and a build of accel-run that found libgloo-dev",
        .file = "$ORIGIN/libaccel-gloo.so",
        .symbol = GLOO_RUNNER,
        .address = &run_gloo,
    };
    return private_load(&gloo);
}

static size_t part_bytes(const struct exchange *exchange)
{
    return exchange->count * size_of_type(exchange->type);
}

struct reach exchange_reach(const struct exchange *exchange, const struct communicator *comm)
{
    size_t part = part_bytes(exchange), whole = part * (size_t)comm->size;
    bool is_root = comm->rank == exchange->other;
    switch (exchange->kind) {
    case ALL_REDUCE: return (struct reach){part, part};
    case REDUCE: return (struct reach){part, is_root ? part : 0};
    case REDUCE_SCATTER: return (struct reach){whole, part};
    case BROADCAST: return (struct reach){is_root ? part : 0, part};
    case ALL_GATHER: return (struct reach){part, whole};
    case ALL_TO_ALL: return (struct reach){whole, whole};
    case GATHER: return (struct reach){part, is_root ? whole : 0};
    case SCATTER: return (struct reach){is_root ? whole : 0, part};
    case SEND: return (struct reach){part, 0};
    default: return (struct reach){0, part};
    }
}

/* Gloo, over the mesh. */

struct collective {
    struct gloo_call call;
    struct communicator *comm;
    const struct exchange *exchange;
    ncclRedOp_t op; /* between two elements */
    uint64_t signature;
};

static const struct collective *collective_of(const struct gloo_call *call)
{
    return CONTAINER_OF(call, struct collective, call);
}

static void *post(const struct gloo_call *call, bool is_send, int peer, void *bytes, size_t size)
{
    const struct collective *collective = collective_of(call);
    struct transfer *transfer = xcalloc(1, sizeof *transfer);
    *transfer = (struct transfer){
        CHANNEL_COLLECTIVES, peer, is_send, bytes, size, .signature = collective->signature};
    mesh_post(collective->comm->mesh, transfer);
    return transfer;
}

static bool await(const struct gloo_call *call, void *transfer)
{
    bool done = mesh_wait(collective_of(call)->comm->mesh, transfer);
    free(transfer);
    return done;
}

static void cancel(const struct gloo_call *call, const char *why)
{
    if (why)
        report(ncclInternalError, "Gloo failed: %s", why);
    mesh_stop(collective_of(call)->comm->mesh, ncclInternalError);
}

static void combine_for_gloo(const struct gloo_call *call, void *to, const void *a, const void *b,
                             size_t count)
{
    const struct collective *collective = collective_of(call);
    combine(collective->exchange->type, collective->op, to, a, b, count);
}

/* What is only moved may have a different type on each rank. */
static uint64_t signature_of(const struct exchange *exchange)
{
    uint64_t fields[] = {exchange->kind, (uint64_t)exchange->other, exchange->op,
                         exchange->kind <= REDUCE_SCATTER ? exchange->type : 0};
    uint64_t signature = part_bytes(exchange);
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        signature = signature * 4099 + fields[i];
    return signature;
}

static struct collective collective_for(struct communicator *comm, const struct exchange *exchange)
{
    struct gloo_call call = {
        .rank = comm->rank,
        .size = comm->size,
        .root = exchange->other,
        .bytes = part_bytes(exchange),
        .element_bytes = size_of_type(exchange->type),
        .post = post,
        .wait = await,
        .cancel = cancel,
        .combine = combine_for_gloo,
    };
    return (struct collective){call, comm, exchange,
                               exchange->op == ncclAvg ? ncclSum : exchange->op,
                               signature_of(exchange)};
}

static bool run(struct collective *collective, enum gloo_collective which, const void *in,
                void *out)
{
    collective->call.collective = which;
    collective->call.in = in;
    collective->call.out = out;
    return run_gloo(&collective->call);
}

/* Collectives. */

static void move(void *to, const void *from, size_t size)
{
    if (to != from)
        memmove(to, from, size);
}

static void prepare_terms(const struct collective *collective, void *terms, size_t count)
{
    const struct exchange *exchange = collective->exchange;
    move(terms, exchange->in, count * size_of_type(exchange->type));
    if (exchange->has_factor)
        multiply(exchange->type, terms, count, &exchange->factor.value);
    if (exchange->op == ncclAvg && is_floating_type(exchange->type))
        divide(exchange->type, terms, count, collective->comm->size);
}

static void finish_reduction(const struct collective *collective, void *results)
{
    const struct exchange *exchange = collective->exchange;
    if (exchange->op == ncclAvg && !is_floating_type(exchange->type))
        divide(exchange->type, results, exchange->count, collective->comm->size);
}

static bool all_reduce(struct collective *collective, void *results)
{
    prepare_terms(collective, results, collective->exchange->count);
    if (!run(collective, GLOO_ALL_REDUCE, NULL, results))
        return false;
    finish_reduction(collective, results);
    return true;
}

/* Gloo has none for buffers that change from call to call. */
static bool reduce_scatter(struct collective *collective, char *scratch)
{
    const struct exchange *exchange = collective->exchange;
    size_t part = part_bytes(exchange), ranks = (size_t)collective->comm->size;
    char *terms = scratch, *parts = scratch + ranks * part;
    prepare_terms(collective, terms, ranks * exchange->count);
    if (!run(collective, GLOO_ALL_TO_ALL, terms, parts))
        return false;
    memcpy(exchange->out, parts, part);
    for (size_t rank = 1; rank < ranks; rank++)
        combine(exchange->type, collective->op, exchange->out, exchange->out, parts + rank * part,
                exchange->count);
    finish_reduction(collective, exchange->out);
    return true;
}

static size_t scratch_bytes(const struct exchange *exchange, struct reach reach)
{
    bool needs_copy = (exchange->kind == REDUCE && !reach.out) ||
                      (exchange->kind == ALL_TO_ALL && exchange->in == exchange->out);
    return exchange->kind == REDUCE_SCATTER ? 2 * reach.in : needs_copy ? reach.in : 0;
}

static bool run_collective(struct communicator *comm, const struct exchange *exchange,
                           char *scratch)
{
    struct collective collective = collective_for(comm, exchange);
    struct reach reach = exchange_reach(exchange, comm);
    const void *in = exchange->in;
    char *out = exchange->out;
    switch (exchange->kind) {
    case ALL_REDUCE:
    case REDUCE: return all_reduce(&collective, reach.out ? out : scratch);
    case REDUCE_SCATTER: return reduce_scatter(&collective, scratch);
    case BROADCAST:
        if (reach.in)
            move(out, in, reach.in);
        return run(&collective, GLOO_BROADCAST, NULL, out);
    case ALL_GATHER:
        move(out + (size_t)comm->rank * reach.in, in, reach.in);
        return run(&collective, GLOO_ALL_GATHER, NULL, out);
    case ALL_TO_ALL:
        return run(&collective, GLOO_ALL_TO_ALL, in == out ? memcpy(scratch, in, reach.in) : in,
                   out);
    case GATHER: return run(&collective, GLOO_GATHER, in, out);
    case SCATTER: return run(&collective, GLOO_SCATTER, in, out);
    default: return true;
    }
}

/* A command. */

struct batch {
    struct communicator *comm;
    size_t count;
    struct exchange exchanges[];
};

/* Gives the exchanges with the addresses to use, and room for any of them to work in. All that can
 * fault is here, before the mesh has been given anything. */
static struct exchange *prepare(const struct batch *batch, char **scratch)
{
    struct exchange *all = routine_scratch(batch->count, sizeof *all);
    size_t most = 0;
    for (size_t i = 0; i < batch->count; i++) {
        struct exchange *exchange = memcpy(&all[i], &batch->exchanges[i], sizeof *exchange);
        struct reach reach = exchange_reach(exchange, batch->comm);
        size_t element = size_of_type(exchange->type), needed = scratch_bytes(exchange, reach);
        most = MAX(most, needed);
        exchange->in = routine_reads(exchange->in, reach.in);
        exchange->out = routine_writes(exchange->out, reach.out);
        if (exchange->factor.on_device)
            memcpy(&exchange->factor.value, routine_reads(exchange->factor.on_device, element),
                   element);
    }
    *scratch = routine_scratch(most, 1);
    return all;
}

/* They were checked to pair off. */
static void send_to_self(const struct exchange *all, size_t count, int rank)
{
    const struct exchange *receive = all;
    for (const struct exchange *send = all; send < all + count; send++) {
        if (send->kind != SEND || send->other != rank)
            continue;
        while (receive->kind != RECEIVE || receive->other != rank)
            receive++;
        move(receive++->out, send->in, part_bytes(send));
    }
}

static bool run_all(const struct batch *batch)
{
    struct communicator *comm = batch->comm;
    char *scratch;
    const struct exchange *all = prepare(batch, &scratch), *end = all + batch->count;
    struct transfer *transfers = routine_scratch(batch->count, sizeof *transfers);
    size_t posted = 0;
    for (const struct exchange *each = all; each < end; each++) {
        if (each->kind < SEND || each->other == comm->rank)
            continue;
        bool sends = each->kind == SEND;
        transfers[posted] =
            (struct transfer){CHANNEL_PAIRS, each->other, sends,
                              sends ? (void *)each->in : each->out, .size = part_bytes(each)};
        mesh_post(comm->mesh, &transfers[posted++]);
    }
    send_to_self(all, batch->count, comm->rank);
    bool done = true;
    for (const struct exchange *each = all; done && each < end; each++)
        done = run_collective(comm, each, scratch);
    for (size_t i = 0; i < posted; i++)
        done &= mesh_wait(comm->mesh, &transfers[i]);
    return done;
}

/* The stream must not go on as if the results were there. On a GPU it would hang until the program
 * aborted; here, if the program does not, the device faults. */
static void run_batch(const void *arguments)
{
    const struct batch *batch = arguments;
    if (!run_all(batch) && !communicator_await_abandoning(batch->comm, ABORT_NANOSECONDS))
        routine_fault(STATUS_LAUNCH_FAILED, "an operation of rank %d %s", batch->comm->rank,
                      batch->comm->is_closed ? "outlived its communicator"
                                             : "failed, and ncclCommAbort was not called");
}

static void retain_batch(const void *arguments)
{
    communicator_retain(((const struct batch *)arguments)->comm);
}

/* After a fault it will have been dropped, and the other ranks must not wait for it. */
static void release_batch(const void *arguments)
{
    struct communicator *comm = ((const struct batch *)arguments)->comm;
    if (comm->device->fault)
        mesh_stop(comm->mesh, ncclUnhandledCudaError);
    communicator_release(comm);
}

enum status exchanges_submit(struct communicator *comm, const struct exchange *exchanges,
                             size_t count, struct stream *stream)
{
    size_t size = sizeof(struct batch) + count * sizeof *exchanges;
    struct batch *batch = xcalloc(1, size);
    *batch = (struct batch){comm, count};
    memcpy(batch->exchanges, exchanges, count * sizeof *exchanges);
    struct routine routine = {"NCCL",        run_batch,          batch, size, retain_batch,
                              release_batch, .line = &comm->line};
    enum status status =
        submit(stream, &(struct command){.kind = COMMAND_ROUTINE, .routine = routine});
    free(batch);
    return status;
}
