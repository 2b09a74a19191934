/* Repeatable random numbers for tests, by SplitMix64: the same numbers from the same seed on every
 * host. */
#pragma once

#include <stdlib.h>

#include "base/macros.h"

struct random {
    uint64_t state;
};

/* The seed is fixed, so that a run can be repeated. TEST_SEED sets another. */
static inline uint64_t test_seed(void)
{
    const char *seed = getenv("TEST_SEED");
    return seed ? strtoull(seed, NULL, 0) : 1;
}

static inline uint64_t random_bits(struct random *random)
{
    uint64_t x = random->state += 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

static inline uint32_t random_below(struct random *random, uint32_t limit)
{
    return (random_bits(random) >> 32) * limit >> 32;
}

/* Both ends are included. */
static inline int random_between(struct random *random, int low, int high)
{
    return low + (int)random_below(random, high - low + 1);
}

static inline bool random_one_in(struct random *random, uint32_t n)
{
    return random_below(random, n) == 0;
}

#define RANDOM_ITEM(random, array) ((array)[random_below(random, COUNT_OF(array))])
