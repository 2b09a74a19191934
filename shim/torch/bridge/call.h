/* One call of an operator on CUDA tensors, on its way to a CPU kernel. */
#pragma once

#include "aliases.h"
#include "random.h"

namespace bridge
{

using Ranges = c10::SmallVector<torch_range, 8>;

struct Call {
    const Operator &op;
    Values arguments;
    c10::Device device;
    void *stream;
    std::optional<RandomState> random_state;

    /* The arguments as the CPU kernel takes them. */
    Values aliased_arguments(Aliases &aliases) const;

    /* The device memory of the arguments. */
    Ranges ranges() const;

    /* Waits for the stream as the program could, and so throws PyTorch's own exception if the
     * device has failed or the stream is being captured. */
    void synchronize() const;
};

/* Adds the device memory of the tensors in a value. */
void add_ranges(Ranges &ranges, const IValue &value, bool is_written);

/* Checks a call as CUDA's kernel would, and puts it in the current stream. */
Values call_operator(const Operator &op, Values arguments);

/* Leaves a call for its stream to run later, and gives results that will be filled then. Throws if
 * the results' layouts cannot be found without the data. */
Values defer(const Call &call);

} // namespace bridge
