/* The window that convolution and pooling slide over a tensor's spatial axes, which follow the
 * batch and the channel. A tap is one element of the window. */
#pragma once

#include "shim/libs/cudnn/compute/tensor.h"

/* A descriptor accepts more spatial axes than any call can compute with. */
enum { MAX_WINDOW_RANK = 3, MAX_DESCRIBED_WINDOW_RANK = 6 };

struct window_axis {
    int64_t size, stride, dilation;
    int64_t before, after; /* padding */
};

struct window {
    int64_t rank;
    struct window_axis axes[MAX_DESCRIBED_WINDOW_RANK];
};

/* The number of positions that the window has along an input of that size. */
static inline int64_t window_output_size(const struct window_axis *axis, int64_t input)
{
    int64_t room = axis->before + input + axis->after - (axis->size - 1) * axis->dilation - 1;
    return room < 0 ? 0 : room / axis->stride + 1;
}

/* An iterator over the window's positions, a run of them at a time. Each position is one element of
 * an output plane. */
struct window_sweep {
    int64_t taps;
    int64_t first, count, limit;
    /* For each tap and then each position of the run, the index of the element in a row-major input
     * plane, or -1 in the padding. */
    int64_t *sources;

    const struct window *window;
    const struct tensor *x, *y;
};

/* Runs are kept short enough that `copies` tables like `sources` need little memory. */
struct window_sweep sweep_start(const struct window *window, const struct tensor *x,
                                const struct tensor *y, int64_t copies);
/* Moves to the next run, and must be called once before the first. Returns false after the last. */
bool sweep_next(struct window_sweep *sweep);
