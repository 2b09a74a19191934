/* L'Ecuyer's random number generator MRG32k3a, from "Good parameters and implementations for
 * combined multiple recursive random number generators" (1999): the difference of two recurrences
 * of order three. Subsequence n starts n * 2^76 steps along the sequence. */
#include "base/alloc.h"
#include "shim/libs/curand/interleave.h"
#include "shim/libs/curand/poisson.h"

enum { SUBSEQUENCES = 81920, LEGACY_SUBSEQUENCES = 4096, SPACING_LOG2 = 76 };

#define M1 ((uint64_t)MRG_MODULUS)
#define M2 ((uint64_t)4294944443u)

/* The coefficients that are not zero. A12 is that of recurrence 1 for the term 2 steps back. */
enum { A12 = 1403580, MINUS_A13 = 810728, A21 = 527612, MINUS_A23 = 1370589 };

struct mrg_generator {
    uint32_t terms[2][3]; /* the oldest first */
};

/* A jump over any number of steps, as a matrix for each recurrence. Each column is the jump's
 * effect on one term alone. */
struct mrg_jump {
    struct mrg_generator of_term[3];
};

static inline uint32_t next(struct mrg_generator *generator)
{
    const uint32_t *x = generator->terms[0], *y = generator->terms[1];
    uint32_t first = (A12 * (uint64_t)x[1] + MINUS_A13 * (M1 - x[0])) % M1;
    uint32_t second = (A21 * (uint64_t)y[2] + MINUS_A23 * (M2 - y[0])) % M2;
    *generator = (struct mrg_generator){{{x[1], x[2], first}, {y[1], y[2], second}}};
    return first - second + (first > second ? 0 : M1);
}

static struct mrg_generator apply_jump(const struct mrg_jump *jump, struct mrg_generator from)
{
    struct mrg_generator to;
    for (int row = 0; row < 3; row++) {
        uint64_t first = 0, second = 0;
        for (int i = 0; i < 3; i++) {
            first += (uint64_t)jump->of_term[i].terms[0][row] * from.terms[0][i] % M1;
            second += (uint64_t)jump->of_term[i].terms[1][row] * from.terms[1][i] % M2;
        }
        to.terms[0][row] = first % M1;
        to.terms[1][row] = second % M2;
    }
    return to;
}

static struct mrg_jump one_step(void)
{
    struct mrg_jump jump = {0};
    for (int i = 0; i < 3; i++) {
        jump.of_term[i].terms[0][i] = jump.of_term[i].terms[1][i] = 1;
        next(&jump.of_term[i]);
    }
    return jump;
}

static struct mrg_jump doubled(struct mrg_jump jump)
{
    return (struct mrg_jump){{apply_jump(&jump, jump.of_term[0]),
                              apply_jump(&jump, jump.of_term[1]),
                              apply_jump(&jump, jump.of_term[2])}};
}

/* cuRAND multiplies L'Ecuyer's starting value by the halves of the seed. */
static struct mrg_generator seeded(uint64_t seed)
{
    const uint64_t start = 12345;
    uint64_t low = seed ? (uint32_t)seed ^ 0x55555555 : 1,
             high = seed ? seed >> 32 ^ 0xaaaaaaaa : 1;
    return (struct mrg_generator){{{start * low % M1, start * high % M1, start * low % M1},
                                   {start * high % M2, start * low % M2, start * high % M2}}};
}

struct mrg_state {
    struct rng_subsequences subsequences;
    struct mrg_generator generators[SUBSEQUENCES];
    struct spare_normal spares[SUBSEQUENCES];
};

static void draw(struct rng_subsequences *subsequences, unsigned first, unsigned count,
                 unsigned each, uint32_t *words)
{
    for (unsigned subsequence = first; subsequence < first + count; subsequence++)
        for (unsigned i = 0; i < each; i++)
            *words++ = next(&((struct mrg_state *)subsequences)->generators[subsequence]);
}

static void *start(const struct rng_origin *origin)
{
    unsigned count =
        origin->ordering == CURAND_ORDERING_PSEUDO_LEGACY ? LEGACY_SUBSEQUENCES : SUBSEQUENCES;
    struct mrg_state *state = xcalloc(1, sizeof *state);
    state->subsequences =
        (struct rng_subsequences){WORDS_MODULAR, count, 1, draw, .spares = state->spares};

    struct mrg_generator generator = seeded(origin->seed);
    struct mrg_jump jump = one_step();
    uint64_t steps = origin->offset / count;
    for (int power = 0; power < SPACING_LOG2; power++, steps /= 2, jump = doubled(jump))
        if (steps % 2)
            generator = apply_jump(&jump, generator);

    for (unsigned subsequence = 0; subsequence < count;
         subsequence++, generator = apply_jump(&jump, generator)) {
        state->generators[subsequence] = generator;
        if (subsequence < origin->offset % count)
            next(&state->generators[subsequence]);
    }
    return state;
}

const struct rng_algorithm mrg32k3a = {
    .words = WORDS_MODULAR,
    .takes_offset = true,
    .counts_pairs = true,
    .histogram_below = POISSON_NORMAL_MEAN,
    .start = start,
    .generate = generate_interleaved,
};
