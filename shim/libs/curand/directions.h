/* What defines each dimension of Sobol's sequence. 32-bit words are the upper halves. */
#pragma once

#include "base/macros.h"

enum { MAX_DIMENSIONS = 20000 };

struct dimension {
    uint64_t origin; /* the first point */
    uint64_t directions[64];
};

/* False, with a message, if this build lacks Joe and Kuo's numbers. */
bool dimensions_are_known(void);

struct dimension dimension_get(unsigned index, bool scrambled);
