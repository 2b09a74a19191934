/* Matrix products that only CUDA has: those with a wider result, and those of scaled 8-bit floats,
 * alone or in groups. All are computed in float. */
#include "kernels.h"

namespace bridge
{

namespace
{

/* As in BLAS, the addend is not read if beta is 0. */
Tensor add_scaled(const Tensor &product, const Arguments &arguments)
{
    product.mul_(arguments["alpha"].toScalar());
    c10::Scalar beta = arguments["beta"].toScalar();
    return beta.equal(0) ? product : product.add_(arguments.tensor("self"), beta);
}

/* mm, bmm, addmm and baddbmm with an out_dtype. */
template <bool is_batched, bool has_addend> Values product_with_type(const Arguments &arguments)
{
    Tensor left = arguments.values[has_addend].toTensor();
    Tensor right = arguments.values[has_addend + 1].toTensor();
    ScalarType type = left.scalar_type(), out_type = arguments["out_dtype"].toScalarType();
    TORCH_CHECK(right.scalar_type() == type, "input dtypes must be the same");
    TORCH_CHECK(out_type == type || (out_type == c10::kFloat && c10::isReducedFloatingType(type)),
                "out_dtype must be the same as input dtype or fp32 for fp16/bf16 inputs");
    left = in_math_type(left), right = in_math_type(right);
    Tensor product = is_batched ? left.bmm(right) : left.mm(right);
    return {(has_addend ? add_scaled(product, arguments) : product).to(out_type)};
}

/* Scaled products. */

/* The values of at::blas::ScalingType whose scales have one layout in every operator. */
enum Recipe { TENSOR_WISE, ROW_WISE };

/* `side` is "a" or "b". The newer operators take a list of scales, with a recipe for each. */
Tensor scale_of(const Arguments &arguments, const std::string &side)
{
    const IValue &given = arguments["scale_" + side];
    if (given.isList() && (given.toListRef().size() != 1 ||
                           arguments["recipe_" + side].toIntVector().at(0) > ROW_WISE))
        refuse(arguments.schema.name() + " with scales for blocks");
    Tensor scale = (given.isList() ? given.toListRef()[0] : given).toTensor();
    if (scale.scalar_type() != c10::kFloat && c10::isFloat8Type(scale.scalar_type()))
        refuse(arguments.schema.name() + " with 8-bit scales");
    TORCH_CHECK(scale.scalar_type() == c10::kFloat, "Invalid scaling configuration: scales must be "
                                                    "float tensors");
    return scale;
}

void check_scaled_operands(const Tensor &left, const Tensor &right, const Arguments &arguments)
{
    constexpr int64_t size_step = 16;
    if (const IValue &dimensions = arguments["contraction_dim"];
        dimensions.isList() && !dimensions.toListRef().empty())
        refuse(arguments.schema.name() + " with contraction_dim");
    if (left.scalar_type() == ScalarType::Float4_e2m1fn_x2)
        refuse(arguments.schema.name() + " of 4-bit floats");
    TORCH_CHECK(c10::isFloat8Type(left.scalar_type()) && c10::isFloat8Type(right.scalar_type()),
                "Expected both matrices to be Float8, but got ", left.scalar_type(), " and ",
                right.scalar_type());
    TORCH_CHECK(left.scalar_type() != c10::kFloat8_e5m2 || right.scalar_type() != c10::kFloat8_e5m2,
                "Multiplication of two Float8_e5m2 matrices is not supported");
    TORCH_CHECK(right.size(-2) % size_step == 0 && right.size(-1) % size_step == 0, "mat2 shape (",
                right.size(-2), "x", right.size(-1), ") must be divisible by 16");
    TORCH_CHECK(left.stride(-1) == 1 && right.stride(-2) == 1,
                "Only multiplication of row-major and column-major matrices is supported by "
                "cuBLASLt");
}

/* A matrix in float, times a scale for all of it, for each row or column, or for each block. */
Tensor dequantized(const Tensor &matrix, Tensor scale)
{
    constexpr int64_t block = 128;
    if (scale.numel() == 1)
        return matrix.to(c10::kFloat).mul_(scale.reshape({}));
    TORCH_CHECK(scale.dim() == 2, "Invalid scaling configuration: a scale has one element or two "
                                  "dimensions");
    for (int64_t dimension : {0, 1}) {
        int64_t size = matrix.size(dimension), scales = scale.size(dimension);
        if (scales == 1 || scales == size)
            continue;
        TORCH_CHECK(scales == (size + block - 1) / block,
                    "Invalid scaling configuration: scales of "
                    "shape ",
                    scale.sizes(), " for a matrix of shape ", matrix.sizes());
        scale = scale.repeat_interleave(block, dimension).narrow(dimension, 0, size);
    }
    return matrix.to(c10::kFloat).mul_(scale);
}

Tensor scaled_product(const Tensor &left, const Tensor &right, const Arguments &arguments)
{
    constexpr unsigned first_with_float8 = 89;
    TORCH_CHECK(core->compute_capability() >= first_with_float8,
                "torch._scaled_mm is only supported on CUDA devices with compute capability >= 9.0 "
                "or 8.9 (accel-run: use --arch sm_90)");
    TORCH_CHECK(left.dim() == 2 && right.dim() == 2, "mat1 and mat2 must be matrices");
    check_scaled_operands(left, right, arguments);
    return dequantized(left, scale_of(arguments, "a"))
        .mm(dequantized(right, scale_of(arguments, "b")));
}

/* cuBLASLt saturates an 8-bit result, where PyTorch's conversion would give NaN. */
Tensor to_result_type(const Tensor &product, ScalarType type)
{
    constexpr double largest_e4m3 = 448, largest_e5m2 = 57344;
    if (!c10::isFloat8Type(type))
        return product.to(type);
    double largest = type == c10::kFloat8_e5m2 ? largest_e5m2 : largest_e4m3;
    return product.clamp(-largest, largest).to(type);
}

Values scaled_mm(const Arguments &arguments)
{
    Tensor left = arguments.tensor("self"), bias = arguments.tensor("bias");
    Tensor out = arguments.tensor("out"), result_scale = arguments.tensor("scale_result");
    ScalarType type = arguments["out_dtype"].toOptional<ScalarType>().value_or(
        (out.defined() ? out : left).scalar_type());
    Tensor product = scaled_product(left, arguments.tensor("mat2"), arguments);
    if (bias.defined()) {
        TORCH_CHECK(type != c10::kFloat, "Bias is not supported when out_dtype is set to Float32");
        product.add_(bias);
    }
    if (result_scale.defined() && c10::isFloat8Type(type))
        product.mul_(result_scale);
    return {to_result_type(product, type)};
}

template <bool is_in_place> Values scaled_addmm(const Arguments &arguments)
{
    Tensor addend = arguments.tensor("self");
    Tensor sum = add_scaled(
        scaled_product(arguments.tensor("mat1"), arguments.tensor("mat2"), arguments), arguments);
    return {is_in_place ? addend.copy_(sum) : sum.to(addend.scalar_type())};
}

/* An operand of three dimensions has a matrix for each group. One of two is cut at the offsets:
 * along the product's rows or columns, or along the sum if both operands are cut. There is a scale
 * for each row on the left and each column on the right, in each group. */
Values scaled_grouped_mm(const Arguments &arguments)
{
    Tensor left = arguments.tensor("self"), right = arguments.tensor("mat2");
    Tensor ends = arguments.tensor("offs");
    unsigned major = core->compute_capability() / 10;
    TORCH_CHECK(major == 9 || major == 10,
                "torch._scaled_grouped_mm is only supported on CUDA "
                "devices with compute capability 9.0 or 10.0 (accel-run: use --arch sm_90)");
    check_scaled_operands(left, right, arguments);
    bool cuts_left = left.dim() == 2, cuts_right = right.dim() == 2;
    TORCH_CHECK(ends.defined() == (cuts_left || cuts_right),
                "Have to provide offsets if there is a 2d matrix, and only then");
    TORCH_CHECK(!arguments.tensor("bias").defined(), "Bias not supported yet");
    ScalarType type = arguments["out_dtype"].toOptional<ScalarType>().value_or(c10::kBFloat16);
    TORCH_CHECK(type == c10::kBFloat16, "Only bf16 high precision output types are supported");

    int64_t groups = (ends.defined() ? ends : left).size(0);
    int64_t rows = left.size(-2), columns = right.size(-1);
    Tensor row_scales = scale_of(arguments, "a"), column_scales = scale_of(arguments, "b");
    left = left.to(c10::kFloat), right = right.to(c10::kFloat);
    Tensor result = cuts_left == cuts_right ? left.new_zeros({groups, rows, columns})
                                            : left.new_zeros({rows, columns});
    for (int64_t group = 0, start = 0; group < groups; group++) {
        int64_t end = ends.defined() ? ends[group].item().toLong() : 0;
        auto cut = [&](const Tensor &tensor, int64_t along) {
            return tensor.slice(along, start, end);
        };
        auto own = [&](const Tensor &scales) { return scales.reshape({groups, -1})[group]; };
        auto multiply = [](const Tensor &to, const Tensor &a, const Tensor &a_scales,
                           const Tensor &b, const Tensor &b_scales) {
            to.copy_(a.mm(b).mul_(a_scales.unsqueeze(1)).mul_(b_scales));
        };
        if (cuts_left && cuts_right)
            multiply(result[group], cut(left, 1), own(row_scales), cut(right, 0),
                     own(column_scales));
        else if (cuts_left)
            multiply(cut(result, 0), cut(left, 0), cut(row_scales, 0), right[group],
                     own(column_scales));
        else if (cuts_right)
            multiply(cut(result, 1), left[group], own(row_scales), cut(right, 1),
                     cut(column_scales, 0));
        else
            multiply(result[group], left[group], own(row_scales), right[group], own(column_scales));
        start = end;
    }
    return {result.to(type)};
}

} // namespace

OwnKernels product_kernels()
{
    return {
        {"mm", product_with_type<false, false>, {"dtype", "dtype_out"}},
        {"bmm", product_with_type<true, false>, {"dtype", "dtype_out"}},
        {"addmm", product_with_type<false, true>, {"dtype", "dtype_out"}},
        {"baddbmm", product_with_type<true, true>, {"dtype", "dtype_out"}},
        {"_scaled_mm", scaled_mm, {"", "out"}},
        {"_scaled_mm_v2", scaled_mm, {"", "out"}},
        {"_scaled_addmm", scaled_addmm<false>, {"", "out"}},
        {"_scaled_addmm_", scaled_addmm<true>},
        {"_scaled_grouped_mm", scaled_grouped_mm},
        {"_scaled_grouped_mm_v2", scaled_grouped_mm, {"", "out"}},
    };
}

} // namespace bridge
