"""Simulates particles over a mesh, differentiates the result, and does the same on the CPU."""

import numpy as np
import warp as wp

COUNT = 2000
STEPS = 10

generator = np.random.default_rng(1)
START = generator.uniform(-1, 1, (COUNT, 3)).astype(np.float32) + np.float32([0, 0, 1.5])
CORNERS = [(-9, -9, 0), (9, -9, 0), (9, 9, 0), (-9, 9, 0)]


@wp.kernel
def fall(floor: wp.uint64, before: wp.array(dtype=wp.vec3), after: wp.array(dtype=wp.vec3)):
    i = wp.tid()
    query = wp.mesh_query_point_no_sign(floor, before[i], 100.0)
    nearest = wp.mesh_eval_position(floor, query.face, query.u, query.v)
    after[i] = before[i] + 0.1 * (nearest - before[i]) + wp.vec3(wp.sin(before[i][2]), 0.0, 0.0)


@wp.kernel
def energy(points: wp.array(dtype=wp.vec3), total: wp.array(dtype=float)):
    wp.atomic_add(total, 0, wp.length_sq(points[wp.tid()]) / float(COUNT))


@wp.kernel(enable_backward=False)
def neighbours(grid: wp.uint64, points: wp.array(dtype=wp.vec3), counts: wp.array(dtype=int)):
    i = wp.tid()
    for j in wp.hash_grid_query(grid, points[i], 0.25):
        if wp.length(points[j] - points[i]) < 0.25:
            counts[i] += 1


def simulate():
    floor = wp.Mesh(wp.array(CORNERS, dtype=wp.vec3), wp.array([0, 1, 2, 0, 2, 3], dtype=int))
    states = [wp.array(START, dtype=wp.vec3, requires_grad=True) for _ in range(STEPS + 1)]
    total = wp.zeros(1, dtype=float, requires_grad=True)
    with wp.Tape() as tape:
        for step in range(STEPS):
            wp.launch(fall, COUNT, [floor.id, states[step], states[step + 1]])
        wp.launch(energy, COUNT, [states[-1], total])
    tape.backward(total)

    grid = wp.HashGrid(16, 16, 16)
    grid.build(states[0], 0.25)
    counts = wp.zeros(COUNT, dtype=int)
    wp.launch(neighbours, COUNT, [grid.id, states[0], counts])
    wp.utils.array_scan(counts, counts)
    return [array.numpy() for array in (states[-1], total, states[0].grad, counts)]


assert wp.get_device().is_cuda
on_gpu = simulate()
with wp.ScopedDevice("cpu"):
    on_cpu = simulate()
for got, expected in zip(on_gpu, on_cpu, strict=True):
    assert np.abs(expected).max() > 0
    np.testing.assert_allclose(got, expected, rtol=1e-4, atol=1e-5 * np.abs(expected).max())
