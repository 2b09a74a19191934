"""Tests that ResNet-18, GPT-2 and fused attention give the CPU's results on the emulated GPU."""

import pytest
import torch
from models import GPT2, ResNet18, Training
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention
from torch.testing import assert_close

FUSED = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION]


@pytest.mark.parametrize("kind", [ResNet18, GPT2])
def test_outputs_and_training_follow_the_cpu(kind):
    def run(device):
        training = Training(kind, device)
        with torch.no_grad():
            outputs = training.model.eval()(training.inputs).cpu()
        training.model.train()
        return outputs, [training.step() for _ in range(10)]

    with sdpa_kernel(FUSED):
        (outputs, losses), (cpu_outputs, cpu_losses) = run("cuda"), run("cpu")
    assert_close(outputs, cpu_outputs, rtol=1e-3, atol=1e-3)
    # Rounding errors grow with each step. By the tenth, the CPU's own loss for ResNet-18 is 1% from
    # what it gets with doubles.
    assert losses[:4] == pytest.approx(cpu_losses[:4], rel=1e-3)
    assert losses == pytest.approx(cpu_losses, rel=3e-2)
    assert losses[-1] < losses[0]


@pytest.mark.parametrize(
    ("backend", "dtype", "tolerance"),
    [
        (SDPBackend.EFFICIENT_ATTENTION, torch.float32, 1e-4),
        (SDPBackend.EFFICIENT_ATTENTION, torch.float16, 1e-2),
        (SDPBackend.FLASH_ATTENTION, torch.float16, 1e-2),
        (SDPBackend.FLASH_ATTENTION, torch.bfloat16, 5e-2),
    ],
)
def test_fused_attention(backend, dtype, tolerance):
    def attend(inputs):
        output = scaled_dot_product_attention(*inputs.requires_grad_(), is_causal=True)
        return output, *torch.autograd.grad(output.square().sum(), inputs)

    torch.manual_seed(0)
    inputs = torch.randn(3, 2, 3, 77, 64).to(dtype)
    with sdpa_kernel(backend):
        actual = [result.float().cpu() for result in attend(inputs.cuda())]
    assert_close(actual, attend(inputs.float()), rtol=tolerance, atol=tolerance)
