/* The algorithms behind the generators. */
#pragma once

#include "shim/libs/curand/distribution.h"
#include "shim/libs/curand/toolkit.h"

/* Where a sequence starts. */
struct origin {
    uint64_t seed, offset;
    curandOrdering_t ordering;
    unsigned dimensions;
};

struct request {
    struct distribution distribution;
    uint64_t position; /* the offset, moved on by the requests before this one */
    size_t count;
    void *results;
};

struct algorithm {
    enum word_kind words;
    bool quasirandom;
    bool takes_offset;
    bool counts_pairs; /* two normal numbers move the position by one, and cannot be had singly */
    bool resumes_by_block; /* a new seed takes up at an offset that four results move by one */

    /* Poisson's distribution comes from a histogram for means below the first, from a normal
     * distribution for others above the second, and otherwise by inversion. */
    double histogram_below, normal_above;

    /* Gives the state, as one block for free(). */
    void *(*start)(const struct origin *origin);
    void (*generate)(void *state, const struct request *request);
};

extern const struct algorithm xorwow, mrg32k3a, philox, mt19937;
extern const struct algorithm sobol32, sobol64, scrambled_sobol32, scrambled_sobol64;
