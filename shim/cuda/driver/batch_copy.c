/* Driver calls that submit many copies at once (cuMemcpyBatchAsync), or one copy with attributes.
 * The versions before _v2 also return the index of the copy that was invalid. */
#include "shim/device/transfer/batch.h"

#include "shim/cuda/driver/common.h"

_Static_assert(sizeof(CUmemcpyAttributes) == sizeof(struct batch_attributes),
               "the layouts must match");
_Static_assert(sizeof(CUDA_MEMCPY3D_BATCH_OP) == sizeof(struct batch_box),
               "the layouts must match");

CUresult drv_cuMemcpyBatchAsync(CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count,
                                CUmemcpyAttributes *attributes, size_t *first_indices,
                                size_t attribute_count, size_t *failed_index, CUstream handle)
{
    struct stream *stream;
    TRY(driver_stream(handle, &stream));
    struct copy_batch batch = {(void *)to,         (void *)from,  sizes,          count,
                               (void *)attributes, first_indices, attribute_count};
    return result_of(batch_copy(&batch, stream, failed_index));
}

CUresult drv_cuMemcpyBatchAsync_v2(CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count,
                                   CUmemcpyAttributes *attributes, size_t *first_indices,
                                   size_t attribute_count, CUstream stream)
{
    return drv_cuMemcpyBatchAsync(to, from, sizes, count, attributes, first_indices,
                                  attribute_count, NULL, stream);
}

CUresult drv_cuMemcpy3DBatchAsync(size_t count, CUDA_MEMCPY3D_BATCH_OP *boxes, size_t *failed_index,
                                  unsigned long long flags, CUstream handle)
{
    struct stream *stream;
    TRY(driver_stream(handle, &stream));
    return result_of(batch_copy_boxes((void *)boxes, count, flags, stream, failed_index));
}

CUresult drv_cuMemcpy3DBatchAsync_v2(size_t count, CUDA_MEMCPY3D_BATCH_OP *boxes,
                                     unsigned long long flags, CUstream stream)
{
    return drv_cuMemcpy3DBatchAsync(count, boxes, NULL, flags, stream);
}

CUresult drv_cuMemcpyWithAttributesAsync(CUdeviceptr to, CUdeviceptr from, size_t size,
                                         CUmemcpyAttributes *attributes, CUstream handle)
{
    struct stream *stream;
    TRY(driver_stream(handle, &stream));
    return result_of(batch_copy_one((void *)to, (void *)from, size, (void *)attributes, stream));
}

CUresult drv_cuMemcpy3DWithAttributesAsync(CUDA_MEMCPY3D_BATCH_OP *box, unsigned long long flags,
                                           CUstream handle)
{
    struct stream *stream;
    REQUIRE(box && flags == 0);
    TRY(driver_stream(handle, &stream));
    return result_of(batch_copy_box((void *)box, stream));
}
