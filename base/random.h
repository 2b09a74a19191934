/* Unpredictable random numbers from the operating system. */
#pragma once

#include <sys/auxv.h>
#include <sys/random.h>

#include "base/clock.h"
#include "base/macros.h"

/* A number that another process cannot guess. Async-signal-safe. */
static inline uint64_t random_number(void)
{
    KEEP_ERRNO;
    uint64_t number;
    if (getrandom(&number, sizeof number, GRND_NONBLOCK) == sizeof number)
        return number;
    /* A sandbox may forbid getrandom(). The AT_RANDOM bytes also seed the stack protector, so they
     * are mixed with the time instead of being revealed. */
    uint64_t seed[2];
    memcpy(seed, (const void *)getauxval(AT_RANDOM), sizeof seed);
    return (seed[0] ^ clock_nanoseconds()) * (seed[1] | 1);
}
