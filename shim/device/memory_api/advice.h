/* Advice and prefetches for managed memory (cudaMemAdvise, cudaMemPrefetchAsync). The memory has
 * only one place here, so nothing moves: a hint is checked as a GPU would check it, and kept for
 * the program to read back. */
#pragma once

#include "shim/device/location.h"
#include "shim/device/stream/stream.h"

/* Both enums are numbered as in CUDA. */

enum advice {
    ADVICE_READ_MOSTLY = 1,
    ADVICE_NOT_READ_MOSTLY,
    ADVICE_PREFER_LOCATION,
    ADVICE_NO_PREFERENCE,
    ADVICE_ACCESSED_BY,
    ADVICE_NOT_ACCESSED_BY,
};

enum range_attribute {
    RANGE_READ_MOSTLY = 1,
    RANGE_PREFERRED,
    RANGE_ACCESSED_BY,
    RANGE_PREFETCHED,
    RANGE_PREFERRED_TYPE,
    RANGE_PREFERRED_ID,
    RANGE_PREFETCHED_TYPE,
    RANGE_PREFETCHED_ID,
};

enum status advice_give(const void *start, size_t size, enum advice advice,
                        struct location location);
enum status advice_prefetch(const void *start, size_t size, struct location location);
enum status advice_attach(const void *start, size_t size, unsigned flags,
                          const struct stream *stream);

/* Gives the value of an attribute that all the pages of a range have in common. */
enum status advice_query(const void *start, size_t size, enum range_attribute attribute,
                         void *answer, size_t answer_bytes);

/* Fails unless the range is not empty and lies in one allocation of managed memory. */
enum status advice_check_range(const void *start, size_t size);
