/* One rank's part in an NCCL collective, send or receive, and how it is put in a stream. */
#pragma once

#include "shim/device/stream/stream.h"
#include "shim/libs/nccl/communicator.h"

enum nccl_operation_kind {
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

struct nccl_operation {
    enum nccl_operation_kind kind;
    const void *in;
    void *out;
    size_t count; /* the elements of one rank's part */
    ncclDataType_t type;
    ncclRedOp_t op;   /* ncclSum if the operation does not reduce, or has a scalar */
    int root_or_peer; /* 0 if the operation has neither */
    bool has_scalar;
    struct nccl_scalar scalar;
};

/* How many bytes an operation reads and writes on this rank. */
struct nccl_buffer_sizes {
    size_t in, out;
};

struct nccl_buffer_sizes operation_buffer_sizes(const struct nccl_operation *operation,
                                                const struct communicator *comm);

/* Puts the operations in the stream as one command, in which the sends and receives progress
 * together. */
enum status operations_submit(struct communicator *comm, const struct nccl_operation *operations,
                              size_t count, struct stream *stream);
