/* Operators whose CPU kernels give their results other shapes or strides than CUDA's do. Code from
 * torch.compile checks those against what PyTorch's meta kernels say of CUDA. */
#include <ATen/ops/_embedding_bag.h>
#include <ATen/ops/_linalg_svd.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/searchsorted.h>

#include "kernels.h"

namespace bridge
{

namespace
{

/* cuSOLVER gives V by columns, and so its conjugate transpose by rows. The argument `driver` only
 * chooses one of cuSOLVER's algorithms. */
Values singular_value_decomposition(const Arguments &arguments)
{
    auto [u, s, vh] = at::_linalg_svd(arguments.tensor("A"), arguments.flag("full_matrices"),
                                      arguments.flag("compute_uv"));
    return {u, s, vh.contiguous()};
}

/* The CPU leaves out the bag of each index where its own backward pass needs none. */
Values embedding_bag(const Arguments &arguments)
{
    constexpr int64_t maximum_mode = 2;
    Tensor indices = arguments.tensor("indices"), offsets = arguments.tensor("offsets");
    int64_t mode = arguments["mode"].toInt();
    auto [output, bag_of_index, bag_sizes, largest_indices] = at::_embedding_bag(
        arguments.tensor("weight"), indices, offsets, arguments.flag("scale_grad_by_freq"), mode,
        arguments.flag("sparse"), if_defined(arguments.tensor("per_sample_weights")),
        arguments.flag("include_last_offset"), arguments["padding_idx"].toInt());

    if (!bag_of_index.numel())
        bag_of_index =
            at::searchsorted(offsets.narrow(0, 0, output.size(0)).contiguous(),
                             at::arange(indices.size(0)), /*out_int32=*/false, /*right=*/true)
                .sub_(1)
                .to(bag_sizes.scalar_type());
    Tensor size_at_each_offset = bag_sizes.new_zeros(offsets.sizes());
    size_at_each_offset.narrow(0, 0, bag_sizes.size(0)).copy_(bag_sizes);
    return {output, bag_of_index, size_at_each_offset,
            mode == maximum_mode ? largest_indices : largest_indices.new_empty({0})};
}

} // namespace

OwnKernels result_layout_kernels()
{
    return {
        {"_linalg_svd", singular_value_decomposition, {"", "U"}},
        {"_embedding_bag", embedding_bag},
        {"_embedding_bag_forward_only", embedding_bag},
    };
}

} // namespace bridge
