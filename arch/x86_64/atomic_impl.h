/* The memory ordering and 16-byte atomic accesses of x86-64, for arch/atomic.h. */
#pragma once

#include <emmintrin.h>

enum { ARCH_HAS_TOTAL_STORE_ORDER = 1 };

#define ARCH_16_BYTE_ATOMICS __attribute__((target("cx16")))

/* An aligned move of 16 bytes is atomic with AVX, and in practice without. */
static inline void arch_copy_16_byte_units(void *to, const void *from, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ((volatile __m128i *)to)[i] = ((const volatile __m128i *)from)[i];
}

/* The few processors without this instruction take it for a no-op. */
static inline void arch_prefetch_for_writing(const void *address)
{
    __asm__ volatile("prefetchw (%0)" : : "r"(address));
}
