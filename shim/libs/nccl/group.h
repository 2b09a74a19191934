/* NCCL's groups. Every call that involves other ranks is made in a group: the program's, or an
 * implicit one around that call. Nothing waits, or reaches a stream, until the outermost group
 * ends. */
#pragma once

#include "shim/libs/nccl/operation.h"

void group_begin(void);
/* `result` is the status of the call that was just added. If it is an error, the whole group
 * fails. */
ncclResult_t group_end(ncclResult_t result);

#define IN_GROUP(call) (group_begin(), group_end(call))

void group_add_operation(struct communicator *comm, const struct nccl_operation *operation,
                         const void *stream);

/* Makes the end of the group wait for a blocking communicator's initialisation. If that fails, the
 * communicator is aborted and `*handle` is cleared. `handle` may be NULL. */
void group_add_init(struct communicator *comm, ncclComm_t *handle);
