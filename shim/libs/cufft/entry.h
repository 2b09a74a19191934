/* Declares the C functions that serve cuFFT's entry points. cufftFoo is served by fft_cufftFoo,
 * unless implemented.list names another function. */
#pragma once

#include "shim/libs/cufft/toolkit.h"

#include "shim/cufft_13_prototypes.h"

/* Which entry point a shared function is serving, as implemented.list says. */
struct fft_overload {
    const char *name;
    cufftType type; /* the type that the plan must have, or ANY_TYPE */
};

/* These functions serve every type of transform. A real transform takes no direction. */
#define ANY_TYPE ((cufftType)0)
cufftResult fft_execute(const struct fft_overload *overload, cufftHandle handle, void *in,
                        void *out, int direction);
cufftResult fft_execute_real(const struct fft_overload *overload, cufftHandle handle, void *in,
                             void *out);
cufftResult fft_execute_multi_gpu(const struct fft_overload *overload, cufftHandle handle,
                                  cudaLibXtDesc *in, cudaLibXtDesc *out, int direction);
cufftResult fft_execute_multi_gpu_real(const struct fft_overload *overload, cufftHandle handle,
                                       cudaLibXtDesc *in, cudaLibXtDesc *out);
