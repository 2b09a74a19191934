/* The path of every call: it is checked, and then runs at once or is deferred, as its stream
 * demands. A call that runs at once is the common case, and copies no results. */
#include "call.h"

#include <c10/core/DeviceGuard.h>

/* This header gives the current stream without needing any of CUDA's. */
#define USE_CUDA
#include <torch/csrc/inductor/aoti_torch/c/shim.h>

#include "allocator.h"
#include "cpu_kernel.h"
#include "refusals.h"

namespace bridge
{

namespace
{

/* From the first element to just after the last. */
torch_range range_of(const Tensor &tensor, bool is_written)
{
    size_t elements = 1;
    for (int64_t i = 0; i < tensor.dim(); i++)
        elements += (tensor.sizes()[i] - 1) * tensor.strides()[i];
    auto start = static_cast<const char *>(tensor.storage().data());
    return {start + tensor.storage_offset() * tensor.itemsize(), elements * tensor.itemsize(),
            is_written};
}

/* With a beta of 0, addmm and its kin ignore their first argument, which may be uninitialized. */
bool ignores_first_argument(const Call &call)
{
    if (!call.op.beta_index || call.op.parameters[0].is_written)
        return false;
    const IValue &beta = call.arguments[*call.op.beta_index];
    return beta.isScalar() && beta.toScalar().equal(0);
}

bool has_mask(const IValue &indices)
{
    bool found = false;
    visit_tensors(indices, [&](const Tensor &index) {
        found |= index.scalar_type() == c10::kBool || index.scalar_type() == c10::kByte;
    });
    return found;
}

/* Whether the host waits for the stream before the call can return, as it does with a GPU. */
bool waits_for_device(const Call &call)
{
    bool has_host_data = false, has_other_layout = false;
    for (const IValue &argument : call.arguments)
        visit_tensors(argument, [&](const Tensor &tensor) {
            has_host_data |= tensor.is_cpu() && tensor.dim();
            has_other_layout |= tensor.layout() != c10::kStrided;
        });
    if (has_host_data || has_other_layout)
        return true;

    Arguments arguments{call.op.schema(), call.arguments};
    switch (call.op.waits) {
    case Waits::for_a_mask: return has_mask(arguments["indices"]);
    case Waits::for_a_mask_of_values:
        return has_mask(arguments["indices"]) && !arguments.tensor("values").is_cpu();
    case Waits::for_equal_bounds:
        return arguments["min"].toScalar().toDouble() == arguments["max"].toScalar().toDouble();
    case Waits::without_output_size: return arguments["output_size"].isNone();
    default: return call.op.waits == Waits::always;
    }
}

/* CUDA's kernels load a scalar that is on the device in the type of the result, so that it may
 * overflow. The CPU's would treat it like one from the host. */
void narrow_device_scalars(const Operator &op, Values &arguments)
{
    std::optional<ScalarType> type = narrow_arithmetic_type(op, arguments);
    for (size_t i = 0; type && i < 2; i++)
        if (const Tensor &operand = arguments[i].toTensor();
            operand.is_cuda() && !operand.dim() && !op.parameters[i].is_written)
            arguments[i] = operand.to(*type);
}

/* Threads that share a stream rely on it to keep their operators apart. The stream's own lock
 * cannot be held here, because the caching allocator takes that while it holds its own. */
std::mutex &mutex_of_stream(const Call &call)
{
    constexpr size_t count = 61;
    static std::mutex mutexes[count];
    return mutexes[(reinterpret_cast<uintptr_t>(call.stream) + call.device.index()) % count];
}

/* For --check, which learns only now where the results are. */
void declare_results(const Call &call, const Values &results)
{
    Ranges ranges;
    for (const IValue &result : results)
        add_ranges(ranges, result, true);
    for (size_t i = 0; i < call.arguments.size(); i++)
        if (call.op.parameters[i].is_written)
            add_ranges(ranges, call.arguments[i], true);
    torch_work work = {call.op.record, call.stream, ranges.data(), ranges.size()};
    core->end(&work);
}

Values run_now(const Call &call)
{
    Aliases aliases(call.device, Backing::device);
    Values arguments = call.aliased_arguments(aliases);
    Ranges ranges = call.ranges();
    torch_work work = {call.op.record, call.stream, ranges.data(), ranges.size()};
    if (!core->begin(&work)) {
        call.synchronize();
        TORCH_CHECK(false, "CUDA error: the stream did not accept ", call.op.name);
    }

    std::optional<at::Generator> generator;
    if (call.random_state)
        generator = make_cpu_generator(*call.random_state);
    Values results;
    {
        std::lock_guard turn(mutex_of_stream(call));
        AllocateOnDevice scope;
        results = run_cpu_kernel(call.op, std::move(arguments), std::move(generator));
    }

    aliases.write_back();
    for (IValue &result : results)
        result = map_tensors(result, [&](const Tensor &tensor) { return aliases.to_cuda(tensor); });
    if (!aliases.pending_copies.empty()) {
        AllocateOnDevice scope;
        for (const auto &[to, from] : aliases.pending_copies)
            std::memcpy(to, from.data(), from.nbytes());
    }
    if (core->is_checking)
        declare_results(call, results);
    return results;
}

} // namespace

void add_ranges(Ranges &ranges, const IValue &value, bool is_written)
{
    visit_tensors(value, [&](const Tensor &tensor) {
        if (tensor.is_cuda())
            visit_parts(tensor, [&](const Tensor &part) {
                if (part.numel())
                    ranges.push_back(range_of(part, is_written));
            });
    });
}

Ranges Call::ranges() const
{
    Ranges all;
    for (size_t i = ignores_first_argument(*this) ? 1 : 0; i < arguments.size(); i++)
        add_ranges(all, arguments[i], op.parameters[i].is_written);
    if (random_state)
        all.append(ranges_of(*random_state));
    return all;
}

Values Call::aliased_arguments(Aliases &aliases) const
{
    Values aliased;
    aliased.reserve(arguments.size());
    for (size_t i = 0; i < arguments.size(); i++) {
        if (arguments[i].isDevice())
            aliased.emplace_back(c10::Device(c10::kCPU));
        else
            aliased.push_back(map_tensors(arguments[i], [&](const Tensor &tensor) {
                return aliases.of(tensor, op.parameters[i].is_written);
            }));
    }
    return aliased;
}

void Call::synchronize() const
{
    c10::impl::getDeviceGuardImpl(c10::kCUDA)->getStream(device).synchronize();
}

Values call_operator(const Operator &op, Values arguments)
{
    c10::DeviceGuard guard(common_device(op, arguments));
    check_refusals(op, arguments);
    narrow_device_scalars(op, arguments);
    Call call = {op, std::move(arguments), guard.current_device()};
    TORCH_CHECK(aoti_torch_get_current_cuda_stream(call.device.index(), &call.stream) == 0);
    call.random_state = take_random_state(op, call.arguments, call.device);

    if (waits_for_device(call)) {
        call.synchronize();
        return run_now(call);
    }
    torch_stream_state state = core->stream_state(call.stream);
    if (state == TORCH_STREAM_CAPTURES)
        return defer(call);
    if (state == TORCH_STREAM_QUEUES) {
        try {
            return defer(call);
        } catch (const c10::OutOfMemoryError &) {
            throw;
        } catch (const std::exception &) {
            /* Either the arguments are wrong or the layouts need the data. Running tells which. */
        }
    }
    return run_now(call);
}

} // namespace bridge
