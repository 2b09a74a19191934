"""Compiles a matrix product that is written in tiles, and compares it with NumPy's."""

import cuda.tile as ct
import cupy as cp
import numpy as np

SIZE, TILE = 64, 32


@ct.kernel
def multiply(a, b, product):
    row, column = ct.bid(0), ct.bid(1)
    sums = ct.zeros((TILE, TILE), ct.float32)
    for k in range(SIZE // TILE):
        left, right = ct.load(a, (row, k), (TILE, TILE)), ct.load(b, (k, column), (TILE, TILE))
        sums = ct.mma(left, right, sums)
    ct.store(product, (row, column), sums)


a, b = np.random.default_rng(1).normal(size=(2, SIZE, SIZE)).astype(np.float16)
product = cp.empty((SIZE, SIZE), np.float32)
grid = SIZE // TILE, SIZE // TILE
ct.launch(cp.cuda.get_current_stream(), grid, multiply, (cp.asarray(a), cp.asarray(b), product))
np.testing.assert_allclose(product.get(), a.astype(np.float32) @ b.astype(np.float32), atol=1e-4)
