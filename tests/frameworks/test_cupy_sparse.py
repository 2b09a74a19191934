"""Tests CuPy's sparse matrices, which use cuSPARSE, against NumPy's dense ones."""

import cupy as cp
import cupyx.cusparse
import numpy as np
import pytest
from cupyx.scipy import sparse
from cupyx.scipy.sparse import linalg
from test_cupy_linalg import assert_close, draw

pytestmark = pytest.mark.parametrize("dtype", [np.float32, np.complex128])
FORMATS = ["csr", "csc", "coo"]


def thin(dtype, *shape):
    a = draw(dtype, *shape)
    return np.where(abs(a.real) > 1, a, 0)


def dominant(dtype, n):
    a = thin(dtype, n, n)
    return a + a.conj().T + n * np.eye(n, dtype=dtype)


def pack(a, form="csr"):
    return getattr(sparse, f"{form}_matrix")(cp.asarray(a))


@pytest.mark.parametrize("form", FORMATS)
def test_conversions(form, dtype):
    a = thin(dtype, 23, 17)
    for other in FORMATS:
        converted = pack(a, form).asformat(other)
        assert converted.nnz == np.count_nonzero(a)
        np.testing.assert_array_equal(converted.toarray().get(), a)


@pytest.mark.parametrize("form", FORMATS)
def test_arithmetic(form, dtype):
    a, b, x = thin(dtype, 23, 17), thin(dtype, 17, 23), draw(dtype, 17, 5)
    assert_close(pack(a, form) @ cp.asarray(x), a @ x, dtype)
    assert_close(pack(a, form) @ cp.asarray(x[:, 0]), a @ x[:, 0], dtype)
    assert_close(cp.asarray(x.T) @ pack(b, form), x.T @ b, dtype)
    assert_close((pack(a, form) @ pack(b, form)).toarray(), a @ b, dtype)
    assert_close((pack(a, form) - pack(b, form).T).toarray(), a - b.T, dtype)


def test_sorting_and_dropping_zeros(dtype):
    values = draw(dtype, 5)
    values[1] = 0
    arrays = values, np.array([3, 0, 1, 2, 0], np.int32), np.array([0, 3, 3, 5], np.int32)
    a = sparse.csr_matrix(tuple(map(cp.asarray, arrays)))
    a.sort_indices()
    a.eliminate_zeros()
    assert a.indices.tolist() == [1, 3, 0, 2]
    np.testing.assert_array_equal(a.data.get(), values[[2, 0, 4, 3]])


@pytest.mark.parametrize("form", FORMATS)
def test_triangular_systems(form, dtype):
    a, b = dominant(dtype, 20), draw(dtype, 20, 3)
    for lower, half in (True, np.tril(a)), (False, np.triu(a)):
        x = linalg.spsolve_triangular(pack(half, form), cp.asarray(b), lower)
        assert_close(x, np.linalg.solve(half, b), dtype)


def test_direct_solver(dtype):
    a, b = dominant(dtype, 30) + thin(dtype, 30, 30), draw(dtype, 30)
    assert_close(linalg.spsolve(pack(a), cp.asarray(b)), np.linalg.solve(a, b), dtype)


def test_incomplete_lu_of_a_full_matrix_is_complete(dtype):
    a = draw(dtype, 6, 6) + 8 * np.eye(6, dtype=dtype)
    factors = pack(a)
    cupyx.cusparse.csrilu02(factors)
    both = factors.toarray().get()
    assert_close((np.tril(both, -1) + np.eye(6)) @ np.triu(both), a, dtype)


@pytest.mark.parametrize("solver", [linalg.cg, linalg.gmres])
def test_iterative_solvers(solver, dtype):
    a, b = dominant(dtype, 60), draw(dtype, 60)
    x, failed = solver(pack(a), cp.asarray(b))
    assert not failed
    np.testing.assert_allclose(a @ x.get(), b, atol=1e-3)
