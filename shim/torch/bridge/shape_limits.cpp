/* One function for each limit that a CUDA kernel has and the CPU's lacks. */
#include "shape_limits.h"

#include <ATen/TensorIterator.h>
#include <strings.h>
#include <torch/version.h>

#include <bit>

namespace bridge
{

namespace
{

constexpr bool IS_OLDER_RELEASE = TORCH_VERSION_MINOR <= 9;

/* For a kernel that gives a count to the second or third dimension of its grid. */
void check_grid(int64_t count, const char *what)
{
    constexpr int64_t most_blocks = 65535;
    constexpr int32_t invalid_configuration = 9; /* CUDA's status */
    if (count > most_blocks)
        throw c10::AcceleratorError({__func__, __FILE__, __LINE__}, invalid_configuration,
                                    c10::str("CUDA error: invalid configuration argument: ", count,
                                             " ", what, " are more than a grid's ", most_blocks));
}

/* For an input of an optional batch, channels, and `rank` more dimensions. */
template <int64_t rank> void check_grid_of_planes(const Arguments &arguments)
{
    Tensor input = arguments.tensor("self");
    for (int64_t i = 0; i < input.dim() - rank; i++)
        check_grid(input.size(i), "samples or channels");
}

/* Numbers of dimensions. */

constexpr int64_t MOST_DIMENSIONS = 25;

void check_dimension_count(int64_t count)
{
    TORCH_CHECK(count <= MOST_DIMENSIONS, "tensor has too many (>", MOST_DIMENSIONS, ") dims");
}

void check_dimensions(const Arguments &arguments)
{
    if (Tensor input = arguments.tensor("self"); is_plain(input))
        check_dimension_count(input.dim());
}

void check_top_k(const Arguments &arguments)
{
    check_dimension_count(arguments.tensor("self").dim() + 1);
}

/* An elementwise kernel first merges the dimensions that are adjacent in all its operands. */
void check_merged_dimensions(const Arguments &arguments)
{
    if (std::ranges::none_of(arguments.values, [](const IValue &value) {
            return value.isTensor() && value.toTensor().defined() &&
                   value.toTensor().dim() > MOST_DIMENSIONS && is_plain(value.toTensor());
        }))
        return;
    at::TensorIteratorConfig operands;
    operands.check_all_same_dtype(false).check_all_same_device(false);
    for (size_t i = 0; i < arguments.values.size() && !arguments.schema.arguments()[i].is_out();
         i++)
        visit_tensors(arguments.values[i],
                      [&](const Tensor &tensor) { operands.add_owned_const_input(tensor); });
    check_dimension_count(operands.build().ndim());
}

/* Attention. scaled_dot_product_attention() avoids only some of these limits by its choice. */

/* The dimension of the heads: the operators behind that function have it before the positions. */
int64_t heads_dimension(const Arguments &arguments)
{
    return arguments.schema.name().starts_with("aten::_scaled_dot_product") ? -3 : -2;
}

void check_adjacent_features(const Arguments &arguments)
{
    for (const char *name : {"query", "key", "value"})
        TORCH_CHECK(arguments.tensor(name).stride(-1) == 1, name,
                    ": last dimension must be contiguous");
}

void check_flash_attention(const Arguments &arguments)
{
    Tensor query = arguments.tensor("query"), key = arguments.tensor("key");
    int64_t heads = heads_dimension(arguments);
    check_adjacent_features(arguments);
    TORCH_CHECK(arguments.tensor("value").size(-1) == query.size(-1),
                "FlashAttention needs values with the head dimension of the queries");
    TORCH_CHECK(key.size(heads) && query.size(heads) % key.size(heads) == 0,
                "Number of heads in key/value must divide number of heads in query");
    check_grid(query.size(heads), "heads");
    if (query.dim() == 4)
        check_grid(query.size(0), "sequences");
}

/* From sm_80 on, the efficient kernel loads 16 bytes at a time. */
void check_rows_are_aligned(const Tensor &tensor, int64_t first_dimension, const char *name)
{
    int64_t step = core->compute_capability() >= 80 ? 16 / tensor.itemsize() : 1;
    bool is_aligned = tensor.storage_offset() % step == 0;
    for (int64_t i = first_dimension; i < tensor.dim() - 1; i++)
        is_aligned &= tensor.size(i) <= 1 || tensor.stride(i) % step == 0;
    TORCH_CHECK(is_aligned, name, " is not correctly aligned: its offset ", tensor.storage_offset(),
                " and its strides ", tensor.strides(), " must be multiples of ", step);
}

void check_efficient_attention(const Arguments &arguments)
{
    Tensor query = arguments.tensor("query");
    check_adjacent_features(arguments);
    check_rows_are_aligned(query, 1, "query");
    check_rows_are_aligned(arguments.tensor("key"), 1, "key");
    for (const char *name : {"attn_bias", "bias"}) {
        Tensor bias = arguments.tensor(name);
        if (!bias.defined())
            continue;
        TORCH_CHECK(bias.dtype() == query.dtype(),
                    "invalid dtype for bias - should match query's dtype");
        TORCH_CHECK(bias.size(-1) <= 1 || bias.stride(-1) == 1,
                    "attn_bias: last dimension must be contiguous");
        check_rows_are_aligned(bias, 0, "attn_bias");
    }
    if (!IS_OLDER_RELEASE)
        return;
    check_grid(query.size(heads_dimension(arguments)), "heads");
    TORCH_CHECK(query.size(0) <= 65535 || arguments["dropout_p"].toDouble() == 0,
                "Efficient attention has no dropout for more than 65535 sequences");
}

void check_cudnn_attention(const Arguments &arguments)
{
    check_adjacent_features(arguments);
    for (const char *name : {"query", "value"})
        TORCH_CHECK(arguments.tensor(name).size(-1) % 8 == 0,
                    "cuDNN's attention needs head dimensions that are multiples of 8");
}

void check_cudnn_attention_backward(const Arguments &arguments)
{
    int64_t most = IS_OLDER_RELEASE || core->compute_capability() >= 90 ? 256 : 128;
    for (const char *name : {"query", "value"})
        TORCH_CHECK(arguments.tensor(name).size(-1) <= most,
                    "the backward pass of cuDNN's attention needs head dimensions of up to ", most);
}

/* Others. */

/* A block of 32 threads keeps its weights and its partial sums in shared memory. */
template <int filter_radius> void check_antialiasing(const Arguments &arguments)
{
    constexpr int64_t threads = 32, shared_bytes = 48 << 10;
    Tensor input = arguments.tensor("self");
    std::vector<int64_t> output_sizes = arguments["output_size"].toIntVector();
    if (input.dim() != 4 || output_sizes.size() != 2 || !input.numel())
        return;
    auto weight_count = [&](int axis, const char *given_scale) {
        float from = input.size(2 + axis), to = output_sizes[axis];
        double given = arguments[given_scale].toOptional<double>().value_or(0);
        float scale = arguments.flag("align_corners") ? (to > 1 ? (from - 1) / (to - 1) : 0)
                      : given > 0                     ? 1 / given
                                                      : from / std::max(to, 1.0f);
        return 2 * static_cast<int64_t>(std::ceil(filter_radius * std::max(scale, 1.0f))) + 1;
    };
    int64_t count =
        weight_count(0, "scales_h") * (threads + 1) + weight_count(1, "scales_w") * threads;
    TORCH_CHECK(
        count * input.itemsize() <= shared_bytes,
        "Too much shared memory required for antialiasing on CUDA; reduce the scale factor");
}

void check_least_squares(const Arguments &arguments)
{
    const IValue &driver = arguments["driver"];
    TORCH_CHECK(driver.isNone() || !strcasecmp(driver.toStringRef().c_str(), "gels"),
                "torch.linalg.lstsq: on CUDA the driver can only be gels");
}

void check_integer_product(const Arguments &arguments)
{
    Tensor a = arguments.tensor("self"), b = arguments.tensor("mat2");
    auto is_aligned = [](int64_t size) { return size > 0 && size % 8 == 0; };
    TORCH_CHECK(a.size(0) > 16 && is_aligned(a.size(1)) && is_aligned(b.size(1)),
                "_int_mm: on CUDA there must be more than 16 rows, and the other sizes must be "
                "multiples of 8");
}

void check_fft(const Arguments &arguments)
{
    Tensor input = arguments.tensor("self");
    if (!c10::isReducedFloatingType(c10::toRealValueType(input.scalar_type())))
        return;
    std::vector<int64_t> sizes;
    for (int64_t dimension : arguments["dim"].toIntVector())
        sizes.push_back(input.size(dimension));
    if (!sizes.empty())
        sizes.back() = arguments.integer("last_dim_size", sizes.back());
    TORCH_CHECK(std::ranges::all_of(sizes, std::has_single_bit<uint64_t>),
                "cuFFT only supports dimensions whose sizes are powers of two in half precision, "
                "but the signal's are ",
                c10::IntArrayRef(sizes));
}

} // namespace

CheckLimits limits_of(std::string_view base_name, bool is_pointwise)
{
    static constexpr std::pair<std::string_view, CheckLimits> checks[] = {
        {"fractional_max_pool2d", check_grid_of_planes<2>},
        {"fractional_max_pool3d", check_grid_of_planes<3>},
        {"reflection_pad1d", IS_OLDER_RELEASE ? check_grid_of_planes<1> : nullptr},
        {"index_add", check_dimensions},
        {"index_select", check_dimensions},
        {"nonzero", check_dimensions},
        {"topk", check_top_k},
        {"copy", check_merged_dimensions},
        {"_scaled_dot_product_flash_attention", check_flash_attention},
        {"_flash_attention_forward", check_flash_attention},
        {"_scaled_dot_product_efficient_attention", check_efficient_attention},
        {"_efficient_attention_forward", check_efficient_attention},
        {"_scaled_dot_product_cudnn_attention", check_cudnn_attention},
        {"_cudnn_attention_forward", check_cudnn_attention},
        {"_scaled_dot_product_cudnn_attention_backward", check_cudnn_attention_backward},
        {"_cudnn_attention_backward", check_cudnn_attention_backward},
        {"_upsample_bilinear2d_aa", check_antialiasing<1>},
        {"_upsample_bicubic2d_aa", check_antialiasing<2>},
        {"linalg_lstsq", check_least_squares},
        {"_int_mm", check_integer_product},
        {"_fft_c2c", check_fft},
        {"_fft_c2r", check_fft},
        {"_fft_r2c", check_fft},
    };
    for (auto [name, check] : checks)
        if (name == base_name)
            return check;
    return is_pointwise ? check_merged_dimensions : nullptr;
}

} // namespace bridge
