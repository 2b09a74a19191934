"""Ten products of matrices of side 1,024: Triton's in half precision, or NumPy's, which is
OpenBLAS's SGEMM."""

import numpy as np
import torch
import triton
import triton.language as tl
from timing import ON_CUDA, report

SIDE, TILE, DEPTH, PRODUCTS = 1024, 128, 32, 10


@triton.jit
def product(a, b, c, side, tile: tl.constexpr, depth: tl.constexpr):
    rows = tl.program_id(0) * tile + tl.arange(0, tile)[:, None]
    columns = tl.program_id(1) * tile + tl.arange(0, tile)[None, :]
    sums = tl.zeros((tile, tile), tl.float32)
    for first in range(0, side, depth):
        inner = first + tl.arange(0, depth)
        left, right = a + rows * side + inner[None, :], b + inner[:, None] * side + columns
        sums = tl.dot(tl.load(left), tl.load(right), sums)
    tl.store(c + rows * side + columns, sums)


factors = np.random.default_rng(1).normal(size=(2, SIDE, SIDE)).astype(np.float16)
if ON_CUDA:
    a, b = torch.from_numpy(factors).cuda()
    c = torch.empty(SIDE, SIDE, device="cuda")
else:
    a, b = factors.astype(np.float32)


def multiply(times):
    for _ in range(times):
        if ON_CUDA:
            product[SIDE // TILE, SIDE // TILE](a, b, c, SIDE, TILE, DEPTH)
        result = c if ON_CUDA else a @ b
    return abs(result[-1]).sum()


multiply(1)  # Triton's own compiling is not ours
report(lambda: multiply(PRODUCTS))
