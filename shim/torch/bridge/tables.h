/* Two tables of what PyTorch's CUDA back end refuses, both derived from PyTorch's own. */
#pragma once

#include <c10/core/ScalarType.h>

#include <string>
#include <vector>

#include "common/interface.h"

namespace bridge
{

void read_tables(torch_folders folders);

/* Whether PyTorch's generated CUDA wrapper of an operator, such as "aten::mm.out", demands that
 * all its tensors be on one device. */
bool has_device_check(const std::string &name);

/* A kind of call that an operator's CUDA kernel rejects, and how. */
struct Refusal {
    /* One of:
     *   Long          the call computes in this type, as c10::toString() spells it
     *   Bool:prod     the same, with this string as its argument `reduce`
     *   Half+Float    its first tensor has the first type, and another input has the second
     *   cpu:tensor2   this argument is a CPU tensor of no dimensions */
    std::string condition;
    std::string exception; /* the name of Python's class */
};

/* Null if the operator, named as base_name_of() does, has none. */
const std::vector<Refusal> *refusals_of(const std::string &base_name);

} // namespace bridge
