/* The meaning of PTX's comparison modifiers, which the oracles for comparisons and video
 * instructions share. */
#pragma once

#include "tests/unit/engine/instructions/form.h"

enum order { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };

static inline enum order order_of(wide a, wide b)
{
    return a < b ? LESS : a > b ? GREATER : EQUAL;
}

/* Whether the spelling's comparison is true of operands in that order. */
bool comparison_holds(const struct sample *sample, enum order order);
