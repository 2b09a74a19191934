/* Matrix products of cuDNN's tensors. */
#pragma once

#include "shim/libs/cudnn/compute/tensor.h"

/* Multiplies over the last two axes, one of which must have stride 1 in each tensor. A third axis
 * before them is a batch. openblas_load() must have succeeded. */
void tensor_multiply(struct tensor to, struct blend blend, struct tensor a, struct tensor b);

static inline struct tensor tensor_transpose(struct tensor tensor)
{
    return tensor_swap_axes(tensor, tensor.rank - 2, tensor.rank - 1);
}
