/* Vector clocks, by which --check=stream knows what has happened before a point in the work. Work
 * is laid out in chains, in each of which every piece follows the last. So a clock needs one time
 * for each chain, however many streams there are. */
#pragma once

#include "base/macros.h"

enum { CHAINS = 64 };

struct vector_clock {
    uint64_t of[CHAINS];
};

static inline void clock_join(struct vector_clock *to, const struct vector_clock *from)
{
    for (unsigned i = 0; i < CHAINS; i++)
        to->of[i] = MAX(to->of[i], from->of[i]);
}

static inline bool clock_includes(const struct vector_clock *clock, const struct vector_clock *part)
{
    for (unsigned i = 0; i < CHAINS; i++)
        if (part->of[i] > clock->of[i])
            return false;
    return true;
}
