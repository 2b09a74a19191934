/* The window that convolution and pooling slide over the axes after batch and channel. */
#pragma once

#include "shim/libs/cudnn/compute/tensor.h"

/* A descriptor takes more axes than any call computes with. */
enum { MAX_WINDOW_RANK = 3, MAX_DESCRIBED_WINDOW_RANK = 6 };

struct window_axis {
    int64_t size, stride, dilation;
    int64_t before, after; /* padding */
};

struct window {
    int64_t rank;
    struct window_axis axes[MAX_DESCRIBED_WINDOW_RANK];
};

/* How many places the window has along an input of that size. */
static inline int64_t window_places(const struct window_axis *axis, int64_t input)
{
    int64_t room = axis->before + input + axis->after - (axis->size - 1) * axis->dilation - 1;
    return room < 0 ? 0 : room / axis->stride + 1;
}

/* The window at a run of places, which are elements of an output plane. */
struct sweep {
    int64_t taps;
    int64_t first, count, limit;
    /* For each tap and then each place, the element of a row-major input plane, or -1 in the
     * padding. */
    int64_t *sources;

    const struct window *window;
    const struct tensor *x, *y;
};

/* Runs are kept short enough that `copies` tables like `sources` need little memory. */
struct sweep sweep_start(const struct window *window, const struct tensor *x,
                         const struct tensor *y, int64_t copies);
/* Moves to the next run, or at first to the first. False after the last. */
bool sweep_next(struct sweep *sweep);
