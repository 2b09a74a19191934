"""Multiplies with an epilogue and transforms on the GPU, and compares with NumPy."""

import numpy as np
import nvmath
from nvmath.linalg.advanced import MatmulEpilog, matmul

generator = np.random.default_rng(1)
a, b, bias = (
    generator.normal(size=shape).astype(np.float32) for shape in [(64, 32), (32, 48), (64, 1)]
)

product = matmul(a, b, epilog=MatmulEpilog.RELU_BIAS, epilog_inputs={"bias": bias})
np.testing.assert_allclose(product, np.maximum(a @ b + bias, 0), atol=1e-4)
spectrum = nvmath.fft.rfft(a, execution="cuda")
np.testing.assert_allclose(spectrum, np.fft.rfftn(a), atol=1e-3)
