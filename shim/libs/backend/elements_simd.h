/* The loops behind elements.c, which are compiled for each set of SIMD instructions. */
#pragma once

#include "shim/libs/backend/elements.h"

typedef void converter(void *restrict to, const void *restrict from, size_t count);

struct converters {
    /* Between a real type and its native one. For F64 they go from and to F32. */
    converter *widen[ELEMENT_E5M2 + 1], *narrow[ELEMENT_E5M2 + 1];
    /* From F64 to F32, so that narrowing further gives what one rounding would have. */
    converter *narrow_to_odd;
};

extern const struct converters converters_portable, converters_avx2;
