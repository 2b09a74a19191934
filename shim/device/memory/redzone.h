/* The unused bytes that --check wants after allocations. */
#pragma once

#include "shim/device/checks.h"

/* Under --check=memory, a kernel that overruns an allocation must not land in the next. */
static inline size_t redzone_after(size_t size)
{
    return checks_on & CHECK_MEMORY ? size / 8 + 1 : 0;
}
