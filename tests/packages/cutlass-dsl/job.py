"""Compiles a kernel that sums each row of a matrix in a warp, and compares with NumPy."""

import cupy as cp
import cutlass
import numpy as np
from cutlass import cute
from cutlass.cute.runtime import from_dlpack


@cute.kernel
def sum_row(matrix: cute.Tensor, sums: cute.Tensor):
    lane, row = cute.arch.thread_idx()[0], cute.arch.block_idx()[0]
    total = cutlass.Float32(0)
    for column in range(lane, matrix.shape[1], 32):
        total += matrix[row, column]
    for step in cutlass.range_constexpr(5):
        total += cute.arch.shuffle_sync_bfly(total, 1 << step)
    if lane == 0:
        sums[row] = total


@cute.jit
def sum_rows(matrix: cute.Tensor, sums: cute.Tensor):
    sum_row(matrix, sums).launch(grid=(matrix.shape[0], 1, 1), block=(32, 1, 1))


values = np.random.default_rng(1).normal(size=(50, 200)).astype(np.float32)
source, result = cp.asarray(values), cp.empty(50, np.float32)
sum_rows(from_dlpack(source), from_dlpack(result))
np.testing.assert_allclose(result.get(), values.sum(axis=1), atol=1e-4)
