/* The steps of nn.SyncBatchNorm, between which the ranks exchange statistics; cuDNN's batch
 * normalization; and the gradients of nn.RMSNorm. */
#include <ATen/ops/empty_like.h>
#include <ATen/ops/native_batch_norm.h>
#include <ATen/ops/native_batch_norm_backward.h>
#include <ATen/ops/var_mean.h>

#include "kernels.h"

namespace bridge
{

namespace
{

/* Batch normalization reduces over all dimensions but the channels, which are the second. */
std::vector<int64_t> all_but_channels(const Tensor &input)
{
    std::vector<int64_t> dimensions = {0};
    for (int64_t i = 2; i < input.dim(); i++)
        dimensions.push_back(i);
    return dimensions;
}

/* A value for each channel, shaped to broadcast against the input. */
Tensor per_channel(const Tensor &values, const Tensor &input)
{
    std::vector<int64_t> sizes(input.dim(), 1);
    sizes[1] = input.size(1);
    return in_math_type(values).reshape(sizes);
}

Tensor centered_input(const Arguments &arguments)
{
    Tensor input = arguments.tensor("input");
    return in_math_type(input).sub(per_channel(arguments.tensor("mean"), input));
}

/* What the centered input is multiplied by. */
Tensor channel_gain(const Arguments &arguments)
{
    Tensor gain = arguments.tensor("invstd"), weight = arguments.tensor("weight");
    return per_channel(weight.defined() ? gain.mul(weight) : gain, arguments.tensor("input"));
}

Tensor inverse_deviation(const Tensor &variance, const Arguments &arguments)
{
    return variance.add(arguments["eps"].toDouble()).rsqrt_();
}

Values batch_norm_stats(const Arguments &arguments)
{
    Tensor input = in_math_type(arguments.tensor("input"));
    auto [variance, mean] = at::var_mean(input, all_but_channels(input), /*unbiased=*/false);
    return {mean, inverse_deviation(variance, arguments)};
}

/* Combines a row of statistics from each rank, and updates the running ones. */
Values batch_norm_gather_stats(const Arguments &arguments)
{
    Tensor means = arguments.tensor("mean"), counts = arguments.tensor("counts");
    counts = counts.defined() ? counts.to(means.scalar_type()).reshape({-1, 1})
                              : means.new_full({means.size(0), 1}, arguments["count"].toInt());
    Tensor total = counts.sum(), mean = means.mul(counts).sum(0).div_(total);
    Tensor variances = arguments.tensor("invstd").pow(-2).sub_(arguments["eps"].toDouble());
    Tensor squares =
        variances.add_(means.sub(mean).square_()).mul_(counts).masked_fill_(counts.eq(0), 0).sum(0);

    double momentum = arguments["momentum"].toDouble();
    auto update = [&](const Tensor &running, const Tensor &current) {
        if (running.defined())
            running.copy_(in_math_type(running).mul(1 - momentum).add_(current, momentum));
    };
    update(arguments.tensor("running_mean"), mean);
    update(arguments.tensor("running_var"), squares.div(total.sub(1)));
    return {mean, inverse_deviation(squares.div(total), arguments)};
}

Values batch_norm_elemt(const Arguments &arguments)
{
    Tensor input = arguments.tensor("input"), bias = arguments.tensor("bias");
    Tensor output = centered_input(arguments).mul_(channel_gain(arguments));
    if (bias.defined())
        output.add_(per_channel(bias, input));
    return {output.to(input.scalar_type())};
}

Values batch_norm_backward_reduce(const Arguments &arguments)
{
    Tensor gradient = in_math_type(arguments.tensor("grad_out"));
    Tensor sum = gradient.sum(all_but_channels(gradient));
    Tensor centered_sum = gradient.mul(centered_input(arguments)).sum(all_but_channels(gradient));
    Tensor weight = arguments.tensor("weight");
    ScalarType type = (weight.defined() ? weight : sum).scalar_type();
    bool for_input = arguments.flag("input_g");
    return {for_input ? sum : Tensor(), for_input ? centered_sum : Tensor(),
            arguments.flag("weight_g") ? centered_sum.mul(arguments.tensor("invstd")).to(type)
                                       : Tensor(),
            arguments.flag("bias_g") ? sum.clone().to(type) : Tensor()};
}

Values batch_norm_backward_elemt(const Arguments &arguments)
{
    Tensor input = arguments.tensor("input"), total = arguments.tensor("count").sum();
    Tensor mean_gradient = arguments.tensor("sum_dy").div(total);
    Tensor slope =
        arguments.tensor("sum_dy_xmu").div(total).mul_(arguments.tensor("invstd").square());
    Tensor gradient = in_math_type(arguments.tensor("grad_out"))
                          .sub(per_channel(mean_gradient, input))
                          .sub_(centered_input(arguments).mul_(per_channel(slope, input)));
    return {at::empty_like(input).copy_(gradient.mul_(channel_gain(arguments)))};
}

/* accel-run's cuDNN has these two, but its threads would compete with PyTorch's, which spin between
 * operators. The last result is cuDNN's reserve space. */
Values cudnn_batch_norm(const Arguments &arguments)
{
    auto optional = [&](const char *name) { return if_defined(arguments.tensor(name)); };
    auto [output, mean, inverse_deviation] = at::native_batch_norm(
        arguments.tensor("input"), optional("weight"), optional("bias"), optional("running_mean"),
        optional("running_var"), arguments.flag("training"),
        arguments["exponential_average_factor"].toDouble(), arguments["epsilon"].toDouble());
    return {output, mean, inverse_deviation, output.new_empty({0}, c10::kByte)};
}

Values cudnn_batch_norm_backward(const Arguments &arguments)
{
    auto [of_input, of_weight, of_bias] = at::native_batch_norm_backward(
        arguments.tensor("grad_output"), arguments.tensor("input"), arguments.tensor("weight"),
        std::nullopt, std::nullopt, arguments.tensor("save_mean"), arguments.tensor("save_var"),
        /*train=*/true, arguments["epsilon"].toDouble(), {true, true, true});
    return {of_input, of_weight, of_bias};
}

Values rms_norm_backward(const Arguments &arguments)
{
    Tensor input = arguments.tensor("input"), weight = arguments.tensor("weight");
    std::vector<int64_t> shape = arguments["normalized_shape"].toIntVector(), dimensions;
    for (size_t i = input.dim() - shape.size(); i < static_cast<size_t>(input.dim()); i++)
        dimensions.push_back(i);

    Tensor inverse_rms = arguments.tensor("rstd");
    Tensor normalized = in_math_type(input).mul(inverse_rms);
    Tensor gradient = in_math_type(arguments.tensor("grad_out"));
    Tensor of_normalized = weight.defined() ? gradient.mul(weight) : gradient;
    Tensor along_input = normalized.mul(of_normalized.mul(normalized).mean(dimensions, true));
    Tensor of_input = of_normalized.sub(along_input).mul_(inverse_rms);
    c10::List<bool> wanted = arguments["output_mask"].toBoolList();
    return {wanted.get(0) ? of_input.to(input.scalar_type()).contiguous() : Tensor(),
            wanted.get(1) && weight.defined()
                ? gradient.mul(normalized).sum_to_size(shape).to(weight.scalar_type())
                : Tensor()};
}

} // namespace

OwnKernels normalization_kernels()
{
    return {
        {"batch_norm_stats", batch_norm_stats},
        {"batch_norm_gather_stats", batch_norm_gather_stats},
        {"batch_norm_gather_stats_with_counts", batch_norm_gather_stats},
        {"batch_norm_elemt", batch_norm_elemt, {"", "out"}},
        {"batch_norm_backward_reduce", batch_norm_backward_reduce},
        {"batch_norm_backward_elemt", batch_norm_backward_elemt},
        {"cudnn_batch_norm", cudnn_batch_norm, {"", "out"}},
        {"cudnn_batch_norm_backward", cudnn_batch_norm_backward},
        {"_fused_rms_norm_backward", rms_norm_backward},
    };
}

} // namespace bridge
