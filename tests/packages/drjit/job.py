"""Runs a symbolic loop, scatters, reductions and a gradient, and compares them with NumPy's."""

import drjit as dr
import numpy as np
from drjit.cuda.ad import Float, UInt32

generator = np.random.default_rng(1)
samples = generator.random(5000, dtype=np.float32)
bins = (samples * 16).astype(np.uint32)


@dr.syntax
def collatz_steps(value):
    steps = dr.zeros(UInt32, dr.width(value))
    while value != 1:
        value = dr.select(value & 1 == 0, value // 2, 3 * value + 1)
        steps += 1
    return steps


def collatz_steps_on_cpu(value):
    if value == 1:
        return 0
    return 1 + collatz_steps_on_cpu(3 * value + 1 if value % 2 else value // 2)


steps = collatz_steps(dr.arange(UInt32, 1, 1000))
assert steps.numpy().tolist() == [collatz_steps_on_cpu(value) for value in range(1, 1000)]

x = Float(samples)
histogram = dr.zeros(Float, 16)
dr.scatter_add(histogram, x, UInt32(bins))
np.testing.assert_allclose(histogram.numpy(), np.bincount(bins, samples), rtol=1e-4)
np.testing.assert_array_equal(dr.cumsum(UInt32(bins)).numpy(), np.cumsum(bins))
np.testing.assert_array_equal(dr.compress(x > 0.5).numpy(), np.flatnonzero(samples > 0.5))

dr.enable_grad(x)
loss = dr.sum(dr.sin(x) * dr.exp(x))
dr.backward(loss)
np.testing.assert_allclose(loss.numpy(), np.sum(np.sin(samples) * np.exp(samples)), rtol=1e-4)
slopes = (np.sin(samples) + np.cos(samples)) * np.exp(samples)
np.testing.assert_allclose(dr.grad(x).numpy(), slopes, rtol=1e-4)
