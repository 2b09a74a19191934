/* The hash table behind a footprint: chained buckets of per-page bitmaps. */
#include "engine/check/footprint.h"

#include <stdlib.h>

#include "base/alloc.h"

/* Without line information, each load of an unrolled loop is a site of its own, so their number is
 * limited. */
enum { MAX_SITES_PER_USE = 4 };

static struct patch **bucket_of(const struct footprint *footprint, uintptr_t page)
{
    uint64_t hash = page / PATCH_BYTES * 0x9e3779b97f4a7c15 >> 32;
    return &footprint->buckets[hash & (footprint->capacity - 1)];
}

struct patch *footprint_take(struct footprint *from)
{
    struct patch *list = NULL;
    for (size_t i = 0; i < from->capacity; i++) {
        for (struct patch *patch = from->buckets[i], *next; patch; patch = next) {
            next = patch->next;
            patch->next = list;
            list = patch;
        }
    }
    free(from->buckets);
    *from = (struct footprint){0};
    return list;
}

static void insert(struct footprint *footprint, struct patch *patch)
{
    struct patch **bucket = bucket_of(footprint, patch->page);
    patch->next = *bucket;
    *bucket = patch;
    footprint->count++;
}

static void grow(struct footprint *footprint)
{
    size_t capacity = MAX(4 * footprint->capacity, 16U);
    struct patch *list = footprint_take(footprint);
    *footprint = (struct footprint){xcalloc(capacity, sizeof(struct patch *)), 0, capacity};
    for (struct patch *next; list; list = next) {
        next = list->next;
        insert(footprint, list);
    }
}

struct patch *footprint_patch(struct footprint *footprint, uintptr_t page, enum access_use use,
                              const struct access_site *site)
{
    if (footprint->count == footprint->capacity)
        grow(footprint);
    unsigned sites = 0;
    struct patch *without_site = NULL;
    for (struct patch *patch = *bucket_of(footprint, page); patch; patch = patch->next) {
        if (patch->page != page || patch->use != use)
            continue;
        if (patch->site == site)
            return patch;
        if (patch->site)
            sites++;
        else
            without_site = patch;
    }
    if (sites == MAX_SITES_PER_USE && without_site)
        return without_site;
    struct patch *patch = xcalloc(1, sizeof *patch);
    patch->page = page;
    patch->site = sites == MAX_SITES_PER_USE ? NULL : site;
    patch->use = use;
    insert(footprint, patch);
    return patch;
}

void footprint_add(struct footprint *footprint, uintptr_t start, size_t size, enum access_use use)
{
    for (size_t some; size; start += some, size -= some) {
        size_t offset = start % PATCH_BYTES;
        some = MIN(size, PATCH_BYTES - offset);
        page_bits_set(footprint_patch(footprint, start - offset, use, NULL)->bytes, offset, some);
    }
}

void footprint_merge(struct footprint *to, struct footprint *from)
{
    if (!to->capacity) {
        *to = *from;
        *from = (struct footprint){0};
    }
    for (struct patch *patch = footprint_take(from), *next; patch; patch = next) {
        struct patch *sum = footprint_patch(to, patch->page, patch->use, patch->site);
        for (unsigned i = 0; i < PATCH_WORDS; i++)
            sum->bytes[i] |= patch->bytes[i];
        next = patch->next;
        free(patch);
    }
}
