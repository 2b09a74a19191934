/* Runs an operator on CPU tensors. */
#pragma once

#include "operator.h"

namespace bridge
{

/* Runs the bridge's own kernel if there is one, and otherwise PyTorch's for the CPU. A type of 16
 * bits that the kernel lacks is computed in float. */
Values run_cpu_kernel(const Operator &op, Values arguments, std::optional<at::Generator> generator);

/* Runs PyTorch's meta kernel, which gives only the results' layouts. */
Values run_meta_kernel(const Operator &op, Values arguments);

/* The type of the result, if the call is a sum or a product of two tensors in a type of 16 bits. */
std::optional<ScalarType> narrow_arithmetic_type(const Operator &op, const Values &arguments);

/* Whether the operator, named as base_name_of() does, always computes those types in float. */
bool is_better_in_float(std::string_view base_name);

} // namespace bridge
