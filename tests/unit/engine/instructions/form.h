/* A form is a pattern that stands for many spellings of an instruction, with the oracle that says
 * what they compute. In a pattern:
 *
 *     (a|b|)   gives one spelling for each choice
 *     <a|b|>   takes one choice at random, where all of them would be too many
 *     $TYPE    is an input, and =TYPE a result
 *     #TYPE    is the type's name
 *     ;        separates the instructions of a sequence
 *
 * TYPE is a name from type.c, or T or S for the first or second type in the spelling, W for T at
 * twice the width, or B for the bit type that holds a T. A sequence may also use the registers
 * %short, %word, %long and %wide, of 16 to 128 bits, and 16 bytes of its own at each of [%global],
 * [%shared] and [%generic]. */
#pragma once

#include "tests/unit/engine/instructions/real.h"

enum { MAX_OPERANDS = 16, MAX_WORDS = 24 };

/* One element of one result in one thread. */
struct sample {
    const struct spelling *spelling;
    unsigned result;
    unsigned part;             /* counts elements, on through all the results */
    uint64_t in[MAX_OPERANDS]; /* a packed input gives the element for this part */
    uint64_t actual;           /* what the engine gave */
    bool is_guarded;           /* each instruction has a predicate */
};

/* The element's right value, of which only the low bits count. Where PTX allows several, it is
 * `actual` if that is one of them. */
typedef uint64_t oracle(const struct sample *sample);

struct form {
    const char *pattern;
    oracle *oracle;
    int operation;       /* for an oracle that serves several forms */
    bool registers_only; /* PTX allows no immediates */
};

struct spelling {
    const struct form *form;
    char text[512];            /* the pattern with its choices made */
    uint64_t words[MAX_WORDS]; /* opcodes and modifiers in order, as word_key() has them */
    const struct type *types[MAX_WORDS], *inputs[MAX_OPERANDS], *results[MAX_OPERANDS];
    unsigned word_count, type_count, input_count, result_count;
};

/* Eight characters tell PTX's modifiers apart, and oracles ask for them millions of times. */
static inline uint64_t word_key(const char *word, size_t length)
{
    uint64_t key = 0;
    memcpy(&key, word, MIN(length, sizeof key));
    return key;
}

#define WORD(literal) word_key(literal, sizeof(literal) - 1)

static inline bool has_key(const struct sample *sample, uint64_t key)
{
    for (unsigned i = 0; i < sample->spelling->word_count; i++)
        if (sample->spelling->words[i] == key)
            return true;
    return false;
}

#define has(sample, literal) has_key(sample, WORD(literal))

static inline int operation_of(const struct sample *sample)
{
    return sample->spelling->form->operation;
}

/* The types that the spelling names, from 0. */
static inline const struct type *type_at(const struct sample *sample, unsigned index)
{
    return sample->spelling->types[index];
}

static inline const struct type *result_type(const struct sample *sample)
{
    return sample->spelling->results[sample->result];
}

static inline wide integer_in(const struct sample *sample, unsigned index)
{
    const struct type *type = sample->spelling->inputs[index];
    return extend(sample->in[index], type->bits, is_signed(type));
}

/* Flushed if the spelling says .ftz. */
static inline double real_in(const struct sample *sample, unsigned index)
{
    const struct type *type = sample->spelling->inputs[index];
    double value = real_decode(type, sample->in[index]);
    return has(sample, "ftz") ? real_flush(type, value) : value;
}

static inline double real_actual(const struct sample *sample)
{
    return real_decode(result_type(sample), sample->actual);
}

/* The bits of a result. A double that is a NaN is the first NaN among the inputs, made quiet. */
static inline uint64_t real_result(const struct sample *sample, double value)
{
    const struct type *type = result_type(sample);
    for (unsigned i = 0; type->bits == 64 && isnan(value) && i < sample->spelling->input_count; i++)
        if (isnan(real_decode(type, sample->in[i])))
            return real_convert_nan(type, type, sample->in[i]);
    return real_encode(type, value);
}

static inline mpfr_rnd_t rounding_of(const struct sample *sample)
{
    if (has(sample, "rz") || has(sample, "rzi"))
        return MPFR_RNDZ;
    if (has(sample, "rm") || has(sample, "rmi"))
        return MPFR_RNDD;
    return has(sample, "rp") || has(sample, "rpi") ? MPFR_RNDU : MPFR_RNDN;
}

/* Applies .sat or .relu. Whether .relu keeps the sign of a zero is left open. */
static inline double real_clamp(const struct sample *sample, double value)
{
    if (has(sample, "sat"))
        return value > 0 ? MIN(value, 1) : 0;
    if (has(sample, "relu") && value <= 0)
        return value == 0 && signbit(value) && signbit(real_actual(sample)) ? value : 0;
    return value;
}

/* Each ends with a form of zeros. */
extern const struct form integer_forms[], bit_forms[], float_forms[], approximate_forms[],
    compare_forms[], convert_forms[], video_forms[], atomic_forms[];
