/* Switches to the floating-point mode in which we compute: round to nearest, with subnormals, and
 * no traps. The host's own mode, with its exception flags, is put back afterwards. */
#pragma once

#include <xmmintrin.h>

#include "arch/rounding.h"

enum { FPMODE_STANDARD = _MM_MASK_MASK };

/* Returns the host's mode, for fpmode_leave(). */
static inline unsigned fpmode_enter(void)
{
    unsigned host = _mm_getcsr();
    if ((host & ~(unsigned)_MM_EXCEPT_MASK) != FPMODE_STANDARD)
        _mm_setcsr(FPMODE_STANDARD);
    return host;
}

static inline void fpmode_leave(unsigned host)
{
    if (_mm_getcsr() != host)
        _mm_setcsr(host);
}

static inline void fpmode_round(enum rounding rounding)
{
    static const unsigned modes[] = {_MM_ROUND_NEAREST, _MM_ROUND_TOWARD_ZERO, _MM_ROUND_DOWN,
                                     _MM_ROUND_UP};
    /* The exception flags are set in advance, because the processor is slow to raise one. */
    _mm_setcsr(FPMODE_STANDARD | _MM_EXCEPT_MASK | modes[rounding]);
}
