/* Derives what the bridge needs to know about an operator from its schema, its tags and the
 * tables. That is done at its first call, so that later calls compare no names. */
#include "operator.h"

#include "cpu_kernel.h"

namespace bridge
{

std::string base_name_of(std::string_view name)
{
    name.remove_prefix(name.find("::") + 2);
    if (name.ends_with('_') && !name.ends_with("__"))
        name.remove_suffix(1);
    return std::string(name);
}

/* The CUDA kernels of these operators copy the argument to the device, or read it on the host. */
static bool may_be_on_host(std::string_view op, std::string_view parameter)
{
    static const std::pair<std::string_view, std::string_view> host_parameters[] = {
        {"index", "indices"},
        {"_index_put_impl", "indices"},
        {"_ctc_loss", "targets"},
        {"_ctc_loss", "input_lengths"},
        {"_ctc_loss", "target_lengths"},
        {"_ctc_loss_backward", "targets"},
        {"_ctc_loss_backward", "input_lengths"},
        {"_ctc_loss_backward", "target_lengths"},
        {"_foreach_addcdiv", "scalars"},
        {"_foreach_addcmul", "scalars"},
    };
    return std::ranges::count(host_parameters, std::pair(op, parameter));
}

static bool returns_only_tensors(const c10::FunctionSchema &schema)
{
    return std::ranges::all_of(schema.returns(), [](const c10::Argument &result) {
        return result.type()->isSubtypeOf(*c10::TensorType::get()) ||
               result.type()->isSubtypeOf(*c10::ListType::ofTensors());
    });
}

static Waits when_it_waits(const Operator &op)
{
    static constexpr std::pair<std::string_view, Waits> exceptions[] = {
        {"index", Waits::for_a_mask},
        {"_index_put_impl", Waits::for_a_mask_of_values},
        {"histc", Waits::for_equal_bounds},
        {"nms", Waits::always},
        /* cuSOLVER's status is read on the host. */
        {"_linalg_svd", Waits::always},
        {"_linalg_eigh", Waits::always},
        {"linalg_eig", Waits::always},
    };
    for (auto [name, waits] : exceptions)
        if (name == op.base_name)
            return waits;
    bool depends_on_data = op.handle.hasTag(at::Tag::dynamic_output_shape) ||
                           op.handle.hasTag(at::Tag::data_dependent_output) ||
                           (!op.own_kernel && !returns_only_tensors(op.schema()));
    return depends_on_data ? Waits::without_output_size : Waits::never;
}

static Arithmetic arithmetic_of(const Operator &op)
{
    std::string_view name = op.base_name;
    if (op.parameters.size() < 2 ||
        op.schema().arguments()[1].type()->kind() != c10::TypeKind::TensorType)
        return Arithmetic::none;
    if (name == "add" || name == "sub" || name == "rsub")
        return Arithmetic::sum;
    return name == "mul" || name == "div" ? Arithmetic::product : Arithmetic::none;
}

Operator::Operator(const c10::OperatorHandle &handle, const OwnKernel *own_kernel)
    : handle(handle), name(c10::toString(handle.operator_name())),
      base_name(base_name_of(schema().name())), record(core->add_operator(name.c_str())),
      own_kernel(own_kernel)
{
    for (const c10::Argument &argument : schema().arguments()) {
        if (argument.name() == "generator")
            generator_index = parameters.size();
        if (argument.name() == "dtype")
            dtype_index = parameters.size();
        if (argument.name() == "beta" && schema().arguments()[0].name() == "self")
            beta_index = parameters.size();
        parameters.push_back({
            .is_written = argument.alias_info() && argument.alias_info()->isWrite(),
            .is_out = argument.is_out(),
            .may_be_on_host = may_be_on_host(base_name, argument.name()),
        });
    }
    needs_one_device = has_device_check(name);
    refusals = refusals_of(Table::dense, base_name);
    sparse_refusals = refusals_of(Table::sparse, base_name);
    alerts = refusals_of(Table::determinism, base_name);
    is_pointwise = handle.hasTag(at::Tag::pointwise);
    check_limits = limits_of(base_name, is_pointwise);
    is_foreach = base_name.starts_with("_foreach_");
    divides = base_name == "div" || base_name == "floor_divide" || base_name == "remainder" ||
              base_name == "fmod";
    always_widens = is_better_in_float(base_name);
    arithmetic = arithmetic_of(*this);
    waits = when_it_waits(*this);
}

} // namespace bridge
