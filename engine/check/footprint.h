/* Footprints, for --check=stream: the bytes of global memory that one kernel, copy or other command
 * has touched, and how it used them. */
#pragma once

#include "arch/host.h"
#include "base/macros.h"

/* A footprint's pages are the host's, because they are protected to catch the host's accesses. */
enum { FOOTPRINT_PAGE_BYTES = HOST_PAGE_BYTES, FOOTPRINT_PAGE_WORDS = FOOTPRINT_PAGE_BYTES / 64 };

enum access_use {
    USE_READ,
    USE_WRITE,
    USE_REDUCE,   /* an atomic whose result is unused, and which publishes nothing */
    USE_EXCHANGE, /* an atomic whose result is used */
    USE_VOLATILE_READ,
    USE_VOLATILE_WRITE,

    /* The rest are for commands other than kernels. A copy or a fill of a few bytes may be meant as
     * a signal. */
    USE_SMALL_READ,
    USE_SMALL_WRITE,
    USE_AWAIT, /* a stream's wait for a value */
    USE_ALLOCATE,
    USE_FREE,
    USE_COUNT,
};

/* The bytes of one page that one source location has used in one way. */
struct footprint_page {
    struct footprint_page *next;
    uintptr_t page;
    const struct access_site *site; /* defined by the device; NULL if it is not known */
    enum access_use use;
    uint64_t bytes[FOOTPRINT_PAGE_WORDS]; /* a bit for each byte */
};

/* A hash table of pages, by address. A zeroed table is empty. */
struct footprint {
    struct footprint_page **buckets;
    size_t count, capacity;
};

/* Finds or adds an entry. Only a few sites are kept apart for each page, so the entry may have no
 * site. */
struct footprint_page *footprint_page_for(struct footprint *footprint, uintptr_t page,
                                          enum access_use use, const struct access_site *site);
void footprint_add(struct footprint *footprint, uintptr_t start, size_t size, enum access_use use);
/* Both leave `from` empty. footprint_take() returns a list, whose entries the caller must free. */
void footprint_merge(struct footprint *to, struct footprint *from);
struct footprint_page *footprint_take(struct footprint *from);

/* Sets `count` bits, which lie within the page. */
static inline void page_bits_set(uint64_t bits[FOOTPRINT_PAGE_WORDS], size_t first, size_t count)
{
    for (size_t some; count; first += some, count -= some) {
        some = MIN(count, 64 - first % 64);
        bits[first / 64] |= UINT64_MAX >> (64 - some) << first % 64;
    }
}
