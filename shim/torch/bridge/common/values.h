/* Walks the tensors among the dispatcher's boxed values, including those in lists. */
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>

namespace bridge
{

using at::Tensor;
using c10::IValue;
using c10::ScalarType;

/* An operator's arguments in the order of its schema, or its results. */
using Values = std::vector<IValue>;

inline bool is_list_of_tensors(const IValue &value)
{
    return value.isList() && (value.isTensorList() || value.isOptionalTensorList());
}

/* Undefined tensors are skipped. */
inline void visit_tensors(const IValue &value, c10::function_ref<void(const Tensor &)> visit)
{
    if (value.isTensor() && value.toTensor().defined())
        visit(value.toTensor());
    else if (is_list_of_tensors(value))
        for (const IValue &item : value.toListRef())
            visit_tensors(item, visit);
}

using TensorMap = c10::function_ref<Tensor(const Tensor &)>;

/* A copy of the value with each defined tensor replaced. */
inline IValue map_tensors(const IValue &value, TensorMap map)
{
    if (value.isTensor() && value.toTensor().defined())
        return map(value.toTensor());
    if (!is_list_of_tensors(value))
        return value;
    c10::impl::GenericList mapped(value.toList().elementType());
    mapped.reserve(value.toListRef().size());
    for (const IValue &item : value.toListRef())
        mapped.push_back(map_tensors(item, map));
    return mapped;
}

/* Whether the tensor is an ordinary strided one: not sparse, and not nested. */
inline bool is_plain(const Tensor &tensor)
{
    return tensor.layout() == c10::kStrided && !tensor.is_nested();
}

} // namespace bridge
