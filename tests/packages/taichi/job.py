"""Diffuses heat on a grid, and scatters particles into a sparse one with atomics."""

import os

import numpy as np
import taichi as ti

os.environ["TI_SKIP_VERSION_CHECK"] = "ON"  # or else ti.init() calls Taichi's server
SIDE = 48
generator = np.random.default_rng(1)
start = generator.random((SIDE, SIDE), dtype=np.float32)
particles = generator.integers(0, SIDE // 2, (500, 2), dtype=np.int32)


@ti.kernel
def diffuse(old: ti.template(), new: ti.template()):
    for i, j in ti.ndrange((1, SIDE - 1), (1, SIDE - 1)):
        new[i, j] = (old[i - 1, j] + old[i + 1, j] + old[i, j - 1] + old[i, j + 1]) / 4


@ti.kernel
def scatter(places: ti.types.ndarray(), heat: ti.template(), cells: ti.template()):
    for p in range(places.shape[0]):
        i, j = places[p, 0], places[p, 1]
        cells[i, j] += ti.sin(heat[i, j])


@ti.kernel
def count_active(cells: ti.template()) -> int:
    count = 0
    for _, _j in cells:
        count += 1
    return count


def simulate(arch):
    ti.init(arch=arch, enable_fallback=False)
    heat, spare, cells = ti.field(float, start.shape), ti.field(float, start.shape), ti.field(float)
    ti.root.pointer(ti.ij, SIDE // 8).dense(ti.ij, 8).place(cells)
    heat.from_numpy(start)
    for _ in range(5):
        diffuse(heat, spare)
        diffuse(spare, heat)
    scatter(particles, heat, cells)
    return heat.to_numpy(), cells.to_numpy(), count_active(cells)


for on_gpu, on_cpu in zip(simulate(ti.cuda), simulate(ti.cpu), strict=True):
    assert np.any(on_cpu)
    np.testing.assert_allclose(on_gpu, on_cpu, atol=1e-5)
