/* The upper half of Philox's counter is the lane's number. */
#include "shim/libs/curand/philox.h"

#include "base/alloc.h"
#include "shim/libs/curand/interleave.h"
#include "shim/libs/curand/poisson.h"

enum { LANES = 65536, BLOCK = 4 };

struct state {
    struct lanes lanes;
    uint64_t key;
    uint64_t counters[LANES];
};

static void peek(const struct lanes *lanes, unsigned lane, unsigned each, uint32_t *words)
{
    const struct state *state = (const struct state *)lanes;
    for (unsigned i = 0; i < each / BLOCK; i++)
        philox_block(state->key, lane, state->counters[lane] + i, words + i * BLOCK);
}

static void draw(struct lanes *lanes, unsigned first, unsigned count, unsigned each,
                 uint32_t *restrict words)
{
    struct state *state = (struct state *)lanes;
    const uint64_t key = state->key;
    for (size_t word = 0; word < each; word += BLOCK)
        for (size_t i = 0; i < count; i++)
            philox_block(key, first + i, state->counters[first + i]++, words + i * each + word);
}

static void *start(const struct origin *origin)
{
    struct state *state = xcalloc(1, sizeof *state);
    state->lanes = (struct lanes){WORDS_PAIRED, LANES, BLOCK, draw, .peek = peek};
    state->key = origin->seed;
    uint64_t turns = origin->offset / BLOCK;
    for (unsigned lane = 0; lane < LANES; lane++)
        state->counters[lane] = turns / LANES + (lane < turns % LANES);
    return state;
}

const struct algorithm philox = {
    .words = WORDS_PAIRED,
    .takes_offset = true,
    .resumes_by_block = true,
    .histogram_below = POISSON_NORMAL_MEAN,
    .start = start,
    .generate = lanes_generate,
};
