/* The one virtual memory reservation that holds everything a kernel may touch, other than the
 * program's own pages. Its layout keeps host code out of device memory. This module also maps pages
 * in it, and hands out slots for parameters, shared memory and local memory.
 *
 * The reservation has two halves, whose addresses differ in one bit. Pages are mapped in the upper
 * half. A pointer to device memory points into the lower half, which is inaccessible, so host code
 * that follows it faults. Kernels and our own code set the bit first. Pinned and managed pointers
 * have it set already. */
#pragma once

#include <stdatomic.h>

#include "base/macros.h"

/* The parts of the upper half, in order. With this order, one comparison tells whether an address
 * belongs to a state space that an instruction accepts. */
enum zone { ZONE_GLOBAL, ZONE_PARAMS, ZONE_SHARED, ZONE_CLUSTER, ZONE_LOCAL, ZONE_COUNT };

struct interval {
    uint64_t start, size;
};

static inline bool interval_has(struct interval interval, uint64_t address)
{
    return address - interval.start < interval.size;
}

/* Zeros until the address space is reserved. `half` is a power of two, and is written last. */
extern struct address_space {
    _Atomic uint64_t start, half;
} address_space;

/* Must be called before the rest of this file's functions, unless they say otherwise. */
void address_space_reserve(void);

/* address_space_covers(), backing_of() and is_closed_to_host() can be called at any time. */

static inline bool address_space_covers(uint64_t address)
{
    uint64_t half = address_space.half;
    return address - address_space.start < 2 * half;
}

/* Returns a pointer through which our code can access the bytes at a global or generic address. */
static inline void *backing_of(uint64_t address)
{
    return (void *)(address_space_covers(address) ? address | address_space.half : address);
}

static inline bool is_closed_to_host(uint64_t address)
{
    return (uintptr_t)backing_of(address) != address;
}

/* Returns the alias of an address in the lower half, which host code cannot use. */
static inline uint64_t closed_to_host(uint64_t address)
{
    return address & ~address_space.half;
}

struct interval zone_interval(enum zone zone);

/* Map zeroed pages at some of the reserved addresses, and unmap them again. */
bool pages_map(uint64_t start, size_t size);
bool pages_unmap(uint64_t start, size_t size);

/* All zones but the global one are handed out in slots, whose size depends on the zone. A slot for
 * parameters is mapped, and not cleared. Any other slot starts unmapped, and is unmapped again when
 * it is given back. */
enum { PARAMS_SLOT_BYTES = 64 << 10 };

/* Returns the middle of a free slot, or its start if it is for parameters. 0 if none is left. */
uint64_t slot_take(enum zone zone);
void slot_give(enum zone zone, uint64_t address);

/* Returns the middle of a slot that is never handed out, so that any access to it faults. */
uint64_t slot_unused(enum zone zone);
