/* Turns random words into the numbers that were asked for. */
#pragma once

#include "base/macros.h"

/* What an algorithm makes, which decides how its words are used. */
enum word_kind {
    WORDS_PAIRED,  /* 32 bits. Two make a double, and normal numbers come in pairs */
    WORDS_MODULAR, /* from 1 to MRG32k3a's modulus. Normal numbers come in pairs */
    WORDS_SINGLE,  /* 32 bits. Each makes one number, as a quasirandom sequence needs */
    WORDS_CENTRED, /* the same, but a uniform number is the exact middle of its word's interval */
    WORDS_LONG,    /* 64 bits. Each makes one number */
};

#define MRG_MODULUS 4294967087u

struct distribution {
    enum law {
        LAW_BITS,
        LAW_UNIFORM,
        LAW_NORMAL,
        LAW_LOG_NORMAL,
        LAW_POISSON,
        LAW_ROUNDED_NORMAL, /* which stands for Poisson's when the mean is large */
    } law;
    bool wide; /* results have 64 bits */
    double mean, deviation;
    const struct poisson *poisson;
};

static inline size_t result_size(const struct distribution *distribution)
{
    return distribution->wide ? 8 : 4;
}

static inline bool is_normal(const struct distribution *distribution)
{
    return distribution->law == LAW_NORMAL || distribution->law == LAW_LOG_NORMAL;
}

static inline unsigned words_per_result(const struct distribution *distribution,
                                        enum word_kind kind)
{
    return kind == WORDS_PAIRED && distribution->wide ? 2 : 1;
}

/* Where normal numbers come in pairs, `count` must be even. */
void distribute(const struct distribution *distribution, enum word_kind kind, const void *words,
                void *results, size_t count);

/* For LAW_ROUNDED_NORMAL. */
static inline uint32_t round_normal(const struct distribution *distribution, double standard)
{
    return (uint32_t)(distribution->deviation * standard + distribution->mean + 0.5);
}
