/* Applies the tables of tables.h to a call, and throws the exception that CUDA's kernel would. */
#include "refusals.h"

#include <ATen/Context.h>
#include <ATen/core/op_registration/adaption.h>

namespace bridge
{

namespace
{

constexpr std::string_view ON_CPU = "cpu:";

std::optional<c10::Device> first_cuda_device(const Values &arguments)
{
    std::optional<c10::Device> device;
    for (const IValue &argument : arguments) {
        if (argument.isDevice() && argument.toDevice().is_cuda())
            return argument.toDevice();
        visit_tensors(argument, [&](const Tensor &tensor) {
            if (!device && tensor.is_cuda())
                device = tensor.device();
        });
        if (device)
            break;
    }
    return device;
}

/* Where PyTorch generates no check, its kernels take a CPU tensor of no dimensions as a scalar. The
 * generated check leaves out keyword-only inputs. */
bool host_tensor_is_allowed(const Operator &op, size_t index, const Tensor &tensor)
{
    const Operator::Parameter &parameter = op.parameters[index];
    bool is_checked = op.needs_one_device && !op.schema().arguments()[index].kwarg_only();
    return parameter.may_be_on_host || (!is_checked && !parameter.is_written && tensor.dim() == 0);
}

/* As in PyTorch's promotion, a scalar changes the type only if it is of a higher category. */
ScalarType promote(ScalarType type, ScalarType other, bool is_scalar)
{
    if (type == ScalarType::Undefined || !c10::canCast(other, type))
        return other;
    return is_scalar || !c10::canCast(type, other) ? type : c10::promoteTypes(type, other);
}

/* An operator computes in the type that its dtype argument names. Without one, a pointwise operator
 * computes in the promoted type of its operands, and any other in the type of its first tensor. */
ScalarType computing_type(const Operator &op, const Values &arguments)
{
    if (op.dtype_index && !arguments[*op.dtype_index].isNone())
        return arguments[*op.dtype_index].toScalarType();
    ScalarType type = ScalarType::Undefined;
    for (size_t i = 0; i < arguments.size(); i++) {
        const c10::Argument &parameter = op.schema().arguments()[i];
        if (type != ScalarType::Undefined && (!op.is_pointwise || parameter.kwarg_only()))
            break;
        if (op.is_pointwise && arguments[i].isDouble() &&
            parameter.type()->kind() != c10::TypeKind::FloatType)
            type = promote(type, c10::kFloat, true);
        visit_tensors(arguments[i], [&](const Tensor &tensor) {
            if (type == ScalarType::Undefined || op.is_pointwise)
                type = promote(type, tensor.scalar_type(), tensor.dim() == 0);
        });
    }
    return type;
}

bool mixes_types(const Operator &op, const Values &arguments, std::string_view first,
                 std::string_view second)
{
    std::optional<bool> begins_with_first;
    bool has_second = false;
    for (size_t i = 0; i < arguments.size() && !op.parameters[i].is_out; i++)
        visit_tensors(arguments[i], [&](const Tensor &tensor) {
            std::string_view type = c10::toString(tensor.scalar_type());
            begins_with_first = begins_with_first.value_or(type == first);
            has_second |= type == second && tensor.dim();
        });
    return has_second && *begins_with_first;
}

/* The message of the exception, or an empty string if the call does not meet the condition. */
std::string complaint(const Operator &op, const Values &arguments, std::string_view type,
                      std::string_view condition)
{
    const IValue &reduction = Arguments{op.schema(), arguments}["reduce"];
    if (condition == type ||
        (reduction.isString() && condition == c10::str(type, ":", reduction.toStringRef())))
        return c10::str('"', op.base_name, "_cuda\" not implemented for '", type, "'");
    if (condition.starts_with(ON_CPU)) {
        std::string_view name = condition.substr(ON_CPU.size());
        const IValue &value = Arguments{op.schema(), arguments}[name];
        if (value.isTensor() && value.toTensor().defined() && value.toTensor().is_cpu() &&
            !value.toTensor().unsafeGetTensorImpl()->is_wrapped_number())
            return c10::str("Expected all tensors to be on the same device, but ", op.base_name,
                            " got ", name, " on the cpu");
    } else if (size_t plus = condition.find('+'); plus != condition.npos) {
        std::string_view first = condition.substr(0, plus), second = condition.substr(plus + 1);
        if (mixes_types(op, arguments, first, second))
            return c10::str("expected scalar type ", first, " but found ", second);
    }
    return {};
}

[[noreturn]] void raise(const Refusal &refusal, const std::string &message)
{
    TORCH_CHECK_NOT_IMPLEMENTED(refusal.answer != "NotImplementedError", message);
    TORCH_CHECK_TYPE(refusal.answer != "TypeError", message);
    TORCH_CHECK_VALUE(refusal.answer != "ValueError", message);
    TORCH_CHECK(false, message);
}

void check_dense(const Operator &op, const Values &arguments)
{
    std::string_view type = c10::toString(computing_type(op, arguments));
    for (const Refusal &refusal : op.refusals) {
        if (!refusal.condition.starts_with(type) && !refusal.condition.starts_with(ON_CPU))
            continue;
        if (std::string message = complaint(op, arguments, type, refusal.condition);
            !message.empty())
            raise(refusal, message);
    }
}

/* Sparse tensors. */

bool has_sparse_input(const Values &arguments)
{
    return std::ranges::any_of(arguments, [](const IValue &argument) {
        return argument.isTensor() && argument.toTensor().defined() &&
               argument.toTensor().layout() != c10::kStrided;
    });
}

void check_sparse(const Operator &op, const Values &arguments)
{
    std::string layouts;
    for (size_t i = 0; i < arguments.size() && !op.parameters[i].is_out; i++)
        visit_tensors(arguments[i], [&](const Tensor &tensor) {
            layouts += c10::str(layouts.empty() ? "" : ",", tensor.layout());
        });
    const char *type = c10::toString(computing_type(op, arguments));
    for (const Refusal &refusal : op.sparse_refusals) {
        if (!refusal.condition.starts_with(layouts + ":"))
            continue;
        std::string types = c10::str(",", refusal.condition.substr(layouts.size() + 1), ",");
        if (types == ",*," || types.find(c10::str(",", type, ",")) != types.npos)
            raise(refusal, c10::str('"', op.base_name, "_cuda\" not implemented for '", type,
                                    "' with the layouts ", layouts));
    }
}

/* torch.use_deterministic_algorithms. */

/* What decides whether an operator's CUDA kernel is deterministic: the kind of its first tensor,
 * the arguments that choose an algorithm, and the presence of those that add work. The generator of
 * the table describes a call in the same way. */
std::string variant_of(const Arguments &arguments)
{
    const IValue &first = arguments.values[0];
    bool is_integral = first.isTensor() && c10::isIntegralType(first.toTensor().scalar_type(),
                                                               /*includeBool=*/true);
    std::string variant = is_integral ? "integral" : "floating";
    for (const char *name : {"accumulate", "mode", "reduce", "reduction"})
        if (const IValue &value = arguments[name]; value.isString())
            variant += c10::str(",", name, "=", value.toStringRef());
        else if (!value.isNone())
            variant += c10::str(",", name, "=", value);
    for (const char *name : {"dim", "weights"})
        if (const IValue &value = arguments[name];
            value.isTensor() ? value.toTensor().defined() : !value.isNone())
            variant += c10::str(",", name);
    return variant;
}

/* Only older releases ask for CUBLAS_WORKSPACE_CONFIG. */
void alert_unless_cublas_is_configured(auto &context)
{
    if constexpr (requires { context.alertCuBLASConfigNotDeterministic(); })
        context.alertCuBLASConfigNotDeterministic();
}

void check_determinism(const Operator &op, const Values &arguments)
{
    std::string variant = variant_of({op.schema(), arguments});
    for (const Refusal &alert : op.alerts) {
        if (alert.condition != "*" && alert.condition != variant)
            continue;
        if (alert.answer == "cuBLAS")
            alert_unless_cublas_is_configured(at::globalContext());
        else
            at::globalContext().alertNotDeterministic(alert.answer);
    }
}

} // namespace

c10::Device common_device(const Operator &op, const Values &arguments)
{
    c10::Device device = first_cuda_device(arguments).value_or(c10::Device(c10::kCUDA));
    for (size_t i = 0; i < arguments.size(); i++) {
        visit_tensors(arguments[i], [&](const Tensor &tensor) {
            if (tensor.device() == device ||
                (tensor.is_cpu() && host_tensor_is_allowed(op, i, tensor)))
                return;
            if (op.needs_one_device)
                c10::impl::common_device_check_failure(device, tensor, op.name.c_str(),
                                                       op.schema().arguments()[i].name().c_str());
            TORCH_CHECK(false,
                        "Expected all tensors to be on the same device, but found at least two "
                        "devices, ",
                        device, " and ", tensor.device(), "!");
        });
    }
    return device;
}

bool lists_share_a_device(const Values &arguments)
{
    std::optional<c10::Device> device = first_cuda_device(arguments);
    bool shared = true;
    for (const IValue &argument : arguments)
        if (argument.isList())
            visit_tensors(argument,
                          [&](const Tensor &tensor) { shared &= tensor.device() == device; });
    return shared;
}

void check_refusals(const Operator &op, const Values &arguments)
{
    bool is_sparse =
        !(op.sparse_refusals.empty() && op.alerts.empty()) && has_sparse_input(arguments);
    if (is_sparse)
        check_sparse(op, arguments);
    if (!op.refusals.empty())
        check_dense(op, arguments);
    if (op.check_limits)
        op.check_limits({op.schema(), arguments});
    if (!op.alerts.empty() && !is_sparse && at::globalContext().deterministicAlgorithms())
        check_determinism(op, arguments);
}

} // namespace bridge
