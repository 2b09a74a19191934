"""Trains a small network, and runs fused, sorting and scanning kernels, on both devices."""

import mlx.core as mx
import numpy as np

generator = np.random.default_rng(1)
inputs, first, second = (
    generator.normal(size=shape).astype(np.float32) / 4 for shape in [(64, 16), (16, 32), (32, 8)]
)


def loss(weights, x):
    scores = mx.tanh(x @ weights[0]) @ weights[1]
    return mx.mean(mx.logsumexp(scores, axis=1) - scores[:, 0])


def results(device):
    mx.set_default_device(device)
    x, weights = mx.array(inputs), [mx.array(first), mx.array(second)]
    losses = []
    for _ in range(5):
        value, gradients = mx.value_and_grad(loss)(weights, x)
        weights = [weight - gradient for weight, gradient in zip(weights, gradients, strict=True)]
        losses.append(value.item())
    assert losses[-1] < losses[0]
    fused = mx.compile(lambda x: mx.exp(-x * x) + x)
    others = fused(x), mx.sort(x, axis=0), mx.cumsum(x, axis=1), x[mx.argmax(x, axis=0)]
    return [np.array(result) for result in (*weights, *others)]


for on_gpu, on_cpu in zip(results(mx.gpu), results(mx.cpu), strict=True):
    # MLX lets cuBLAS round the factors of a product to TF32.
    np.testing.assert_allclose(on_gpu, on_cpu, atol=2e-3)
