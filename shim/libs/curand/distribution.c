/* The formulas by which cuRAND turns random words into numbers: raw bits, uniform, normal,
 * log-normal and Poisson. Normal numbers come from the Box-Muller transform or from the inverse
 * distribution function. */
#include "shim/libs/curand/distribution.h"

#include <math.h>

#include "shim/libs/curand/poisson.h"

static const double modular_unit = 1.0 / MRG_MODULUS;

/* The top 32 bits of a word. */
static inline uint32_t bits_of(enum word_kind kind, const void *words, size_t i)
{
    /* CuRAND's factor, which takes the modulus to just short of 2^32. */
    const double modular_stretch = 1.000000048662;
    if (kind == WORDS_LONG)
        return (uint32_t)(((const uint64_t *)words)[i] >> 32);
    uint32_t word = ((const uint32_t *)words)[i];
    return kind == WORDS_MODULAR ? (uint32_t)(word * modular_stretch) : word;
}

static inline double middle_of(uint32_t bits)
{
    return (bits + 0.5) * 0x1p-32;
}

/* Uniform numbers are above 0, and may be 1. */

static inline float uniform_float(enum word_kind kind, const void *words, size_t i)
{
    if (kind == WORDS_MODULAR)
        return (float)(((const uint32_t *)words)[i] * modular_unit);
    if (kind == WORDS_CENTRED)
        return (float)middle_of(bits_of(kind, words, i));
    return (float)bits_of(kind, words, i) * 0x1p-32f + 0x1p-33f;
}

static inline double from_53_bits(uint64_t bits)
{
    return (double)(int64_t)bits * 0x1p-53 + 0x1p-54;
}

static inline double from_32_bits(uint32_t bits)
{
    return (bits + 1.0) * 0x1p-32;
}

static inline double uniform_double(enum word_kind kind, const void *words, size_t i)
{
    const uint32_t *narrow = words;
    switch (kind) {
    case WORDS_PAIRED: return from_53_bits(narrow[2 * i] ^ (uint64_t)narrow[2 * i + 1] << 21);
    case WORDS_MODULAR: return narrow[i] * modular_unit;
    case WORDS_SINGLE: return from_32_bits(narrow[i]);
    case WORDS_CENTRED: return middle_of(narrow[i]);
    default: return from_53_bits(((const uint64_t *)words)[i] >> 11);
    }
}

/* Normal numbers. */

/* Polynomials of degree 7, the constant term first. */
struct ratio {
    double numerator[8], denominator[8];
};

static inline double evaluate(const struct ratio *ratio, double x)
{
    double numerator = 0, denominator = 0;
    for (int i = 7; i >= 0; i--) {
        numerator = numerator * x + ratio->numerator[i];
        denominator = denominator * x + ratio->denominator[i];
    }
    return numerator / denominator;
}

/* The x that a standard normal number exceeds with probability p, for p up to a half. This is
 * Wichura's algorithm AS 241 (1988), which is good to 16 digits. */
static double upper_quantile(double p)
{
    static const struct ratio middle = {
        {3.387132872796366608, 133.14166789178437745, 1971.5909503065514427, 13731.693765509461125,
         45921.953931549871457, 67265.770927008700853, 33430.575583588128105,
         2509.0809287301226727},
        {1, 42.313330701600911252, 687.1870074920579083, 5394.1960214247511077,
         21213.794301586595867, 39307.89580009271061, 28729.085735721942674, 5226.495278852545925},
    };
    static const struct ratio near_tail = {
        {1.42343711074968357734, 4.6303378461565452959, 5.7694972214606914055,
         3.64784832476320460504, 1.27045825245236838258, 0.24178072517745061177,
         0.0227238449892691845833, 7.7454501427834140764e-4},
        {1, 2.05319162663775882187, 1.6763848301838038494, 0.68976733498510000455,
         0.14810397642748007459, 0.0151986665636164571966, 5.475938084995344946e-4,
         1.05075007164441684324e-9},
    };
    static const struct ratio far_tail = {
        {6.6579046435011037772, 5.4637849111641143699, 1.7848265399172913358,
         0.29656057182850489123, 0.026532189526576123093, 0.0012426609473880784386,
         2.71155556874348757815e-5, 2.01033439929228813265e-7},
        {1, 0.59983220655588793769, 0.13692988092273580531, 0.0148753612908506148525,
         7.868691311456132591e-4, 1.8463183175100546818e-5, 1.4215117583164458887e-7,
         2.04426310338993978564e-15},
    };
    double q = 0.5 - p;
    if (q <= 0.425)
        return q * evaluate(&middle, 0.180625 - q * q);
    double r = sqrt(-log(p));
    return r <= 5 ? evaluate(&near_tail, r - 1.6) : evaluate(&far_tail, r - 5);
}

/* The upper half of the range is mirrored as an integer, since doubles near 1 are too coarse for
 * the tail. */
static double normal_by_inversion(enum word_kind kind, const void *words, size_t i, bool wide)
{
    bool long_word = wide && kind == WORDS_LONG;
    uint64_t bits = long_word ? ((const uint64_t *)words)[i] >> 11 : bits_of(kind, words, i);
    uint64_t range = (uint64_t)1 << (long_word ? 53 : 32);
    bool upper = bits >= range / 2;
    double tail = ((double)(upper ? range - 1 - bits : bits) + 0.5) / (double)range;
    double x = upper_quantile(tail);
    return upper ? x : -x;
}

/* Uses the Box-Muller transform for the kinds of word that make pairs, and inversion for the
 * others. */
#define DEFINE_NORMALS(real, log, sqrt, sincos, exp)                                               \
    static void normal_##real##s(const struct rng_distribution *distribution, enum word_kind kind, \
                                 const void *words, real *results, size_t count)                   \
    {                                                                                              \
        if (kind != WORDS_PAIRED && kind != WORDS_MODULAR)                                         \
            for (size_t i = 0; i < count; i++)                                                     \
                results[i] = (real)normal_by_inversion(kind, words, i, sizeof(real) == 8);         \
        else                                                                                       \
            for (size_t i = 0; i < count; i += 2) {                                                \
                real radius = sqrt(-2 * log(uniform_##real(kind, words, i))), sine, cosine;        \
                sincos(uniform_##real(kind, words, i + 1) * (real)(2 * M_PI), &sine, &cosine);     \
                results[i] = radius * sine;                                                        \
                results[i + 1] = radius * cosine;                                                  \
            }                                                                                      \
        const real mean = (real)distribution->mean, deviation = (real)distribution->deviation;     \
        for (size_t i = 0; i < count; i++)                                                         \
            results[i] = results[i] * deviation + mean;                                            \
        for (size_t i = 0; distribution->kind == DISTRIBUTION_LOG_NORMAL && i < count; i++)        \
            results[i] = exp(results[i]);                                                          \
    }
DEFINE_NORMALS(float, logf, sqrtf, sincosf, expf)
DEFINE_NORMALS(double, log, sqrt, sincos, exp)

static void rounded_normals(const struct rng_distribution *distribution, enum word_kind kind,
                            const uint32_t *words, uint32_t *results, size_t count)
{
    if (kind != WORDS_PAIRED && kind != WORDS_MODULAR) {
        for (size_t i = 0; i < count; i++)
            results[i] = round_normal(distribution, normal_by_inversion(kind, words, i, false));
        return;
    }
    const struct rng_distribution standard = {DISTRIBUTION_NORMAL, .deviation = 1};
    for (size_t i = 0; i < count; i += 2) {
        float pair[2];
        normal_floats(&standard, kind, words + i, pair, 2);
        results[i] = round_normal(distribution, pair[0]);
        results[i + 1] = round_normal(distribution, pair[1]);
    }
}

#define FILL(results, i, count, value)   \
    for (size_t i = 0; i < (count); i++) \
    (results)[i] = (value)

/* Inlined for each kind of word, so that the simple loops are vectorised. */
static inline __attribute__((always_inline)) void
distribute_kind(const struct rng_distribution *distribution, enum word_kind kind,
                const void *restrict words, void *restrict results, size_t count)
{
    const bool wide = distribution->wide;
    if (distribution->kind == DISTRIBUTION_BITS && wide)
        memcpy(results, words, count * sizeof(uint64_t));
    else if (distribution->kind == DISTRIBUTION_BITS)
        FILL((uint32_t *)results, i, count, bits_of(kind, words, i));
    else if (distribution->kind == DISTRIBUTION_UNIFORM && wide)
        FILL((double *)results, i, count, uniform_double(kind, words, i));
    else if (distribution->kind == DISTRIBUTION_UNIFORM)
        FILL((float *)results, i, count, uniform_float(kind, words, i));
    else if (distribution->kind == DISTRIBUTION_POISSON)
        FILL((uint32_t *)results, i, count,
             poisson_pick(distribution->poisson, kind == WORDS_LONG
                                                     ? uniform_double(kind, words, i)
                                                     : from_32_bits(bits_of(kind, words, i))));
    else if (distribution->kind == DISTRIBUTION_ROUNDED_NORMAL)
        rounded_normals(distribution, kind, words, results, count);
    else if (wide)
        normal_doubles(distribution, kind, words, results, count);
    else
        normal_floats(distribution, kind, words, results, count);
}

void distribute(const struct rng_distribution *distribution, enum word_kind kind, const void *words,
                void *results, size_t count)
{
    switch (kind) {
    case WORDS_PAIRED: return distribute_kind(distribution, WORDS_PAIRED, words, results, count);
    case WORDS_MODULAR: return distribute_kind(distribution, WORDS_MODULAR, words, results, count);
    case WORDS_SINGLE: return distribute_kind(distribution, WORDS_SINGLE, words, results, count);
    case WORDS_CENTRED: return distribute_kind(distribution, WORDS_CENTRED, words, results, count);
    case WORDS_LONG: return distribute_kind(distribution, WORDS_LONG, words, results, count);
    }
}
