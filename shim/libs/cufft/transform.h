/* Discrete Fourier transforms of batches of arrays of up to three dimensions. The input and the
 * output are called a transform's sides. */
#pragma once

#include "shim/libs/backend/elements.h"
#include "shim/libs/cufft/pass.h"

enum { MAX_RANK = FFT_AXES - 1 };

struct fft_layout {
    enum element type;
    size_t strides[FFT_AXES]; /* in elements */
};

/* Axis 0 is the batch. Axes 1 to `rank` are transformed, and the rest have a length of 1. */
struct fft_transform {
    unsigned rank;
    size_t shape[FFT_AXES];
    struct fft_layout in, out;
    /* The default layout, whose real rows are padded to the size of complex ones in place. */
    bool packed;
};

static inline bool transform_is_real(const struct fft_transform *transform)
{
    return transform->in.type != transform->out.type;
}

/* How many elements of one side lie along an axis. Half of a real array's spectrum is left out. */
size_t transform_length(const struct fft_transform *transform, const struct fft_layout *side,
                        unsigned axis);

/* Gives both sides the default layout, which has no gaps. */
void transform_pack(struct fft_transform *transform);

/* The bytes from the start of a side's first element to the end of its last, or 0 on overflow. */
size_t transform_bytes(const struct fft_transform *transform, const struct fft_layout *side);

/* The transform as it is when both sides start at one address. */
struct fft_transform transform_in_place(const struct fft_transform *transform);

/* Loads pocketfft. If it is missing, this tells the user and returns false. */
bool transform_load(void);

/* As cuFFT documents, a transform to real numbers may overwrite its input. */
static inline bool transform_overwrites_input(const struct fft_transform *transform)
{
    return !element_is_complex(transform->out.type) && transform->rank > 1;
}

/* Only a running routine may call this. `inverse` matters only if both sides are complex. */
void transform_run(const struct fft_transform *transform, void *in, void *out, bool inverse);
