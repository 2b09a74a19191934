/* The checker's own table of allocations: the live ones, with their backtraces and shadow memory,
 * and those that were freed lately. */
#pragma once

#include "base/threads/backtrace.h"
#include "engine/check/check.h"
#include "shim/device/memory/memory.h"

struct allocation_info {
    uintptr_t start;
    size_t size; /* 0 if there is no such allocation */
    enum memory_kind kind;
    enum memory_owner owner;
    struct device *device;
    bool on_heap, is_array, is_freed;
    bool is_cached;   /* it belongs to an allocator of the program's own, and so is no leak */
    bool is_written;  /* all of it counts as written from the start */
    const char *name; /* of a variable; it lasts as long as the process */
    struct backtrace *made, *freed; /* backtraces; NULL if a kernel allocated or freed it */
};

/* It takes the place of any that it overlaps, in one step. */
void tracked_add(struct allocation_info info);
/* Removes an allocation and returns it. It is kept among the freed ones if `is_remembered`. */
struct allocation_info tracked_remove(uintptr_t start, bool is_remembered);
void tracked_set_name(uintptr_t start, const char *name);

/* The region of the live allocation at an address, or NULL. It stays valid until
 * tracked_release(). */
struct region *tracked_find(uintptr_t address, struct allocation_info *info);
/* The allocation, live or freed, that an address is in, or else the live one that the address has
 * most likely strayed from. */
struct allocation_info tracked_nearest(uintptr_t address);
/* The first live allocation that ends above an address. */
struct allocation_info tracked_next(uintptr_t address);

/* These bracket work, so that the region of an allocation that is freed meanwhile stays valid. */
void tracked_hold(void);
void tracked_release(void);

/* These give phrases such as "a 400-byte device allocation", and "8 bytes past the end of" that.
 * The caller frees both. */
char *allocation_title(const struct allocation_info *info);
char *allocation_locate(const struct allocation_info *info, uintptr_t address);
