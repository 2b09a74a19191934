/* Conversions to and from the small floating-point formats that the host lacks: f16, bf16, tf32 and
 * FP8. They handle every rounding mode, and are not fast. */
#pragma once

#include "base/macros.h"
#include "engine/rounding.h"

enum minifloat { MINI_F16, MINI_BF16, MINI_TF32, MINI_E4M3, MINI_E5M2 };

static inline uint32_t minifloat_request(enum minifloat format, enum rounding rounding,
                                         bool stay_finite)
{
    return (uint32_t)format | (uint32_t)rounding << 8 | (uint32_t)stay_finite << 16;
}

/* The small format's bits are the low bits of the word. `request` is from minifloat_request(). */
uint32_t minifloat_narrow(double value, uint32_t request);
float minifloat_widen(uint32_t bits, uint32_t request);
