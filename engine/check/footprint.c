/* The hash table behind a footprint: chained buckets of per-page bitmaps. */
#include "engine/check/footprint.h"

#include <stdlib.h>

#include "base/alloc.h"

/* Without line information, each load of an unrolled loop is a site of its own, so their number is
 * limited. */
enum { MAX_SITES_PER_USE = 4 };

static struct footprint_page **bucket_of(const struct footprint *footprint, uintptr_t page)
{
    uint64_t hash = page / FOOTPRINT_PAGE_BYTES * 0x9e3779b97f4a7c15 >> 32;
    return &footprint->buckets[hash & (footprint->capacity - 1)];
}

struct footprint_page *footprint_take(struct footprint *from)
{
    struct footprint_page *list = NULL;
    for (size_t i = 0; i < from->capacity; i++) {
        for (struct footprint_page *entry = from->buckets[i], *next; entry; entry = next) {
            next = entry->next;
            entry->next = list;
            list = entry;
        }
    }
    free(from->buckets);
    *from = (struct footprint){0};
    return list;
}

static void insert(struct footprint *footprint, struct footprint_page *entry)
{
    struct footprint_page **bucket = bucket_of(footprint, entry->page);
    entry->next = *bucket;
    *bucket = entry;
    footprint->count++;
}

static void grow(struct footprint *footprint)
{
    size_t capacity = MAX(4 * footprint->capacity, 16U);
    struct footprint_page *list = footprint_take(footprint);
    *footprint =
        (struct footprint){xcalloc(capacity, sizeof(struct footprint_page *)), 0, capacity};
    for (struct footprint_page *next; list; list = next) {
        next = list->next;
        insert(footprint, list);
    }
}

struct footprint_page *footprint_page_for(struct footprint *footprint, uintptr_t page,
                                          enum access_use use, const struct access_site *site)
{
    if (footprint->count == footprint->capacity)
        grow(footprint);
    unsigned sites = 0;
    struct footprint_page *without_site = NULL;
    for (struct footprint_page *entry = *bucket_of(footprint, page); entry; entry = entry->next) {
        if (entry->page != page || entry->use != use)
            continue;
        if (entry->site == site)
            return entry;
        if (entry->site)
            sites++;
        else
            without_site = entry;
    }
    if (sites == MAX_SITES_PER_USE && without_site)
        return without_site;
    struct footprint_page *entry = xcalloc(1, sizeof *entry);
    entry->page = page;
    entry->site = sites == MAX_SITES_PER_USE ? NULL : site;
    entry->use = use;
    insert(footprint, entry);
    return entry;
}

void footprint_add(struct footprint *footprint, uintptr_t start, size_t size, enum access_use use)
{
    for (size_t some; size; start += some, size -= some) {
        size_t offset = start % FOOTPRINT_PAGE_BYTES;
        some = MIN(size, FOOTPRINT_PAGE_BYTES - offset);
        page_bits_set(footprint_page_for(footprint, start - offset, use, NULL)->bytes, offset,
                      some);
    }
}

void footprint_merge(struct footprint *to, struct footprint *from)
{
    if (!to->capacity) {
        *to = *from;
        *from = (struct footprint){0};
    }
    for (struct footprint_page *entry = footprint_take(from), *next; entry; entry = next) {
        struct footprint_page *sum = footprint_page_for(to, entry->page, entry->use, entry->site);
        for (unsigned i = 0; i < FOOTPRINT_PAGE_WORDS; i++)
            sum->bytes[i] |= entry->bytes[i];
        next = entry->next;
        free(entry);
    }
}
