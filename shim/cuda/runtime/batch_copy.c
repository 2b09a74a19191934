/* Runtime calls that submit many copies at once (cudaMemcpyBatchAsync), or one copy with
 * attributes. CUDA 12's versions also return the index of the copy that was invalid. */
#include "shim/device/transfer/batch.h"

#include "shim/cuda/runtime/common.h"

_Static_assert(sizeof(struct cudaMemcpyAttributes) == sizeof(struct batch_attributes),
               "the layouts must match");
_Static_assert(sizeof(struct cudaMemcpy3DBatchOp) == sizeof(struct batch_box),
               "the layouts must match");

#if CUDART_VERSION >= 13000

cudaError_t rt_cudaMemcpyBatchAsync(void *const *to, const void *const *from, const size_t *sizes,
                                    size_t count, struct cudaMemcpyAttributes *attributes,
                                    size_t *first_indices, size_t attribute_count,
                                    cudaStream_t handle)
{
    struct stream *stream;
    TRY(stream_enter(handle, &stream));
    struct copy_batch batch = {
        to, from, sizes, count, (void *)attributes, first_indices, attribute_count};
    return result_of(batch_copy(&batch, stream, NULL));
}

cudaError_t rt_cudaMemcpy3DBatchAsync(size_t count, struct cudaMemcpy3DBatchOp *boxes,
                                      unsigned long long flags, cudaStream_t handle)
{
    struct stream *stream;
    TRY(stream_enter(handle, &stream));
    return result_of(batch_copy_boxes((void *)boxes, count, flags, stream, NULL));
}

cudaError_t rt_cudaMemcpyWithAttributesAsync(void *to, const void *from, size_t size,
                                             struct cudaMemcpyAttributes *attributes,
                                             cudaStream_t handle)
{
    struct stream *stream;
    TRY(stream_enter(handle, &stream));
    return result_of(batch_copy_one(to, from, size, (void *)attributes, stream));
}

cudaError_t rt_cudaMemcpy3DWithAttributesAsync(struct cudaMemcpy3DBatchOp *box,
                                               unsigned long long flags, cudaStream_t handle)
{
    struct stream *stream;
    REQUIRE(box && flags == 0);
    TRY(stream_enter(handle, &stream));
    return result_of(batch_copy_box((void *)box, stream));
}

#else

cudaError_t rt_cudaMemcpyBatchAsync(void **to, void **from, size_t *sizes, size_t count,
                                    struct cudaMemcpyAttributes *attributes, size_t *first_indices,
                                    size_t attribute_count, size_t *failed_index,
                                    cudaStream_t handle)
{
    struct stream *stream;
    TRY(stream_enter(handle, &stream));
    struct copy_batch batch = {
        to, (void *)from, sizes, count, (void *)attributes, first_indices, attribute_count};
    return result_of(batch_copy(&batch, stream, failed_index));
}

cudaError_t rt_cudaMemcpy3DBatchAsync(size_t count, struct cudaMemcpy3DBatchOp *boxes,
                                      size_t *failed_index, unsigned long long flags,
                                      cudaStream_t handle)
{
    struct stream *stream;
    TRY(stream_enter(handle, &stream));
    return result_of(batch_copy_boxes((void *)boxes, count, flags, stream, failed_index));
}

#endif
