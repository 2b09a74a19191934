/* How ranks find each other. A unique id holds a secret, and the address of a thread that collects
 * every rank's card and hands them all round. Then each pair of ranks makes a connection. */
#pragma once

#include "shim/libs/nccl/socket.h"

enum { MAX_RANKS = 4096 };

/* All that one rank knows as it goes about it. */
struct meeting {
    struct greeting self;
    struct door door;
    struct card *cards; /* of all the ranks, once they are known */
    const atomic_bool *cancelled;
};

/* Starts that thread. It ends when the ranks have met, or when none has come for a long time. */
ncclResult_t rendezvous_host(ncclUniqueId *id);
bool rendezvous_is_id(const ncclUniqueId *id);

/* Opens the door, and fills in the rank's own card. */
ncclResult_t meeting_begin(struct meeting *meeting, int gpu);
void meeting_end(struct meeting *meeting);

/* Learns the secret and the cards, given the rank and the size. */
ncclResult_t meeting_join(struct meeting *meeting, const ncclUniqueId *id);

/* Gives a socket for each other rank, and -1 for this one. */
ncclResult_t meeting_connect(struct meeting *meeting, int *sockets);
