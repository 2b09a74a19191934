/* Normalisation layers: y = (x - mean) * inverse_deviation * scale + bias. Batch, instance, layer
 * and RMS normalisation differ only in the shapes of the statistics and of the scale, which
 * broadcast to x. */
#pragma once

#include "shim/libs/cudnn/compute/tensor.h"

/* Any tensor after `scale` may have no data. `inverse_deviation` always has its shape. */
struct normalization {
    struct tensor x, scale, bias;
    struct tensor mean, inverse_deviation;
    bool uncentred; /* the mean is taken to be 0 */
    double epsilon;
};

/* The running mean and unbiased variance: new = old + factor * (this batch's - old). */
struct running_statistics {
    struct tensor old_mean, old_variance, new_mean, new_variance;
    double factor;
};

/* Normalises with the statistics of x, and stores them in those tensors of `n` that have data. */
void normalize_training(const struct normalization *n, const struct running_statistics *running,
                        const struct tensor *y, struct blend blend);

/* Normalises with the given statistics. If `variance` is not NULL, it replaces
 * `inverse_deviation`. */
void normalize_inference(const struct normalization *n, const struct tensor *variance,
                         const struct tensor *y, struct blend blend);

struct normalization_gradients {
    struct tensor dy, dx, dscale, dbias;
    struct blend dx_blend, parameter_blend;
};

/* Uses the saved statistics, or computes them again if they have no data. */
void normalize_backward(const struct normalization *n, const struct normalization_gradients *g);
