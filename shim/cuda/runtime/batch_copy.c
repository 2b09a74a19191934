/* Many copies in one call. CUDA 12 also says which of them was wrong. */
#include "shim/device/stream/batch.h"

#include "shim/cuda/runtime/common.h"

_Static_assert(sizeof(struct cudaMemcpyAttributes) == sizeof(struct batch_attributes),
               "one layout");
_Static_assert(sizeof(struct cudaMemcpy3DBatchOp) == sizeof(struct batch_box), "one layout");

#if CUDART_VERSION >= 13000

cudaError_t rt_cudaMemcpyBatchAsync(void *const *to, const void *const *from, const size_t *sizes,
                                    size_t count, struct cudaMemcpyAttributes *attributes,
                                    size_t *firsts, size_t attribute_count, cudaStream_t handle)
{
    struct stream *stream;
    TRY(stream_enter(handle, &stream));
    struct batch batch = {to, from, sizes, count, (void *)attributes, firsts, attribute_count};
    return error_of(batch_copy(&batch, stream, NULL));
}

cudaError_t rt_cudaMemcpy3DBatchAsync(size_t count, struct cudaMemcpy3DBatchOp *boxes,
                                      unsigned long long flags, cudaStream_t handle)
{
    struct stream *stream;
    TRY(stream_enter(handle, &stream));
    return error_of(batch_copy_boxes((void *)boxes, count, flags, stream, NULL));
}

cudaError_t rt_cudaMemcpyWithAttributesAsync(void *to, const void *from, size_t size,
                                             struct cudaMemcpyAttributes *attributes,
                                             cudaStream_t handle)
{
    struct stream *stream;
    TRY(stream_enter(handle, &stream));
    return error_of(batch_copy_one(to, from, size, (void *)attributes, stream));
}

cudaError_t rt_cudaMemcpy3DWithAttributesAsync(struct cudaMemcpy3DBatchOp *box,
                                               unsigned long long flags, cudaStream_t handle)
{
    struct stream *stream;
    REQUIRE(box && flags == 0);
    TRY(stream_enter(handle, &stream));
    return error_of(batch_copy_box((void *)box, stream));
}

#else

cudaError_t rt_cudaMemcpyBatchAsync(void **to, void **from, size_t *sizes, size_t count,
                                    struct cudaMemcpyAttributes *attributes, size_t *firsts,
                                    size_t attribute_count, size_t *culprit, cudaStream_t handle)
{
    struct stream *stream;
    TRY(stream_enter(handle, &stream));
    struct batch batch = {to,     (void *)from,   sizes, count, (void *)attributes,
                          firsts, attribute_count};
    return error_of(batch_copy(&batch, stream, culprit));
}

cudaError_t rt_cudaMemcpy3DBatchAsync(size_t count, struct cudaMemcpy3DBatchOp *boxes,
                                      size_t *culprit, unsigned long long flags,
                                      cudaStream_t handle)
{
    struct stream *stream;
    TRY(stream_enter(handle, &stream));
    return error_of(batch_copy_boxes((void *)boxes, count, flags, stream, culprit));
}

#endif
