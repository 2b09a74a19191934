/* Discrete Fourier transforms of batches of arrays, as passes along each axis. */
#pragma once

#include "shim/libs/backend/elements.h"
#include "shim/libs/cufft/pass.h"

enum { MAX_RANK = AXES - 1 };

struct layout {
    enum element type;
    size_t strides[AXES]; /* in elements */
};

/* Axis 0 is the batch. Those from 1 to `rank` are transformed, and the rest have a length of 1. */
struct transform {
    unsigned rank;
    size_t shape[AXES];
    struct layout in, out;
    bool packed; /* then real rows are padded to the size of complex ones, if it runs in place */
};

static inline bool transform_is_real(const struct transform *transform)
{
    return transform->in.type != transform->out.type;
}

/* How many elements of one side lie along an axis. Half of a real array's spectrum is left out. */
size_t transform_length(const struct transform *transform, const struct layout *side,
                        unsigned axis);

/* Sets the strides of both sides. */
void transform_pack(struct transform *transform);

/* From the start of a side's first element to the end of its last, or 0 if that overflows. */
size_t transform_bytes(const struct transform *transform, const struct layout *side);

/* The transform as it is when both sides start at one address. */
struct transform transform_in_place(const struct transform *transform);

/* Loads pocketfft. */
bool transforms_are_possible(void);

/* As cuFFT documents, a transform to real numbers may overwrite its input. */
static inline bool transform_spoils_input(const struct transform *transform)
{
    return !element_is_complex(transform->out.type) && transform->rank > 1;
}

/* For use in a routine. `inverse` matters only if both sides are complex. */
void transform_run(const struct transform *transform, void *in, void *out, bool inverse);
