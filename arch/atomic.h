/* The host's memory ordering, and the 16-byte atomic accesses that C does not provide. */
#pragma once

#include <stddef.h>

/* Copies `count` aligned units of 16 bytes, so that another thread sees all of a unit or none. */
static inline void arch_copy_16_byte_units(void *to, const void *from, size_t count);

/* Asks for a cache line, for this core alone. No address faults. */
static inline void arch_prefetch_for_writing(const void *address);

/* A port also defines:
 *
 *   ARCH_HAS_TOTAL_STORE_ORDER  1 if the processor reorders neither two stores nor two loads. A
 *                               kernel's volatile access then needs no fence instruction.
 *   ARCH_16_BYTE_ATOMICS        a function attribute under which __sync_val_compare_and_swap()
 *                               takes an __int128 */
#include "atomic_impl.h"
