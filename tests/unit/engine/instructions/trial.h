/* A trial is one spelling run once by every thread of a grid, with its operands and results in
 * rows of memory. Many trials share a kernel. */
#pragma once

#include "tests/unit/engine/harness.h"
#include "tests/unit/engine/instructions/operands.h"

/* Each way of running a trial reaches a different path through the interpreter or the JIT. */
enum style {
    STYLE_VARYING,   /* every lane has operands of its own, and all are active */
    STYLE_UNIFORM,   /* a warp shares its operands */
    STYLE_GUARDED,   /* a predicate turns some lanes off */
    STYLE_IMMEDIATE, /* some operands are constants, and some lanes may branch around */
    STYLE_COUNT,
};

enum source { SOURCE_VARYING, SOURCE_UNIFORM, SOURCE_IMMEDIATE };
enum masking { MASK_NONE, MASK_GUARD, MASK_BRANCH };

enum {
    MAX_THREADS = 2 * EDGE_COUNT * EDGE_COUNT, /* in blocks of one warp */
    ROW_BYTES = MAX_THREADS * 16,
    ROW_ACTIVE = 0, /* whether each thread takes part in masked trials */
    ROW_CELLS = 1,  /* what [%global] points into */
    COMMON_ROWS,
};

struct trial {
    struct spelling *spelling;
    enum source sources[MAX_OPERANDS];
    uint64_t immediates[MAX_OPERANDS];
    enum masking masking;
    int overwritten;    /* the input whose register takes the result, or -1 */
    unsigned first_row; /* the inputs' rows, then the results' */
};

static inline size_t input_offset(const struct trial *trial, unsigned input)
{
    return (size_t)(trial->first_row + input) * ROW_BYTES;
}

static inline size_t result_offset(const struct trial *trial, unsigned result)
{
    return input_offset(trial, trial->spelling->input_count + result);
}

/* The instructions under test, as the kernel has them. */
void trial_write_instructions(struct text *ptx, const struct trial *trial);

/* A unit whose kernel "trials" takes the address of the rows. */
void trials_write_kernel(struct text *ptx, const struct trial *trials, size_t count);
