"""Reduces a Gaussian kernel and finds nearest neighbours, in kernels that KeOps generates."""

import numpy as np
from pykeops.numpy import LazyTensor

generator = np.random.default_rng(1)
x, y, weights = (generator.normal(size=(500, 3)).astype(np.float32) for _ in range(3))
distances = LazyTensor(x[:, None]).sqdist(LazyTensor(y[None]))
dense = ((x[:, None] - y[None]) ** 2).sum(axis=2)

sums = ((-distances).exp() * LazyTensor(weights[None])).sum(axis=1, backend="GPU")
np.testing.assert_allclose(sums, np.exp(-dense) @ weights, atol=1e-4)
nearest = distances.argKmin(4, axis=1, backend="GPU")
np.testing.assert_array_equal(nearest, dense.argsort(axis=1)[:, :4])
