/* The prototypes from which the driver's wrappers are generated. */
#pragma once

/* Declares every version of every function under its own name, where a program sees only one. */
#define __CUDA_API_VERSION_INTERNAL /* NOLINT(bugprone-reserved-identifier) */
#include <cuda.h>
#include <cudaTypedefs.h>

/* The toolkit declares these in a header that comes in a separate package. */

CUresult cuProfilerStart(void);
CUresult cuProfilerStop(void);
