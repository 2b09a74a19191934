/* What the two Mersenne Twisters share. Neither can start at an offset. */
#pragma once

#include "base/macros.h"

/* Knuth's recurrence, with which both fill their state. */
static inline uint32_t seed_word(uint32_t previous, uint32_t index)
{
    return 1812433253u * (previous ^ previous >> 30) + index;
}
