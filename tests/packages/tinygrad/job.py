"""Trains a small convolutional network on the default device, and compares it with the CPU's."""

import numpy as np
from tinygrad import Device, Tensor, TinyJit

generator = np.random.default_rng(1)
IMAGES = generator.normal(size=(16, 1, 8, 8)).astype(np.float32)
LABELS = generator.integers(0, 4, 16).astype(np.int32)
WEIGHTS = [generator.normal(0, 0.2, s).astype(np.float32) for s in [(4, 1, 3, 3), (36, 4)]]


def losses(device):
    images, labels = Tensor(IMAGES, device=device), Tensor(LABELS, device=device)
    filters, dense = (Tensor(weight, device=device).realize() for weight in WEIGHTS)

    @TinyJit
    def step():
        logits = images.conv2d(filters).relu().max_pool2d().flatten(1) @ dense
        loss = logits.sparse_categorical_crossentropy(labels)
        gradients = loss.gradient(filters, dense)
        Tensor.realize(loss, *gradients)
        for weight, gradient in zip((filters, dense), gradients, strict=True):
            weight.assign(weight - 0.2 * gradient).realize()
        return loss

    return [step().item() for _ in range(8)]


assert Device.DEFAULT == "CUDA", Device.DEFAULT
on_gpu = losses("CUDA")
np.testing.assert_allclose(on_gpu, losses("CPU"), rtol=1e-4)
assert on_gpu[-1] < 0.9 * on_gpu[0]
