/* Reads the system's clocks in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#define SECOND UINT64_C(1000000000)

static inline uint64_t nanoseconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

static inline uint64_t clock_nanoseconds(void)
{
    return nanoseconds_on(CLOCK_MONOTONIC);
}
