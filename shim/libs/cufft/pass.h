/* The interface of libaccel-fft.so, which holds pocketfft. A pass is the one-dimensional transform
 * of every line along one axis of an array. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { FFT_AXES = 4 }; /* the batch, and three dimensions */

struct fft_pass {
    enum pass_kind { PASS_FORWARD, PASS_INVERSE, PASS_FROM_REAL, PASS_TO_REAL } kind;
    bool double_precision;
    unsigned axis;
    size_t shape[FFT_AXES]; /* the shape of the real side, if there is one */

    /* A line may be written over itself, but not over another. Strides are in bytes. */
    const char *in;
    char *out;
    ptrdiff_t in_strides[FFT_AXES], out_strides[FFT_AXES];
};

/* The module's only export. It runs on the calling thread, and returns false if memory runs out. */
typedef bool fft_pass_function(const struct fft_pass *pass);
