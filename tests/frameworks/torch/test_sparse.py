"""Tests PyTorch's sparse layouts, which use cuSPARSE, against its dense arithmetic on the CPU."""

import pytest
import torch

pytestmark = [
    pytest.mark.parametrize("dtype", [torch.float32, torch.complex128]),
    pytest.mark.filterwarnings("ignore:Sparse .* is in beta"),
]

LAYOUTS = {
    "coo": lambda a: a.to_sparse(),
    "csr": lambda a: a.to_sparse_csr(),
    "csc": lambda a: a.to_sparse_csc(),
    "bsr": lambda a: a.to_sparse_bsr((2, 2)),
}


def draw(dtype, *shape):
    return torch.randn(shape, dtype=dtype, generator=torch.Generator().manual_seed(shape[0]))


def thin(dtype, *shape):
    a = draw(dtype, *shape)
    return a * (a.abs() > 1)


def pack(a, layout):
    return LAYOUTS[layout](a).cuda()


def assert_close(actual, expected):
    torch.testing.assert_close(actual.cpu().to_dense(), expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_times_dense(layout, dtype):
    a, b, c = thin(dtype, 12, 10), draw(dtype, 10, 7), draw(dtype, 12, 7)
    for right in b, b.T.contiguous().T:
        result = torch.addmm(c.cuda(), pack(a, layout), right.cuda(), beta=0.5, alpha=2)
        assert_close(result, 0.5 * c + 2 * a @ b)


@pytest.mark.parametrize("layout", ["csr", "bsr"])
def test_times_vector(layout, dtype):
    a, x = thin(dtype, 12, 10), draw(dtype, 10)
    assert_close(pack(a, layout) @ x.cuda(), a @ x)


@pytest.mark.parametrize("layout", ["coo", "csr"])
def test_times_and_plus_sparse(layout, dtype):
    a, b = thin(dtype, 12, 10), thin(dtype, 10, 12)
    assert_close(torch.sparse.mm(pack(a, layout), pack(b, layout)), a @ b)
    assert_close(pack(a, layout) + pack(b.T, layout), a + b.T)


def test_batched_product(dtype):
    a, b = thin(dtype, 3, 6, 5).real, draw(dtype, 3, 5, 4).real
    assert_close(torch.bmm(pack(a, "coo"), b.cuda()), a @ b)


def test_sampled_product(dtype):
    a, b, c = draw(dtype, 6, 9), draw(dtype, 9, 5), thin(dtype, 6, 5)
    result = torch.sparse.sampled_addmm(pack(c, "csr"), a.cuda(), b.cuda(), beta=0.5)
    assert_close(result, (a @ b) * (c != 0) + 0.5 * c)


@pytest.mark.filterwarnings("ignore:torch.triangular_solve is deprecated")
@pytest.mark.parametrize("layout", ["csr", "bsr"])
@pytest.mark.parametrize("columns", [1, 3])
@pytest.mark.parametrize("transpose", [False, True])
def test_triangular_systems(layout, columns, transpose, dtype):
    a, b = thin(dtype, 8, 8).triu() + 6 * torch.eye(8), draw(dtype, 8, columns)
    x = torch.triangular_solve(b.cuda(), pack(a, layout), transpose=transpose).solution
    assert_close(x, torch.linalg.solve(a.T if transpose else a, b))
