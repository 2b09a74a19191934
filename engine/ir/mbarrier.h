/* Our layout of the 64 bits of a PTX mbarrier object. The state that an arrival returns is a copy
 * of the object. */
#pragma once

#include <stdint.h>

enum { MBARRIER_COUNT_BITS = 20, MBARRIER_BYTES_BITS = 23, MBARRIER_PHASE_BIT = 63 };

union mbarrier {
    struct {
        uint64_t pending : MBARRIER_COUNT_BITS;
        uint64_t expected : MBARRIER_COUNT_BITS;
        /* Still to be copied. It wraps if they come before they are expected. */
        uint64_t bytes : MBARRIER_BYTES_BITS;
        uint64_t phase : 1;
    };
    uint64_t bits;
};
