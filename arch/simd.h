/* The host's SIMD instruction sets. Hot loops are compiled once for each set, with the flags in the
 * port's meson.build. At run time usable_simd(), in base/threads/cpus.h, picks the widest set that
 * the processor has and the options allow. */
#pragma once

/* A port defines:
 *
 *   EACH_SIMD_SET(X)      X(enumerator, name) for each set, from the narrowest to the widest. The
 *                         first is X(SIMD_PORTABLE, portable), which every processor can run.
 *   SIMD_SET_NAMES        the names as a phrase, for a message
 *   SIMD_BYTES            the size of a vector in the set that this file is being compiled for
 *   SIMD_CLONES           a function attribute that adds a version for the set after the portable
 *                         one, without fused multiply-adds, so that the results agree
 *   SIMD_CLONES_WIDEST    likewise for every set. The build must forbid fused operations.
 *   SIMD_JIT_REQUIREMENT  the least that the JIT needs beyond the portable set, for a message */
#include "simd_impl.h"

#define SIMD_ENUMERATOR(enumerator, name) enumerator,
enum simd { EACH_SIMD_SET(SIMD_ENUMERATOR) };
#undef SIMD_ENUMERATOR
