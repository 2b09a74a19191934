"""Where PyTorch's CPU kernels differ from its CUDA kernels, CUDA tensors get CUDA's behaviour."""

import re
import sys
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

narrow_types = pytest.mark.parametrize("dtype", [torch.half, torch.bfloat16])


def ones(*shape, dtype=torch.float):
    return torch.ones(shape, device="cuda", dtype=dtype)


def first_gradient(function, x):
    y = function(x.requires_grad_())
    y.backward(torch.ones_like(y))
    assert x.grad.dtype == x.dtype
    return x.grad.flatten()[0].item()


@narrow_types
def test_long_sums_are_made_in_float(dtype):
    count = 8192
    zeros, weight = ones(count, dtype=torch.long) * 0, ones(4, 8, dtype=dtype)
    x, scale = torch.randn(count, 8, device="cuda", dtype=dtype), ones(8, dtype=dtype)
    for function, operand in [
        (lambda w: F.embedding(zeros, w), weight),
        (lambda w: w[zeros], weight),
        (lambda w: F.embedding_bag(zeros[None], w, mode="sum"), weight),
        (lambda bias: F.layer_norm(x, (8,), scale, bias), scale),
        (lambda bias: F.group_norm(x[..., None], 2, scale, bias), scale),
    ]:
        assert first_gradient(function, operand.clone()) == count
    assert F.nll_loss(-10 * ones(count, 2, dtype=dtype), zeros).item() == 10
    assert F.adaptive_avg_pool3d(ones(1, 1, 32, 32, 32, dtype=dtype), 2).eq(1).all()
    assert F.fold(ones(1, 576, 576, dtype=dtype), 47, 24).max().item() == 576
    factors = ones(512, 2, dtype=dtype) * (1 + 2**-7)
    assert factors.prod(0)[0].item() == pytest.approx((1 + 2**-7) ** 512, rel=2**-8)
    assert factors.prod(0, dtype=torch.float).dtype == torch.float


def test_scalars_from_the_host_are_not_rounded_to_half():
    x = ones(3, dtype=torch.half) / 1024
    large = 60_000 * ones(3, dtype=torch.half)
    for result, expected in [
        (torch.tensor(131072.0) * x, 128),
        (x * 131072, 128),
        (torch.add(0 * x, x, alpha=131072), 128),
        (torch.addcdiv(0 * x, x, 1024 * x, value=131072), 128),
        (large - 70_000, -10_000),
        (70_000 - large, 10_000),
        ((-large).add_(70_000.0), 10_000),
        (torch._foreach_sub([large], 70_000)[0], -10_000),
        (torch._foreach_add([0 * x], [x], alpha=131072)[0], 128),
        (torch._foreach_addcdiv([0 * x], [x], [1024 * x], 131072)[0], 128),
    ]:
        assert_close(result, expected * ones(3, dtype=torch.half))


def test_dividing_integers_by_zero_does_not_raise():
    a, b = torch.tensor([7, 7], device="cuda"), torch.tensor([0, 2], device="cuda")
    quotients = a // b, a.div(b, rounding_mode="trunc"), a.clone().floor_divide_(b)
    assert [result[1].item() for result in quotients] == [3, 3, 3]
    assert [result[1].item() for result in (a % b, 7 % b, a.fmod(b))] == [1, 1, 1]
    assert (a / b)[0].isinf() and (a.float() % b)[0].isnan()


def test_scalars_on_the_device_are_rounded_to_half():
    x, scale = ones(3, dtype=torch.half) / 1024, 131072 * ones()
    for result in scale * x, x * scale, x.clone().mul_(scale):
        assert result.dtype == torch.half and result.isinf().all()
    assert (scale * x[0]).item() == 128  # two scalars promote to float


def test_a_half_product_takes_no_memory_but_its_result():
    x, weight = ones(1, 2048, dtype=torch.bfloat16), ones(2048, 2048, dtype=torch.bfloat16)
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    assert F.linear(x, weight)[0, 0].item() == 2048
    assert torch.cuda.max_memory_allocated() - before < 1 << 16


def test_draws_do_not_repeat():
    torch.manual_seed(0)
    rows = torch.empty(200_000, 8, device="cuda")
    for row in rows:
        row.uniform_()
    assert len(set(map(tuple, rows.tolist()))) == len(rows)


@pytest.mark.parametrize("shape", [(4, 4), (2, 5, 3), (3, 5)])
def test_lu_without_pivoting(shape):
    a = torch.rand(shape, device="cuda") + 5 * torch.eye(*shape[-2:], device="cuda")
    permutation, lower, upper = torch.linalg.lu(a, pivot=False)
    assert permutation.numel() == 0
    assert_close(lower @ upper, a)
    assert_close(torch.lu_unpack(*torch.linalg.lu_factor(a, pivot=False))[1:], (lower, upper))
    assert torch.linalg.lu_factor_ex(ones(*shape), pivot=False).info.eq(2).all()


def verdicts(stderr):
    """What limits.py printed. A traced launch with a grid that no GPU takes is a refusal too."""
    found, grid_is_too_large = {}, False
    for line in stderr.splitlines():
        if grid := re.search(r"grid(?:Dim)?=\(\d+,(\d+),(\d+)\)", line):
            grid_is_too_large |= max(map(int, grid.groups())) > 65535
        elif line.startswith("verdict "):
            _, verdict, call = line.split(" ", 2)
            found[call] = "AcceleratorError" if grid_is_too_large else verdict
            grid_is_too_large = False
    return found


def test_the_limits_are_those_of_pytorchs_own_cuda_kernels(run):
    """Their host code checks a call before it fails to launch."""
    script = [sys.executable, str(Path(__file__).with_name("limits.py"))]
    expected = verdicts(run(script, "--torch-kernels=cuda", "--trace", status=99).stderr)
    assert verdicts(run(script).stderr) == expected
    assert set(expected.values()) == {"accepted", "RuntimeError", "AcceleratorError"}


def test_a_nondeterministic_operator_may_only_warn():
    torch.use_deterministic_algorithms(True, warn_only=True)
    try:
        with pytest.warns(UserWarning, match="deterministic implementation"):
            assert torch.histc(ones(4), 2, 0, 1).tolist() == [0, 4]
    finally:
        torch.use_deterministic_algorithms(False)


@pytest.mark.filterwarnings("ignore:Sparse")
def test_sparse_operators_have_cudas_types():
    def square(layout, dtype):
        dense = torch.eye(4, device="cuda", dtype=dtype)
        return dense.to_sparse(layout=layout) @ dense

    assert square(torch.sparse_csr, torch.half).trace().item() == 4
    for dtype in torch.half, torch.long:
        with pytest.raises(NotImplementedError, match="not implemented for"):
            square(torch.sparse_coo, dtype)
    assert (torch.eye(4, device="cuda").to_sparse_csc() * 2).sum().item() == 8


@pytest.mark.parametrize("dtype", [torch.half, torch.float, torch.double])
def test_dropout_keeps_its_share_independently(dtype):
    x = ones(300, 400, dtype=dtype).t().requires_grad_()
    y = F.dropout(x, 0.75)
    assert y.unique().tolist() == [0, 4]
    assert_close(torch.autograd.grad(y.sum(), x)[0], y)
    kept = (y != 0).float()
    assert kept.mean().item() == pytest.approx(1 / 4, abs=0.01)
    for pairs in kept[1:] * kept[:-1], kept[:, 1:] * kept[:, :-1], kept * F.dropout(x, 0.75) / 4:
        assert pairs.mean().item() == pytest.approx(1 / 16, abs=0.01)


def test_least_squares_has_one_driver():
    a, b = torch.randn(5, 3, device="cuda"), ones(5, 1)
    result = torch.linalg.lstsq(a, b)
    assert_close(result.solution.cpu(), torch.linalg.lstsq(a.cpu(), b.cpu()).solution)
    assert result.rank.numel() == 0
    with pytest.raises(RuntimeError, match="gels"):
        torch.linalg.lstsq(a, b, driver="gelsd")


def test_integer_products_need_aligned_shapes():
    assert torch._int_mm(ones(17, 8, dtype=torch.int8), ones(8, 8, dtype=torch.int8)).eq(8).all()
    with pytest.raises(RuntimeError, match="16 rows"):
        torch._int_mm(ones(2, 3, dtype=torch.int8), ones(3, 2, dtype=torch.int8))


@pytest.mark.parametrize("function", [torch.linalg.svd, torch.linalg.eigh, torch.histc])
def test_what_waits_for_the_device_cannot_be_captured(function):
    x = torch.eye(4, device="cuda")
    with torch.cuda.stream(torch.cuda.Stream()), pytest.raises(RuntimeError, match="captur"):
        graph = torch.cuda.CUDAGraph()
        graph.capture_begin()
        try:
            function(x)
        finally:
            graph.capture_end()
