/* The entry point cufftFoo is implemented by fft_cufftFoo, and named in implemented.list. */
#pragma once

#include "shim/libs/cufft/toolkit.h"

#include "shim/cufft_13_prototypes.h"

/* These serve every type of transform. A real one has no direction to choose. */
#define ANY_TYPE ((cufftType)0)
cufftResult fft_execute(const char *name, cufftType type, cufftHandle handle, void *in, void *out,
                        int direction);
cufftResult fft_execute_real(const char *name, cufftType type, cufftHandle handle, void *in,
                             void *out);
cufftResult fft_execute_spread(cufftType type, cufftHandle handle, cudaLibXtDesc *in,
                               cudaLibXtDesc *out, int direction);
cufftResult fft_execute_spread_real(cufftType type, cufftHandle handle, cudaLibXtDesc *in,
                                    cudaLibXtDesc *out);
