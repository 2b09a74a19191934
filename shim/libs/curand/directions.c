/* Computes and scrambles Sobol's direction numbers from Joe and Kuo's table, and implements
 * cuRAND's calls that give them to the program. */
#include "shim/libs/curand/directions.h"

#include "base/alloc.h"
#include "base/threads/lock.h"
#include "shim/face/refusal.h"
#include "shim/face/require.h"
#include "shim/libs/curand/entry.h"
#include "shim/libs/curand/philox.h"

/* From scripts/gen/directions.py, which says what is in each row. */
#include "shim/libs/curand/joe_kuo.h"

bool sobol_is_available(void)
{
    return COUNT_OF(joe_kuo) == MAX_DIMENSIONS ||
           refuse_work(false, "Sobol's sequence, in a build made without Joe and Kuo's numbers,");
}

static uint64_t take_bits(const unsigned char *row, unsigned *position, unsigned count)
{
    uint64_t bits = 0;
    for (unsigned i = 0; i < count; i++, ++*position)
        bits |= (uint64_t)(row[*position / 8] >> *position % 8 & 1) << i;
    return bits;
}

/* The first directions are given, and the rest follow from a primitive polynomial. The first
 * dimension has the polynomial 1, and simply counts with its bits reversed. */
static void compute_directions(const unsigned char *row, uint64_t directions[64])
{
    unsigned position = 0;
    const uint64_t polynomial = take_bits(row, &position, JOE_KUO_POLYNOMIAL_BITS);
    const unsigned degree = 63 - __builtin_clzll(polynomial);
    for (unsigned i = 0; i < 64; i++) {
        if (!degree || i < degree) {
            directions[i] = (take_bits(row, &position, degree ? i : 0) * 2 + 1) << (63 - i);
            continue;
        }
        directions[i] = directions[i - degree] >> degree;
        for (uint64_t terms = polynomial - 1; terms; terms &= terms - 1)
            directions[i] ^= directions[i - __builtin_ctzll(terms)];
    }
}

/* Matousek's scrambling: each bit flips a random choice of the less significant ones, and then all
 * points are shifted. That keeps every stratum filled. The random bits are not cuRAND's. */
static void scramble(struct sobol_dimension *dimension, unsigned index)
{
    enum { KEY = 0 };
    uint32_t random[4];
    uint64_t flips[64];
    for (unsigned bit = 0; bit < 64; bit++) {
        philox_block(KEY, index, bit, random);
        flips[bit] = ((uint64_t)random[0] << 32 | random[1] | (uint64_t)1 << 63) >> (63 - bit);
    }
    dimension->origin = (uint64_t)random[2] << 32 | random[3];
    for (unsigned i = 0; i < 64; i++) {
        uint64_t scrambled = 0;
        for (uint64_t bits = dimension->directions[i]; bits; bits &= bits - 1)
            scrambled ^= flips[__builtin_ctzll(bits)];
        dimension->directions[i] = scrambled;
    }
}

struct sobol_dimension sobol_dimension_get(unsigned index, bool scrambled)
{
    struct sobol_dimension dimension = {0};
    compute_directions(joe_kuo[index], dimension.directions);
    if (scrambled)
        scramble(&dimension, index);
    return dimension;
}

/* The same numbers as tables, for programs that use cuRAND's device API. */

struct tables {
    curandDirectionVectors64_t directions_64[MAX_DIMENSIONS];
    curandDirectionVectors32_t directions_32[MAX_DIMENSIONS];
    unsigned long long origins_64[MAX_DIMENSIONS];
    unsigned origins_32[MAX_DIMENSIONS];
};

static struct tables *get_tables(bool scrambled)
{
    static struct mutex lock = MUTEX(LOCK_LEAF);
    static struct tables *made[2];
    HOLD(&lock);
    if (made[scrambled])
        return made[scrambled];
    struct tables *tables = xcalloc(1, sizeof *tables);
    for (unsigned index = 0; index < MAX_DIMENSIONS; index++) {
        struct sobol_dimension dimension = sobol_dimension_get(index, scrambled);
        memcpy(tables->directions_64[index], dimension.directions, sizeof dimension.directions);
        for (int i = 0; i < 32; i++)
            tables->directions_32[index][i] = dimension.directions[i] >> 32;
        tables->origins_64[index] = dimension.origin;
        tables->origins_32[index] = dimension.origin >> 32;
    }
    return made[scrambled] = tables;
}

#define DEFINE_GETTERS(bits, word)                                                               \
    curandStatus_t rand_curandGetDirectionVectors##bits(curandDirectionVectors##bits##_t **rows, \
                                                        curandDirectionVectorSet_t set)          \
    {                                                                                            \
        bool scrambled = set == CURAND_SCRAMBLED_DIRECTION_VECTORS_##bits##_JOEKUO6;             \
        REQUIRE(rows && (scrambled || set == CURAND_DIRECTION_VECTORS_##bits##_JOEKUO6));        \
        REQUIRE_OR(CURAND_STATUS_INTERNAL_ERROR, sobol_is_available());                          \
        *rows = get_tables(scrambled)->directions_##bits;                                        \
        return CURAND_STATUS_SUCCESS;                                                            \
    }                                                                                            \
    curandStatus_t rand_curandGetScrambleConstants##bits(word **constants)                       \
    {                                                                                            \
        REQUIRE(constants);                                                                      \
        REQUIRE_OR(CURAND_STATUS_INTERNAL_ERROR, sobol_is_available());                          \
        *constants = get_tables(true)->origins_##bits;                                           \
        return CURAND_STATUS_SUCCESS;                                                            \
    }
DEFINE_GETTERS(32, unsigned)
DEFINE_GETTERS(64, unsigned long long)
