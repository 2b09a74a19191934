/* Tables that turn a uniform number into one with a Poisson distribution. */
#pragma once

#include "base/macros.h"

/* From POISSON_NORMAL_MEAN on, a normal distribution may be used instead. cuRAND rejects a mean
 * above POISSON_MAX_MEAN. */
enum { POISSON_NORMAL_MEAN = 2000, POISSON_MAX_MEAN = 400000 };

static inline bool poisson_has_mean(double mean)
{
    return mean > 0 && mean <= POISSON_MAX_MEAN;
}

struct poisson_table {
    uint32_t first, count; /* the values whose probability a double can hold */

    /* Without aliases, `limits` is the cumulative distribution. With them this is Marsaglia's
     * square histogram: of `count` equal columns, each gives its own value below its limit and its
     * alias above. One more column follows, for a uniform number of exactly 1. */
    double *limits;
    uint32_t *aliases;
};

struct poisson_table poisson_cumulative(double mean);
struct poisson_table poisson_histogram(double mean);
void poisson_free(struct poisson_table *table);

uint32_t poisson_pick(const struct poisson_table *table, double uniform);
