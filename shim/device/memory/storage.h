/* The pages behind allocations, which all come from the global zone of the address space. Addresses
 * are given out in the form that the host can access, and are taken back in either form. The caller
 * holds one lock over all its storage pools. */
#pragma once

#include "shim/device/memory/ranges.h"

enum { STORAGE_ALIGNMENT = 512 };
#define STORAGE_GRANULE ((size_t)2 << 20)

/* The small allocations of one storage pool share pages with each other and with nothing else. A
 * zeroed pool is empty. */
struct storage_pool {
    struct ranges free_list;
    size_t slabs;
};

/* Returns 0 if the host has no room. `size` is not 0. */
uintptr_t storage_take(struct storage_pool *pool, size_t size, bool zeroed);
void storage_give(struct storage_pool *pool, uintptr_t start, size_t size);

/* Takes inaccessible granules, for the caller to map over. Returns 0 if there are not enough. */
uintptr_t storage_take_addresses(size_t size);
void storage_give_addresses(uintptr_t start, size_t size);
/* Unmaps the pages of some of those granules, and keeps their addresses. */
bool storage_drop_pages(uintptr_t start, size_t size);

/* Whether an address is in the global zone, in use or not. */
bool storage_covers(uintptr_t address);
