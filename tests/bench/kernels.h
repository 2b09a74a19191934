/* The list of the benchmark's kernels and their constants. kernels.cu, kernels.cl and kernels.c
 * each define the kernels in their own language. */
#pragma once

/* clang-format off */
#define KERNELS(X)                                                          \
    X(triad) X(stencil) X(transpose) X(reduce) X(scan) X(histogram) X(spmv) \
    X(matmul) X(blur) X(softmax) X(nbody) X(black_scholes) X(mandelbrot) X(monte_carlo)
/* clang-format on */

enum {
    BLOCK = 256,
    MATMUL_TILE = 16,
    TRANSPOSE_TILE = 32,
    TRANSPOSE_ROWS = 8,
    SCAN_SEGMENT = 2 * BLOCK,
    BINS = 256,
    BLUR_TAPS = 7,
};

#define BLUR_WEIGHTS 0.015625f, 0.09375f, 0.234375f, 0.3125f, 0.234375f, 0.09375f, 0.015625f
#define SOFTENING 0.01f
#define RISK_FREE_RATE 0.02f
#define VOLATILITY 0.3f
