/* The signatures of the entry points. */
#pragma once

/* Declares every version of every function under its own name, where a program sees only one. */
#define __CUDA_API_VERSION_INTERNAL /* NOLINT(bugprone-reserved-identifier) */
#include <cuda.h>
#include <cudaTypedefs.h>

/* Their header comes in a package of its own. */

CUresult cuProfilerStart(void);
CUresult cuProfilerStop(void);
