/* Finds out at run time which processor the host has, and what it can do. */
#pragma once

#include <stdbool.h>

#include "arch/simd.h"

/* The widest SIMD set that the processor has. Most callers want usable_simd(), which also obeys
 * ACCEL_SIMD. */
static inline enum simd arch_widest_simd(void);

/* The environment entry that makes OpenBLAS use its kernels for a SIMD set, or NULL to let OpenBLAS
 * choose. */
static inline char *arch_openblas_core_setting(enum simd simd);

#include "cpu_impl.h"
