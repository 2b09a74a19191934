#include "shim/libs/nccl/group.h"

#include "base/clock.h"
#include "shim/device/stream/event.h"
#include "shim/libs/nccl/entry.h"

/* What a group has for one communicator. It goes in the first of the streams. */
struct share {
    struct communicator *comm;
    VEC(struct exchange) exchanges;
    VEC(const void *) streams;
};

static _Thread_local struct group {
    unsigned depth;
    ncclResult_t error;
    VEC(struct share) shares;
    VEC(struct newcomer {
        struct communicator *comm;
        ncclComm_t *handle;
    })
    newcomers;
} group;

/* Adding. */

static struct share *share_of(struct communicator *comm)
{
    VEC_EACH (share, &group.shares)
        if (share->comm == comm)
            return share;
    communicator_retain(comm);
    return VEC_PUSH(&group.shares, (struct share){.comm = comm});
}

void group_add_exchange(struct communicator *comm, const struct exchange *exchange,
                        const void *stream)
{
    struct share *share = share_of(comm);
    VEC_PUSH(&share->exchanges, *exchange);
    VEC_EACH (known, &share->streams)
        if (*known == stream)
            return;
    VEC_PUSH(&share->streams, stream);
}

void group_add_founding(struct communicator *comm, ncclComm_t *handle)
{
    communicator_retain(comm);
    VEC_PUSH(&group.newcomers, (struct newcomer){comm, handle});
}

static void clear(void)
{
    VEC_EACH (share, &group.shares) {
        communicator_release(share->comm);
        VEC_FREE(&share->exchanges);
        VEC_FREE(&share->streams);
    }
    VEC_EACH (newcomer, &group.newcomers)
        communicator_release(newcomer->comm);
    VEC_FREE(&group.shares);
    VEC_FREE(&group.newcomers);
    group.error = ncclSuccess;
}

/* Founding. */

static ncclResult_t await_newcomers(ncclResult_t result)
{
    bool any_in_progress = false;
    VEC_EACH (newcomer, &group.newcomers) {
        any_in_progress |= !newcomer->comm->is_blocking;
        if (newcomer->comm->is_blocking && result == ncclSuccess)
            result = communicator_await_founding(newcomer->comm);
    }
    VEC_EACH (newcomer, &group.newcomers) {
        if (result != ncclSuccess && newcomer->handle) {
            comm_ncclCommAbort(*newcomer->handle);
            *newcomer->handle = NULL;
        }
    }
    return result == ncclSuccess && any_in_progress ? ncclInProgress : result;
}

/* Submitting. */

static const struct exchange *next_with_self(const struct share *share, enum exchange_kind kind,
                                             size_t *index)
{
    while (*index < share->exchanges.count) {
        const struct exchange *exchange = &share->exchanges.items[(*index)++];
        if (exchange->kind == kind && exchange->other == share->comm->rank)
            return exchange;
    }
    return NULL;
}

static ncclResult_t check_sends_to_self(const struct share *share)
{
    for (size_t sends = 0, receives = 0;;) {
        const struct exchange *send = next_with_self(share, SEND, &sends);
        const struct exchange *receive = next_with_self(share, RECEIVE, &receives);
        if (!send && !receive)
            return ncclSuccess;
        if (!send || !receive ||
            exchange_reach(send, share->comm).in != exchange_reach(receive, share->comm).out)
            return reject(ncclInvalidUsage, "a rank's send to itself needs a receive of the same "
                                            "size in the same group");
    }
}

static enum status follow(struct stream *follower, struct stream *leader)
{
    void *event;
    TRY(event_create(leader->device, false, &event));
    enum status status = event_record(event, leader, false) ?: event_wait(event, follower, false);
    event_destroy(event);
    return status;
}

enum phase { JOINING, RUNNING, PARTING, PHASES };

static enum status submit_phase(const struct share *share, enum phase phase)
{
    struct stream *first, *other;
    TRY(stream_find(share->streams.items[0], share->comm->device, &first));
    if (phase == RUNNING)
        return exchanges_submit(share->comm, share->exchanges.items, share->exchanges.count, first);
    for (size_t i = 1; i < share->streams.count; i++) {
        TRY(stream_find(share->streams.items[i], share->comm->device, &other));
        TRY(phase == JOINING ? follow(first, other) : follow(other, first));
    }
    return STATUS_OK;
}

/* With synchronous streams the call waits, so that it can tell of a failure itself. */
static ncclResult_t linger(void)
{
    uint64_t patience = streams_patience(), deadline = clock_nanoseconds() + patience;
    VEC_EACH (share, &group.shares) {
        struct communicator *comm = share->comm;
        struct mark done = mark_of_line(&comm->line);
        while (patience && !mark_wait_for(done, SECOND / 50) && !mesh_error(comm->mesh)) {
            if (clock_nanoseconds() >= deadline) {
                streams_lose_patience();
                patience = 0;
            }
        }
    }
    ncclResult_t result = ncclSuccess;
    VEC_EACH (share, &group.shares) {
        ncclResult_t error = mesh_error(share->comm->mesh);
        if (error)
            communicator_abandon(share->comm);
        result = result ?: error;
    }
    return result;
}

/* All the ranks are under way before anything may wait for one of them. */
static ncclResult_t submit_shares(void)
{
    VEC_EACH (share, &group.shares)
        TRY(check_sends_to_self(share));
    for (enum phase phase = JOINING; phase < PHASES; phase++)
        VEC_EACH (share, &group.shares)
            TRY_CUDA(submit_phase(share, phase));
    return linger();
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
    result = await_newcomers(group.error ?: submit_shares());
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
    return group.depth ? group_end(ncclSuccess) : reject(ncclInvalidUsage, "no group was started");
}

/* The estimate, in microseconds, is of a plain model: a latency, and a gigabyte a second. */
ncclResult_t comm_ncclGroupSimulateEnd(ncclSimInfo_t *info)
{
    static const ncclSimInfo_t initial = NCCL_SIM_INFO_INITIALIZER;
    const float latency = 100, bytes_in_microsecond = 1000;
    if (group.depth != 1)
        return comm_ncclGroupEnd();
    if (!info || info->magic != initial.magic)
        return group_end(reject(ncclInvalidArgument, "the info lacks NCCL_SIM_INFO_INITIALIZER"));
    info->estimatedTime = 0;
    VEC_EACH (share, &group.shares) {
        float time = 0;
        VEC_EACH (exchange, &share->exchanges) {
            struct reach reach = exchange_reach(exchange, share->comm);
            time += latency + (float)MAX(reach.in, reach.out) / bytes_in_microsecond;
        }
        info->estimatedTime = MAX(info->estimatedTime, time);
    }
    ncclResult_t result = await_newcomers(group.error);
    group.depth = 0;
    clear();
    return result;
}
