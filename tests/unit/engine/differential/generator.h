/* Generates random kernels for the differential test. PTX fixes their output completely: they have
 * no races, every warp operation names exactly the lanes that reach it, and every address is in
 * bounds. */
#pragma once

#include "tests/unit/engine/harness.h"

enum {
    MAX_GRID_THREADS = 4096,
    MAX_STRIDE = 4, /* in words, between neighbouring threads */
    INPUT_WORDS = 2 * MAX_STRIDE * MAX_GRID_THREADS,
    PRIVATE_WORDS = 8, /* for each thread, in each state space */
    RESULT_WORDS = 32, /* for each thread */
    COUNTERS = 8,      /* for each atomic operation */
    COUNTER_KINDS = 4,
    WINDOW_EDGE_BYTES = 64 << 10,
};

#define WINDOW_BYTES (UINT64_C(1) << 32)

/* Everything that a kernel writes. Row N of `results` has one word for each thread. */
struct output {
    uint32_t counters[COUNTER_KINDS][COUNTERS];
    uint32_t scratch[PRIVATE_WORDS * MAX_GRID_THREADS];
    uint32_t results[RESULT_WORDS][MAX_GRID_THREADS];
};

/* The parameters of the kernel, which is named "generated". */
struct arguments {
    const uint32_t *input;
    struct output *output;
    /* Readable for WINDOW_EDGE_BYTES at either end only, so a 32-bit offset must wrap to fit. */
    const char *window;
    uint32_t salt;
    uint32_t near_wrap; /* a little under 2^32, and unknown to a compiler */
};

struct generated {
    struct text ptx;
    struct extent grid, block;
    uint32_t salt, near_wrap;
};

/* The caller frees `ptx`. */
struct generated generate_kernel(uint64_t seed);

/* Reads a generated kernel that was saved to a file. Ends the process if it cannot be read. */
struct generated read_generated(const char *path);
