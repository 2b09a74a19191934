/* Builds and samples the tables of a Poisson distribution: a cumulative table, or a square
 * histogram for the alias method. */
#include "shim/libs/curand/poisson.h"

#include <math.h>
#include <stdlib.h>

#include "base/alloc.h"

static double probability(double mean, uint32_t value)
{
    return exp(value * log(mean) - mean - lgamma_r(value + 1.0, &(int){0}));
}

/* Leaves each value's probability in `limits`. */
static struct poisson_table tabulate(double mean)
{
    uint32_t first = (uint32_t)mean, end = first + 1;
    while (first > 0 && probability(mean, first - 1) > 0)
        first--;
    while (probability(mean, end) > 0)
        end++;
    struct poisson_table table = {first, end - first, xcalloc(end - first + 1, sizeof(double)),
                                  NULL};
    for (uint32_t i = 0; i < table.count; i++)
        table.limits[i] = probability(mean, first + i);
    return table;
}

struct poisson_table poisson_cumulative(double mean)
{
    struct poisson_table table = tabulate(mean);
    for (uint32_t i = 1; i < table.count; i++)
        table.limits[i] += table.limits[i - 1];
    /* Otherwise rounding could leave the last uniform numbers to the far end of the tail. */
    for (uint32_t i = 0; i < table.count; i++)
        table.limits[i] /= table.limits[table.count - 1];
    return table;
}

/* Short columns are topped up from tall ones, which may become short in turn. Any order gives the
 * right distribution, and this one gives cuRAND's numbers: sweeps from the left, each column taking
 * from the rightmost that is still tall. */
struct poisson_table poisson_histogram(double mean)
{
    struct poisson_table table = tabulate(mean);
    const double level = 1.0 / table.count;
    double *heights = table.limits;
    table.aliases = xcalloc(table.count + 1, sizeof *table.aliases);
    for (uint32_t i = 0; i < table.count; i++)
        table.aliases[i] = i;

    uint32_t donor = table.count - 1;
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t i = 0; i < table.count; i++) {
            while (donor > 0 && heights[donor] <= level)
                donor--;
            if (heights[donor] > level && heights[i] < level && table.aliases[i] == i) {
                table.aliases[i] = donor;
                heights[donor] -= level - heights[i];
                changed = true;
            }
        }
    }
    for (uint32_t i = 0; i < table.count; i++)
        table.limits[i] = i * level + heights[i];
    table.aliases[table.count] = table.aliases[table.count - 1];
    return table;
}

void poisson_free(struct poisson_table *table)
{
    free(table->limits);
    free(table->aliases);
}

uint32_t poisson_pick(const struct poisson_table *table, double uniform)
{
    if (table->aliases) {
        uint32_t column = (uint32_t)(table->count * uniform);
        return table->first + (uniform < table->limits[column] ? column : table->aliases[column]);
    }
    uint32_t low = 0, high = table->count - 1;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (uniform <= table->limits[middle])
            high = middle;
        else
            low = middle + 1;
    }
    return table->first + low;
}
