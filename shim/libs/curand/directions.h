/* The direction numbers that define each dimension of Sobol's sequence. The 32-bit sequence uses
 * the upper half of each word. */
#pragma once

#include "base/macros.h"

enum { MAX_DIMENSIONS = 20000 };

struct sobol_dimension {
    uint64_t origin; /* the first point */
    uint64_t directions[64];
};

/* Returns false, and fails the run with a message, if this build lacks Joe and Kuo's numbers. */
bool sobol_is_available(void);

struct sobol_dimension sobol_dimension_get(unsigned index, bool scrambled);
