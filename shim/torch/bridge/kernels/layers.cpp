/* Dropout and depthwise convolution, in the forms that only CUDA has. */
#include <ATen/ops/convolution.h>
#include <ATen/ops/empty_like.h>

#include "../common/dropout.h"
#include "kernels.h"

namespace bridge
{

namespace
{

Values drop(const Tensor &input, double kept, ScalarType mask_type, const Arguments &arguments)
{
    TORCH_CHECK_NOT_IMPLEMENTED(input.is_floating_point(),
                                "\"fused_dropout\" not implemented for '", input.scalar_type(),
                                "'");
    Tensor mask = at::empty_like(input, mask_type);
    if (kept < 1)
        draw_mask(mask, kept, *arguments.generator);
    else
        mask.fill_(1);
    return {scale_masked(in_math_type(input), mask, kept ? 1 / kept : 0).to(input.scalar_type()),
            mask};
}

/* The CPU's kernel takes no generator, and so would draw from the CPU's default one. */
Values native_dropout(const Arguments &arguments)
{
    bool is_training = arguments["train"].isNone() || arguments.flag("train");
    return drop(arguments.tensor("input"), is_training ? 1 - arguments["p"].toDouble() : 1,
                c10::kBool, arguments);
}

/* Here p is the chance that an element is kept. */
Values fused_dropout(const Arguments &arguments)
{
    return drop(arguments.tensor("self"), arguments["p"].toDouble(), c10::kByte, arguments);
}

Values masked_scale(const Arguments &arguments)
{
    Tensor input = arguments.values[0].toTensor();
    return {
        scale_masked(in_math_type(input), arguments.tensor("mask"), arguments["scale"].toDouble())
            .to(input.scalar_type())};
}

Values depthwise_convolution(const Arguments &arguments)
{
    Tensor input = arguments.tensor("self");
    std::vector<int64_t> stride = arguments["stride"].toIntVector();
    Tensor output = at::convolution(
        in_math_type(input), in_math_type(arguments.tensor("weight")),
        if_defined(in_math_type(arguments.tensor("bias"))), stride,
        arguments["padding"].toIntVector(), arguments["dilation"].toIntVector(),
        /*transposed=*/false, std::vector<int64_t>(stride.size()), /*groups=*/input.size(1));
    return {output.to(input.scalar_type()).contiguous()};
}

} // namespace

OwnKernels layer_kernels()
{
    return {
        {"native_dropout", native_dropout, {""}, "p"},
        {"_fused_dropout", fused_dropout},
        {"native_dropout_backward", masked_scale},
        {"_masked_scale", masked_scale},
        {"_conv_depthwise2d", depthwise_convolution, {"", "out"}},
        {"conv_depthwise3d", depthwise_convolution},
    };
}

} // namespace bridge
