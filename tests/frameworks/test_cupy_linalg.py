"""Tests CuPy's dense linear algebra, which uses cuSOLVER, against NumPy's."""

import cupy as cp
import cupyx.cusolver
import cupyx.lapack
import cupyx.scipy.linalg
import numpy as np
import pytest

pytestmark = pytest.mark.parametrize("dtype", [np.float32, np.complex128])


def draw(dtype, *shape):
    parts = np.random.default_rng(shape).standard_normal((2, *shape))
    return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def positive(dtype, *shape):
    a = draw(dtype, *shape)
    return a @ adjoint(a) / shape[-1] + np.eye(shape[-1], dtype=dtype)


def assert_close(actual, expected, dtype):
    bound = 3000 * np.finfo(dtype).eps
    np.testing.assert_allclose(cp.asnumpy(actual), expected, bound, bound)


ON_POSITIVE = {
    "cholesky": lambda xp, a: xp.linalg.cholesky(a),
    "solve": lambda xp, a: xp.linalg.solve(a, a[..., :3] + 1),
    "inv": lambda xp, a: xp.linalg.inv(a),
    "slogdet": lambda xp, a: xp.linalg.slogdet(a)[1],
    "eigvalsh": lambda xp, a: xp.linalg.eigvalsh(a, "U"),
    "pinv": lambda xp, a: xp.linalg.pinv(a[..., :5]),
    "singular_values": lambda xp, a: xp.linalg.svd(a[..., :5, :], compute_uv=False),
}


# The largest shape is big enough to be shared among threads.
@pytest.mark.parametrize("shape", [(9, 9), (4, 9, 9), (300, 300)])
@pytest.mark.parametrize("name", ON_POSITIVE)
def test_agrees_with_numpy(name, shape, dtype):
    a = positive(dtype, *shape)
    assert_close(ON_POSITIVE[name](cp, cp.asarray(a)), ON_POSITIVE[name](np, a), dtype)


@pytest.mark.parametrize("shape", [(11, 6), (6, 11), (3, 8, 5), (2, 40, 35)])
def test_factors_multiply_back(shape, dtype):
    a, least = draw(dtype, *shape), min(shape[-2:])
    for mode in ("reduced", "complete"):
        q, r = map(cp.asnumpy, cp.linalg.qr(cp.asarray(a), mode))
        assert_close(q @ np.triu(r), a, dtype)
    for full in (False, True):
        u, s, vh = map(cp.asnumpy, cp.linalg.svd(cp.asarray(a), full))
        assert_close(u[..., :least] * s[..., None, :] @ vh[..., :least, :], a, dtype)
        assert_close(adjoint(u) @ u - np.eye(u.shape[-1]), 0, dtype)


@pytest.mark.parametrize("shape", [(12, 12), (3, 7, 7)])
def test_eigenvectors(shape, dtype):
    for solve, a in (cp.linalg.eigh, positive(dtype, *shape)), (cp.linalg.eig, draw(dtype, *shape)):
        w, v = map(cp.asnumpy, solve(cp.asarray(a)))
        assert_close(a @ v, v * w[..., None, :], dtype)
        assert_close(np.linalg.norm(v, axis=-2), 1, dtype)


def test_least_squares_and_rank(dtype):
    a, b = draw(dtype, 12, 5), draw(dtype, 12, 2)
    expected = np.linalg.lstsq(a, b)[0]
    assert_close(cp.linalg.lstsq(cp.asarray(a), cp.asarray(b), rcond=None)[0], expected, dtype)
    assert_close(cupyx.lapack.gels(cp.asarray(a), cp.asarray(b)), expected, dtype)
    assert_close(cupyx.cusolver.gels(cp.asarray(a), cp.asarray(b)), expected, dtype)
    assert cp.linalg.matrix_rank(cp.asarray(np.hstack([a, a]))) == 5


def test_other_solvers(dtype):
    a, b = positive(dtype, 8, 8), draw(dtype, 8)
    solvers = [
        cupyx.cusolver.gesv,
        cupyx.lapack.posv,
        lambda a, b: cupyx.scipy.linalg.lu_solve(cupyx.scipy.linalg.lu_factor(a), b),
    ]
    for solve in solvers:
        assert_close(solve(cp.asarray(a), cp.asarray(b)), np.linalg.solve(a, b), dtype)


def test_other_decompositions(dtype):
    a, h = draw(dtype, 3, 9, 4), positive(dtype, 3, 6, 6)
    for svd in cupyx.cusolver.gesvdj, cupyx.cusolver.gesvda:
        assert_close(svd(cp.asarray(a))[1], np.linalg.svd(a)[1], dtype)
    assert_close(cupyx.cusolver.syevj(cp.asarray(h))[0], np.linalg.eigvalsh(h), dtype)


def test_failure_is_raised(dtype):
    with cupyx.errstate(linalg="raise"), pytest.raises(np.linalg.LinAlgError):
        cp.linalg.cholesky(cp.asarray(-positive(dtype, 4, 4)))
