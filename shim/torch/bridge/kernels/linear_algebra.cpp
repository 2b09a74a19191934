/* The forms of linear algebra in which CUDA differs from the CPU: LU without pivoting, and least
 * squares that assume full rank. */
#include <ATen/ops/arange.h>
#include <ATen/ops/linalg_lstsq.h>

#include "kernels.h"

namespace bridge
{

namespace
{

bool does_not_pivot(const Arguments &arguments)
{
    return !arguments.flag("pivot");
}

/* Returns L and U in one matrix, stored by columns as LAPACK's are. */
Tensor eliminate(const Tensor &a)
{
    TORCH_CHECK(a.dim() >= 2, "torch.linalg.lu: expected a tensor of 2 or more dimensions");
    Tensor lu = a.mT().clone(c10::MemoryFormat::Contiguous).mT();
    for (int64_t i = 0; i < std::min(a.size(-2), a.size(-1)); i++) {
        Tensor pivot_row = lu.narrow(-2, i, 1), below = lu.slice(-2, i + 1);
        Tensor pivot = pivot_row.narrow(-1, i, 1);
        Tensor factors = below.narrow(-1, i, 1).div_(pivot.masked_fill(pivot.eq(0), 1));
        below.slice(-1, i + 1).sub_(factors.mul(pivot_row.slice(-1, i + 1)));
    }
    return lu;
}

Values factor_without_pivoting(const Arguments &arguments)
{
    Tensor lu = eliminate(arguments.tensor("A")), is_zero = lu.diagonal(0, -2, -1).eq(0);
    Tensor rows = at::arange(1, is_zero.size(-1) + 1, c10::kInt).expand(is_zero.sizes());
    Tensor is_first_zero = is_zero.logical_and(is_zero.cumsum(-1).eq(1));
    Tensor info = rows.mul(is_first_zero).sum(-1).to(c10::kInt);
    TORCH_CHECK_LINALG(!arguments.flag("check_errors") || !info.any().item<bool>(),
                       "torch.linalg.lu_factor_ex: a pivot is zero");
    return {lu, rows.contiguous(), info};
}

Values lu_without_pivoting(const Arguments &arguments)
{
    Tensor lu = eliminate(arguments.tensor("A"));
    int64_t rank = std::min(lu.size(-2), lu.size(-1));
    Tensor lower = lu.narrow(-1, 0, rank).tril(-1);
    lower.diagonal(0, -2, -1).fill_(1);
    return {lu.new_empty({0}), lower, lu.narrow(-2, 0, rank).triu()};
}

/* The CPU's default driver would also solve a system that lacks full rank. */
Values least_squares(const Arguments &arguments)
{
    auto [solution, residuals, rank, singular_values] =
        at::linalg_lstsq(arguments.tensor("self"), arguments.tensor("b"), std::nullopt, "gels");
    return {solution, residuals, rank, singular_values};
}

} // namespace

OwnKernels linear_algebra_kernels()
{
    return {
        {"linalg_lu_factor_ex", factor_without_pivoting, {"", "out"}, nullptr, does_not_pivot},
        {"linalg_lu", lu_without_pivoting, {"", "out"}, nullptr, does_not_pivot},
        {"linalg_lstsq", least_squares, {"out"}},
    };
}

} // namespace bridge
