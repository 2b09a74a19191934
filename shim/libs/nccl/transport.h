/* Carries NCCL's messages between one rank and all the others, over a TCP connection to each. On
 * each channel, the messages from one rank to another are received in the order that they were
 * sent. */
#pragma once

#include "shim/libs/nccl/errors.h"

/* A thread reads every socket all the time and sends each peer a heartbeat. So a peer that has
 * died, failed or gone silent is noticed at once, and the transfers that need it fail. */
struct nccl_transport;

/* CHANNEL_SPLIT serves ncclCommSplit and ncclCommShrink. It goes on working after a failure, so
 * that the surviving ranks can form a new communicator. */
enum nccl_channel { CHANNEL_COLLECTIVES, CHANNEL_POINT_TO_POINT, CHANNEL_SPLIT, CHANNEL_COUNT };

/* The sending or the receiving of one message. */
struct nccl_transfer {
    enum nccl_channel channel;
    int peer;
    bool is_send;
    void *bytes;
    size_t size;
    uint64_t signature; /* a hash of the call; both ends must agree on it, and on the size */

    /* The remaining fields are private to the transport. */
    size_t moved;
    uint64_t last_frame;
    bool done;
    struct nccl_transfer *next;
};

/* Takes ownership of the sockets, whatever the result. */
ncclResult_t transport_create(int rank, int size, const int *sockets,
                              struct nccl_transport **transport);
void transport_destroy(struct nccl_transport *transport);

/* The transfer and its bytes must stay valid until it has been waited for. A send is done when its
 * bytes are in the peer's process, which buffers a few megabytes for receives that have not
 * started. transport_wait() returns false if the transfer failed. */
void transport_start(struct nccl_transport *transport, struct nccl_transfer *transfer);
bool transport_wait(struct nccl_transport *transport, struct nccl_transfer *transfer);

/* Fails all transfers, present and future, except on CHANNEL_SPLIT, and tells the peers. Only the
 * first `error` is kept. It is ncclSuccess if the program asked for the stop. */
void transport_stop(struct nccl_transport *transport, ncclResult_t error);
/* Fails the transfers on CHANNEL_SPLIT too, and shuts down the connections. */
void transport_close(struct nccl_transport *transport);

ncclResult_t transport_error(const struct nccl_transport *transport);
