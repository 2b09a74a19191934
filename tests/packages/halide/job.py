"""Compiles a blur through shared memory and a histogram with atomics, for the GPU and the CPU."""

import halide as hl
import numpy as np

image = np.random.default_rng(1).integers(0, 256, (130, 258), np.uint8)


def results(target):
    on_gpu = target.has_gpu_feature()
    x, y, xi, yi = (hl.Var(name) for name in ("x", "y", "xi", "yi"))
    source = hl.Buffer(image)
    rows, blur, counts = (hl.Func(name) for name in ("rows", "blur", "counts"))
    rows[x, y] = sum(hl.f32(source[x + i, y]) for i in range(3))
    blur[x, y] = hl.sqrt(sum(rows[x, y + i] for i in range(3)) / 9)
    pixel = hl.RDom([(0, 256), (0, 128)])
    counts[x] = 0
    counts[hl.i32(source[pixel.x, pixel.y])] += 1
    if on_gpu:
        blur.gpu_tile(x, y, xi, yi, 16, 16)
        rows.compute_at(blur, x).gpu_threads(x, y)
        counts.gpu_tile(x, xi, 64)
        counts.update().atomic().gpu_blocks(pixel.y).gpu_threads(pixel.x)
    outputs = blur.realize([256, 128], target), counts.realize([256], target)
    for output in outputs:
        output.copy_to_host()
    return [np.array(output) for output in outputs]


host = hl.get_host_target()
blurred, histogram = results(host.with_feature(hl.TargetFeature.CUDA))
expected_blurred, expected_histogram = results(host)
np.testing.assert_allclose(blurred, expected_blurred, rtol=1e-6)
np.testing.assert_array_equal(histogram, expected_histogram)
assert histogram.sum() == 256 * 128
