/* y = (x - mean) * inverse_deviation * scale + bias. Batch, instance, layer and RMS normalisation
 * differ only in the shapes of the statistics and of the scale, which broadcast to x. */
#pragma once

#include "shim/libs/cudnn/compute/tensor.h"

/* Any tensor after `scale` may be without data. `inverse_deviation` has its shape even so. */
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

/* Computes the statistics, and stores those that have a place. */
void normalize_training(const struct normalization *n, const struct running_statistics *running,
                        const struct tensor *y, struct blend blend);

/* Reads them. If `variance` is not NULL, it stands in for `inverse_deviation`. */
void normalize_inference(const struct normalization *n, const struct tensor *variance,
                         const struct tensor *y, struct blend blend);

struct normalization_gradients {
    struct tensor dy, dx, dscale, dbias;
    struct blend dx_blend, parameter_blend;
};

/* Reads the statistics, or computes them again if they have no data. */
void normalize_backward(const struct normalization *n, const struct normalization_gradients *g);
