/* Runtime and driver calls that give hints about managed memory: advice, prefetching, discarding,
 * attaching to a stream, and reading the hints back. */
#include "shim/cuda/both_apis/api.h"
#include "shim/device/graph/capture.h"
#include "shim/device/memory_api/advice.h"
#include "shim/device/transfer/batch.h"

typedef RUNTIME_OR_DRIVER(const void *, CUdeviceptr) api_start;
typedef RUNTIME_OR_DRIVER(struct cudaMemLocation, CUmemLocation) api_location;
typedef RUNTIME_OR_DRIVER(enum cudaMemoryAdvise, CUmem_advise) api_advice;
typedef RUNTIME_OR_DRIVER(enum cudaMemRangeAttribute, CUmem_range_attribute) api_attribute;

static api_result advise(api_start start, size_t size, api_advice advice, struct location location)
{
    TRY(find_device(&(struct device *){0}));
    return result_of(advice_give((const void *)start, size, (enum advice)advice, location));
}

static api_result prefetch(api_start start, size_t size, struct location location,
                           api_stream handle)
{
    TRY(find_stream(handle, &(struct stream *){0}));
    return result_of(advice_prefetch((const void *)start, size, location));
}

api_result ENTRY_BY_RELEASE(cudaMemAdvise_v2, cudaMemAdvise,
                            cuMemAdvise_v2)(api_start start, size_t size, api_advice advice,
                                            api_location location)
{
    return advise(start, size, advice, LOCATION_OF(location));
}

api_result ENTRY_BY_RELEASE(cudaMemPrefetchAsync_v2, cudaMemPrefetchAsync,
                            cuMemPrefetchAsync_v2)(api_start start, size_t size,
                                                   api_location location, unsigned flags,
                                                   api_stream stream)
{
    REQUIRE(flags == 0);
    return prefetch(start, size, LOCATION_OF(location), stream);
}

#ifdef HAS_CUDA_12_SIGNATURES

api_result ENTRY(cudaMemAdvise, cuMemAdvise)(api_start start, size_t size, api_advice advice,
                                             int ordinal)
{
    return advise(start, size, advice, location_of_id(ordinal));
}

api_result ENTRY(cudaMemPrefetchAsync, cuMemPrefetchAsync)(api_start start, size_t size,
                                                           int ordinal, api_stream stream)
{
    return prefetch(start, size, location_of_id(ordinal), stream);
}

#endif

#if IS_CUDA_13

api_result ENTRY(cudaMemDiscardBatchAsync,
                 cuMemDiscardBatchAsync)(api_address *starts, size_t *sizes, size_t count,
                                         unsigned long long flags, api_stream handle)
{
    struct stream *stream;
    TRY(find_stream(handle, &stream));
    struct managed_ranges ranges = {(void *)starts, sizes, count};
    return result_of(batch_discard(ranges, flags, stream));
}

api_result ENTRY(cudaMemPrefetchBatchAsync,
                 cuMemPrefetchBatchAsync)(api_address *starts, size_t *sizes, size_t count,
                                          api_location *locations, size_t *first_indices,
                                          size_t location_count, unsigned long long flags,
                                          api_stream handle)
{
    struct stream *stream;
    TRY(find_stream(handle, &stream));
    struct managed_ranges ranges = {(void *)starts, sizes, count};
    struct range_locations where = {(void *)locations, first_indices, location_count};
    return result_of(batch_prefetch(ranges, where, flags, stream));
}

#endif

api_result ENTRY(cudaStreamAttachMemAsync, cuStreamAttachMemAsync)(api_stream handle,
                                                                   api_address start, size_t size,
                                                                   unsigned flags)
{
    struct stream *stream;
    TRY(find_stream(handle, &stream));
    TRY(capture_forbid_in(stream));
    return result_of(advice_attach((void *)start, size, flags, stream));
}

api_result ENTRY(cudaMemRangeGetAttribute,
                 cuMemRangeGetAttribute)(void *answer, size_t answer_bytes, api_attribute attribute,
                                         api_start start, size_t size)
{
    return result_of(advice_query((const void *)start, size, (enum range_attribute)attribute,
                                  answer, answer_bytes));
}

api_result ENTRY(cudaMemRangeGetAttributes,
                 cuMemRangeGetAttributes)(void **answers, size_t *answer_bytes,
                                          api_attribute *attributes, size_t count, api_start start,
                                          size_t size)
{
    REQUIRE(answers && answer_bytes && attributes && count);
    for (size_t i = 0; i < count; i++)
        TRY(ENTRY(cudaMemRangeGetAttribute, cuMemRangeGetAttribute)(answers[i], answer_bytes[i],
                                                                    attributes[i], start, size));
    return result_of(STATUS_OK);
}
