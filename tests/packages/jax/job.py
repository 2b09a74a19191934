"""Trains a small network, and does some linear algebra, on the default back end and on the CPU."""

import jax
import jax.numpy as jnp
import numpy as np

(gpu,), (cpu,) = jax.devices(), jax.devices("cpu")
assert gpu.platform == "gpu", gpu


def loss(weights, images, labels):
    maps = jax.nn.relu(jax.lax.conv(images, weights["filters"], (1, 1), "SAME"))
    pooled = jax.lax.reduce_window(maps, -jnp.inf, jax.lax.max, (1, 1, 2, 2), (1, 1, 2, 2), "VALID")
    scores = jax.nn.log_softmax(pooled.reshape(len(images), -1) @ weights["dense"])
    return -jnp.take_along_axis(scores, labels[:, None], 1).mean()


@jax.jit
def train(key):
    keys = jax.random.split(key, 4)
    images = jax.random.normal(keys[0], (32, 3, 8, 8))
    labels = jax.random.randint(keys[1], (32,), 0, 10)
    weights = {
        "filters": jax.random.normal(keys[2], (8, 3, 3, 3)) / 5,
        "dense": jax.random.normal(keys[3], (128, 10)) / 10,
    }

    def step(weights, _):
        value, gradients = jax.value_and_grad(loss)(weights, images, labels)
        return jax.tree.map(lambda w, g: w - g / 10, weights, gradients), value

    return jax.lax.scan(step, weights, length=20)


@jax.jit
def algebra(key):
    matrix = jax.random.normal(key, (24, 24))
    definite = matrix @ matrix.T + 24 * jnp.eye(24)
    return (
        jnp.linalg.solve(definite, matrix),
        jnp.linalg.cholesky(definite),
        jnp.linalg.eigvalsh(definite),
        jnp.fft.rfft2(matrix),
        jnp.cumsum(jnp.sort(matrix.ravel())),
    )


def compare(function):
    # Otherwise a GPU multiplies in TF32.
    with jax.default_matmul_precision("highest"):
        results = [function(jax.device_put(jax.random.key(1), device)) for device in (gpu, cpu)]
    for actual, expected in zip(*map(jax.tree.leaves, results), strict=True):
        assert (actual.device, expected.device) == (gpu, cpu)
        np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-3)
    return results[0]


_, losses = compare(train)
assert losses[-1] < losses[0] / 2, losses
compare(algebra)
