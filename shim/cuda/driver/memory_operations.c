/* Driver calls for stream memory operations, which make a stream write a value to memory or wait
 * for one (cuStreamWriteValue32, cuStreamWaitValue32 and the like). */
#include "shim/device/transfer/mem_ops.h"

#include "shim/cuda/driver/common.h"
#include "shim/device/memory/pool.h"

SAME_LAYOUT(CUstreamBatchMemOpParams, struct mem_op);

CUresult drv_cuStreamBatchMemOp_v2(CUstream handle, unsigned count,
                                   CUstreamBatchMemOpParams *operations, unsigned flags)
{
    struct stream *stream;
    TRY(driver_stream(handle, &stream));
    REQUIRE(flags == 0);
    struct mem_ops_command batch = {(const struct mem_op *)operations, count};
    return result_of(mem_ops_submit(stream, batch));
}

static CUresult submit_one(CUstream stream, enum mem_op_kind kind, CUdeviceptr address,
                           uint64_t value, unsigned flags)
{
    struct mem_op one = {kind, .address = pointer_of(address), .value = value, .flags = flags};
    return drv_cuStreamBatchMemOp_v2(stream, 1, (CUstreamBatchMemOpParams *)&one, 0);
}

CUresult drv_cuStreamWaitValue32_v2(CUstream stream, CUdeviceptr address, cuuint32_t value,
                                    unsigned flags)
{
    return submit_one(stream, MEM_OP_WAIT_32, address, value, flags);
}

CUresult drv_cuStreamWaitValue64_v2(CUstream stream, CUdeviceptr address, cuuint64_t value,
                                    unsigned flags)
{
    return submit_one(stream, MEM_OP_WAIT_64, address, value, flags);
}

CUresult drv_cuStreamWriteValue32_v2(CUstream stream, CUdeviceptr address, cuuint32_t value,
                                     unsigned flags)
{
    return submit_one(stream, MEM_OP_WRITE_32, address, value, flags);
}

CUresult drv_cuStreamWriteValue64_v2(CUstream stream, CUdeviceptr address, cuuint64_t value,
                                     unsigned flags)
{
    return submit_one(stream, MEM_OP_WRITE_64, address, value, flags);
}
