/* The benchmark's workloads: each kernel's launch shape, sizes and inputs. They were fixed before
 * any tuning, and changing them invalidates earlier figures. */
#include "bench.h"
#include "plain.h"

#include <stdint.h>

enum {
    STREAM = 1 << 24,       /* words: several times the size of a last-level cache */
    STRIDE_GRID = 32 * 108, /* the usual 32 blocks for each of an A100's multiprocessors */
    IMAGE = 4096,
    SPARSE_ROWS = 1 << 20,
    MAX_ROW_LENGTH = 16,
    SPARSE_ENTRIES = SPARSE_ROWS * MAX_ROW_LENGTH,
    MATRIX = 768,
    PHOTO = 2048,
    SOFTMAX_ROWS = 4096,
    SOFTMAX_COLUMNS = 1024,
    BODIES = 4096,
    OPTIONS = 1 << 20,
    FRACTAL = 768,
    WALKERS = 1 << 15,
};

/* A pseudo-random number that is never 0. */
static uint32_t next_random(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005 + 1442695040888963407;
    return state >> 32 ?: 1;
}

static void random_bits(void *data, size_t words)
{
    for (size_t i = 0; i < words; i++)
        ((uint32_t *)data)[i] = next_random();
}

static void fill_floats(float *data, size_t words, float low, float high)
{
    for (size_t i = 0; i < words; i++)
        data[i] = low + (high - low) * 0x1p-32f * next_random();
}

static void fractions(void *data, size_t words)
{
    fill_floats(data, words, 0, 1);
}

static void amounts(void *data, size_t words)
{
    fill_floats(data, words, 1, 10);
}

static void row_starts(void *data, size_t words)
{
    int *starts = data;
    starts[0] = 0;
    for (size_t i = 1; i < words; i++)
        starts[i] = starts[i - 1] + 1 + next_random() % MAX_ROW_LENGTH;
}

static void columns(void *data, size_t words)
{
    for (size_t i = 0; i < words; i++)
        ((int *)data)[i] = next_random() % SPARSE_ROWS;
}

#define OUTPUT NULL
#define KERNEL(kernel) .name = #kernel, .plain = plain_##kernel
#define LINEAR(blocks) .grid = {blocks, 1}, .block = {BLOCK, 1}
#define SQUARE(side) .grid = {(side) / 16, (side) / 16}, .block = {16, 16}

const struct workload workloads[] = {
    {
        KERNEL(triad),
        LINEAR(STRIDE_GRID),
        .memory_bound = true,
        .buffers = {{STREAM, OUTPUT}, {STREAM, fractions}, {STREAM, fractions}},
        .sizes = {STREAM},
        .tolerance = 1e-6f,
    },
    {
        KERNEL(stencil),
        SQUARE(IMAGE),
        .memory_bound = true,
        .buffers = {{IMAGE * IMAGE, OUTPUT}, {IMAGE * IMAGE, fractions}},
        .sizes = {IMAGE, IMAGE},
        .tolerance = 1e-6f,
    },
    {
        KERNEL(transpose),
        .grid = {IMAGE / TRANSPOSE_TILE, IMAGE / TRANSPOSE_TILE},
        .block = {TRANSPOSE_TILE, TRANSPOSE_ROWS},
        .memory_bound = true,
        .buffers = {{IMAGE * IMAGE, OUTPUT}, {IMAGE * IMAGE, fractions}},
        .sizes = {IMAGE},
    },
    {
        KERNEL(reduce),
        LINEAR(STREAM / BLOCK),
        .memory_bound = true,
        .buffers = {{1, OUTPUT}, {2 * STREAM, random_bits}},
        .sizes = {2 * STREAM},
    },
    {
        KERNEL(scan),
        LINEAR(STREAM / SCAN_SEGMENT),
        .memory_bound = true,
        .buffers = {{STREAM, OUTPUT}, {STREAM, random_bits}},
        .sizes = {STREAM},
    },
    {
        KERNEL(histogram),
        LINEAR(STRIDE_GRID),
        .memory_bound = true,
        .buffers = {{BINS, OUTPUT}, {STREAM / 2, random_bits}},
        .sizes = {2 * STREAM},
    },
    {
        KERNEL(spmv),
        LINEAR(SPARSE_ROWS / BLOCK),
        .memory_bound = true,
        .buffers = {{SPARSE_ROWS, OUTPUT},
                    {SPARSE_ROWS + 1, row_starts},
                    {SPARSE_ENTRIES, columns},
                    {SPARSE_ENTRIES, fractions},
                    {SPARSE_ROWS, fractions}},
        .sizes = {SPARSE_ROWS},
        .tolerance = 1e-5f,
    },
    {
        KERNEL(matmul),
        SQUARE(MATRIX),
        .buffers = {{MATRIX * MATRIX, OUTPUT},
                    {MATRIX * MATRIX, fractions},
                    {MATRIX * MATRIX, fractions}},
        .sizes = {MATRIX},
        .tolerance = 1e-5f,
    },
    {
        KERNEL(blur),
        SQUARE(PHOTO),
        .buffers = {{PHOTO * PHOTO, OUTPUT}, {PHOTO * PHOTO, fractions}},
        .sizes = {PHOTO, PHOTO},
        .tolerance = 1e-5f,
    },
    {
        KERNEL(softmax),
        LINEAR(SOFTMAX_ROWS),
        .buffers = {{SOFTMAX_ROWS * SOFTMAX_COLUMNS, OUTPUT},
                    {SOFTMAX_ROWS * SOFTMAX_COLUMNS, amounts}},
        .sizes = {SOFTMAX_ROWS, SOFTMAX_COLUMNS},
        .tolerance = 1e-5f,
    },
    {
        KERNEL(nbody),
        LINEAR(BODIES / BLOCK),
        .buffers = {{4 * BODIES, OUTPUT}, {4 * BODIES, fractions}},
        .sizes = {BODIES},
        .tolerance = 1e-4f,
    },
    {
        KERNEL(black_scholes),
        LINEAR(OPTIONS / BLOCK),
        .buffers = {{OPTIONS, OUTPUT},
                    {OPTIONS, OUTPUT},
                    {OPTIONS, amounts},
                    {OPTIONS, amounts},
                    {OPTIONS, amounts}},
        .sizes = {OPTIONS},
        .tolerance = 1e-5f,
    },
    {
        KERNEL(mandelbrot),
        SQUARE(FRACTAL),
        .buffers = {{FRACTAL * FRACTAL, OUTPUT}},
        .sizes = {FRACTAL, 200},
        /* Orbits at the edge are chaotic, and compilers fuse different multiplications. */
        .outliers = 0.005f,
    },
    {
        KERNEL(monte_carlo),
        LINEAR(WALKERS / BLOCK),
        .buffers = {{WALKERS, OUTPUT}, {WALKERS, random_bits}},
        .sizes = {WALKERS, 256},
    },
};

const size_t workload_count = sizeof workloads / sizeof workloads[0];
