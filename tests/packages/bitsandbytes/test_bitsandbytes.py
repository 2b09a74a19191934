"""bitsandbytes, whose own kernels run from their PTX while PyTorch's run as CPU kernels."""


def test_quantises_as_the_cpu_does(package):
    result = package.run("python", package.folder / "job.py")
    assert result.status == 0, result.stderr
    assert all("PyTorch" in line for line in result.our_lines), result.stderr
    assert result.kernels
