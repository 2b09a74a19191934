/* Declares the plain C versions of the benchmark's kernels, which kernels.c defines. */
#pragma once

#include "kernels.h"

#define DECLARE_PLAIN(name) void plain_##name(void *const *buffers, const int *sizes);
KERNELS(DECLARE_PLAIN)
