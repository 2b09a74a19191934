/* The collective algorithms: a ring for all-reduce and all-gather, a binomial tree for broadcast,
 * and direct messages for the rest. The order of a reduction's terms depends only on the size of
 * the buffer and the number of ranks, so results repeat from run to run. */
#include "shim/libs/nccl/algorithms.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "shim/libs/nccl/reduce.h"

/* An all-reduce divides each rank's share of the buffer into segments, so that one segment can be
 * reduced while the next is on its way. */
enum { MAX_SEGMENT_BYTES = 1 << 20, SEGMENTS_IN_FLIGHT = 2 };

/* Transfers. */

/* The transfers that one rank has started for a collective. The array never grows, because the
 * transport points into it. */
struct started {
    const struct nccl_collective *call;
    struct nccl_transfer *transfers;
    size_t count;
};

static struct started started_new(const struct nccl_collective *call, size_t capacity)
{
    return (struct started){call, xcalloc(capacity, sizeof(struct nccl_transfer)), 0};
}

static struct nccl_transfer *start(struct started *started, bool is_send, int peer,
                                   const char *bytes, size_t size)
{
    struct nccl_transfer *transfer = &started->transfers[started->count++];
    *transfer = (struct nccl_transfer){
        .channel = CHANNEL_COLLECTIVES,
        .peer = peer,
        .is_send = is_send,
        .bytes = (char *)bytes,
        .size = size,
        .signature = started->call->signature,
    };
    transport_start(started->call->transport, transfer);
    return transfer;
}

static void start_send(struct started *started, int peer, const char *bytes, size_t size)
{
    start(started, true, peer, bytes, size);
}

static struct nccl_transfer *start_receive(struct started *started, int peer, char *bytes,
                                           size_t size)
{
    return start(started, false, peer, bytes, size);
}

/* Waits for all the transfers and frees them. Returns whether every one was completed. */
static bool finish(struct started *started)
{
    bool done = true;
    for (size_t i = 0; i < started->count; i++)
        done &= transport_wait(started->call->transport, &started->transfers[i]);
    free(started->transfers);
    return done;
}

static size_t part_bytes(const struct nccl_collective *call)
{
    return call->count * nccl_type_size(call->type);
}

/* The ring. */

static int rank_above(const struct nccl_collective *call, int distance)
{
    return (call->rank + distance) % call->size;
}

static int rank_below(const struct nccl_collective *call, int distance)
{
    return rank_above(call, call->size - distance);
}

static size_t divide_rounding_up(size_t dividend, size_t divisor)
{
    return (dividend + divisor - 1) / divisor;
}

/* An all-reduce divides the buffer into a share for each rank, and the shares travel down the ring.
 * On its first lap a share collects every rank's terms, and on its second it delivers the result.
 * At each step a rank receives a share from the rank above, and passes it on to the rank below,
 * except that it only sends at the first step and only receives at the last. */
struct ring {
    const struct nccl_collective *call;
    struct started started;
    char *buffer;
    size_t steps, segments_per_share, segment_length;
};

/* One segment of one step. */
struct segment {
    char *start;
    size_t step, length; /* the length is 0 past the end of the buffer */
    struct nccl_transfer *receive;
};

/* Starts to receive the segment with this number. On the first lap it goes to `terms`. */
static struct segment begin_segment(struct ring *ring, size_t number, char *terms)
{
    const struct nccl_collective *call = ring->call;
    size_t step = number / ring->segments_per_share, element = nccl_type_size(call->type);
    size_t share = (size_t)rank_above(call, (int)step + 1);
    size_t first = (share * ring->segments_per_share + number % ring->segments_per_share) *
                   ring->segment_length;
    if (step >= ring->steps || first >= call->count)
        return (struct segment){0};
    struct segment segment = {ring->buffer + first * element, step,
                              MIN(ring->segment_length, call->count - first), NULL};
    if (step > 0)
        segment.receive = start_receive(&ring->started, rank_above(call, 1),
                                        step < (size_t)call->size ? terms : segment.start,
                                        segment.length * element);
    return segment;
}

/* Waits for the segment, reduces it on the first lap, and passes it on. */
static bool end_segment(struct ring *ring, const struct segment *segment)
{
    const struct nccl_collective *call = ring->call;
    if (segment->receive && !transport_wait(call->transport, segment->receive))
        return false;
    if (segment->receive && segment->step < (size_t)call->size)
        nccl_combine(call->type, call->op, segment->start, segment->start, segment->receive->bytes,
                     segment->length);
    if (segment->length && segment->step < ring->steps - 1)
        start_send(&ring->started, rank_below(call, 1), segment->start,
                   segment->length * nccl_type_size(call->type));
    return true;
}

bool collective_all_reduce(const struct nccl_collective *call, char *buffer)
{
    size_t ranks = (size_t)call->size;
    struct ring ring = {call, .buffer = buffer, .steps = 2 * ranks - 1};
    ring.segments_per_share = MAX(divide_rounding_up(part_bytes(call), ranks * MAX_SEGMENT_BYTES),
                                  (size_t)SEGMENTS_IN_FLIGHT);
    ring.segment_length = divide_rounding_up(call->count, ranks * ring.segments_per_share);
    size_t total = ring.steps * ring.segments_per_share;
    size_t segment_bytes = ring.segment_length * nccl_type_size(call->type);
    ring.started = started_new(call, 2 * total);
    char *terms = xreallocarray(NULL, SEGMENTS_IN_FLIGHT, segment_bytes);

    struct segment in_flight[SEGMENTS_IN_FLIGHT] = {0};
    for (size_t number = 0; number < total + SEGMENTS_IN_FLIGHT; number++) {
        size_t slot = number % SEGMENTS_IN_FLIGHT;
        if (!end_segment(&ring, &in_flight[slot]))
            break;
        in_flight[slot] = begin_segment(&ring, number, terms + slot * segment_bytes);
    }
    bool done = finish(&ring.started);
    free(terms);
    return done;
}

/* Every part makes one lap of the ring, starting from the rank that owns it. */
bool collective_all_gather(const struct nccl_collective *call, char *parts)
{
    size_t bytes = part_bytes(call);
    struct started started = started_new(call, 2 * (size_t)call->size);
    for (int step = 1; step < call->size; step++)
        start_receive(&started, rank_above(call, 1), parts + rank_above(call, step) * bytes, bytes);
    for (int step = 0; step < call->size - 1; step++) {
        if (step > 0 && !transport_wait(call->transport, &started.transfers[step - 1]))
            break;
        start_send(&started, rank_below(call, 1), parts + rank_above(call, step) * bytes, bytes);
    }
    return finish(&started);
}

/* The tree. */

/* In each round, the first `holders` ranks from the root on have the data, and each sends it to
 * the rank that many places above. */
bool collective_broadcast(const struct nccl_collective *call, char *buffer)
{
    int from_root = rank_below(call, call->root);
    struct started started = started_new(call, (size_t)call->size);
    for (int holders = 1; holders < call->size; holders *= 2) {
        bool has_data = from_root < holders, is_next = !has_data && from_root < 2 * holders;
        if (is_next &&
            !transport_wait(call->transport, start_receive(&started, rank_below(call, holders),
                                                           buffer, part_bytes(call))))
            break;
        if (has_data && from_root + holders < call->size)
            start_send(&started, rank_above(call, holders), buffer, part_bytes(call));
    }
    return finish(&started);
}

/* Direct messages. */

bool collective_all_to_all(const struct nccl_collective *call, const char *in_parts,
                           char *out_parts)
{
    size_t bytes = part_bytes(call);
    struct started started = started_new(call, 2 * (size_t)call->size);
    for (int distance = 1; distance < call->size; distance++) {
        int to = rank_above(call, distance), from = rank_below(call, distance);
        start_receive(&started, from, out_parts + from * bytes, bytes);
        start_send(&started, to, in_parts + to * bytes, bytes);
    }
    memmove(out_parts + call->rank * bytes, in_parts + call->rank * bytes, bytes);
    return finish(&started);
}

bool collective_gather(const struct nccl_collective *call, const char *in, char *parts)
{
    size_t bytes = part_bytes(call);
    struct started started = started_new(call, (size_t)call->size);
    if (call->rank == call->root) {
        for (int peer = 0; peer < call->size; peer++)
            if (peer != call->root)
                start_receive(&started, peer, parts + peer * bytes, bytes);
        memmove(parts + call->root * bytes, in, bytes);
    } else {
        start_send(&started, call->root, in, bytes);
    }
    return finish(&started);
}

bool collective_scatter(const struct nccl_collective *call, const char *parts, char *out)
{
    size_t bytes = part_bytes(call);
    struct started started = started_new(call, (size_t)call->size);
    if (call->rank == call->root) {
        for (int peer = 0; peer < call->size; peer++)
            if (peer != call->root)
                start_send(&started, peer, parts + peer * bytes, bytes);
        memmove(out, parts + call->root * bytes, bytes);
    } else {
        start_receive(&started, call->root, out, bytes);
    }
    return finish(&started);
}
