/* How NCCL's ranks find each other. A unique id holds a secret and the address of a server thread,
 * which collects every rank's address and sends the list to all. Then each pair of ranks
 * connects. */
#pragma once

#include "shim/libs/nccl/socket.h"

enum { MAX_RANKS = 4096 };

/* One rank's state while it connects to the others. */
struct nccl_bootstrap {
    struct nccl_handshake self;
    struct nccl_listener listener;
    struct nccl_rank_info *ranks; /* indexed by rank, once the list has arrived */
    const atomic_bool *cancelled;
};

/* Makes a unique id and starts its server thread. The thread ends when all ranks have joined, or
 * when none has joined for --nccl-timeout. */
ncclResult_t bootstrap_create_id(ncclUniqueId *id);
bool bootstrap_is_id(const ncclUniqueId *id);

/* Opens the rank's listener and fills in `self.info`. */
ncclResult_t bootstrap_begin(struct nccl_bootstrap *bootstrap, int gpu);
void bootstrap_end(struct nccl_bootstrap *bootstrap);

/* Registers with the id's server, and waits for the list of ranks. The caller has set `self.rank`
 * and `self.size`. */
ncclResult_t bootstrap_join(struct nccl_bootstrap *bootstrap, const ncclUniqueId *id);

/* Connects to the other ranks. `sockets` gets a socket for each of them, and -1 for this rank. */
ncclResult_t bootstrap_connect(struct nccl_bootstrap *bootstrap, int *sockets);
