/* One rank's part in a collective, a send or a receive, and doing it. */
#pragma once

#include "shim/device/stream/stream.h"
#include "shim/libs/nccl/communicator.h"

enum exchange_kind {
    ALL_REDUCE,
    REDUCE,
    REDUCE_SCATTER,
    BROADCAST,
    ALL_GATHER,
    ALL_TO_ALL,
    GATHER,
    SCATTER,
    SEND,
    RECEIVE,
};

struct exchange {
    enum exchange_kind kind;
    const void *in;
    void *out;
    size_t count; /* of one rank's part */
    ncclDataType_t type;
    ncclRedOp_t op; /* ncclSum where there is none, or where there is a factor */
    int other;      /* the root or the peer, or else 0 */
    bool has_factor;
    struct factor factor;
};

/* How many bytes it reads and writes on this rank. */
struct reach {
    size_t in, out;
};

struct reach exchange_reach(const struct exchange *exchange, const struct communicator *comm);

/* Loads Gloo, or explains why not. */
bool collectives_load(void);

/* Puts them in the stream as one command, in which the sends and receives progress together. */
enum status exchanges_submit(struct communicator *comm, const struct exchange *exchanges,
                             size_t count, struct stream *stream);
