/* A communicator's references and handle, and the entry points that destroy it, query it, and give
 * it reductions and registered buffers. init.c makes communicators. */
#include "shim/libs/nccl/communicator.h"

#include "base/clock.h"
#include "base/threads/lock.h"
#include "base/threads/thread_pool.h"
#include "base/threads/watchdog.h"
#include "shim/libs/framework/typed_handle.h"
#include "shim/libs/nccl/entry.h"
#include "shim/libs/nccl/reduce.h"

/* A communicator outlives its handle while it has references, so this file frees it itself. */
static const struct handle_type communicator_type = {.name = "ncclComm_t"};

/* Makes looking up a handle and taking a reference one step, since one thread may abort a
 * communicator while another is in a call on it. */
static struct mutex handles_lock = MUTEX(LOCK_FACE_STATE);

struct communicator *communicator_new(struct device *device, bool is_blocking, ncclComm_t *handle)
{
    struct communicator *comm = xcalloc(1, sizeof *comm);
    *comm = (struct communicator){
        .references = handle ? 2 : 1,
        .device = device,
        .is_blocking = is_blocking,
        .init_result = ncclInProgress,
        .lock = MUTEX(LOCK_FACE_STATE),
        .changed = PTHREAD_COND_INITIALIZER,
    };
    if (handle)
        *handle = typed_handle_register(&communicator_type, comm);
    return comm;
}

void communicator_finish_init(struct communicator *comm, ncclResult_t result,
                              struct nccl_transport *transport)
{
    HOLD(&comm->lock);
    comm->transport = transport;
    comm->init_result = result;
    pthread_cond_broadcast(&comm->changed);
}

ncclResult_t communicator_await_init(struct communicator *comm)
{
    if (comm->init_result != ncclInProgress)
        return comm->init_result;
    WATCH(watch, "waiting for the other ranks");
    HOLD(&comm->lock);
    while (comm->init_result == ncclInProgress)
        condition_wait(&comm->changed, &comm->lock);
    return comm->init_result;
}

void communicator_retain(struct communicator *comm)
{
    comm->references++;
}

void communicator_release(struct communicator *comm)
{
    if (--comm->references)
        return;
    if (comm->transport)
        transport_destroy(comm->transport);
    VEC_FREE(&comm->user_ops);
    VEC_FREE(&comm->registrations);
    free(comm);
}

ncclResult_t communicator_find(ncclComm_t handle, struct communicator **comm)
{
    *comm = NULL;
    if (devices_lost_in_fork())
        return ncclUnhandledCudaError;
    HOLD(&handles_lock);
    *comm = typed_handle_find(&communicator_type, handle);
    if (!*comm)
        return nccl_reject(ncclInvalidArgument, "%p is not a communicator", (void *)handle);
    communicator_retain(*comm);
    return ncclSuccess;
}

ncclResult_t communicator_enter(ncclComm_t handle, struct communicator **comm)
{
    TRY(communicator_find(handle, comm));
    return communicator_await_init(*comm);
}

/* Aborting and destroying. */

void communicator_abandon(struct communicator *comm)
{
    HOLD(&comm->lock);
    comm->is_abandoned = true;
    pthread_cond_broadcast(&comm->changed);
}

bool communicator_await_abandoned(struct communicator *comm, uint64_t nanoseconds)
{
    uint64_t deadline = clock_nanoseconds() + nanoseconds;
    HOLD(&comm->lock);
    while (!comm->is_abandoned && condition_wait_until(&comm->changed, &comm->lock, deadline))
        continue;
    return comm->is_abandoned;
}

void communicator_revoke(struct communicator *comm)
{
    comm->is_finished = true;
    communicator_abandon(comm);
    transport_stop(comm->transport, ncclSuccess);
}

static void close_handle(ncclComm_t handle)
{
    mutex_lock(&handles_lock);
    struct communicator *comm = typed_handle_revoke(&communicator_type, handle);
    mutex_unlock(&handles_lock);
    if (!comm)
        return;
    comm->is_closed = true;
    if (communicator_await_init(comm) == ncclSuccess)
        transport_close(comm->transport);
    communicator_release(comm);
}

ncclResult_t comm_ncclCommAbort(ncclComm_t handle)
{
    SCOPED_COMMUNICATOR comm = NULL;
    if (!handle)
        return ncclSuccess;
    TRY(communicator_find(handle, &comm));
    communicator_abandon(comm);
    close_handle(handle);
    return ncclSuccess;
}

ncclResult_t comm_ncclCommDestroy(ncclComm_t handle)
{
    SCOPED_COMMUNICATOR comm = NULL;
    if (!handle)
        return ncclSuccess;
    TRY(communicator_find(handle, &comm));
    fence_wait(fence_of_sequence(&comm->sequence));
    close_handle(handle);
    return ncclSuccess;
}

ncclResult_t comm_ncclCommFinalize(ncclComm_t handle)
{
    if (!handle)
        return ncclSuccess;
    SCOPED_COMMUNICATOR comm = NULL;
    TRY(communicator_enter(handle, &comm));
    if (atomic_exchange(&comm->is_finished, true))
        return nccl_reject(ncclInvalidArgument, "the communicator has been finalised or revoked");
    fence_wait(fence_of_sequence(&comm->sequence));
    return transport_error(comm->transport);
}

ncclResult_t comm_ncclCommRevoke(ncclComm_t handle, int flags)
{
    if (flags != NCCL_REVOKE_DEFAULT)
        return nccl_reject(ncclInvalidArgument, "%d is not a flag for revoking", flags);
    if (!handle)
        return ncclSuccess;
    SCOPED_COMMUNICATOR comm = NULL;
    TRY(communicator_enter(handle, &comm));
    if (comm->is_finished)
        return nccl_reject(ncclInvalidArgument, "the communicator has been finalised or revoked");
    communicator_revoke(comm);
    return ncclSuccess;
}

/* Queries. */

ncclResult_t comm_ncclCommGetAsyncError(ncclComm_t handle, ncclResult_t *error)
{
    SCOPED_COMMUNICATOR comm = NULL;
    TRY(communicator_find(handle, &comm));
    if (!error)
        return nccl_reject(ncclInvalidArgument, "error is NULL");
    *error = comm->init_result ?: transport_error(comm->transport);
    /* With --streams late, polling for errors must start the deferred work. */
    if (*error == ncclSuccess)
        fence_poll(fence_of_sequence(&comm->sequence));
    return ncclSuccess;
}

ncclResult_t comm_ncclCommCount(ncclComm_t handle, int *count)
{
    SCOPED_COMMUNICATOR comm = NULL;
    TRY(communicator_enter(handle, &comm));
    if (!count)
        return nccl_reject(ncclInvalidArgument, "count is NULL");
    *count = comm->size;
    return ncclSuccess;
}

ncclResult_t comm_ncclCommCuDevice(ncclComm_t handle, int *device)
{
    SCOPED_COMMUNICATOR comm = NULL;
    TRY(communicator_enter(handle, &comm));
    if (!device)
        return nccl_reject(ncclInvalidArgument, "device is NULL");
    *device = comm->device->ordinal;
    return ncclSuccess;
}

ncclResult_t comm_ncclCommUserRank(ncclComm_t handle, int *rank)
{
    SCOPED_COMMUNICATOR comm = NULL;
    TRY(communicator_enter(handle, &comm));
    if (!rank)
        return nccl_reject(ncclInvalidArgument, "rank is NULL");
    *rank = comm->rank;
    return ncclSuccess;
}

/* Reductions that the program defines. */

static struct nccl_user_op *find_user_op(const struct communicator *comm, ncclRedOp_t op)
{
    size_t index = (size_t)op - ncclNumOps;
    return index < comm->user_ops.count && comm->user_ops.items[index].exists
               ? &comm->user_ops.items[index]
               : NULL;
}

ncclResult_t communicator_find_scalar(struct communicator *comm, ncclRedOp_t op,
                                      struct nccl_scalar *scalar)
{
    HOLD(&comm->lock);
    const struct nccl_user_op *found = find_user_op(comm, op);
    if (!found)
        return nccl_reject(ncclInvalidArgument, "%d is not a reduction of this communicator", op);
    *scalar = found->scalar;
    return ncclSuccess;
}

ncclResult_t comm_ncclRedOpCreatePreMulSum(ncclRedOp_t *op, void *scalar, ncclDataType_t type,
                                           ncclScalarResidence_t residence, ncclComm_t handle)
{
    SCOPED_COMMUNICATOR comm = NULL;
    TRY(communicator_enter(handle, &comm));
    if (!op)
        return nccl_reject(ncclInvalidArgument, "op is NULL");
    if (!scalar)
        return nccl_reject(ncclInvalidArgument, "scalar is NULL");
    if (!nccl_type_size(type))
        return nccl_reject(ncclInvalidArgument, "%d is not a type", type);
    if (residence > ncclScalarHostImmediate)
        return nccl_reject(ncclInvalidArgument, "%d is not a residence", residence);
    struct nccl_scalar factor = {.type = type};
    if (residence == ncclScalarDevice)
        factor.on_device = scalar;
    else
        memcpy(&factor.value, scalar, nccl_type_size(type));

    HOLD(&comm->lock);
    size_t index = 0;
    while (index < comm->user_ops.count && comm->user_ops.items[index].exists)
        index++;
    if (index == comm->user_ops.count)
        VEC_PUSH(&comm->user_ops, (struct nccl_user_op){0});
    comm->user_ops.items[index] = (struct nccl_user_op){true, factor};
    *op = (ncclRedOp_t)(ncclNumOps + index);
    return ncclSuccess;
}

ncclResult_t comm_ncclRedOpDestroy(ncclRedOp_t op, ncclComm_t handle)
{
    SCOPED_COMMUNICATOR comm = NULL;
    TRY(communicator_enter(handle, &comm));
    HOLD(&comm->lock);
    struct nccl_user_op *found = find_user_op(comm, op);
    if (!found)
        return nccl_reject(ncclInvalidArgument,
                           "%d is not a reduction that the program made for this communicator", op);
    found->exists = false;
    return ncclSuccess;
}

/* Registering a buffer is a hint, which changes nothing here. */

ncclResult_t comm_ncclCommRegister(ncclComm_t handle, void *buffer, size_t size,
                                   void **registration)
{
    static _Atomic uintptr_t last;
    SCOPED_COMMUNICATOR comm = NULL;
    TRY(communicator_enter(handle, &comm));
    if (!registration)
        return nccl_reject(ncclInvalidArgument, "registration is NULL");
    if (!buffer && size)
        return nccl_reject(ncclInvalidArgument, "the buffer is NULL");
    HOLD(&comm->lock);
    *registration = (void *)*VEC_PUSH(&comm->registrations, ++last);
    return ncclSuccess;
}

ncclResult_t comm_ncclCommDeregister(ncclComm_t handle, void *registration)
{
    SCOPED_COMMUNICATOR comm = NULL;
    TRY(communicator_enter(handle, &comm));
    HOLD(&comm->lock);
    VEC_EACH (each, &comm->registrations) {
        if (*each == (uintptr_t)registration) {
            *each = VEC_POP(&comm->registrations);
            return ncclSuccess;
        }
    }
    return registration ? nccl_reject(ncclInvalidUsage, "%p is not registered", registration)
                        : ncclSuccess;
}

ncclResult_t comm_ncclCommWindowRegister(ncclComm_t handle, void *buffer, size_t size,
                                         ncclWindow_t *window, int flags UNUSED)
{
    return comm_ncclCommRegister(handle, buffer, size, (void **)window);
}

ncclResult_t comm_ncclCommWindowDeregister(ncclComm_t handle, ncclWindow_t window)
{
    return comm_ncclCommDeregister(handle, window);
}
