/* Convolution as a matrix product (im2col), for the types and shapes that oneDNN does not take. */
#pragma once

#include "shim/libs/cudnn/compute/convolution.h"

/* Computes in double. The convolution must not be flipped, and openblas_load() must have succeeded.
 */
void convolve_by_im2col(const struct convolution *convolution);
