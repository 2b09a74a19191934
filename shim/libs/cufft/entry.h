/* The entry point cufftFoo is implemented by fft_cufftFoo, and named in implemented.list. */
#pragma once

#include "shim/libs/cufft/toolkit.h"

#include "shim/cufft_13_prototypes.h"

/* Which entry point a shared function is serving, as implemented.list says. */
struct fft_variant {
    const char *name;
    cufftType type; /* that the plan must have, or ANY_TYPE */
};

/* These serve every type of transform. A real one has no direction to choose. */
#define ANY_TYPE ((cufftType)0)
cufftResult fft_execute(const struct fft_variant *variant, cufftHandle handle, void *in, void *out,
                        int direction);
cufftResult fft_execute_real(const struct fft_variant *variant, cufftHandle handle, void *in,
                             void *out);
cufftResult fft_execute_spread(const struct fft_variant *variant, cufftHandle handle,
                               cudaLibXtDesc *in, cudaLibXtDesc *out, int direction);
cufftResult fft_execute_spread_real(const struct fft_variant *variant, cufftHandle handle,
                                    cudaLibXtDesc *in, cudaLibXtDesc *out);
