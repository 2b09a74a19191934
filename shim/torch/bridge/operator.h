/* What the bridge knows about one of PyTorch's operators. */
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include "kernels/kernels.h"
#include "tables.h"

namespace bridge
{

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
    std::optional<size_t> generator_index, beta_index;

    bool needs_one_device;                /* even for tensors of no dimensions */
    const std::vector<Refusal> *refusals; /* or null */
    bool is_pointwise, is_foreach, always_widens;
    /* Whether the data decides the results' shapes, or a result that the host gets. */
    bool results_depend_on_data;

    const c10::FunctionSchema &schema() const
    {
        return handle.schema();
    }
};

/* "add" for "aten::add_". */
std::string base_name_of(std::string_view qualified_name);

} // namespace bridge
