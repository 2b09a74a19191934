/* Draws operands for the instruction tests from tables of edge values, and from random values near
 * ties, limits and cancellations. */
#include "tests/unit/engine/instructions/operands.h"

/* Odd indices give the complement or the negative of the edge before them. */
static uint64_t edge(const struct type *type, unsigned index)
{
    uint64_t top = sign_bit(type), ones = low_bits(type->bits);
    if (type->kind != KIND_FLOAT) {
        uint64_t half = UINT64_C(1) << type->bits / 2;
        const uint64_t edges[EDGE_COUNT / 2] = {
            0, 1, 2, 15, 16, 31, 32, 33, 63, 64, 255, 256, half, top - 1, top - 2, ones / 3,
        };
        return (index % 2 ? ~edges[index / 2] : edges[index / 2]) & ones;
    }

    uint64_t binade = UINT64_C(1) << type->fraction_bits;
    uint64_t one = real_bias(type) * binade, infinity = top - binade;
    const uint64_t edges[EDGE_COUNT / 2] = {
        0,
        1,                    /* the smallest subnormal */
        binade - 1,           /* the largest */
        binade,               /* the smallest normal */
        one - binade,         /* 0.5 */
        one - 1,              /* just below 1 */
        one,                  /* 1 */
        one + 1,              /* just above */
        one + binade / 2,     /* 1.5 */
        one + binade,         /* 2 */
        one + binade * 5 / 4, /* 2.5 */
        infinity - binade,    /* the largest power of two */
        infinity - 1,         /* the largest number */
        infinity,
        infinity + 1, /* a signalling NaN */
        top - 1,      /* a quiet one */
    };
    return edges[index / 2] | (index % 2 ? top : 0);
}

/* Ends in a run of zeros, or is next to a value that does: ties and near ties, at any precision. */
static uint64_t sparse_bits(struct random *random, unsigned bits)
{
    uint64_t value = random_bits(random);
    value &= ~low_bits(random_below(random, bits + 1));
    return random_one_in(random, 2) ? value : value + random_between(random, -1, 1);
}

static uint64_t random_integer(const struct type *type, struct random *random)
{
    switch (random_below(random, 5)) {
    case 0: return random_between(random, -40, 70);
    case 1: return sparse_bits(random, type->bits);
    case 2: {
        unsigned length = random_between(random, 1, type->bits);
        return extend(sparse_bits(random, length), length, true);
    }
    case 3: {
        static const uint8_t bytes[] = {0, 1, 0x7f, 0x80, 0xfe, 0xff};
        uint64_t value = 0;
        for (unsigned i = 0; i < type->bits; i += 8)
            value = value << 8 | RANDOM_ITEM(random, bytes);
        return value;
    }
    default: return random_bits(random);
    }
}

static uint64_t random_real(const struct type *type, struct random *random)
{
    /* Where some integer or floating-point type overflows, turns subnormal or underflows. */
    static const int limits[] = {7,  8,   15,  16,  23,   31,   32,   52,  63,    64,  -6,
                                 -9, -14, -16, -24, -126, -133, -149, 127, -1022, 1023};
    int bias = real_bias(type), exponent;
    switch (random_below(random, 4)) {
    case 0: exponent = random_between(random, -bias, bias); break;
    case 1:
        exponent = RANDOM_ITEM(random, limits);
        exponent += random_between(random, -2, 1);
        break;
    case 2: exponent = random_between(random, -12, 12); break;
    default: exponent = random_between(random, -2, 3); break;
    }

    uint64_t biased = MIN(MAX(exponent + bias, 0), 2 * bias + type->no_infinity);
    uint64_t fraction =
        random_one_in(random, 2) ? sparse_bits(random, type->fraction_bits) : random_bits(random);
    uint64_t sign = random_bits(random) & sign_bit(type);
    return sign | biased << type->fraction_bits | (fraction & low_bits(type->fraction_bits));
}

/* A value that nearly equals or cancels the input before it, or the product of the two before. */
static uint64_t related(const struct spelling *spelling, unsigned input, const uint64_t *earlier,
                        struct random *random)
{
    const struct type *type = spelling->inputs[input];
    uint64_t value = earlier[input - 1];
    if (type->kind == KIND_FLOAT && input == 2) {
        double product = real_decode(type, earlier[0]) * real_decode(type, earlier[1]);
        value = real_encode(type, real_round(type, MPFR_RNDZ, product));
    }
    value ^= random_bits(random) & sign_bit(type);
    return random_one_in(random, 2) ? value : value + random_between(random, -2, 2);
}

static uint64_t random_element(const struct spelling *spelling, unsigned input,
                               const uint64_t *earlier, struct random *random)
{
    const struct type *type = spelling->inputs[input];
    if (random_one_in(random, 8))
        return edge(type, random_below(random, EDGE_COUNT));
    if (input > 0 && spelling->inputs[input - 1] == type && random_one_in(random, 5))
        return related(spelling, input, earlier, random);
    return type->kind == KIND_FLOAT ? random_real(type, random) : random_integer(type, random);
}

void operands_at_random(const struct spelling *spelling, struct random *random, uint64_t *values)
{
    memset(values, 0, spelling->input_count * sizeof *values);
    for (unsigned element = 0; element < 2; element++) {
        uint64_t drawn[MAX_OPERANDS] = {0};
        for (unsigned i = 0; i < spelling->input_count; i++) {
            const struct type *type = spelling->inputs[i];
            if (element < type->elements) {
                drawn[i] = random_element(spelling, i, drawn, random) & low_bits(type->bits);
                values[i] |= drawn[i] << element * type->bits;
            }
        }
    }
}

void operands_at_edges(const struct spelling *spelling, unsigned pair, struct random *random,
                       uint64_t *values)
{
    operands_at_random(spelling, random, values);

    /* A lone input runs out of edges early, and leaves the rest of the pairs to chance. */
    if (spelling->input_count == 1 && pair >= EDGE_COUNT)
        return;
    const unsigned indices[] = {pair % EDGE_COUNT, pair / EDGE_COUNT};
    for (unsigned i = 0; i < spelling->input_count; i++) {
        const struct type *type = spelling->inputs[i];
        unsigned index = i < COUNT_OF(indices) ? indices[i] : random_below(random, EDGE_COUNT);
        values[i] = (values[i] & ~low_bits(type->bits)) | edge(type, index);
    }
}
