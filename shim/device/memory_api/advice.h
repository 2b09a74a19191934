/* Hints about where managed memory should live. It has only one home here, so a hint is checked as
 * a GPU would check it and kept for the program to read back, and there is nothing to move. */
#pragma once

#include "shim/device/location.h"
#include "shim/device/stream/stream.h"

/* Both are numbered as in CUDA. */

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

/* What all the pages of a range have in common. */
enum status advice_query(const void *start, size_t size, enum range_attribute attribute,
                         void *answer, size_t answer_bytes);

struct managed_ranges {
    void *const *starts;
    const size_t *sizes;
    size_t count;
};

/* Each location applies to the ranges from its entry in `firsts` to the next one's. */
struct range_locations {
    const struct location *locations;
    const size_t *firsts;
    size_t count;
};

/* Discarding leaves the contents undefined, which they may be by staying as they are. */
enum status advice_discard_batch(struct managed_ranges ranges, uint64_t flags,
                                 const struct stream *stream);
enum status advice_prefetch_batch(struct managed_ranges ranges, struct range_locations where,
                                  uint64_t flags, const struct stream *stream);

/* For the end of the allocation that begins here. */
void advice_forget(const void *start);
