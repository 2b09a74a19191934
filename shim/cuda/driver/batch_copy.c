/* Many copies in one call. The first versions also say which of them was wrong. */
#include "shim/device/stream/batch.h"

#include "shim/cuda/driver/common.h"

_Static_assert(sizeof(CUmemcpyAttributes) == sizeof(struct batch_attributes), "one layout");
_Static_assert(sizeof(CUDA_MEMCPY3D_BATCH_OP) == sizeof(struct batch_box), "one layout");

CUresult drv_cuMemcpyBatchAsync(CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count,
                                CUmemcpyAttributes *attributes, size_t *firsts,
                                size_t attribute_count, size_t *culprit, CUstream handle)
{
    struct stream *stream;
    TRY(driver_stream(handle, &stream));
    struct batch batch = {(void *)to,         (void *)from, sizes,          count,
                          (void *)attributes, firsts,       attribute_count};
    return result_of(batch_copy(&batch, stream, culprit));
}

CUresult drv_cuMemcpyBatchAsync_v2(CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count,
                                   CUmemcpyAttributes *attributes, size_t *firsts,
                                   size_t attribute_count, CUstream stream)
{
    return drv_cuMemcpyBatchAsync(to, from, sizes, count, attributes, firsts, attribute_count, NULL,
                                  stream);
}

CUresult drv_cuMemcpy3DBatchAsync(size_t count, CUDA_MEMCPY3D_BATCH_OP *boxes, size_t *culprit,
                                  unsigned long long flags, CUstream handle)
{
    struct stream *stream;
    TRY(driver_stream(handle, &stream));
    return result_of(batch_copy_boxes((void *)boxes, count, flags, stream, culprit));
}

CUresult drv_cuMemcpy3DBatchAsync_v2(size_t count, CUDA_MEMCPY3D_BATCH_OP *boxes,
                                     unsigned long long flags, CUstream stream)
{
    return drv_cuMemcpy3DBatchAsync(count, boxes, NULL, flags, stream);
}
