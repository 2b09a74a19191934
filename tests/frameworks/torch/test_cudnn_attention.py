"""Tests PyTorch's scaled dot-product attention on cuDNN, against the CPU in double precision.

PyTorch only chooses cuDNN by itself from compute capability 9.0 on, so one test starts a process of
its own. The others force the back end.
"""

import contextlib
import os
import subprocess
import sys
from typing import Any

import pytest
import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

# Tolerances are relative to the largest element.
TOLERANCES = {torch.float16: 4e-3, torch.bfloat16: 3e-2}
BATCH, HEADS, DEPTH = 2, 4, 16


@pytest.fixture(autouse=True)
def seeded() -> None:
    torch.manual_seed(0)


def operands(
    queries: int, keys: int, key_heads: int = HEADS, dtype: torch.dtype = torch.float16
) -> list[Tensor]:
    shapes = [(queries, HEADS), (keys, key_heads), (keys, key_heads)]
    return [torch.randn(BATCH, *shape, DEPTH).to(dtype).transpose(1, 2) for shape in shapes]


def assert_close(actual: Tensor, expected: Tensor) -> None:
    tolerance = TOLERANCES[actual.dtype] * max(expected.abs().max().item(), 1)
    torch.testing.assert_close(actual.cpu().double(), expected, rtol=0, atol=tolerance)


def assert_same_results(
    output: Tensor, inputs: list[Tensor], expected: Tensor, exact_inputs: list[Tensor]
) -> None:
    assert "Cudnn" in output.grad_fn.name()
    assert_close(output, expected)
    gradient = torch.randn(output.shape).to(output.dtype)
    for actual, wanted in zip(
        torch.autograd.grad(output, inputs, gradient.cuda()),
        torch.autograd.grad(expected, exact_inputs, gradient.double()),
        strict=True,
    ):
        assert_close(actual, wanted)


def compare(tensors: list[Tensor], mask: Tensor | None = None, **options: Any) -> None:
    inputs = [tensor.cuda().requires_grad_() for tensor in tensors]
    exact_inputs = [tensor.double().requires_grad_() for tensor in tensors]
    exact_mask = mask.double() if mask is not None and mask.is_floating_point() else mask
    with sdpa_kernel(SDPBackend.MATH):
        expected = scaled_dot_product_attention(*exact_inputs, exact_mask, **options)
    output = scaled_dot_product_attention(*inputs, None if mask is None else mask.cuda(), **options)
    assert_same_results(output, inputs, expected, exact_inputs)


@pytest.mark.parametrize("dtype", list(TOLERANCES))
@pytest.mark.parametrize(
    ("queries", "keys", "key_heads", "options"),
    [
        (24, 24, 4, {}),
        (24, 24, 4, {"is_causal": True}),
        (13, 40, 4, {"is_causal": True, "scale": 0.5}),
        (40, 13, 2, {"is_causal": True, "enable_gqa": True}),
        (1, 33, 1, {"enable_gqa": True}),
        (300, 330, 2, {"is_causal": True, "enable_gqa": True}),
    ],
)
def test_shapes(
    dtype: torch.dtype, queries: int, keys: int, key_heads: int, options: dict[str, Any]
) -> None:
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        compare(operands(queries, keys, key_heads, dtype), **options)


@pytest.mark.parametrize("shape", [(24, 32), (BATCH, 1, 24, 32), (BATCH, HEADS, 24, 32)])
def test_masks(shape: tuple[int, ...]) -> None:
    bias = torch.randn(shape).half()
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        compare(operands(24, 32), bias)
        compare(operands(24, 32), bias > -0.5)
        bias[..., 3, :] = -torch.inf
        compare(operands(24, 32), bias)


def test_dropout_has_one_mask_for_both_passes() -> None:
    probability = 0.25  # PyTorch 2.16 gives cuDNN only multiples of 1/16
    tensors = operands(40, DEPTH)
    inputs = [tensor.cuda().requires_grad_() for tensor in tensors]
    # With these values, the output is the matrix of weights after dropout.
    identity = torch.eye(DEPTH).half().expand(BATCH, HEADS, -1, -1).contiguous().cuda()

    def attend(values: Tensor) -> Tensor:
        with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
            return scaled_dot_product_attention(*inputs[:2], values, dropout_p=probability)

    torch.cuda.manual_seed(1)
    kept = attend(identity).cpu() != 0
    assert kept.double().mean().item() == pytest.approx(1 - probability, abs=0.03)
    assert not torch.equal(kept, attend(identity).cpu() != 0)

    q, k, v = exact_inputs = [tensor.double().requires_grad_() for tensor in tensors]
    expected = ((q @ k.mT / DEPTH**0.5).softmax(-1) * kept / (1 - probability)) @ v
    torch.cuda.manual_seed(1)
    assert_same_results(attend(inputs[2]), inputs, expected, exact_inputs)


def test_hopper_chooses_cudnn() -> None:
    environment = {**os.environ, "ACCEL_ARCH": "sm_90"}
    subprocess.run([sys.executable, __file__], env=environment, check=True)


if __name__ == "__main__":
    assert torch.cuda.get_device_capability() == (9, 0)
    prefers_flash = torch.__version__ < "2.10"
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION) if prefers_flash else contextlib.nullcontext():
        compare(operands(40, 40), is_causal=True)
