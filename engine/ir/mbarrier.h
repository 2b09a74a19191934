/* An mbarrier object. The state that an arrival gives is a copy of it. */
#pragma once

#include <stdint.h>

enum { MBARRIER_COUNT_BITS = 20, MBARRIER_PHASE_BIT = 63 };

union mbarrier {
    struct {
        uint64_t pending : MBARRIER_COUNT_BITS;
        uint64_t expected : MBARRIER_COUNT_BITS;
        uint64_t bytes : 23; /* still to be copied; it wraps if they come early */
        uint64_t phase : 1;
    };
    uint64_t bits;
};
