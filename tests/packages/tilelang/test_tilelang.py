"""TileLang, which compiles cubins with the nvcc of NVIDIA's wheel."""


def test_a_product_agrees_with_the_cpus(package):
    result = package.run("python", package.folder / "job.py")
    assert result.status == 0, result.stderr
    assert all("PyTorch" in line for line in result.our_lines), result.stderr
    assert result.kernels
