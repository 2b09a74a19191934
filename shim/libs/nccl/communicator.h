/* One rank of an NCCL communicator: the object behind an ncclComm_t. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/threads/lock.h"
#include "base/vec.h"
#include "shim/device/device.h"
#include "shim/device/stream/queue.h"
#include "shim/libs/nccl/transport.h"

/* The scalar of a reduction from ncclRedOpCreatePreMulSum, which multiplies every term. */
struct nccl_scalar {
    ncclDataType_t type;
    const void *on_device; /* NULL if the scalar is in `value` */
    uint64_t value;
};

struct communicator {
    /* One for the handle, and one for each user that is queued or in a graph. */
    atomic_uint references;
    struct device *device;
    bool is_blocking;

    /* `init_result` is ncclInProgress at first. The next three fields are valid once it is
     * ncclSuccess. */
    _Atomic ncclResult_t init_result;
    int rank, size;
    struct nccl_transport *transport;

    struct command_sequence sequence; /* keeps its operations in order across streams */

    atomic_bool is_closed;    /* the handle has been destroyed or aborted */
    atomic_bool is_finished;  /* finalised or revoked, so it takes no more operations */
    atomic_bool is_abandoned; /* the program does not expect pending operations' results */

    struct mutex lock;
    pthread_cond_t changed;
    VEC(struct nccl_user_op {
        bool exists;
        struct nccl_scalar scalar;
    })
    user_ops; /* the first has the number ncclNumOps */
    VEC(uintptr_t) registrations;
};

/* Creates a communicator whose initialisation is in progress, with a reference for the caller. If
 * `handle` is not NULL, it gets a handle, which holds another reference. */
struct communicator *communicator_new(struct device *device, bool is_blocking, ncclComm_t *handle);
void communicator_finish_init(struct communicator *comm, ncclResult_t result,
                              struct nccl_transport *transport);
ncclResult_t communicator_await_init(struct communicator *comm);

void communicator_retain(struct communicator *comm);
void communicator_release(struct communicator *comm);

/* These look up a handle and take a reference, or store NULL if the handle is not live.
 * communicator_enter() also waits until initialisation has finished, and returns its result. */
ncclResult_t communicator_find(ncclComm_t handle, struct communicator **comm);
ncclResult_t communicator_enter(ncclComm_t handle, struct communicator **comm);

static inline void release_scoped_communicator(struct communicator *const *comm)
{
    if (*comm)
        communicator_release(*comm);
}

/* Declares a pointer whose reference is released at the end of the block. */
#define SCOPED_COMMUNICATOR \
    __attribute__((cleanup(release_scoped_communicator))) struct communicator *

/* Records that the program has aborted, or has been told of a failure, so that missing results need
 * not fault the device. The second function waits for that, and returns false on a timeout. */
void communicator_abandon(struct communicator *comm);
bool communicator_await_abandoned(struct communicator *comm, uint64_t nanoseconds);

/* Ends the communicator's operations, but leaves it able to be split or shrunk. */
void communicator_revoke(struct communicator *comm);

ncclResult_t communicator_find_scalar(struct communicator *comm, ncclRedOp_t op,
                                      struct nccl_scalar *scalar);
