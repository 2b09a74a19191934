/* Matsumoto and Nishimura's Mersenne Twister MT19937 (1998), in cuRAND's order: 8192 subsequences,
 * 2^2048 words apart, take turns of eight words.
 *
 * A subsequence is reached by Haramoto's jump (2008). If t^n is the sum of some powers t^i modulo
 * the generator's characteristic polynomial, word n + j is the sum of the words i + j. */
#include <pthread.h>
#include <stdlib.h>

#include "arch/simd.h"
#include "base/alloc.h"
#include "shim/libs/backend/parallel.h"
#include "shim/libs/curand/algorithm.h"
#include "shim/libs/curand/poisson.h"

enum {
    DEGREE = 19937,
    WORDS = 624,
    MIDDLE = 397,
    SUBSEQUENCES_LOG2 = 13,
    SUBSEQUENCES = 1 << SUBSEQUENCES_LOG2,
    SPACING_LOG2 = 2048,
    TURN = 8,
    ROW = SUBSEQUENCES * TURN,    /* one turn of every subsequence */
    BLOCK = SUBSEQUENCES * WORDS, /* the whole state of every subsequence */
};
static const uint32_t TWIST = 0x9908b0df;

/* Knuth's recurrence, which fills the state. */
static uint32_t seed_word(uint32_t previous, uint32_t index)
{
    return 1812433253u * (previous ^ previous >> 30) + index;
}

/* Continues the sequence from the state at the start of `x`. */
SIMD_CLONES static void extend(uint32_t *x, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t y = (x[i] & 0x80000000) | (x[i + 1] & 0x7fffffff);
        x[i + WORDS] = x[i + MIDDLE] ^ y >> 1 ^ (-(y & 1) & TWIST);
    }
}

/* Polynomials over GF(2), with a byte for each coefficient. */

struct terms {
    unsigned count;
    uint16_t exponents[DEGREE];
};

static void list_terms(const uint8_t *polynomial, struct terms *terms)
{
    terms->count = 0;
    for (unsigned i = 0; i < DEGREE; i++)
        if (polynomial[i])
            terms->exponents[terms->count++] = i;
}

/* Finds all but the highest term of the characteristic polynomial, by Horner's rule from the
 * formula in the paper's appendix. */
static void find_characteristic(struct terms *terms)
{
    static uint8_t p[DEGREE + 1];
    p[0] = 1;
    for (int bit = 0; bit < 32; bit++) {
        const int high = WORDS - (bit < 31), low = MIDDLE - (bit < 31);
        for (int i = DEGREE; i >= 0; i--)
            p[i] = (i >= high && p[i - high]) ^ (i >= low && p[i - low]);
        p[0] ^= TWIST >> bit & 1;
    }
    list_terms(p, terms);
}

/* Squares `p` modulo the polynomial. `p` has room for twice the degree. */
SIMD_CLONES static void square(uint8_t *p, const struct terms *modulus)
{
    for (int i = DEGREE - 1; i >= 0; i--) {
        p[2 * i] = p[i];
        p[2 * i + 1] = 0;
    }
    /* The modulus has no other term this near its highest, so a whole run is reduced at once. */
    const int gap = DEGREE - modulus->exponents[modulus->count - 1];
    for (int end = 2 * DEGREE, first; end > DEGREE; end = first) {
        first = MAX(end - gap, DEGREE);
        for (unsigned term = 0; term < modulus->count; term++) {
            uint8_t *to = p + first - DEGREE + modulus->exponents[term];
            for (int i = 0; i < end - first; i++)
                to[i] ^= p[first + i];
        }
    }
}

/* jumps[k] skips 2^k subsequences. */
static struct terms jumps[SUBSEQUENCES_LOG2];

static void find_jumps(void)
{
    static struct terms modulus;
    static uint8_t power[2 * DEGREE];
    find_characteristic(&modulus);
    power[1] = 1;
    for (int bits = 1; bits < SPACING_LOG2 + SUBSEQUENCES_LOG2; bits++) {
        square(power, &modulus);
        if (bits >= SPACING_LOG2)
            list_terms(power, &jumps[bits - SPACING_LOG2]);
    }
}

/* Subsequences. */

struct mt19937_state {
    size_t started;  /* subsequences so far; a short request needs only the first few */
    size_t position; /* in the block */
    uint32_t words[SUBSEQUENCES][WORDS];
};

SIMD_CLONES static void jump(uint32_t *to, const uint32_t *from, const struct terms *terms)
{
    typedef uint32_t eight_words __attribute__((vector_size(32), aligned(4), may_alias));
    enum { VECTORS = 13, STRIP = 8 * VECTORS }; /* this many sums stay in registers */
    uint32_t *x = memcpy(xcalloc(DEGREE + WORDS, sizeof *x), from, WORDS * sizeof *x);
    extend(x, DEGREE);
    for (int first = 0; first < WORDS; first += STRIP) {
        eight_words sums[VECTORS] = {0};
        for (unsigned term = 0; term < terms->count; term++) {
            const eight_words *words = (const eight_words *)(x + first + terms->exponents[term]);
#pragma GCC unroll 13
            for (int i = 0; i < VECTORS; i++)
                sums[i] ^= words[i];
        }
        memcpy(to + first, sums, sizeof sums);
    }
    free(x);
}

/* A subsequence is started by a jump from the one whose number lacks its highest bit. */
static unsigned highest_bit(size_t subsequence)
{
    return 63 - __builtin_clzll(subsequence);
}

static void start_subsequence(const void *context, size_t index)
{
    struct mt19937_state *state = (struct mt19937_state *)context;
    const size_t subsequence = state->started + index, bit = highest_bit(subsequence);
    jump(state->words[subsequence], state->words[subsequence - ((size_t)1 << bit)], &jumps[bit]);
}

static void start_subsequences(struct mt19937_state *state, size_t count)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const double jump_nanoseconds = 3e5;
    while (state->started < count) {
        size_t end = MIN(count, (size_t)2 << highest_bit(state->started));
        pthread_once(&once, find_jumps);
        parallel_for(end - state->started, jump_nanoseconds, start_subsequence, state);
        state->started = end;
    }
}

static void refill(const void *context, size_t subsequence)
{
    uint32_t x[2 * WORDS], *words = ((struct mt19937_state *)context)->words[subsequence];
    extend(memcpy(x, words, WORDS * sizeof *x), WORDS);
    memcpy(words, x + WORDS, WORDS * sizeof *x);
}

/* Finds which words of its state a subsequence gives in a row. The first row takes eight scattered
 * words. The rest go in groups of 56, each of which fills seven rows column by column. */
static void find_row(size_t row, unsigned indices[TURN])
{
    enum { GROUP_ROWS = 7 };
    static const unsigned first_row[TURN] = {0, 113, 170, 283, 340, 397, 510, 567};
    if (!row) {
        memcpy(indices, first_row, sizeof first_row);
        return;
    }
    for (unsigned i = 0; i < TURN; i++) {
        indices[i] = ((row - 1) / GROUP_ROWS * TURN + i) * GROUP_ROWS + (row - 1) % GROUP_ROWS;
        for (unsigned taken = 0; taken < TURN; taken++)
            indices[i] += first_row[taken] <= indices[i];
    }
}

static uint32_t temper(uint32_t y)
{
    y ^= y >> 11;
    y ^= y << 7 & 0x9d2c5680;
    y ^= y << 15 & 0xefc60000;
    return y ^ y >> 18;
}

static void generate(void *generator, const struct rng_request *request)
{
    enum { PIECE = 1024 };
    struct mt19937_state *state = generator;
    start_subsequences(state,
                       MIN((state->position + request->count + TURN - 1) / TURN, SUBSEQUENCES));
    for (size_t done = 0, count; done < request->count; done += count) {
        if (state->position == BLOCK) {
            parallel_for(SUBSEQUENCES, WORDS, refill, state);
            state->position = 0;
        }
        uint32_t words[PIECE];
        unsigned indices[TURN];
        find_row(state->position / ROW, indices);
        count = MIN(PIECE - state->position % PIECE, request->count - done);
        for (size_t i = 0, place = state->position % ROW; i < count; i++, place++)
            words[i] = temper(state->words[place / TURN][indices[place % TURN]]);
        distribute(&request->distribution, WORDS_CENTRED, words,
                   (char *)request->results + done * result_size(&request->distribution), count);
        state->position += count;
    }
}

static void *start(const struct rng_origin *origin)
{
    struct mt19937_state *state = xcalloc(1, sizeof *state);
    uint32_t *words = state->words[0];
    words[0] = (uint32_t)origin->seed;
    for (uint32_t i = 1; i < WORDS; i++)
        words[i] = seed_word(words[i - 1], i);
    refill(state, 0);
    state->started = 1;
    return state;
}

const struct rng_algorithm mt19937 = {
    .words = WORDS_CENTRED,
    .histogram_below = POISSON_NORMAL_MEAN,

    .start = start,
    .generate = generate,
};
