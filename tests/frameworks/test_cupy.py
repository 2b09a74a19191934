"""Tests CuPy's array operations and raw kernels against NumPy."""

import cupy as cp
import numpy as np
import pytest

VALUES = np.random.default_rng(1).standard_normal((37, 53)).astype(np.float32)

CASES = {
    "ufuncs": lambda xp, a: xp.exp(a) * 2 + xp.maximum(a, 0),
    "reduction": lambda xp, a: a.sum(axis=0),
    "whole_reduction": lambda xp, a: a.argmax(),
    "scan": lambda xp, a: xp.cumsum(xp.abs(a)),
    "sort": lambda xp, a: xp.sort(a, axis=None),
    "mask": lambda xp, a: a[a > 0],
    "indices": lambda xp, a: a[xp.arange(30, 0, -3), ::2].T.copy(),
}


@pytest.mark.parametrize("name", CASES)
def test_agrees_with_numpy(name):
    case = CASES[name]
    np.testing.assert_allclose(case(cp, cp.asarray(VALUES)).get(), case(np, VALUES), 1e-4, 1e-5)


def test_raw_kernel():
    source = 'extern "C" __global__ void k(int *p, int n) { p[threadIdx.x] = n * threadIdx.x; }'
    out = cp.empty(64, cp.int32)
    cp.RawKernel(source, "k")((1,), (64,), (out, np.int32(3)))
    np.testing.assert_array_equal(out.get(), 3 * np.arange(64))
