"""JAX, which looks for device nodes, and compiles its kernels with a child ptxas."""


def test_agrees_with_its_cpu_back_end(package):
    result = package.job()
    names = [kernel["name"] for kernel in result.kernels]
    assert any("fusion" in name for name in names)
    assert not any("Redzone" in name for name in names), "XLA tuned its kernels by timing"
    assert result.stderr == ""
