/* Checks of a convolution's shapes, which cuDNN's legacy calls and its graph API share. */
#pragma once

#include "shim/libs/cudnn/common.h"
#include "shim/libs/cudnn/convolve.h"

cudnnStatus_t check_window_axis(const struct window_axis *axis);

/* Checks that the shapes agree, and takes the window's sizes from the filter. */
cudnnStatus_t complete_convolution(struct convolution *convolution);

/* Builds a convolution with no data from legacy descriptors, and completes it. */
cudnnStatus_t describe_convolution(struct convolution *convolution, cudnnTensorDescriptor_t x,
                                   cudnnFilterDescriptor_t w,
                                   cudnnConvolutionDescriptor_t descriptor,
                                   cudnnTensorDescriptor_t y);

/* Gives the size of the workspace that a legacy algorithm needs to compute `result`. */
cudnnStatus_t algorithm_workspace_size(const struct convolution *convolution,
                                       enum convolution_role result, int algorithm, size_t *size);
