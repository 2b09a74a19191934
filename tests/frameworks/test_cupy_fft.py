"""Tests CuPy's Fourier transforms, which use cuFFT, against NumPy's."""

import cupy as cp
import numpy as np
import pytest

RANDOM = np.random.default_rng(1)
VALUES = RANDOM.standard_normal((6, 17, 20)) + 1j * RANDOM.standard_normal((6, 17, 20))

FROM_COMPLEX = {
    "fft": lambda fft, a: fft.fft(a),
    "padded": lambda fft, a: fft.ifft(a, 101, axis=0, norm="ortho"),
    "fft2": lambda fft, a: fft.fft2(a),
    "leading_axes": lambda fft, a: fft.ifftn(a, axes=(0, 1)),
    "fftn": lambda fft, a: fft.fftn(a),
    "fortran_order": lambda fft, a: fft.fftn(a.T),
    "irfft": lambda fft, a: fft.irfft(a, 39),
    "hfft": lambda fft, a: fft.hfft(a, axis=1),
}
FROM_REAL = {
    "rfft": lambda fft, a: fft.rfft(a, axis=1),
    "rfft2": lambda fft, a: fft.rfft2(a),
    "rfftn": lambda fft, a: fft.rfftn(a, (5, 8, 21), (0, 1, 2)),
    "there_and_back": lambda fft, a: fft.irfftn(fft.rfftn(a)),
    "one_long_line": lambda fft, a: fft.fft(a.ravel(), 3 << 17),
}


def assert_close(actual, expected):
    tolerance = 10 * np.finfo(actual.dtype).eps * np.abs(expected).max()
    np.testing.assert_allclose(actual.get(), expected, 0, tolerance)


@pytest.mark.parametrize("precision", ["F", "D"])
@pytest.mark.parametrize("name", [*FROM_COMPLEX, *FROM_REAL])
def test_agrees_with_numpy(name, precision):
    values = VALUES.astype(precision)
    case, values = (
        (FROM_REAL[name], values.real) if name in FROM_REAL else (FROM_COMPLEX[name], values)
    )
    assert_close(case(cp.fft, cp.asarray(values)), case(np.fft, values))


def test_half_precision():
    pairs = RANDOM.standard_normal((3, 128)).astype(np.float16)
    plan = cp.cuda.cufft.XtPlanNd(
        (64,), (64,), 1, 64, "E", (64,), 1, 64, "E", 3, "E", order="C", last_axis=-1, last_size=None
    )
    result = cp.empty(pairs.shape, np.float16)
    plan.fft(cp.asarray(pairs), result, cp.cuda.cufft.CUFFT_FORWARD)
    assert_close(result, np.fft.fft(pairs.astype("d").view("D")).view("d"))
