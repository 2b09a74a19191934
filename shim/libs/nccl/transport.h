/* Carries messages between one rank and all the others. On each channel, those from one rank to
 * another are received in the order that they were sent.
 *
 * A thread reads every socket all the time, and keeps each peer hearing from us. So a peer that has
 * died, failed or gone silent is known at once, and fails whatever needs it. */
#pragma once

#include "shim/libs/nccl/errors.h"

struct mesh;

/* The last goes on working after a failure, so that the survivors can regroup. */
enum channel { CHANNEL_COLLECTIVES, CHANNEL_PAIRS, CHANNEL_REGROUPING, CHANNELS };

struct transfer {
    enum channel channel;
    int peer;
    bool is_send;
    void *bytes;
    size_t size;
    uint64_t signature; /* of the call. Both ends must agree on it, and on the size */

    /* The mesh's own. */
    size_t moved;
    uint64_t last_frame;
    bool done;
    struct transfer *next;
};

/* Takes the sockets, whatever the result. */
ncclResult_t mesh_create(int rank, int size, const int *sockets, struct mesh **mesh);
void mesh_destroy(struct mesh *mesh);

/* The transfer and its bytes must last until it has been waited for. A send is done when its bytes
 * are in the peer's process, which holds a few megabytes for receives that are yet to come. */
void mesh_post(struct mesh *mesh, struct transfer *transfer);
bool mesh_wait(struct mesh *mesh, struct transfer *transfer);

/* Ends all transfers, present and future, but those for regrouping. The peers are told. Only the
 * first `error` is kept, and it is ncclSuccess if the program asked for this. */
void mesh_stop(struct mesh *mesh, ncclResult_t error);
/* Ends those too, and hangs up. */
void mesh_close(struct mesh *mesh);

ncclResult_t mesh_error(const struct mesh *mesh);
