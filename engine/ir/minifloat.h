/* Conversions to and from the small floating-point formats that the host lacks: f16, bf16, tf32,
 * and those of 8, 6 and 4 bits. They handle every rounding mode, and are not fast. */
#pragma once

#include "arch/rounding.h"
#include "base/macros.h"

enum minifloat {
    MINI_F16,
    MINI_BF16,
    MINI_TF32,
    MINI_E4M3,
    MINI_E5M2,
    MINI_E2M3,
    MINI_E3M2,
    MINI_E2M1
};

enum { REQUEST_ROUNDING_SHIFT = 8, REQUEST_FINITE_SHIFT = 16 };

/* Packs the options of a conversion into one word, which can be an IR operand. */
static inline uint32_t minifloat_request(enum minifloat format, enum rounding rounding,
                                         bool stay_finite)
{
    return (uint32_t)format | (uint32_t)rounding << REQUEST_ROUNDING_SHIFT |
           (uint32_t)stay_finite << REQUEST_FINITE_SHIFT;
}

/* The small format's bits are the low bits of the word. `request` is from minifloat_request(). */
uint32_t minifloat_narrow(double value, uint32_t request);
float minifloat_widen(uint32_t bits, uint32_t request);
