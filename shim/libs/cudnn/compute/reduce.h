/* cuDNN's reductions of a tensor along some of its axes: sums, products, extremes and norms. */
#pragma once

#include <cudnn.h>

#include "shim/libs/cudnn/compute/tensor.h"

/* Reduces x along the axes where y has size 1. */
struct reduction {
    cudnnReduceTensorOp_t operation;
    bool propagates_nan;
    struct tensor x, y;
    struct blend blend;
    /* Optional, for a minimum or maximum: the index of its first occurrence along the reduced
     * axes. */
    struct tensor indices;
};

static inline bool reduction_selects(cudnnReduceTensorOp_t operation)
{
    return operation == CUDNN_REDUCE_TENSOR_MIN || operation == CUDNN_REDUCE_TENSOR_MAX ||
           operation == CUDNN_REDUCE_TENSOR_AMAX;
}

void reduce(const struct reduction *reduction);
