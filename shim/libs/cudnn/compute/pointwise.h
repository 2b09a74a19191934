/* cuDNN's pointwise functions of one to three inputs, for the graph API and the legacy calls. */
#pragma once

#include <cudnn.h>

#include "shim/libs/cudnn/compute/tensor.h"

struct pointwise {
    cudnnPointwiseMode_t mode;
    double scales[2]; /* of the first two inputs */
    bool propagates_nan;
    double lower, upper, slope; /* of ReLU: where it clips, and its slope below that */
    double elu_alpha, softplus_beta, swish_beta;
};

/* Returns the function with cuDNN's default parameters. */
struct pointwise pointwise_of(cudnnPointwiseMode_t mode);

/* Returns 0 for a mode that does not exist. A derivative takes the forward input, then the
 * gradient. */
int pointwise_arity(cudnnPointwiseMode_t mode);

/* Inputs beyond the arity are ignored. */
void pointwise_apply(const struct pointwise *function, const struct tensor *to, struct blend blend,
                     const struct tensor *a, const struct tensor *b, const struct tensor *c);
