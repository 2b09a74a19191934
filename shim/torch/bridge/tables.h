/* Tables of what PyTorch's CUDA back end refuses, all derived from PyTorch's own. */
#pragma once

#include <c10/core/ScalarType.h>

#include <span>
#include <string>

#include "common/interface.h"

namespace bridge
{

void read_tables(torch_folders folders);

/* Whether PyTorch's generated CUDA wrapper of an operator, such as "aten::mm.out", demands that
 * all its tensors be on one device. */
bool has_device_check(const std::string &name);

/* A kind of call that an operator's CUDA kernel rejects, and how. */
struct Refusal {
    /* For dense tensors, one of:
     *   Long          the call computes in this type, as c10::toString() spells it
     *   Bool:prod     the same, with this string as its argument `reduce`
     *   Half+Float    its first tensor has the first type, and another input has the second
     *   cpu:tensor2   this argument is a CPU tensor of no dimensions */
    std::string condition;
    std::string answer; /* the name of Python's class of exception */
};

/* One file of a release's table each. Their rows have these conditions and answers:
 *   dense         as above
 *   sparse        Strided,SparseCsr:Int,Long   the inputs' layouts, and the types that are refused
 *                                              with those; * is any type
 *   determinism   floating,mode=2              as variant_of() describes a call, or * for any. The
 *                                              answer is the name in PyTorch's alert, or cuBLAS */
enum class Table { dense, sparse, determinism };

/* Empty if the operator, named as base_name_of() does, has none. */
std::span<const Refusal> refusals_of(Table table, const std::string &base_name);

} // namespace bridge
