/* cuRAND's Philox generator. The seed is the key, and the upper half of the counter is the number
 * of the subsequence. */
#include "shim/libs/curand/philox.h"

#include "base/alloc.h"
#include "shim/libs/curand/interleave.h"
#include "shim/libs/curand/poisson.h"

enum { SUBSEQUENCES = 65536, BLOCK = 4 };

struct philox_state {
    struct rng_subsequences subsequences;
    uint64_t key;
    uint64_t counters[SUBSEQUENCES];
};

static void peek(const struct rng_subsequences *subsequences, unsigned subsequence, unsigned each,
                 uint32_t *words)
{
    const struct philox_state *state = (const struct philox_state *)subsequences;
    for (unsigned i = 0; i < each / BLOCK; i++)
        philox_block(state->key, subsequence, state->counters[subsequence] + i, words + i * BLOCK);
}

static void draw(struct rng_subsequences *subsequences, unsigned first, unsigned count,
                 unsigned each, uint32_t *restrict words)
{
    struct philox_state *state = (struct philox_state *)subsequences;
    const uint64_t key = state->key;
    for (size_t word = 0; word < each; word += BLOCK)
        for (size_t i = 0; i < count; i++)
            philox_block(key, first + i, state->counters[first + i]++, words + i * each + word);
}

static void *start(const struct rng_origin *origin)
{
    struct philox_state *state = xcalloc(1, sizeof *state);
    state->subsequences =
        (struct rng_subsequences){WORDS_PAIRED, SUBSEQUENCES, BLOCK, draw, .peek = peek};
    state->key = origin->seed;
    uint64_t turns = origin->offset / BLOCK;
    for (unsigned subsequence = 0; subsequence < SUBSEQUENCES; subsequence++)
        state->counters[subsequence] = turns / SUBSEQUENCES + (subsequence < turns % SUBSEQUENCES);
    return state;
}

const struct rng_algorithm philox = {
    .words = WORDS_PAIRED,
    .takes_offset = true,
    .resumes_by_block = true,
    .histogram_below = POISSON_NORMAL_MEAN,
    .start = start,
    .generate = generate_interleaved,
};
