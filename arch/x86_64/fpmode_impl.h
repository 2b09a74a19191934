/* Sets the floating-point mode through the MXCSR register, for arch/fpmode.h. */
#pragma once

#include <xmmintrin.h>

enum { FPMODE_STANDARD = _MM_MASK_MASK };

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
