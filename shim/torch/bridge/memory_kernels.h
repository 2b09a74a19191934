/* Replacements for the CUDA kernels that move and allocate memory. Unlike the rest of the bridge's
 * kernels they work on the CUDA tensors themselves, and leave what they can to PyTorch. */
#pragma once

#include "operator.h"

namespace bridge
{

/* Runs an operator's device-independent implementation, which calls other operators. */
Values call_composite(const Operator &op, Values arguments);

/* For aten::copy_. */
Values call_copy(const Operator &op, Values arguments);

/* For aten::empty and aten::empty_strided, under --check. */
Values call_padded_empty(const Operator &op, Values arguments);

} // namespace bridge
