/* Helpers for handlers that work on whole rows of 32 lanes. The files in this folder are plain
 * loops, which the C compiler vectorises. They are built once for each SIMD instruction set, with
 * SIMD_SET as its name. */
#pragma once

#include "arch/vector.h"
#include "engine/interp/handlers.h"

#define PASTE(a, b) a##_##b
#define EXPANDED_PASTE(a, b) PASTE(a, b)
#define IN_THIS_SET(name) EXPANDED_PASTE(SIMD_SET, name)

#define INLINED static inline __attribute__((always_inline))

/* Tells the C compiler that iterations are independent: a result may be in the same row as a
 * source, but never overlaps one partly. */
#ifdef __clang__
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif
#define EACH_LANE(lane) INDEPENDENT for (unsigned lane = 0; (lane) < WARP_SIZE; (lane)++)

INLINED uint32_t lanes_true(const uint32_t *predicate)
{
    uint32_t lanes = 0;
    for (unsigned i = 0; i < WARP_SIZE; i += SIMD_WORDS)
        lanes |= simd_sign_bits(predicate + i) << i;
    return lanes;
}

static const uint32_t lane_bits[WARP_SIZE] = {
#define FOUR_BITS(first) 1U << (first), 2U << (first), 4U << (first), 8U << (first)
    FOUR_BITS(0),  FOUR_BITS(4),  FOUR_BITS(8),  FOUR_BITS(12),
    FOUR_BITS(16), FOUR_BITS(20), FOUR_BITS(24), FOUR_BITS(28),
};

INLINED void blend(void *row, const void *values, bool wide, uint32_t lanes)
{
    uint32_t *words = row;
    uint64_t *longs = row;
    if (wide)
        EACH_LANE (i)
            longs[i] ^= (longs[i] ^ ((const uint64_t *)values)[i]) &
                        -(uint64_t)((lanes & lane_bits[i]) != 0);
    else
        EACH_LANE (i)
            words[i] ^= (words[i] ^ ((const uint32_t *)values)[i]) &
                        -(uint32_t)((lanes & lane_bits[i]) != 0);
}

/* Stores `value`, an expression in the lane i, to a row of `type`. While no lanes are parked, those
 * that are not active have exited, and what they hold does not matter. */
#define WRITE_ROW(warp, row, type, value)                               \
    do {                                                                \
        typedef type element;                                           \
        element *target = (row);                                        \
        if (LIKELY(!(warp)->parked_count)) {                            \
            EACH_LANE (i)                                               \
                target[i] = (value);                                    \
        } else {                                                        \
            _Alignas(64) element values[WARP_SIZE];                     \
            EACH_LANE (i)                                               \
                values[i] = (value);                                    \
            blend(target, values, sizeof *values == 8, (warp)->active); \
        }                                                               \
    } while (0)
