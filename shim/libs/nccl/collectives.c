/* NCCL's entry points that move data. Each checks its arguments and adds an operation to the
 * group. */
#include "shim/libs/nccl/entry.h"
#include "shim/libs/nccl/group.h"
#include "shim/libs/nccl/reduce.h"

/* A reduce-scatter's scratch memory holds two copies of elements of up to 8 bytes. */
enum { MAX_BYTES_PER_ELEMENT = 2 * sizeof(uint64_t) };

static ncclResult_t read_reduction(struct communicator *comm, struct nccl_operation *operation)
{
    if (operation->op < ncclNumOps)
        return ncclSuccess;
    TRY(communicator_find_scalar(comm, operation->op, &operation->scalar));
    if (operation->scalar.type != operation->type)
        return nccl_reject(ncclInvalidArgument, "the reduction was made for another type");
    operation->has_scalar = true;
    operation->op = ncclSum;
    return ncclSuccess;
}

static ncclResult_t add(struct nccl_operation *operation, ncclComm_t handle,
                        cudaStream_t stream_handle)
{
    struct stream *stream;
    SCOPED_COMMUNICATOR comm = NULL;
    TRY(communicator_enter(handle, &comm));
    if (!nccl_type_size(operation->type))
        return nccl_reject(ncclInvalidArgument, "%d is not a type", operation->type);
    if (operation->root_or_peer < 0 || operation->root_or_peer >= comm->size)
        return nccl_reject(ncclInvalidArgument, "there is no rank %d of %d",
                           operation->root_or_peer, comm->size);
    if (operation->count > SIZE_MAX / MAX_BYTES_PER_ELEMENT / (size_t)comm->size)
        return nccl_reject(ncclInvalidArgument, "%zu elements are too many", operation->count);
    TRY(read_reduction(comm, operation));
    struct nccl_buffer_sizes sizes = operation_buffer_sizes(operation, comm);
    if ((sizes.in && !operation->in) || (sizes.out && !operation->out))
        return nccl_reject(ncclInvalidArgument, "a buffer is NULL");
    if (comm->is_finished)
        return nccl_reject(ncclInvalidUsage, "the communicator has been finalised or revoked");
    TRY(nccl_result_of(stream_find(stream_handle, comm->device, &stream)));
    TRY(nccl_result_of(stream->device == comm->device ? STATUS_OK : STATUS_INVALID_HANDLE));
    if (operation->count)
        group_add_operation(comm, operation, stream_handle);
    return ncclSuccess;
}

static ncclResult_t enqueue(enum nccl_operation_kind kind, const void *in, void *out, size_t count,
                            ncclDataType_t type, ncclRedOp_t op, int root_or_peer, ncclComm_t comm,
                            cudaStream_t stream)
{
    struct nccl_operation operation = {
        kind, in, out, count, type, op, .root_or_peer = root_or_peer};
    return IN_GROUP(add(&operation, comm, stream));
}

ncclResult_t comm_ncclAllReduce(const void *in, void *out, size_t count, ncclDataType_t type,
                                ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream)
{
    return enqueue(ALL_REDUCE, in, out, count, type, op, 0, comm, stream);
}

ncclResult_t comm_ncclReduce(const void *in, void *out, size_t count, ncclDataType_t type,
                             ncclRedOp_t op, int root, ncclComm_t comm, cudaStream_t stream)
{
    return enqueue(REDUCE, in, out, count, type, op, root, comm, stream);
}

ncclResult_t comm_ncclReduceScatter(const void *in, void *out, size_t count, ncclDataType_t type,
                                    ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream)
{
    return enqueue(REDUCE_SCATTER, in, out, count, type, op, 0, comm, stream);
}

ncclResult_t comm_ncclBroadcast(const void *in, void *out, size_t count, ncclDataType_t type,
                                int root, ncclComm_t comm, cudaStream_t stream)
{
    return enqueue(BROADCAST, in, out, count, type, ncclSum, root, comm, stream);
}

ncclResult_t comm_ncclBcast(void *buffer, size_t count, ncclDataType_t type, int root,
                            ncclComm_t comm, cudaStream_t stream)
{
    return comm_ncclBroadcast(buffer, buffer, count, type, root, comm, stream);
}

ncclResult_t comm_ncclAllGather(const void *in, void *out, size_t count, ncclDataType_t type,
                                ncclComm_t comm, cudaStream_t stream)
{
    return enqueue(ALL_GATHER, in, out, count, type, ncclSum, 0, comm, stream);
}

ncclResult_t comm_ncclAlltoAll(const void *in, void *out, size_t count, ncclDataType_t type,
                               ncclComm_t comm, cudaStream_t stream)
{
    return enqueue(ALL_TO_ALL, in, out, count, type, ncclSum, 0, comm, stream);
}

ncclResult_t comm_ncclGather(const void *in, void *out, size_t count, ncclDataType_t type, int root,
                             ncclComm_t comm, cudaStream_t stream)
{
    return enqueue(GATHER, in, out, count, type, ncclSum, root, comm, stream);
}

ncclResult_t comm_ncclScatter(const void *in, void *out, size_t count, ncclDataType_t type,
                              int root, ncclComm_t comm, cudaStream_t stream)
{
    return enqueue(SCATTER, in, out, count, type, ncclSum, root, comm, stream);
}

ncclResult_t comm_ncclSend(const void *in, size_t count, ncclDataType_t type, int peer,
                           ncclComm_t comm, cudaStream_t stream)
{
    return enqueue(SEND, in, NULL, count, type, ncclSum, peer, comm, stream);
}

ncclResult_t comm_ncclRecv(void *out, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                           cudaStream_t stream)
{
    return enqueue(RECEIVE, NULL, out, count, type, ncclSum, peer, comm, stream);
}
