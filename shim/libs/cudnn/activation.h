#pragma once

#include "shim/libs/cudnn/common.h"
#include "shim/libs/cudnn/compute/pointwise.h"

cudnnStatus_t activation_function(cudnnActivationDescriptor_t descriptor,
                                  struct pointwise *function);

/* Only swish reads `x`, so the others work after a forward pass that was done in place. */
void activation_backward(const struct pointwise *function, const struct tensor *dx,
                         struct blend blend, const struct tensor *dy, const struct tensor *y,
                         const struct tensor *x);
