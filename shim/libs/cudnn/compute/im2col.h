#pragma once

#include "shim/libs/cudnn/compute/convolution.h"

/* Takes any convolution but a flipped one, and computes in double. Needs blas_load(). */
void convolve_by_im2col(const struct convolution *convolution);
