/* The order in which cuRAND gives pseudorandom numbers. Each thread or block of a GPU has its own
 * subsequence. The subsequences take turns, and each turn gives the next few results. */
#pragma once

#include "shim/libs/curand/algorithm.h"

/* The first member of an algorithm's state. */
struct rng_subsequences {
    enum word_kind words;
    unsigned count;
    unsigned turn; /* the results of one turn; a turn of 1 grows to hold a pair of normal numbers */

    /* Takes `each` words from each of `count` subsequences, and stores them one subsequence after
     * another. */
    void (*draw)(struct rng_subsequences *subsequences, unsigned first, unsigned count,
                 unsigned each, uint32_t *words);

    /* Needed if a turn is more than 1: gives a subsequence's next words without advancing it. */
    void (*peek)(const struct rng_subsequences *subsequences, unsigned subsequence, unsigned each,
                 uint32_t *words);

    /* Needed if a turn is 1: the unused half of each subsequence's last pair of normal numbers. */
    struct spare_normal {
        bool present;
        float value;
    } * spares;
};

void generate_interleaved(void *subsequences, const struct rng_request *request);
