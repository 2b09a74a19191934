/* One rank of a communicator. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/vec.h"
#include "shim/device/device.h"
#include "shim/device/stream/queue.h"
#include "shim/libs/nccl/transport.h"

/* What ncclRedOpCreatePreMulSum makes. */
struct factor {
    ncclDataType_t type;
    const void *on_device; /* or else it is `value` */
    uint64_t value;
};

struct communicator {
    atomic_uint references; /* the program's, and those of work that is queued or in a graph */
    struct device *device;
    bool is_blocking;

    /* These are good once `founding` is ncclSuccess. */
    _Atomic ncclResult_t founding;
    int rank, size;
    struct mesh *mesh;

    struct mark line; /* which its operations run in */

    atomic_bool is_closed;    /* its handle is gone */
    atomic_bool is_finished;  /* it has been finalised or revoked, and takes no more operations */
    atomic_bool is_abandoned; /* the program knows not to expect the results of those it has */

    pthread_mutex_t lock;
    pthread_cond_t changed;
    VEC(struct user_op {
        bool exists;
        struct factor factor;
    })
    user_ops; /* from ncclNumOps on */
    VEC(uintptr_t) registrations;
};

/* It is still being founded, and has a reference for the caller. The handle, if one is wanted, has
 * another. */
struct communicator *communicator_new(struct device *device, bool is_blocking, ncclComm_t *handle);
void communicator_founded(struct communicator *comm, ncclResult_t result, struct mesh *mesh);
ncclResult_t communicator_await_founding(struct communicator *comm);

void communicator_retain(struct communicator *comm);
void communicator_release(struct communicator *comm);

/* These give a reference, or NULL with an error. The second waits until it has been founded. */
ncclResult_t communicator_find(ncclComm_t handle, struct communicator **comm);
ncclResult_t communicator_enter(ncclComm_t handle, struct communicator **comm);

static inline void release_scoped_communicator(struct communicator *const *comm)
{
    if (*comm)
        communicator_release(*comm);
}

#define SCOPED_COMMUNICATOR \
    __attribute__((cleanup(release_scoped_communicator))) struct communicator *

/* Declares `comm`, for the rest of the block. */
#define ENTER(comm, handle)          \
    SCOPED_COMMUNICATOR comm = NULL; \
    TRY(communicator_enter(handle, &(comm)))

void communicator_abandon(struct communicator *comm);
bool communicator_await_abandoning(struct communicator *comm, uint64_t nanoseconds);

/* Ends its operations, but leaves it able to be split or shrunk. */
void communicator_revoke(struct communicator *comm);

ncclResult_t communicator_factor(struct communicator *comm, ncclRedOp_t op, struct factor *factor);
