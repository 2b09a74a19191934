/* L'Ecuyer's MRG32k3a, from "Good parameters and implementations for combined multiple recursive
 * random number generators" (1999): the difference of two recurrences of order three. Lane n starts
 * n * 2^76 steps along the sequence. */
#include "base/alloc.h"
#include "shim/libs/curand/interleave.h"
#include "shim/libs/curand/poisson.h"

enum { LANES = 81920, LEGACY_LANES = 4096, LANE_SPACING_LOG2 = 76 };

#define M1 ((uint64_t)MRG_MODULUS)
#define M2 ((uint64_t)4294944443u)

/* The terms that are not zero, by recurrence and by how far they look back. */
enum { A12 = 1403580, MINUS_A13 = 810728, A21 = 527612, MINUS_A23 = 1370589 };

struct generator {
    uint32_t terms[2][3]; /* the oldest first */
};

/* Any number of steps, as a matrix for each recurrence. Its columns are what it makes of each term
 * alone. */
struct leap {
    struct generator of_term[3];
};

static inline uint32_t next(struct generator *generator)
{
    const uint32_t *x = generator->terms[0], *y = generator->terms[1];
    uint32_t first = (A12 * (uint64_t)x[1] + MINUS_A13 * (M1 - x[0])) % M1;
    uint32_t second = (A21 * (uint64_t)y[2] + MINUS_A23 * (M2 - y[0])) % M2;
    *generator = (struct generator){{{x[1], x[2], first}, {y[1], y[2], second}}};
    return first - second + (first > second ? 0 : M1);
}

static struct generator take_leap(const struct leap *leap, struct generator from)
{
    struct generator to;
    for (int row = 0; row < 3; row++) {
        uint64_t first = 0, second = 0;
        for (int i = 0; i < 3; i++) {
            first += (uint64_t)leap->of_term[i].terms[0][row] * from.terms[0][i] % M1;
            second += (uint64_t)leap->of_term[i].terms[1][row] * from.terms[1][i] % M2;
        }
        to.terms[0][row] = first % M1;
        to.terms[1][row] = second % M2;
    }
    return to;
}

static struct leap one_step(void)
{
    struct leap leap = {0};
    for (int i = 0; i < 3; i++) {
        leap.of_term[i].terms[0][i] = leap.of_term[i].terms[1][i] = 1;
        next(&leap.of_term[i]);
    }
    return leap;
}

static struct leap doubled(struct leap leap)
{
    return (struct leap){{take_leap(&leap, leap.of_term[0]), take_leap(&leap, leap.of_term[1]),
                          take_leap(&leap, leap.of_term[2])}};
}

/* cuRAND multiplies L'Ecuyer's starting value by the halves of the seed. */
static struct generator seeded(uint64_t seed)
{
    const uint64_t start = 12345;
    uint64_t low = seed ? (uint32_t)seed ^ 0x55555555 : 1,
             high = seed ? seed >> 32 ^ 0xaaaaaaaa : 1;
    return (struct generator){{{start * low % M1, start * high % M1, start * low % M1},
                               {start * high % M2, start * low % M2, start * high % M2}}};
}

struct state {
    struct lanes lanes;
    struct generator generators[LANES];
    struct spare spares[LANES];
};

static void draw(struct lanes *lanes, unsigned first, unsigned count, unsigned each,
                 uint32_t *words)
{
    for (unsigned lane = first; lane < first + count; lane++)
        for (unsigned i = 0; i < each; i++)
            *words++ = next(&((struct state *)lanes)->generators[lane]);
}

static void *start(const struct origin *origin)
{
    unsigned count = origin->ordering == CURAND_ORDERING_PSEUDO_LEGACY ? LEGACY_LANES : LANES;
    struct state *state = xcalloc(1, sizeof *state);
    state->lanes = (struct lanes){WORDS_MODULAR, count, 1, draw, .spares = state->spares};

    struct generator generator = seeded(origin->seed);
    struct leap leap = one_step();
    uint64_t steps = origin->offset / count;
    for (int power = 0; power < LANE_SPACING_LOG2; power++, steps /= 2, leap = doubled(leap))
        if (steps % 2)
            generator = take_leap(&leap, generator);

    for (unsigned lane = 0; lane < count; lane++, generator = take_leap(&leap, generator)) {
        state->generators[lane] = generator;
        if (lane < origin->offset % count)
            next(&state->generators[lane]);
    }
    return state;
}

const struct algorithm mrg32k3a = {
    .words = WORDS_MODULAR,
    .takes_offset = true,
    .counts_pairs = true,
    .histogram_below = POISSON_NORMAL_MEAN,
    .start = start,
    .generate = lanes_generate,
};
