"""Transforms between scattered points and a grid of modes, and compares with the defining sums."""

import cufinufft
import cupy as cp
import numpy as np

MODES = 16

generator = np.random.default_rng(1)
x, y = generator.uniform(-np.pi, np.pi, (2, 300))
strengths = generator.normal(size=300) + 1j * generator.normal(size=300)
k = np.arange(MODES) - MODES // 2
waves = np.exp(1j * (k[:, None, None] * x + k[None, :, None] * y))
points = cp.asarray(x), cp.asarray(y)

modes = cufinufft.nufft2d1(*points, cp.asarray(strengths), (MODES, MODES), eps=1e-9)
np.testing.assert_allclose(modes.get(), waves @ strengths, atol=1e-5)
values = cufinufft.nufft2d2(*points, modes, eps=1e-9)
np.testing.assert_allclose(values.get(), np.tensordot(modes.get(), waves.conj()), atol=1e-3)
