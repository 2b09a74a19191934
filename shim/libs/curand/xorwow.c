/* Marsaglia's xorwow, from "Xorshift RNGs" (2003): a shift register plus a counter. Lane n starts
 * n * 2^67 steps along the sequence. */
#include <pthread.h>

#include "base/alloc.h"
#include "shim/libs/curand/interleave.h"
#include "shim/libs/curand/poisson.h"

enum { LANES = 4096, WORDS = 5, BITS = 32 * WORDS, LANE_SPACING_LOG2 = 67, INCREMENT = 362437 };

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

/* Steps are linear, so any number of them is known by what it makes of each bit alone. */
struct leap {
    struct shift_register of_bit[BITS];
};

static struct shift_register take_leap(const struct leap *leap, struct shift_register from)
{
    struct shift_register to = {0};
    for (int word = 0; word < WORDS; word++)
        for (uint32_t bits = from.words[word]; bits; bits &= bits - 1)
            for (int i = 0; i < WORDS; i++)
                to.words[i] ^= leap->of_bit[32 * word + __builtin_ctz(bits)].words[i];
    return to;
}

/* Of 2^n steps. */
static struct leap leaps[LANE_SPACING_LOG2 + 1];

static void compute_leaps(void)
{
    for (int bit = 0; bit < BITS; bit++) {
        struct shift_register alone = {0};
        alone.words[bit / 32] = 1u << bit % 32;
        leaps[0].of_bit[bit] = step(alone);
    }
    for (size_t n = 1; n < COUNT_OF(leaps); n++)
        for (int bit = 0; bit < BITS; bit++)
            leaps[n].of_bit[bit] = take_leap(&leaps[n - 1], leaps[n - 1].of_bit[bit]);
}

struct generator {
    struct shift_register shifts;
    uint32_t counter;
};

/* cuRAND stirs the seed into the starting values of Marsaglia's paper. */
static struct generator seeded(uint64_t seed, uint64_t steps)
{
    uint32_t low = 1099087573u * ((uint32_t)seed ^ 0xaad26b49);
    uint32_t high = 2591861531u * ((uint32_t)(seed >> 32) ^ 0xf7dcefdd);
    struct generator generator = {
        {{123456789 + low, 362436069 ^ low, 521288629 + high, 88675123 ^ high, 5783321 + low}},
        6615241 + low + high + INCREMENT * (uint32_t)steps,
    };
    for (; steps; steps &= steps - 1)
        generator.shifts = take_leap(&leaps[__builtin_ctzll(steps)], generator.shifts);
    return generator;
}

/* Each field is an array over the lanes, so that a step of many is vectorised. */
struct state {
    struct lanes lanes;
    uint32_t words[WORDS][LANES + 16]; /* padded so that they do not collide in the cache */
    uint32_t counters[LANES];
    struct spare spares[LANES];
};

static inline uint32_t next(struct state *state, size_t lane)
{
    uint32_t newest = feedback(state->words[0][lane], state->words[WORDS - 1][lane]);
    for (int i = 0; i < WORDS - 1; i++)
        state->words[i][lane] = state->words[i + 1][lane];
    state->words[WORDS - 1][lane] = newest;
    return newest + (state->counters[lane] += INCREMENT);
}

static void draw(struct lanes *lanes, unsigned first, unsigned count, unsigned each,
                 uint32_t *restrict words)
{
    for (size_t word = 0; word < each; word++)
        for (size_t i = 0; i < count; i++)
            words[i * each + word] = next((struct state *)lanes, first + i);
}

static void *start(const struct origin *origin)
{
    const uint64_t seed_spacing = 3133713; /* of CURAND_ORDERING_PSEUDO_SEEDED */
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, compute_leaps);

    struct state *state = xcalloc(1, sizeof *state);
    state->lanes = (struct lanes){WORDS_PAIRED, LANES, 1, draw, .spares = state->spares};
    struct generator generator = seeded(origin->seed, origin->offset / LANES);
    for (unsigned lane = 0; lane < LANES; lane++) {
        for (int i = 0; i < WORDS; i++)
            state->words[i][lane] = generator.shifts.words[i];
        state->counters[lane] = generator.counter;
        if (lane < origin->offset % LANES)
            next(state, lane);

        if (origin->ordering == CURAND_ORDERING_PSEUDO_SEEDED)
            generator = seeded(origin->seed + (lane + 1) * seed_spacing, origin->offset / LANES);
        else
            generator.shifts = take_leap(&leaps[LANE_SPACING_LOG2], generator.shifts);
    }
    return state;
}

const struct algorithm xorwow = {
    .words = WORDS_PAIRED,
    .takes_offset = true,
    .counts_pairs = true,
    .histogram_below = POISSON_NORMAL_MEAN,
    .start = start,
    .generate = lanes_generate,
};
