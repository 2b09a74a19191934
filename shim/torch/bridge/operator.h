/* What the bridge knows about one of PyTorch's operators. */
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include "kernels/kernels.h"
#include "shape_limits.h"
#include "tables.h"

namespace bridge
{

/* When the host waits for the stream before a call returns: because the data decides the results'
 * shapes, or the host needs some of it. */
enum class Waits {
    never,
    always,
    for_a_mask,           /* among the indices */
    for_a_mask_of_values, /* the same, unless the value is one from the host, as for masked_fill_ */
    for_equal_bounds,     /* which stand for those of the data */
    without_output_size,
};

/* The operators whose CUDA kernels take a scalar from the host in float. */
enum class Arithmetic { none, sum, product };

struct Operator {
    Operator(const c10::OperatorHandle &handle, const OwnKernel *own_kernel);

    c10::OperatorHandle handle;
    std::string name;      /* such as "aten::add_.Tensor" */
    std::string base_name; /* such as "add", which all variants share */
    torch_operator *record;
    const OwnKernel *own_kernel; /* or null, if PyTorch's CPU kernel runs */

    struct Parameter {
        bool is_written, is_out;
        bool may_be_on_host; /* even if it is no scalar, as an index or a list of lengths may */
    };
    std::vector<Parameter> parameters;
    std::optional<size_t> generator_index, beta_index, dtype_index;

    bool needs_one_device; /* even for tensors of no dimensions */
    std::span<const Refusal> refusals, sparse_refusals, alerts;
    CheckLimits check_limits; /* or null */
    bool is_pointwise, is_foreach, always_widens, divides;
    Arithmetic arithmetic;
    Waits waits;

    const c10::FunctionSchema &schema() const
    {
        return handle.schema();
    }
};

/* "add" for "aten::add_". */
std::string base_name_of(std::string_view qualified_name);

} // namespace bridge
