"""JAX takes 40 steps of gradient descent on an MLP."""

import os

import numpy as np
from timing import ON_CUDA, report

os.environ["JAX_PLATFORMS"] = "cuda" if ON_CUDA else "cpu"
import jax

generator = np.random.default_rng(1)
inputs, *weights = (
    jax.device_put(generator.normal(size=shape).astype(np.float32) / 16)
    for shape in [(128, 784), (784, 1024), (1024, 1024), (1024, 16)]
)


def loss(weights):
    values = inputs
    for layer in weights:
        values = jax.nn.relu(values @ layer)
    return ((values - 1) ** 2).mean()


@jax.jit
def step(weights):
    value, slopes = jax.value_and_grad(loss)(weights)
    return value, [layer - slope / 100 for layer, slope in zip(weights, slopes, strict=True)]


def loss_after(steps, weights=weights):
    for _ in range(steps):
        value, weights = step(weights)
    return float(value)


loss_after(1)  # XLA's own compiling is not ours
report(lambda: loss_after(40))
