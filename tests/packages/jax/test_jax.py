"""JAX, which looks for device nodes, and compiles its kernels with a child ptxas."""

import pytest


def test_agrees_with_its_cpu_back_end(package):
    result = package.job(quirk="xla-products")
    names = [kernel["name"] for kernel in result.kernels]
    assert any("fusion" in name for name in names)
    assert not any("Redzone" in name for name in names), "XLA tuned its kernels by timing"
    assert result.stderr.splitlines() == result.our_lines


@pytest.mark.parametrize("arch", ["sm_80", "sm_90", "sm_100"])
@pytest.mark.parametrize("uses_triton", [False, True])
def test_products_match_numpy(package, arch, uses_triton):
    result = package.succeeds(
        "python",
        package.folder / "products.py",
        "triton" if uses_triton else "cublas",
        options=["--arch", arch, *(["--no-quirks", "xla-products"] if uses_triton else [])],
        quirk=None if uses_triton else "xla-products",
    )
    assert any("gemm_fusion" in kernel["name"] for kernel in result.kernels) == uses_triton
