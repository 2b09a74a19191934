/* The one reservation that holds all that a kernel may touch, other than the program's own pages.
 *
 * It has two halves, whose addresses differ in one bit. Pages are in the upper half. A pointer to
 * device memory is into the lower, which is inaccessible, so host code that follows it faults.
 * Kernels and our own code set the bit first. Pinned and managed pointers have it set already. */
#pragma once

#include <stdatomic.h>

#include "base/macros.h"

/* The parts of the upper half, in order. So one comparison tells whether an address is of a state
 * space that an instruction accepts. */
enum zone { ZONE_GLOBAL, ZONE_PARAMS, ZONE_SHARED, ZONE_CLUSTER, ZONE_LOCAL, ZONE_COUNT };

struct interval {
    uint64_t start, size;
};

static inline bool interval_has(struct interval interval, uint64_t address)
{
    return address - interval.start < interval.size;
}

/* Zeros until it is reserved. `half` is a power of two, and is written last. */
extern struct address_space {
    _Atomic uint64_t start, half;
} address_space;

/* This comes before the rest of this file's functions, unless they say otherwise. */
void address_space_reserve(void);

/* These three can be called at any time. */

static inline bool address_space_covers(uint64_t address)
{
    uint64_t half = address_space.half;
    return address - address_space.start < 2 * half;
}

/* Where our code can reach the bytes at a global or generic address. */
static inline void *backing_of(uint64_t address)
{
    return (void *)(address_space_covers(address) ? address | address_space.half : address);
}

static inline bool is_closed_to_host(uint64_t address)
{
    return (uintptr_t)backing_of(address) != address;
}

/* The address of the same bytes that the host cannot use. */
static inline uint64_t closed_to_host(uint64_t address)
{
    return address & ~address_space.half;
}

struct interval zone_interval(enum zone zone);

/* Puts zeroed pages at some of the reserved addresses, and takes them away. */
bool pages_open(uint64_t start, size_t size);
bool pages_close(uint64_t start, size_t size);

/* All zones but the global one are handed out in slots of one size. A slot for parameters is open,
 * and not cleared. Any other is closed, and is closed again when it is given back. */
enum { PARAMS_SLOT_BYTES = 64 << 10 };

/* The middle of a slot, or its start if it is for parameters. 0 if there is none left. */
uint64_t slot_take(enum zone zone);
void slot_give(enum zone zone, uint64_t address);

/* The middle of a slot that is never handed out, and so stays closed. */
uint64_t slot_unused(enum zone zone);
