/* Collects a thread's NCCL calls until its outermost group ends, and then submits one command for
 * each communicator and waits for the communicators that are being initialised. */
#include "shim/libs/nccl/group.h"

#include "base/clock.h"
#include "shim/device/stream/event.h"
#include "shim/device/stream/submit.h"
#include "shim/libs/nccl/entry.h"

/* A group's operations on one communicator. They all run in the first of the streams. */
struct comm_work {
    struct communicator *comm;
    VEC(struct nccl_operation) operations;
    VEC(const void *) streams;
};

/* How often a call that waits for its operations looks for a failure. */
static const uint64_t POLL_NANOSECONDS = SECOND / 50;

static _Thread_local struct group {
    unsigned depth;
    ncclResult_t error;
    VEC(struct comm_work) work;
    VEC(struct pending_init {
        struct communicator *comm;
        ncclComm_t *handle;
    })
    inits;
} group;

/* Adding to the group. */

static struct comm_work *work_for(struct communicator *comm)
{
    VEC_EACH (work, &group.work)
        if (work->comm == comm)
            return work;
    communicator_retain(comm);
    return VEC_PUSH(&group.work, (struct comm_work){.comm = comm});
}

void group_add_operation(struct communicator *comm, const struct nccl_operation *operation,
                         const void *stream)
{
    struct comm_work *work = work_for(comm);
    VEC_PUSH(&work->operations, *operation);
    VEC_EACH (known, &work->streams)
        if (*known == stream)
            return;
    VEC_PUSH(&work->streams, stream);
}

void group_add_init(struct communicator *comm, ncclComm_t *handle)
{
    communicator_retain(comm);
    VEC_PUSH(&group.inits, (struct pending_init){comm, handle});
}

static void clear(void)
{
    VEC_EACH (work, &group.work) {
        communicator_release(work->comm);
        VEC_FREE(&work->operations);
        VEC_FREE(&work->streams);
    }
    VEC_EACH (init, &group.inits)
        communicator_release(init->comm);
    VEC_FREE(&group.work);
    VEC_FREE(&group.inits);
    group.error = ncclSuccess;
}

/* Waiting for initialisation. */

static ncclResult_t await_inits(ncclResult_t result)
{
    bool any_in_progress = false;
    VEC_EACH (init, &group.inits) {
        any_in_progress |= !init->comm->is_blocking;
        if (init->comm->is_blocking && result == ncclSuccess)
            result = communicator_await_init(init->comm);
    }
    VEC_EACH (init, &group.inits) {
        if (result != ncclSuccess && init->handle) {
            comm_ncclCommAbort(*init->handle);
            *init->handle = NULL;
        }
    }
    return result == ncclSuccess && any_in_progress ? ncclInProgress : result;
}

/* Submitting. */

static const struct nccl_operation *next_with_self(const struct comm_work *work,
                                                   enum nccl_operation_kind kind, size_t *index)
{
    while (*index < work->operations.count) {
        const struct nccl_operation *operation = &work->operations.items[(*index)++];
        if (operation->kind == kind && operation->root_or_peer == work->comm->rank)
            return operation;
    }
    return NULL;
}

static ncclResult_t check_sends_to_self(const struct comm_work *work)
{
    for (size_t sends = 0, receives = 0;;) {
        const struct nccl_operation *send = next_with_self(work, SEND, &sends);
        const struct nccl_operation *receive = next_with_self(work, RECEIVE, &receives);
        if (!send && !receive)
            return ncclSuccess;
        if (!send || !receive ||
            operation_buffer_sizes(send, work->comm).in !=
                operation_buffer_sizes(receive, work->comm).out)
            return nccl_reject(ncclInvalidUsage,
                               "a rank's send to itself needs a receive of the same "
                               "size in the same group");
    }
}

/* Makes later work in `follower` wait for the work that `leader` has so far. */
static enum status follow(struct stream *follower, struct stream *leader)
{
    void *event;
    TRY(event_create(leader->device, false, &event));
    enum status status = event_record(event, leader, false) ?: event_wait(event, follower, false);
    event_destroy(event);
    return status;
}

/* The first stream waits for the others, then runs the operations, and then the others wait for
 * it. */
enum phase { JOIN_STREAMS, RUN_OPERATIONS, FORK_STREAMS, PHASE_COUNT };

static enum status submit_phase(const struct comm_work *work, enum phase phase)
{
    struct stream *first, *other;
    TRY(stream_find(work->streams.items[0], work->comm->device, &first));
    if (phase == RUN_OPERATIONS)
        return operations_submit(work->comm, work->operations.items, work->operations.count, first);
    for (size_t i = 1; i < work->streams.count; i++) {
        TRY(stream_find(work->streams.items[i], work->comm->device, &other));
        TRY(phase == JOIN_STREAMS ? follow(first, other) : follow(other, first));
    }
    return STATUS_OK;
}

/* With synchronous streams the call waits for its operations, so that it can return a failure
 * itself. The wait is limited, since other ranks may need this thread to go on. */
static ncclResult_t wait_if_synchronous(void)
{
    uint64_t limit = streams_wait_limit(), deadline = clock_nanoseconds() + limit;
    VEC_EACH (work, &group.work) {
        struct communicator *comm = work->comm;
        struct fence done = fence_of_sequence(&comm->sequence);
        while (limit && !fence_wait_for(done, POLL_NANOSECONDS) &&
               !transport_error(comm->transport)) {
            if (clock_nanoseconds() >= deadline) {
                streams_halve_wait_limit();
                limit = 0;
            }
        }
    }
    ncclResult_t result = ncclSuccess;
    VEC_EACH (work, &group.work) {
        ncclResult_t error = transport_error(work->comm->transport);
        if (error)
            communicator_abandon(work->comm);
        result = result ?: error;
    }
    return result;
}

/* One thread may drive several ranks, so every rank's command is submitted before anything
 * waits. */
static ncclResult_t submit_work(void)
{
    VEC_EACH (work, &group.work)
        TRY(check_sends_to_self(work));
    for (enum phase phase = JOIN_STREAMS; phase < PHASE_COUNT; phase++)
        VEC_EACH (work, &group.work)
            TRY(nccl_result_of(submit_phase(work, phase)));
    return wait_if_synchronous();
}

/* Beginning and ending. */

void group_begin(void)
{
    group.depth++;
}

ncclResult_t group_end(ncclResult_t result)
{
    group.error = group.error ?: result;
    if (--group.depth)
        return result;
    result = await_inits(group.error ?: submit_work());
    clear();
    return result;
}

ncclResult_t comm_ncclGroupStart(void)
{
    group_begin();
    return ncclSuccess;
}

ncclResult_t comm_ncclGroupEnd(void)
{
    return group.depth ? group_end(ncclSuccess)
                       : nccl_reject(ncclInvalidUsage, "no group was started");
}

/* The estimated time, in microseconds, comes from a simple model: a fixed latency for each
 * operation, and a gigabyte a second. */
ncclResult_t comm_ncclGroupSimulateEnd(ncclSimInfo_t *info)
{
    static const ncclSimInfo_t initial = NCCL_SIM_INFO_INITIALIZER;
    const float latency = 100, bytes_in_microsecond = 1000;
    if (group.depth != 1)
        return comm_ncclGroupEnd();
    if (!info || info->magic != initial.magic)
        return group_end(
            nccl_reject(ncclInvalidArgument, "the info lacks NCCL_SIM_INFO_INITIALIZER"));
    info->estimatedTime = 0;
    VEC_EACH (work, &group.work) {
        float time = 0;
        VEC_EACH (operation, &work->operations) {
            struct nccl_buffer_sizes sizes = operation_buffer_sizes(operation, work->comm);
            time += latency + (float)MAX(sizes.in, sizes.out) / bytes_in_microsecond;
        }
        info->estimatedTime = MAX(info->estimatedTime, time);
    }
    ncclResult_t result = await_inits(group.error);
    group.depth = 0;
    clear();
    return result;
}
