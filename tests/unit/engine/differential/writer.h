/* The state of the random kernel generator, its pattern language, and the statements that it can
 * write. */
#pragma once

#include "tests/unit/engine/differential/generator.h"
#include "tests/unit/engine/random.h"

/* Each kernel uses only some features, since the JIT takes other paths when one is missing. */
enum feature {
    FEATURE_FLOAT = 1 << 0,
    FEATURE_DIVERGENCE = 1 << 1,
    FEATURE_IRREDUCIBLE = 1 << 2,
    FEATURE_EXITS = 1 << 3,
    FEATURE_BARRIERS = 1 << 4,
    FEATURE_WARP = 1 << 5,
    FEATURE_SHARED = 1 << 6,
    FEATURE_LOCAL = 1 << 7,
    FEATURE_ATOMICS = 1 << 8,
    FEATURE_CALLS = 1 << 9,
    FEATURE_INDIRECT_CALLS = 1 << 10, /* recursive ones too */
    FEATURE_GLOBAL = 1 << 11,
    FEATURE_WAITS = 1 << 12,    /* for particular threads, so never with FEATURE_EXITS */
    FEATURE_CLUSTERS = 1 << 13, /* of two blocks along x, which take the same branches */
};

enum { REGISTERS_PER_KIND = 4, MAX_FUNCTIONS = 3, MAX_DEPTH = 4 };

struct writer {
    struct random random;
    struct text *ptx;
    unsigned features;
    unsigned block_threads, grid_threads;
    bool interleaved;   /* how threads' private words are laid out */
    unsigned functions; /* written so far, and so free to be called */
    unsigned names;     /* numbers the labels, and the registers that outlive a statement */
    int budget;         /* statements left to write */
};

/* What is known of the threads that reach a statement. */
struct scope {
    unsigned depth, loops;
    bool whole_block; /* every thread that has not exited reaches it */
    unsigned members; /* %kN holds the mask of the lanes that reach it, for N = members; or 0 */
    unsigned leave;   /* the label after the loop that may be left early; 0 if none may */
};

typedef void statement(struct writer *writer, struct scope scope);

static inline bool uses(const struct writer *writer, unsigned features)
{
    return (writer->features & features) == features;
}

/* Writes lines of PTX. After printf's formatting, `<a|b>` takes one choice, and `$` with a letter
 * takes a random operand:
 *
 *     $r $u $a   32 bits that start as varying, uniform, and affine in the thread's index
 *     $l $f $d   a 64-bit integer, a float, a double
 *     $p $h      a predicate, the hash
 *     $n $i      a small constant, any constant
 *     $x         any 32-bit integer register
 *     $y $v      $x or a constant, $u or a constant
 *
 * $R and the other capitals are destinations, and `$=` is the last of those again. `^` folds that
 * one into the hash, so that its value counts even if it is overwritten. */
void emit(struct writer *writer, const char *format, ...) PRINTF_LIKE(2);

/* Emits one of several patterns, which are not printf formats. */
#define EMIT_ONE(writer, patterns) emit(writer, "%s", RANDOM_ITEM(&(writer)->random, patterns))

/* A number for a new label LN, and for the registers %kN and %qN. */
unsigned fresh_name(struct writer *writer);

/* control.c */
void write_statements(struct writer *writer, struct scope scope);

/* values.c */
statement write_integer, write_uniform, write_affine, write_long, write_float, write_predicate;
statement write_tiny_floats;
void write_condition(struct writer *writer, unsigned name);

/* memory.c */
statement write_input_load, write_wrapping_load, write_private_access, write_atomic;

/* cooperation.c */
statement write_block_exchange, write_warp_exchange, write_shuffle, write_warp_reduction;
statement write_named_exchange, write_polled_exchange, write_cluster_exchange;
