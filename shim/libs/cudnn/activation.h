/* What cuDNN's fused convolution and batch normalisation need of the activation layer. */
#pragma once

#include "shim/libs/cudnn/common.h"
#include "shim/libs/cudnn/compute/pointwise.h"

/* Reads an activation descriptor as the pointwise function that computes it. */
cudnnStatus_t activation_function(cudnnActivationDescriptor_t descriptor,
                                  struct pointwise *function);

/* Computes dx. Only swish reads `x`, so the other functions work after a forward pass that was done
 * in place. */
void activation_backward(const struct pointwise *function, const struct tensor *dx,
                         struct blend blend, const struct tensor *dy, const struct tensor *y,
                         const struct tensor *x);
