/* Softmax and log-softmax over a range of a tensor's axes, and their gradients. */
#pragma once

#include "shim/libs/cudnn/compute/tensor.h"

struct softmax {
    int first_axis, last_axis; /* the range of axes that is normalised */
    bool logarithmic;
};

void softmax_forward(struct softmax softmax, const struct tensor *y, struct blend blend,
                     const struct tensor *x);
void softmax_backward(struct softmax softmax, const struct tensor *dx, struct blend blend,
                      const struct tensor *dy, const struct tensor *y);
