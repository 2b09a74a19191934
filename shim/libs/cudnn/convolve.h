/* Runs a convolution or one of its gradients: on oneDNN, or in double by im2col and GEMM. */
#pragma once

#include "shim/libs/cudnn/compute/convolution.h"

/* Loads the CPU library that the convolution needs. If that is missing, this tells the user and
 * returns false. */
bool convolution_load(const struct convolution *convolution);

void convolve(const struct convolution *convolution);
