"""Tests kernels written with numba-cuda against NumPy."""

import numpy as np
from numba import cuda, float32


@cuda.jit
def block_sums(values, total):
    tile = cuda.shared.array(64, float32)
    tile[cuda.threadIdx.x] = values[cuda.grid(1)]
    cuda.syncthreads()
    if cuda.threadIdx.x == 0:
        for value in tile:
            cuda.atomic.add(total, 0, value)


def test_shared_memory_and_atomics():
    values = np.arange(1024, dtype=np.float32)
    total = cuda.to_device(np.zeros(1, np.float32))
    block_sums[16, 64](cuda.to_device(values), total)
    assert total.copy_to_host()[0] == values.sum()


@cuda.jit
def reverse(values):
    i = cuda.grid(1)
    opposite = values[len(values) - 1 - i]
    cuda.cg.this_grid().sync()
    values[i] = opposite


def test_grid_barrier():
    values = cuda.to_device(np.arange(512))
    reverse[8, 64](values)
    np.testing.assert_array_equal(values.copy_to_host(), np.arange(512)[::-1])
