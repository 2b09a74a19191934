/* The arguments that cuDNN's simple layers (activation, softmax, pooling, LRN, sampling) have in
 * common: the tensors of a call that takes x to y, or dy back to dx. */
#pragma once

#include "shim/libs/cudnn/descriptors.h"

struct layer_tensors {
    struct tensor x, y, dx, dy;
    struct blend blend;
};

static inline cudnnStatus_t layer_bind(struct layer_tensors *layer, const void *alpha,
                                       cudnnTensorDescriptor_t x_desc, const void *x,
                                       const void *beta, cudnnTensorDescriptor_t y_desc,
                                       const void *y)
{
    *layer = (struct layer_tensors){0};
    TRY(tensor_bind(&layer->x, x_desc, x));
    TRY(tensor_bind(&layer->y, y_desc, y));
    REQUIRE(layer->x.type == layer->y.type);
    return read_blend(&layer->blend, &layer->y, alpha, beta);
}

static inline cudnnStatus_t layer_bind_gradients(struct layer_tensors *layer,
                                                 cudnnTensorDescriptor_t dy_desc, const void *dy,
                                                 cudnnTensorDescriptor_t dx_desc, void *dx)
{
    TRY(tensor_bind_like(&layer->dy, &layer->y, dy_desc, dy));
    return tensor_bind_like(&layer->dx, &layer->x, dx_desc, dx);
}
