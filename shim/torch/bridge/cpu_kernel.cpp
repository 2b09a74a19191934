/* Calls the kernel that stands in for a CUDA one, and widens the half-precision types to float
 * where the CPU lacks them, or would compute in them while CUDA computes in float. */
#include "cpu_kernel.h"

#include <ATen/native/TypeProperties.h>
#include <c10/core/impl/LocalDispatchKeySet.h>
#include <torch/version.h>

#include "allocator.h"

namespace bridge
{

namespace
{

/* Autograd and autocast have already seen the call, and must not see the kernel's own calls. */
c10::impl::ExcludeDispatchKeyGuard below_autograd()
{
    return {c10::autograd_dispatch_keyset_with_ADInplaceOrView | c10::autocast_dispatch_keyset};
}

c10::DispatchKeySet cpu_keys(const Values &arguments)
{
    constexpr c10::DispatchKeySet layouts(
        {c10::DispatchKey::Sparse, c10::DispatchKey::SparseCsr, c10::DispatchKey::NestedTensor});
    c10::DispatchKeySet keys(c10::DispatchKey::CPU);
    for (const IValue &argument : arguments)
        visit_tensors(argument, [&](const Tensor &tensor) {
            if (!is_plain(tensor))
                keys = keys | (tensor.key_set() & layouts);
        });
    return keys;
}

/* An out= argument that has to be resized takes the result's strides too. */
void store(const Tensor &out, const Tensor &result)
{
    if (out.sizes() != result.sizes()) {
        out.resize_(result.sizes());
        if (result.is_non_overlapping_and_dense())
            out.as_strided_(result.sizes(), result.strides());
    }
    out.copy_(result);
}

Values run_own_kernel(const Operator &op, const Values &arguments,
                      const std::optional<at::Generator> &generator)
{
    Values results = op.own_kernel->run({op.schema(), arguments, generator});
    auto result = results.begin();
    for (size_t i = 0; i < arguments.size(); i++) {
        if (!op.parameters[i].is_out)
            continue;
        const Tensor &out = arguments[i].toTensor();
        TORCH_CHECK(out.dtype() == result->toTensor().dtype(), "Expected out tensor to have dtype ",
                    result->toTensor().dtype(), ", but got ", out.dtype(), " instead");
        store(out, result->toTensor());
        *result++ = out;
    }
    return results;
}

Values run_pytorch_kernel(const Operator &op, Values stack)
{
    op.handle.redispatchBoxed(cpu_keys(stack), &stack);
    return stack;
}

/* Widening. */

ScalarType widened(ScalarType type)
{
    if (type == c10::kHalf || type == c10::kBFloat16)
        return c10::kFloat;
    return type == c10::kComplexHalf ? c10::kComplexFloat : type;
}

struct NarrowTypes {
    std::optional<ScalarType> first; /* among the tensors, the first type that widened() changes */
    bool is_only_type = true; /* whether all the floating-point operands have its precision */
};

/* A normalisation saves its statistics in float, whatever the type of its operands. */
bool is_saved_statistic(const Operator &op, size_t index)
{
    const std::string &name = op.schema().arguments()[index].name();
    return name == "mean" || name == "rstd";
}

NarrowTypes find_narrow_types(const Operator &op, const Values &arguments)
{
    NarrowTypes found;
    for (size_t i = 0; i < arguments.size(); i++)
        visit_tensors(arguments[i], [&](const Tensor &tensor) {
            ScalarType type = tensor.scalar_type();
            if (c10::isIntegralType(type, /*includeBool=*/true) ||
                (type == c10::kFloat && found.first && is_saved_statistic(op, i)))
                return;
            if (widened(type) == type)
                found.is_only_type = false;
            else if (!found.first)
                found.first = type;
            else if (c10::toRealValueType(type) != c10::toRealValueType(*found.first))
                found.is_only_type = false;
        });
    return found;
}

Tensor narrowed(const Tensor &result, ScalarType narrow_type)
{
    ScalarType real = c10::toRealValueType(narrow_type);
    if (result.scalar_type() == c10::kFloat)
        return result.to(real);
    if (result.scalar_type() == c10::kComplexFloat && real == c10::kHalf)
        return result.to(c10::kComplexHalf);
    return result;
}

/* Whether a result stays in float because an input of full precision promotes it. */
bool has_wide_input(const Operator &op, const Values &arguments)
{
    bool found = false;
    for (const IValue &argument : arguments)
        visit_tensors(argument, [&](const Tensor &tensor) {
            ScalarType type = c10::toRealValueType(tensor.scalar_type());
            found |= tensor.dim() && (type == c10::kFloat || type == c10::kDouble);
        });
    return op.is_pointwise && found;
}

/* CUDA keeps the host's scalars of arithmetic in float. The CPU does so only for the second operand
 * of a product, and rounds the others to the tensor's type, in which they may overflow. */
bool has_scalar_to_keep_wide(const Operator &op, const Values &arguments)
{
    std::optional<ScalarType> type = narrow_arithmetic_type(op, arguments);
    if (!type)
        return false;
    auto would_be_rounded = [&](const Tensor &operand) {
        return !operand.dim() && operand.scalar_type() != *type &&
               operand.to(*type).item().toDouble() != operand.item().toDouble();
    };
    if (would_be_rounded(arguments[0].toTensor()))
        return !op.parameters[0].is_written;
    return op.arithmetic == Arithmetic::sum &&
           (would_be_rounded(arguments[1].toTensor()) || !arguments[2].toScalar().equal(1));
}

/* index_put_ adds only if it is asked to, and otherwise touches too little to be worth copying. */
bool only_stores(const Operator &op, const Values &arguments)
{
    const IValue &accumulates = Arguments{op.schema(), arguments}["accumulate"];
    return accumulates.isBool() && !accumulates.toBool();
}

Values run_widened(const Operator &op, const Values &arguments, ScalarType narrow_type)
{
    std::vector<std::pair<Tensor, Tensor>> written; /* each tensor with its wide copy */
    Values wide_arguments;
    /* A GPU needs no wide copies, so they must not count against its memory. */
    std::optional<AllocateOnHost> on_host(std::in_place);
    for (size_t i = 0; i < arguments.size(); i++) {
        if (i == op.dtype_index && !arguments[i].isNone()) {
            wide_arguments.emplace_back(widened(arguments[i].toScalarType()));
            continue;
        }
        wide_arguments.push_back(map_tensors(arguments[i], [&](const Tensor &tensor) {
            Tensor wide = tensor.to(widened(tensor.scalar_type()));
            if (op.parameters[i].is_written)
                written.emplace_back(tensor, wide);
            return wide;
        }));
    }

    Values results = run_pytorch_kernel(op, std::move(wide_arguments));
    on_host.reset();
    for (const auto &[tensor, wide] : written)
        if (!tensor.is_same(wide))
            store(tensor, wide);
    if (op.dtype_index && !arguments[*op.dtype_index].isNone())
        narrow_type = arguments[*op.dtype_index].toScalarType();
    bool stays_wide = widened(narrow_type) == narrow_type || has_wide_input(op, arguments);
    for (IValue &result : results)
        result = map_tensors(result, [&](const Tensor &wide_result) {
            for (const auto &[tensor, wide] : written)
                if (wide.is_same(wide_result))
                    return tensor;
            return stays_wide ? wide_result : narrowed(wide_result, narrow_type);
        });
    return results;
}

/* Dividing integers by zero gives some value on a GPU, which programs then mask, but raises on the
 * CPU. So those elements are divided by one. */
void avoid_zero_divisors(const Operator &op, Values &arguments)
{
    auto is_integer = [](const IValue &value) {
        return value.isTensor() ? c10::isIntegralType(value.toTensor().scalar_type(), true)
                                : value.isInt() || value.isBool();
    };
    if (!is_integer(arguments[0]) || !arguments[1].isTensor() || !is_integer(arguments[1]) ||
        (op.base_name == "div" && Arguments{op.schema(), arguments}["rounding_mode"].isNone()))
        return;
    const Tensor &divisor = arguments[1].toTensor();
    AllocateOnHost on_host;
    if (is_plain(divisor) && !divisor.unsafeGetTensorImpl()->is_wrapped_number() &&
        !divisor.all().item<bool>())
        arguments[1] = divisor.masked_fill(divisor.logical_not(), 1);
}

} // namespace

std::optional<ScalarType> narrow_arithmetic_type(const Operator &op, const Values &arguments)
{
    if (op.arithmetic == Arithmetic::none)
        return std::nullopt;
    const Tensor &left = arguments[0].toTensor(), &right = arguments[1].toTensor();
    if (!c10::isReducedFloatingType(left.scalar_type()) &&
        !c10::isReducedFloatingType(right.scalar_type()))
        return std::nullopt;
    ScalarType type = at::native::result_type(at::TensorList{left, right});
    return c10::isReducedFloatingType(type) ? std::optional(type) : std::nullopt;
}

bool is_better_in_float(std::string_view base_name)
{
    static constexpr std::string_view names[] = {
        /* Up to 40 times as slow in half precision, on processors without instructions for it. */
        "mm", "addmm", "_addmm_activation", "bmm", "baddbmm", "addbmm", "addmv", "_convolution",
        "convolution_backward",
        /* The CPU rejects half precision with an error that does not say "not implemented". */
        "_fft_c2c", "_fft_c2r", "_fft_r2c",
        /* The CPU adds up in half precision, so that a long sum stops growing or overflows. */
        "embedding_dense_backward", "_embedding_bag_backward", "_embedding_bag_dense_backward",
        "native_layer_norm_backward", "native_group_norm_backward", "binary_cross_entropy",
        "_index_put_impl", "col2im", "prod",
        /* The CPU rounds a factor to half precision, such as an optimizer's step size. */
        "addcdiv", "_foreach_add", "_foreach_sub", "_foreach_addcdiv"};
    bool sums =
        base_name.find("_loss") != base_name.npos || base_name.find("avg_pool") != base_name.npos;
    constexpr bool has_half_sampled_product = TORCH_VERSION_MINOR >= 16; /* on CUDA */
    return sums || std::ranges::count(names, base_name) ||
           (has_half_sampled_product && base_name == "sparse_sampled_addmm");
}

Values run_cpu_kernel(const Operator &op, Values arguments, std::optional<at::Generator> generator)
{
    auto guard = below_autograd();
    const OwnKernel *own = op.own_kernel;
    if (own && (!own->is_needed || own->is_needed({op.schema(), arguments})))
        return run_own_kernel(op, arguments, generator);
    if (op.generator_index)
        arguments[*op.generator_index] = std::move(generator);

    if (op.divides)
        avoid_zero_divisors(op, arguments);

    NarrowTypes narrow = find_narrow_types(op, arguments);
    if (!narrow.first)
        return run_pytorch_kernel(op, std::move(arguments));
    if ((op.always_widens && narrow.is_only_type && !only_stores(op, arguments)) ||
        has_scalar_to_keep_wide(op, arguments))
        return run_widened(op, arguments, *narrow.first);
    try {
        return run_pytorch_kernel(op, arguments);
    } catch (const c10::NotImplementedError &) {
        return run_widened(op, arguments, *narrow.first);
    }
}

Values run_meta_kernel(const Operator &op, Values arguments)
{
    auto guard = below_autograd();
    if (op.generator_index)
        arguments[*op.generator_index] = IValue();
    op.handle.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::Meta), &arguments);
    return arguments;
}

} // namespace bridge
