/* The entry points that move data. */
#include "shim/libs/nccl/entry.h"
#include "shim/libs/nccl/group.h"
#include "shim/libs/nccl/reduce.h"

static ncclResult_t read_reduction(struct communicator *comm, struct exchange *exchange)
{
    if (exchange->op < ncclNumOps)
        return ncclSuccess;
    TRY(communicator_factor(comm, exchange->op, &exchange->factor));
    REQUIRE(exchange->factor.type == exchange->type, "the reduction was made for another type");
    exchange->has_factor = true;
    exchange->op = ncclSum;
    return ncclSuccess;
}

static ncclResult_t add(struct exchange *exchange, ncclComm_t handle, cudaStream_t stream_handle)
{
    struct stream *stream;
    ENTER(comm, handle);
    REQUIRE(size_of_type(exchange->type), "%d is not a type", exchange->type);
    REQUIRE(exchange->other >= 0 && exchange->other < comm->size, "there is no rank %d of %d",
            exchange->other, comm->size);
    REQUIRE(exchange->count <= SIZE_MAX / 16 / (size_t)comm->size, "%zu elements are too many",
            exchange->count);
    TRY(read_reduction(comm, exchange));
    struct reach reach = exchange_reach(exchange, comm);
    REQUIRE((exchange->in || !reach.in) && (exchange->out || !reach.out), "a buffer is NULL");
    if (comm->is_finished)
        return reject(ncclInvalidUsage, "the communicator has been finalised or revoked");
    TRY_CUDA(stream_find(stream_handle, comm->device, &stream));
    TRY_CUDA(stream->device == comm->device ? STATUS_OK : STATUS_INVALID_HANDLE);
    if (exchange->count)
        group_add_exchange(comm, exchange, stream_handle);
    return ncclSuccess;
}

static ncclResult_t enqueue(enum exchange_kind kind, const void *in, void *out, size_t count,
                            ncclDataType_t type, ncclRedOp_t op, int other, ncclComm_t comm,
                            cudaStream_t stream)
{
    struct exchange exchange = {kind, in, out, count, type, op, .other = other};
    return IN_GROUP(add(&exchange, comm, stream));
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
