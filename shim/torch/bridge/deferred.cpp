/* Calls that run after they have returned: in a stream that queues its work, or in a graph. The
 * results are allocated at once, and the CPU kernel's are copied into them when it runs. */
#include <atomic>

#include "call.h"
#include "cpu_kernel.h"

namespace bridge
{

namespace
{

/* Like a kernel's parameters, a task has the addresses of its tensors and does not keep them
 * allocated. So a graph's memory pool, and the reuse of memory in a stream, work as with a GPU. */
Tensor capture_tensor(const Tensor &tensor)
{
    if (!tensor.is_cuda())
        return tensor.unsafeGetTensorImpl()->is_wrapped_number() ? tensor : tensor.detach().clone();
    const c10::Storage &storage = tensor.storage();
    c10::DataPtr unowned(const_cast<void *>(storage.data()), storage.device());
    return tensor_like(tensor, {c10::Storage::use_byte_size_t(), storage.nbytes(),
                                std::move(unowned), nullptr, false});
}

Values capture_values(const Values &values)
{
    Values captured;
    for (const IValue &value : values)
        captured.push_back(value.isGenerator() ? IValue() : map_tensors(value, capture_tensor));
    return captured;
}

std::vector<Tensor> tensors_in(const IValue &value)
{
    std::vector<Tensor> tensors;
    visit_tensors(value, [&](const Tensor &tensor) { tensors.push_back(tensor); });
    return tensors;
}

class Task : public torch_task
{
  public:
    Task(const Call &original, const Values &original_results)
        : call{original.op, capture_values(original.arguments), original.device, original.stream,
               original.random_state},
          results(capture_values(original_results)), ranges(call.ranges())
    {
        for (const IValue &result : results)
            add_ranges(ranges, result, true);
        work = {call.op.record, call.stream, ranges.data(), ranges.size()};
        run = [](torch_task *task) { return static_cast<Task *>(task)->run_and_catch(); };
        retain = [](torch_task *task) { static_cast<Task *>(task)->references++; };
        release = [](torch_task *task) {
            if (--static_cast<Task *>(task)->references == 0)
                delete static_cast<Task *>(task);
        };
    }

  private:
    void compute() const
    {
        Aliases aliases(call.device, Backing::device);
        std::optional<at::Generator> generator;
        if (call.random_state)
            generator = make_cpu_generator(*call.random_state);
        Values computed = run_cpu_kernel(call.op, call.aliased_arguments(aliases), generator);
        aliases.copy_back();
        for (size_t i = 0; i < results.size(); i++)
            if (!call.op.schema().returns()[i].alias_info()) /* or it is a written argument */
                store_result(tensors_in(results[i]), tensors_in(computed[i]));
    }

    void store_result(const std::vector<Tensor> &to, const std::vector<Tensor> &from) const
    {
        TORCH_CHECK(to.size() == from.size(), "the data decides the number of results");
        for (size_t i = 0; i < to.size(); i++) {
            TORCH_CHECK(to[i].sizes() == from[i].sizes(), "the data decides a result's shape");
            Aliases(call.device, Backing::device).of(to[i], true).copy_(from[i]);
        }
    }

    const char *run_and_catch() const
    {
        thread_local std::string failure;
        try {
            /* A graph may be launched under a dispatch mode or autocast, which must not see this.
             */
            c10::impl::ForceDispatchKeyGuard plain(c10::default_included_set,
                                                   c10::default_excluded_set);
            compute();
            return nullptr;
        } catch (const c10::Error &error) {
            failure = error.what_without_backtrace();
        } catch (const std::exception &error) {
            failure = error.what();
        }
        return failure.c_str();
    }

    Call call;
    Values results;
    Ranges ranges;
    std::atomic<size_t> references = 1;
};

/* Resizes the written arguments as the kernel did their aliases, and allocates the results. */
Values allocate_results(Aliases &aliases, Values results)
{
    for (const IValue &result : results)
        visit_tensors(result, [](const Tensor &tensor) {
            TORCH_CHECK(is_plain(tensor),
                        "a sparse or nested result cannot be captured in a graph");
        });
    aliases.write_back();
    for (IValue &result : results)
        result = map_tensors(result, [&](const Tensor &tensor) { return aliases.to_cuda(tensor); });
    return results;
}

/* Running the kernel itself on zeros gives exactly the layouts and the errors of the real run,
 * which the meta kernels do not for the results that one back end saves for its own backward pass.
 * They serve for the kernels that reject zeros, such as integer division. */
Values predict_results(const Call &call)
{
    Aliases zeros(call.device, Backing::zeros), meta(call.device, Backing::none);
    std::optional<at::Generator> generator;
    if (call.random_state)
        generator = make_cpu_generator(RandomState());
    Values results;
    try {
        results = run_cpu_kernel(call.op, call.aliased_arguments(zeros), generator);
    } catch (const c10::Error &) {
        std::exception_ptr first_error = std::current_exception();
        try {
            results = run_meta_kernel(call.op, call.aliased_arguments(meta));
        } catch (const std::exception &) {
            std::rethrow_exception(first_error);
        }
        return allocate_results(meta, std::move(results));
    }
    return allocate_results(zeros, std::move(results));
}

} // namespace

Values defer(const Call &call)
{
    for (const IValue &argument : call.arguments)
        visit_tensors(argument, [](const Tensor &tensor) {
            TORCH_CHECK(is_plain(tensor), "a nested tensor cannot be captured in a graph");
        });
    Values results = predict_results(call);
    torch_task *task = new Task(call, results);
    bool accepted = core->submit(task);
    task->release(task);
    if (!accepted)
        call.synchronize();
    TORCH_CHECK(accepted, "CUDA error: the stream did not accept ", call.op.name);
    return results;
}

} // namespace bridge
