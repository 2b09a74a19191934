"""Quantises weights to four and eight bits and multiplies by them, on the GPU and on the CPU."""

import bitsandbytes as bnb
import torch

torch.manual_seed(1)
weights, inputs = torch.randn(64, 256), torch.randn(4, 256)


def results(device):
    w, x = weights.to(device), inputs.to(device)
    packed, state = bnb.functional.quantize_4bit(w, quant_type="nf4")
    bytes_, scales, _ = bnb.functional.int8_vectorwise_quant(w.half())
    products = bnb.matmul_4bit(x, packed.t(), state), bnb.matmul_4bit(x[:1], packed.t(), state)
    return packed, bnb.functional.dequantize_4bit(packed, state), scales, *products, bytes_


on_gpu, on_cpu = [result.cpu() for result in results("cuda")], results("cpu")
torch.testing.assert_close(on_gpu[:-1], on_cpu[:-1], atol=1e-3, rtol=1e-3)
# Half of a row's maximum is scaled to 63.5, which may be rounded either way.
magnitudes = weights.half().abs()
is_tie = magnitudes * 2 == magnitudes.amax(dim=1, keepdim=True)
assert torch.equal(on_gpu[-1][~is_tie], on_cpu[-1][~is_tie])
