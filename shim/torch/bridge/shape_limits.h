/* The limits of CUDA's kernels that depend on shapes and values, and so are in no table. */
#pragma once

#include "kernels/kernels.h"

namespace bridge
{

/* Throws if a call is beyond the limits. */
using CheckLimits = void (*)(const Arguments &arguments);

/* Null if the operator, named as base_name_of() does, has none. */
CheckLimits limits_of(std::string_view base_name, bool is_pointwise);

} // namespace bridge
