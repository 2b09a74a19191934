/* Stores the advice that the program has given about ranges of managed memory. */
#pragma once

#include "shim/device/location.h"

struct managed_hints {
    struct location preferred, prefetched;
    uint32_t accessed_by; /* a bit for each location_slot() */
    bool read_mostly;
};

/* Whole pages, cut down to the bounds of one allocation. */
struct managed_span {
    uintptr_t start, end;
    const void *allocation;
};

/* Cuts the span into runs of bytes that have equal hints, and calls `visit` for each in order of
 * address. `visit` may change the hints, and runs with the store locked. */
void hints_visit(struct managed_span span, void (*visit)(struct managed_hints *hints, void *data),
                 void *data);

/* Forgets the hints of the allocation that begins at `start`. */
void hints_forget(const void *start);
