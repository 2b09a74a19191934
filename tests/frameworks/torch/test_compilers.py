"""Tests kernels that are compiled while PyTorch runs: Triton, torch.compile, NVRTC, extensions."""

import pytest
import torch
import triton
import triton.language as tl
from torch import nn
from torch.testing import assert_close
from torch.utils.cpp_extension import load_inline


@triton.jit
def softmax_rows(output, source, width, BLOCK: tl.constexpr):
    at = tl.program_id(0) * width + tl.arange(0, BLOCK)
    inside = tl.arange(0, BLOCK) < width
    row = tl.load(source + at, mask=inside, other=-float("inf"))
    powers = tl.exp(row - tl.max(row, axis=0))
    tl.store(output + at, powers / tl.sum(powers, axis=0), mask=inside)


@triton.jit
def multiply(output, left, right, N: tl.constexpr, TILE: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, N, TILE):
        k = start + tl.arange(0, TILE)
        a, b = tl.load(left + rows * N + k[None, :]), tl.load(right + k[:, None] * N + columns)
        total += tl.dot(a, b)
    tl.store(output + rows * N + columns, total)


def test_triton_softmax():
    x = torch.randn(37, 781, device="cuda")
    y = torch.empty_like(x)
    softmax_rows[(37,)](y, x, 781, BLOCK=1024)
    assert_close(y.cpu(), x.cpu().softmax(1))


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32])
def test_triton_on_tensor_cores(dtype):
    a, b = (torch.randint(-8, 8, (128, 128)).to(dtype) for _ in range(2))
    product = torch.empty(128, 128, device="cuda")
    multiply[(4, 4)](product, a.cuda(), b.cuda(), N=128, TILE=32)
    assert torch.equal(product.cpu(), a.float() @ b.float())


@pytest.mark.parametrize("mode", ["default", "reduce-overhead"])
def test_torch_compile(mode):
    def build():
        torch.manual_seed(0)
        return nn.Sequential(nn.Linear(16, 64), nn.GELU(), nn.LayerNorm(64), nn.Linear(64, 4))

    def gradients(model, x):
        model.zero_grad()
        model(x).log_softmax(1).square().mean().backward()
        return [parameter.grad.cpu() for parameter in model.parameters()]

    compiled = torch.compile(build().cuda(), mode=mode, fullgraph=True)
    for _ in range(3):  # by the last round, "reduce-overhead" replays a graph
        x = torch.randn(32, 16)
        assert_close(gradients(compiled, x.cuda()), gradients(build(), x), rtol=1e-4, atol=1e-5)


def test_kernels_that_torch_gives_to_nvrtc():
    x = torch.randn(100, dtype=torch.complex64)
    assert_close(x.cuda().abs().prod().cpu(), x.abs().prod())


EXTENSION = """
__global__ void cube_kernel(float *y, const float *x, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] = x[i] * x[i] * x[i];
}

void launch_cube(float *y, const float *x, int n)
{
    cube_kernel<<<(n + 255) / 256, 256>>>(y, x, n);
}
"""
BINDING = """
#include <ATen/ops/empty_like.h>
#include <torch/library.h>

void launch_cube(float *y, const float *x, int n);

TORCH_LIBRARY(extension, library)
{
    library.def("cube", [](const at::Tensor &x) {
        at::Tensor y = at::empty_like(x);
        launch_cube(y.data_ptr<float>(), x.data_ptr<float>(), x.numel());
        return y;
    });
}
"""


def test_extension_with_a_kernel_of_its_own(tmp_path):
    load_inline(
        "extension",
        BINDING,
        EXTENSION,
        build_directory=str(tmp_path),
        is_python_module=False,
        no_implicit_headers=True,
    )
    x = torch.arange(-100.0, 200.0)
    assert torch.equal(torch.ops.extension.cube(x.cuda()).cpu(), x**3)
