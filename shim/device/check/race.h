/* For --check=stream: the two accesses of a race, and which kinds of access write. */
#pragma once

#include "engine/check/footprint.h"
#include "shim/device/check/stream_order.h"

#define USE_BIT(use) (1U << (use))

enum {
    READING_USES = USE_BIT(USE_READ) | USE_BIT(USE_VOLATILE_READ) | USE_BIT(USE_SMALL_READ) |
                   USE_BIT(USE_AWAIT),
};

static inline bool use_writes(enum access_use use)
{
    return !(READING_USES & USE_BIT(use));
}

/* One side of a race. */
struct racing_access {
    const struct activity *activity; /* NULL for the host */
    const struct access_site *site;
    enum access_use use;
};

struct stream_race {
    struct racing_access later, earlier; /* in the order of their submission */
    uintptr_t address;
};
