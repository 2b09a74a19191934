/* Every call that involves other ranks is made in a group: the program's, or one of its own.
 * Nothing waits, or reaches a stream, until the outermost group ends. */
#pragma once

#include "shim/libs/nccl/operation.h"

void group_begin(void);
/* `result` is that of what was just added. A failure spoils the whole group. */
ncclResult_t group_end(ncclResult_t result);

#define IN_GROUP(call) (group_begin(), group_end(call))

void group_add_exchange(struct communicator *comm, const struct exchange *exchange,
                        const void *stream);

/* If the founding fails while the program waits, the handle, if any, is closed and cleared. */
void group_add_founding(struct communicator *comm, ncclComm_t *handle);
