/* The table of conversion loops that elements.c uses. There is one for each set of SIMD
 * instructions. */
#pragma once

#include "shim/libs/backend/elements.h"

typedef void converter(void *restrict to, const void *restrict from, size_t count);

struct converters {
    /* Indexed by a real type: the loops to and from the BLAS type that holds it. Those at F64
     * convert from and to F32. */
    converter *widen[ELEMENT_E5M2 + 1], *narrow[ELEMENT_E5M2 + 1];
    /* From F64 to F32, rounding to odd, so that narrowing further gives the result of a single
     * rounding. */
    converter *narrow_to_odd;
};

extern const struct converters converters_portable, converters_extended;
