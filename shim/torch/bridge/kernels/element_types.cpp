/* Operators whose CUDA kernels take element types that their CPU kernels lack, other than those
 * that can simply be computed in float. */
#include <ATen/ops/_log_softmax.h>
#include <ATen/ops/_log_softmax_backward_data.h>
#include <ATen/ops/_softmax.h>
#include <ATen/ops/_softmax_backward_data.h>

#include "kernels.h"

namespace bridge
{

namespace
{

/* Autocast asks CUDA's softmax to take half and give float. */
bool converts_half(const Arguments &arguments)
{
    return arguments.flag("half_to_float");
}

template <Tensor (*cpu_softmax)(const Tensor &, int64_t, bool)>
Values softmax_of_half(const Arguments &arguments)
{
    Tensor input = arguments.tensor("self");
    TORCH_CHECK(input.scalar_type() == c10::kHalf, "conversion is supported for Half type only");
    return {cpu_softmax(input.to(c10::kFloat), arguments["dim"].toInt(), false)};
}

bool converted_half(const Arguments &arguments)
{
    return arguments["input_dtype"].toScalarType() == c10::kHalf &&
           arguments.tensor("grad_output").scalar_type() == c10::kFloat;
}

template <Tensor (*cpu_backward)(const Tensor &, const Tensor &, int64_t, ScalarType)>
Values softmax_of_half_backward(const Arguments &arguments)
{
    return {cpu_backward(arguments.tensor("grad_output"), arguments.tensor("output"),
                         arguments["dim"].toInt(), c10::kFloat)
                .to(c10::kHalf)};
}

bool is_of_bool(const Arguments &arguments)
{
    return arguments.tensor("self").scalar_type() == c10::kBool;
}

Values abs_of_bool(const Arguments &arguments)
{
    return {arguments.tensor("self").clone()};
}

Values trace_of_bool(const Arguments &arguments)
{
    return {arguments.tensor("self").to(c10::kLong).trace()};
}

bool is_of_integers(const Arguments &arguments)
{
    return c10::isIntegralType(arguments.tensor("self").scalar_type(), /*includeBool=*/false);
}

Values histc_of_integers(const Arguments &arguments)
{
    Tensor input = arguments.tensor("self");
    Tensor counts = input.to(c10::kDouble)
                        .histc(arguments["bins"].toInt(), arguments["min"].toScalar(),
                               arguments["max"].toScalar());
    return {counts.to(c10::kLong).to(input.scalar_type())};
}

bool is_of_complex(const Arguments &arguments)
{
    return arguments.tensor("self").is_complex();
}

Values nansum_of_complex(const Arguments &arguments)
{
    Tensor input = arguments.tensor("self"), wide = input.to(c10::kComplexDouble);
    std::vector<int64_t> dimensions;
    if (!arguments["dim"].isNone())
        dimensions = arguments["dim"].toIntVector();
    Tensor sum = wide.masked_fill(wide.isnan(), 0).sum(dimensions, arguments.flag("keepdim"));
    return {sum.to(arguments["dtype"].toOptional<ScalarType>().value_or(input.scalar_type()))};
}

} // namespace

OwnKernels element_type_kernels()
{
    auto row = [](const char *name, auto run, auto is_needed) {
        return OwnKernel{name, run, {"", "out"}, nullptr, is_needed};
    };
    return {
        row("_softmax", softmax_of_half<at::_softmax>, converts_half),
        row("_log_softmax", softmax_of_half<at::_log_softmax>, converts_half),
        row("_softmax_backward_data", softmax_of_half_backward<at::_softmax_backward_data>,
            converted_half),
        row("_log_softmax_backward_data", softmax_of_half_backward<at::_log_softmax_backward_data>,
            converted_half),
        row("abs", abs_of_bool, is_of_bool),
        row("trace", trace_of_bool, is_of_bool),
        row("histc", histc_of_integers, is_of_integers),
        row("nansum", nansum_of_complex, is_of_complex),
    };
}

} // namespace bridge
