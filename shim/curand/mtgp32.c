/* The Mersenne Twister for graphics processors. */
#include "base/alloc.h"
#include "shim/curand/lanes.h"
#include "shim/curand/twister.h"

/* The 200 sets of parameters that MTGP's authors published. */
#include <curand_mtgp32dc_p_11213.h>

enum { HISTOGRAM_BELOW = 32, NORMAL_ABOVE = 8000 };

/* Saito and Matsumoto's MTGP, from "Variants of Mersenne Twister suitable for graphic processors"
 * (2013), with the period 2^11213 - 1. Each lane has its own parameters. */

enum {
    MTGP_LANES = 192,
    MTGP_LEGACY_LANES = 64,
    MTGP_WORDS = 11213 / 32 + 1,
    MTGP_TURN = MAX_TURN
};

struct mtgp {
    struct lanes lanes;
    uint32_t words[MTGP_LANES][MTGP_WORDS];
};

/* `x` is the lane's state, and then the words that follow it. */
static void mtgp_turn(const struct mtgp *state, unsigned lane, uint32_t x[MTGP_WORDS + MTGP_TURN],
                      uint32_t *words)
{
    const mtgp32_params_fast_t *set = &mtgp32dc_params_fast_11213[lane];
    memcpy(x, state->words[lane], sizeof state->words[lane]);
    for (int i = 0; i < MTGP_TURN; i++) {
        uint32_t mixed = (x[i] & set->mask) ^ x[i + 1];
        mixed ^= mixed << set->sh1 ^ x[i + set->pos] >> set->sh2;
        x[i + MTGP_WORDS] = mixed ^ set->tbl[mixed % 16];

        uint32_t temper = x[i + set->pos - 1];
        temper ^= temper >> 16;
        words[i] = x[i + MTGP_WORDS] ^ set->tmp_tbl[(temper ^ temper >> 8) % 16];
    }
}

static void mtgp_peek(const struct lanes *lanes, unsigned lane, UNUSED unsigned each,
                      uint32_t *words)
{
    uint32_t x[MTGP_WORDS + MTGP_TURN];
    mtgp_turn((const struct mtgp *)lanes, lane, x, words);
}

static void mtgp_draw(struct lanes *lanes, unsigned first, unsigned count, unsigned each,
                      uint32_t *words)
{
    struct mtgp *state = (struct mtgp *)lanes;
    for (unsigned lane = first; lane < first + count; lane++, words += each) {
        uint32_t x[MTGP_WORDS + MTGP_TURN];
        mtgp_turn(state, lane, x, words);
        memcpy(state->words[lane], x + MTGP_TURN, sizeof state->words[lane]);
    }
}

static void mtgp_seed(uint32_t *x, const mtgp32_params_fast_t *set, uint32_t seed)
{
    uint32_t hidden = set->tbl[4] ^ set->tbl[8] << 16, folded = hidden + (hidden >> 16);
    uint32_t filler = (uint8_t)(folded + (folded >> 8)) * 0x01010101u;
    x[0] = seed;
    for (uint32_t i = 1; i < MTGP_WORDS; i++)
        x[i] = (i == 1 ? hidden : filler) ^ seed_word(x[i - 1], i);
}

static void *mtgp_start(const struct origin *origin)
{
    bool legacy = origin->ordering == CURAND_ORDERING_PSEUDO_LEGACY;
    struct mtgp *state = xcalloc(1, sizeof *state);
    state->lanes = (struct lanes){WORDS_SINGLE, legacy ? MTGP_LEGACY_LANES : MTGP_LANES, MTGP_TURN,
                                  mtgp_draw, .peek = mtgp_peek};
    for (unsigned lane = 0; lane < state->lanes.count; lane++)
        mtgp_seed(state->words[lane], &mtgp32dc_params_fast_11213[lane],
                  (uint32_t)(origin->seed ^ origin->seed >> 32) + lane + 1);
    return state;
}

const struct algorithm mtgp32 = {
    .words = WORDS_SINGLE,
    .histogram_below = HISTOGRAM_BELOW,
    .normal_above = NORMAL_ABOVE,
    .start = mtgp_start,
    .generate = lanes_generate,
};
