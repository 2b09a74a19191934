/* The bridge's own kernels, for operators that PyTorch implements only for CUDA, or differently
 * for the CPU. Like PyTorch's CPU kernels, they take and return CPU tensors. */
#pragma once

#include <ATen/core/Generator.h>
#include <ATen/core/function_schema.h>

#include "../common/core.h"
#include "../common/values.h"

namespace bridge
{

/* A call's arguments, by their names in the operator's schema. Schemas gain arguments from one
 * release to the next, so a name that the schema lacks reads as None. */
class Arguments
{
  public:
    const c10::FunctionSchema &schema;
    const Values &values;
    std::optional<at::Generator> generator; /* if the call draws random numbers */

    const IValue &operator[](std::string_view name) const
    {
        static const IValue none;
        for (size_t i = 0; i < values.size(); i++)
            if (schema.arguments()[i].name() == name)
                return values[i];
        return none;
    }

    /* Undefined for None. */
    Tensor tensor(std::string_view name) const
    {
        return (*this)[name].isNone() ? Tensor() : (*this)[name].toTensor();
    }

    int64_t integer(std::string_view name, int64_t if_none) const
    {
        return (*this)[name].isNone() ? if_none : (*this)[name].toInt();
    }

    bool flag(std::string_view name) const
    {
        return !(*this)[name].isNone() && (*this)[name].toBool();
    }
};

struct OwnKernel {
    /* Without "aten::". It serves the overloads that `overloads` lists. If one of those has out=
     * arguments, the results are copied there. */
    const char *name;
    Values (*run)(const Arguments &arguments);
    std::vector<std::string_view> overloads = {""};
    /* The argument that makes a call draw random numbers unless it is zero, or null. */
    const char *random_unless_zero = nullptr;
    /* Optional. A call for which this is false goes to PyTorch's CPU kernel. */
    bool (*is_needed)(const Arguments &arguments) = nullptr;
};

using OwnKernels = std::vector<OwnKernel>;

OwnKernels attention_kernels();
OwnKernels element_type_kernels();
OwnKernels layer_kernels();
OwnKernels linear_algebra_kernels();
OwnKernels normalization_kernels();
OwnKernels product_kernels();
OwnKernels result_layout_kernels();
OwnKernels rnn_kernels();

/* The tensor in the type that CUDA's kernels accumulate in. An undefined one stays so. */
inline Tensor in_math_type(const Tensor &tensor)
{
    bool is_narrow = tensor.defined() && c10::isReducedFloatingType(tensor.scalar_type());
    return is_narrow ? tensor.to(c10::kFloat) : tensor;
}

inline std::optional<Tensor> if_defined(const Tensor &tensor)
{
    return tensor.defined() ? std::optional(tensor) : std::nullopt;
}

} // namespace bridge
