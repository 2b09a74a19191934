/* The collective algorithms, as sends and receives over a communicator's transport. */
#pragma once

#include "shim/libs/nccl/transport.h"

/* One rank's view of one collective call. */
struct nccl_collective {
    struct nccl_transport *transport;
    int rank, size, root;
    size_t count; /* the elements of one rank's part */
    ncclDataType_t type;
    ncclRedOp_t op;     /* how two elements combine: a sum, product, maximum or minimum */
    uint64_t signature; /* which every rank's call must have */
};

/* Each function returns false if the transport has stopped. A buffer called `parts` has one part
 * for each rank, in the order of the ranks. */

/* These three work in place. For an all-gather, the rank's own part must already be in `parts`. */
bool collective_all_reduce(const struct nccl_collective *call, char *buffer);
bool collective_broadcast(const struct nccl_collective *call, char *buffer);
bool collective_all_gather(const struct nccl_collective *call, char *parts);

/* The two buffers must not overlap. */
bool collective_all_to_all(const struct nccl_collective *call, const char *in_parts,
                           char *out_parts);

/* Only the root uses `parts`. */
bool collective_gather(const struct nccl_collective *call, const char *in, char *parts);
bool collective_scatter(const struct nccl_collective *call, const char *parts, char *out);
