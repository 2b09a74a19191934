/* Turns an algorithm's random words into uniform, normal, log-normal or Poisson numbers. */
#pragma once

#include "base/macros.h"

/* The kind of word that an algorithm makes, which decides how words become numbers. */
enum word_kind {
    WORDS_PAIRED,  /* 32 bits. Two make a double, and normal numbers come in pairs */
    WORDS_MODULAR, /* from 1 to MRG32k3a's modulus. Normal numbers come in pairs */
    WORDS_SINGLE,  /* 32 bits. Each makes one number, as a quasirandom sequence needs */
    WORDS_CENTRED, /* the same, but a uniform number is the exact middle of its word's interval */
    WORDS_LONG,    /* 64 bits. Each makes one number */
};

#define MRG_MODULUS 4294967087u

struct rng_distribution {
    enum distribution_kind {
        DISTRIBUTION_BITS,
        DISTRIBUTION_UNIFORM,
        DISTRIBUTION_NORMAL,
        DISTRIBUTION_LOG_NORMAL,
        DISTRIBUTION_POISSON,
        DISTRIBUTION_ROUNDED_NORMAL, /* approximates a Poisson distribution with a large mean */
    } kind;
    bool wide; /* results have 64 bits */
    double mean, deviation;
    const struct poisson_table *poisson;
};

static inline size_t result_size(const struct rng_distribution *distribution)
{
    return distribution->wide ? 8 : 4;
}

static inline bool is_normal(const struct rng_distribution *distribution)
{
    return distribution->kind == DISTRIBUTION_NORMAL ||
           distribution->kind == DISTRIBUTION_LOG_NORMAL;
}

static inline unsigned words_per_result(const struct rng_distribution *distribution,
                                        enum word_kind kind)
{
    return kind == WORDS_PAIRED && distribution->wide ? 2 : 1;
}

/* Makes `count` results from `words`. Where normal numbers come in pairs, `count` must be even. */
void distribute(const struct rng_distribution *distribution, enum word_kind kind, const void *words,
                void *results, size_t count);

/* Scales a standard normal number and rounds it, for DISTRIBUTION_ROUNDED_NORMAL. */
static inline uint32_t round_normal(const struct rng_distribution *distribution, double standard)
{
    return (uint32_t)(distribution->deviation * standard + distribution->mean + 0.5);
}
