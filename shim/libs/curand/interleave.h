/* cuRAND's order for pseudorandom numbers. Many generators, one for each of a GPU's threads or
 * blocks, take turns, and each turn gives the next few results. */
#pragma once

#include "shim/libs/curand/algorithm.h"

/* The start of an algorithm's state. */
struct lanes {
    enum word_kind words;
    unsigned count;
    unsigned turn; /* in results. A turn of 1 stretches to hold a pair of normal numbers */

    /* Stores `each` words from each of `count` lanes, one lane after another. */
    void (*draw)(struct lanes *lanes, unsigned first, unsigned count, unsigned each,
                 uint32_t *words);

    /* For a turn of more than 1: gives a lane's next words, and leaves them to be drawn again. */
    void (*peek)(const struct lanes *lanes, unsigned lane, unsigned each, uint32_t *words);

    /* For a turn of 1: what each lane has left of a pair of normal numbers. */
    struct spare {
        bool present;
        float value;
    } * spares;
};

void lanes_generate(void *lanes, const struct request *request);
