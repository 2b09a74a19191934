/* Marsaglia's random number generator xorwow, from "Xorshift RNGs" (2003): a shift register plus a
 * counter. Subsequence n starts n * 2^67 steps along the sequence. */
#include <pthread.h>

#include "base/alloc.h"
#include "shim/libs/curand/interleave.h"
#include "shim/libs/curand/poisson.h"

enum { SUBSEQUENCES = 4096, WORDS = 5, BITS = 32 * WORDS, SPACING_LOG2 = 67, INCREMENT = 362437 };

struct shift_register {
    uint32_t words[WORDS]; /* the oldest first */
};

static inline uint32_t feedback(uint32_t oldest, uint32_t newest)
{
    uint32_t mixed = oldest ^ oldest >> 2;
    return newest ^ newest << 4 ^ mixed ^ mixed << 1;
}

static struct shift_register step(struct shift_register from)
{
    const uint32_t *w = from.words;
    return (struct shift_register){{w[1], w[2], w[3], w[4], feedback(w[0], w[4])}};
}

/* A jump over any number of steps. Steps are linear, so a jump is known by its effect on each bit
 * alone. */
struct xorwow_jump {
    struct shift_register of_bit[BITS];
};

static struct shift_register apply_jump(const struct xorwow_jump *jump, struct shift_register from)
{
    struct shift_register to = {0};
    for (int word = 0; word < WORDS; word++)
        for (uint32_t bits = from.words[word]; bits; bits &= bits - 1)
            for (int i = 0; i < WORDS; i++)
                to.words[i] ^= jump->of_bit[32 * word + __builtin_ctz(bits)].words[i];
    return to;
}

/* jumps[n] skips 2^n steps. */
static struct xorwow_jump jumps[SPACING_LOG2 + 1];

static void compute_jumps(void)
{
    for (int bit = 0; bit < BITS; bit++) {
        struct shift_register alone = {0};
        alone.words[bit / 32] = 1u << bit % 32;
        jumps[0].of_bit[bit] = step(alone);
    }
    for (size_t n = 1; n < COUNT_OF(jumps); n++)
        for (int bit = 0; bit < BITS; bit++)
            jumps[n].of_bit[bit] = apply_jump(&jumps[n - 1], jumps[n - 1].of_bit[bit]);
}

struct xorwow_generator {
    struct shift_register shifts;
    uint32_t counter;
};

/* cuRAND mixes the seed into the starting values of Marsaglia's paper. */
static struct xorwow_generator seeded(uint64_t seed, uint64_t steps)
{
    uint32_t low = 1099087573u * ((uint32_t)seed ^ 0xaad26b49);
    uint32_t high = 2591861531u * ((uint32_t)(seed >> 32) ^ 0xf7dcefdd);
    struct xorwow_generator generator = {
        {{123456789 + low, 362436069 ^ low, 521288629 + high, 88675123 ^ high, 5783321 + low}},
        6615241 + low + high + INCREMENT * (uint32_t)steps,
    };
    for (; steps; steps &= steps - 1)
        generator.shifts = apply_jump(&jumps[__builtin_ctzll(steps)], generator.shifts);
    return generator;
}

/* Each field is an array over the subsequences, so that a step of many of them is vectorised. */
struct xorwow_state {
    struct rng_subsequences subsequences;
    /* Padded so that the rows do not collide in the cache. */
    uint32_t words[WORDS][SUBSEQUENCES + 16];
    uint32_t counters[SUBSEQUENCES];
    struct spare_normal spares[SUBSEQUENCES];
};

static inline uint32_t next(struct xorwow_state *state, size_t subsequence)
{
    uint32_t newest = feedback(state->words[0][subsequence], state->words[WORDS - 1][subsequence]);
    for (int i = 0; i < WORDS - 1; i++)
        state->words[i][subsequence] = state->words[i + 1][subsequence];
    state->words[WORDS - 1][subsequence] = newest;
    return newest + (state->counters[subsequence] += INCREMENT);
}

static void draw(struct rng_subsequences *subsequences, unsigned first, unsigned count,
                 unsigned each, uint32_t *restrict words)
{
    for (size_t word = 0; word < each; word++)
        for (size_t i = 0; i < count; i++)
            words[i * each + word] = next((struct xorwow_state *)subsequences, first + i);
}

static void *start(const struct rng_origin *origin)
{
    const uint64_t seed_spacing = 3133713; /* of CURAND_ORDERING_PSEUDO_SEEDED */
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, compute_jumps);

    struct xorwow_state *state = xcalloc(1, sizeof *state);
    state->subsequences =
        (struct rng_subsequences){WORDS_PAIRED, SUBSEQUENCES, 1, draw, .spares = state->spares};
    struct xorwow_generator generator = seeded(origin->seed, origin->offset / SUBSEQUENCES);
    for (unsigned subsequence = 0; subsequence < SUBSEQUENCES; subsequence++) {
        for (int i = 0; i < WORDS; i++)
            state->words[i][subsequence] = generator.shifts.words[i];
        state->counters[subsequence] = generator.counter;
        if (subsequence < origin->offset % SUBSEQUENCES)
            next(state, subsequence);

        if (origin->ordering == CURAND_ORDERING_PSEUDO_SEEDED)
            generator = seeded(origin->seed + (subsequence + 1) * seed_spacing,
                               origin->offset / SUBSEQUENCES);
        else
            generator.shifts = apply_jump(&jumps[SPACING_LOG2], generator.shifts);
    }
    return state;
}

const struct rng_algorithm xorwow = {
    .words = WORDS_PAIRED,
    .takes_offset = true,
    .counts_pairs = true,
    .histogram_below = POISSON_NORMAL_MEAN,
    .start = start,
    .generate = generate_interleaved,
};
