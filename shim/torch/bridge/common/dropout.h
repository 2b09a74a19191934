/* The two loops of dropout. PyTorch's CPU kernels take several passes and a slow generator for what
 * CUDA does in one kernel. */
#pragma once

#include <ATen/core/Generator.h>

#include "values.h"

namespace bridge
{

/* Fills a dense tensor of bytes with ones, each with the chance `kept`, and zeros. */
void draw_mask(const Tensor &mask, double kept, const at::Generator &generator);

/* input * mask * scale, for an input in float or double and a mask of bytes. */
Tensor scale_masked(const Tensor &input, const Tensor &mask, double scale);

} // namespace bridge
