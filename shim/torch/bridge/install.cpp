/* The bridge's entry point. It decides, for each CUDA kernel in PyTorch's dispatcher, what runs in
 * its place. The dispatcher uses the newest registration, and goes back to PyTorch's own when that
 * is removed. */
#include <c10/core/AutogradState.h>
#include <c10/core/InferenceMode.h>
#include <torch/version.h>

#include <map>

#include "allocator.h"
#include "call.h"
#include "memory_kernels.h"
#include "refusals.h"

namespace bridge
{

namespace
{

using c10::DispatchKey;
using Route = Values (*)(const Operator &op, Values arguments);

/* Routes. */

Values call_unsupported(const Operator &op, Values)
{
    refuse(op.name);
}

/* Lists on one device take a single call. Others are left to a loop over their tensors. */
Values call_foreach(const Operator &op, Values arguments)
{
    if (!lists_share_a_device(arguments))
        return call_composite(op, std::move(arguments));
    /* CUDA's kernels count an update in place themselves, for autograd to notice. */
    if (!op.handle.hasKernelForDispatchKey(DispatchKey::ADInplaceOrView))
        for (size_t i = 0; i < arguments.size(); i++)
            if (op.parameters[i].is_written)
                visit_tensors(arguments[i], [](const Tensor &tensor) {
                    if (!tensor.is_inference())
                        tensor.unsafeGetTensorImpl()->bump_version();
                });
    return call_operator(op, std::move(arguments));
}

/* Choosing a route. */

struct Backend {
    DispatchKey cuda, cpu;
};

constexpr Backend BACKENDS[] = {
    {DispatchKey::CUDA, DispatchKey::CPU},
    {DispatchKey::SparseCUDA, DispatchKey::SparseCPU},
    {DispatchKey::SparseCsrCUDA, DispatchKey::SparseCsrCPU},
    {DispatchKey::NestedTensorCUDA, DispatchKey::NestedTensorCPU},
    {DispatchKey::QuantizedCUDA, DispatchKey::Undefined},
};

/* The namespaces whose CUDA kernels are in libtorch_cuda.so and are not communication. */
constexpr std::string_view NAMESPACES[] = {"aten", "fsdp", "quantized", "quantization"};

/* The torchvision that goes with PyTorch 2.9 has no PTX either. That of 2.16 runs its own kernels.
 */
bool lacks_ptx(std::string_view name_space)
{
    constexpr bool torchvision_lacks_ptx = TORCH_VERSION_MINOR <= 9;
    return std::ranges::count(NAMESPACES, name_space) ||
           (torchvision_lacks_ptx && name_space == "torchvision");
}

/* These CUDA kernels launch nothing themselves, so they stay. */
constexpr std::string_view LAUNCH_NOTHING[] = {
    /* They allocate, or read or change only metadata. */
    "empty", "empty_strided", "empty_like", "_empty_affine_quantized", "_efficientzerotensor",
    "resize", "set", "is_set_to", "is_same_size", "is_pinned", "record_stream", "_nnz",
    "sparse_dim", "dense_dim", "_dimI", "_dimV", "is_coalesced", "_coalesced",
    "_sparse_coo_tensor_with_dims", "_sparse_coo_tensor_with_dims_and_tensors", "sparse_resize",
    "sparse_resize_and_clear", "resize_as_sparse", "_nested_tensor_size", "_nested_tensor_strides",
    "_nested_tensor_storage_offsets", "_fused_sdp_choice", "_use_cudnn_ctc_loss",
    "_use_miopen_ctc_loss",
    /* They copy, with cudaMemcpyAsync or with copy_. */
    "_local_scalar_dense", "_to_copy", "copy", "copy_sparse_to_sparse",
    /* They call the part of cuDNN that accel-run provides. */
    "cudnn_convolution", "cudnn_convolution_transpose", "cudnn_convolution_relu",
    "cudnn_convolution_add_relu", "_cudnn_rnn", "_cudnn_rnn_backward", "_cudnn_rnn_flatten_weight",
    "_cudnn_init_dropout_state", "_cudnn_ctc_loss", "cudnn_affine_grid_generator",
    "cudnn_affine_grid_generator_backward", "cudnn_grid_sampler", "cudnn_grid_sampler_backward"};

bool is_view(const c10::OperatorHandle &handle)
{
    return handle.hasTag(at::Tag::inplace_view) ||
           std::ranges::any_of(handle.schema().returns(), [](const c10::Argument &result) {
               return result.alias_info() && !result.alias_info()->isWrite();
           });
}

/* A kernel that the program has registered must run, so it is not replaced. */
bool is_overridden_by_program(const c10::OperatorHandle &handle, DispatchKey key)
{
    std::string state = handle.dumpState(), heading = std::string("\n") + c10::toString(key);
    size_t start = state.find(heading + ": ");
    if (start == std::string::npos || state.find(heading + " (inactive): ") == std::string::npos)
        return false;
    std::string origin = state.substr(start, state.find('\n', start + 1) - start);
    return origin.find("/torch/_native/") == std::string::npos;
}

/* Null to leave the operator as it is. */
Route choose_route(const c10::OperatorHandle &handle, Backend backend, const OwnKernel *own_kernel)
{
    const c10::OperatorName &name = handle.operator_name();
    bool is_dense = backend.cuda == DispatchKey::CUDA;
    /* These two have one implementation for all devices, which picks its CUDA code itself. */
    if (is_dense && name.overload_name.empty() && name.name == "aten::copy_")
        return call_copy;
    if (is_dense && name.overload_name.empty() && name.name == "aten::_convolution")
        return call_operator;
    if (!handle.hasKernelForDispatchKey(backend.cuda))
        return nullptr;

    std::string base_name = base_name_of(name.name);
    if (is_dense && core->is_checking && (base_name == "empty" || base_name == "empty_strided"))
        return call_padded_empty;
    if (is_view(handle) || std::ranges::count(LAUNCH_NOTHING, base_name) ||
        is_overridden_by_program(handle, backend.cuda))
        return nullptr;
    if (own_kernel && is_dense)
        return call_operator;
    if (own_kernel && !own_kernel->is_needed && backend.cuda == DispatchKey::NestedTensorCUDA)
        return nullptr; /* it unpacks its tensors, and calls the dense operator */
    if (backend.cpu == DispatchKey::Undefined ||
        !handle.hasComputedKernelForDispatchKey(backend.cpu))
        return call_unsupported;
    return base_name.starts_with("_foreach_") ? call_foreach : call_operator;
}

/* Registering. */

/* PyTorch runs a CUDA backward pass on a thread of its own, which would have a second OpenMP team.
 * Once there are more OpenMP threads than cores, they all sleep between operators. The setting is
 * each thread's own, and leaving inference mode would undo it. */
void keep_backward_on_this_thread()
{
    thread_local bool is_done;
    if (is_done || !core->backward_on_calling_thread || c10::InferenceMode::is_enabled())
        return;
    c10::AutogradState::get_tls_state().set_multithreading_enabled(false);
    is_done = true;
}

class BoxedKernel final : public c10::OperatorKernel
{
  public:
    BoxedKernel(Route route, const OwnKernel *own_kernel) : route(route), own_kernel(own_kernel)
    {
    }

    void operator()(const c10::OperatorHandle &handle, c10::DispatchKeySet, Values *stack)
    {
        /* It is never freed, since a graph may hold a call for longer than this kernel lives. */
        std::call_once(described, [&] { op = new Operator(handle, own_kernel); });
        keep_backward_on_this_thread();
        size_t count = op->parameters.size();
        if (stack->size() == count) {
            *stack = route(*op, std::move(*stack));
            return;
        }
        for (IValue &result : route(*op, torch::jit::pop(*stack, count)))
            stack->push_back(std::move(result));
    }

  private:
    Route route;
    const OwnKernel *own_kernel;
    std::once_flag described;
    const Operator *op = nullptr;
};

auto &registrations = *new std::vector<c10::RegistrationHandleRAII>;

const OwnKernel *find_own_kernel(const c10::OperatorName &name)
{
    static const auto &by_name = *[] {
        auto kernels = new std::map<std::string, OwnKernel>;
        for (auto list :
             {attention_kernels, element_type_kernels, layer_kernels, linear_algebra_kernels,
              normalization_kernels, product_kernels, result_layout_kernels, rnn_kernels})
            for (const OwnKernel &kernel : list())
                kernels->emplace(std::string("aten::") + kernel.name, kernel);
        return kernels;
    }();
    auto found = by_name.find(name.name);
    return found != by_name.end() && std::ranges::count(found->second.overloads, name.overload_name)
               ? &found->second
               : nullptr;
}

void replace_kernels(const c10::OperatorHandle &handle)
{
    const OwnKernel *own_kernel = find_own_kernel(handle.operator_name());
    for (Backend backend : BACKENDS) {
        Route route = choose_route(handle, backend, own_kernel);
        if (!route)
            continue;
        auto kernel = std::make_unique<BoxedKernel>(
            route, backend.cuda == DispatchKey::CUDA ? own_kernel : nullptr);
        registrations.push_back(c10::Dispatcher::singleton().registerImpl(
            handle.operator_name(), backend.cuda,
            c10::KernelFunction::makeFromBoxedFunctor(std::move(kernel)), std::nullopt, nullptr,
            "registered by accel-run"));
    }
}

void uninstall()
{
    registrations.clear();
    uninstall_cpu_allocator();
}

const char *install(const torch_core *given_core, torch_folders folders)
{
    /* The dispatcher warns of each kernel that is overridden. */
    struct IgnoreWarnings : c10::WarningHandler {
        void process(const c10::Warning &) override
        {
        }
    } handler;
    c10::WarningUtils::WarningHandlerGuard quiet(&handler);

    core = given_core;
    install_cpu_allocator();
    try {
        static std::once_flag tables_read;
        std::call_once(tables_read, read_tables, folders);
        c10::Dispatcher &dispatcher = c10::Dispatcher::singleton();
        for (const c10::OperatorName &name : dispatcher.getAllOpNames())
            if (lacks_ptx(name.getNamespace().value_or("")))
                if (std::optional<c10::OperatorHandle> handle = dispatcher.findSchema(name))
                    replace_kernels(*handle);
        return nullptr;
    } catch (const c10::Error &error) {
        uninstall();
        static std::string failure;
        return (failure = error.what_without_backtrace()).c_str();
    }
}

} // namespace

} // namespace bridge

extern "C" __attribute__((visibility("default")))
const torch_bridge accel_torch_bridge = {bridge::install, bridge::uninstall};
