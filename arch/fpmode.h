/* Switches to the floating-point mode in which we compute: round to nearest, with subnormals, and
 * no traps. The host's own mode, with its exception flags, is put back afterwards. */
#pragma once

#include "arch/rounding.h"

/* Returns the host's mode, for fpmode_leave(). */
static inline unsigned fpmode_enter(void);
static inline void fpmode_leave(unsigned host);

/* Changes the rounding between fpmode_enter() and fpmode_leave(), to any mode but
 * ROUND_NEAREST_AWAY. */
static inline void fpmode_round(enum rounding rounding);

#include "fpmode_impl.h"
