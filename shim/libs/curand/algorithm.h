/* The interface that each of cuRAND's random number algorithms implements. */
#pragma once

#include "shim/libs/curand/distribution.h"
#include "shim/libs/curand/toolkit.h"

/* Where a sequence starts. */
struct rng_origin {
    uint64_t seed, offset;
    curandOrdering_t ordering;
    unsigned dimensions;
};

struct rng_request {
    struct rng_distribution distribution;
    uint64_t position; /* the origin's offset, advanced by the earlier requests */
    size_t count;
    void *results;
};

struct rng_algorithm {
    enum word_kind words;
    bool quasirandom;
    bool takes_offset;
    /* Normal numbers come only in pairs, each of which advances the position by one. */
    bool counts_pairs;
    /* After a new seed, the offset has advanced by one for every four results. */
    bool resumes_by_block;

    /* A Poisson distribution is sampled from a histogram if its mean is below `histogram_below`.
     * Otherwise it is approximated as normal if the mean is above `normal_above`, or else
     * inverted. */
    double histogram_below, normal_above;

    /* Returns the algorithm's state, as one allocation that the caller frees. */
    void *(*start)(const struct rng_origin *origin);
    void (*generate)(void *state, const struct rng_request *request);
};

extern const struct rng_algorithm xorwow, mrg32k3a, philox, mt19937;
extern const struct rng_algorithm sobol32, sobol64, scrambled_sobol32, scrambled_sobol64;
