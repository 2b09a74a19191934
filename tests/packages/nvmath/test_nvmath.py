"""nvmath-python, which launches no kernel of its own but calls cuBLASLt and cuFFT."""


def test_agrees_with_numpy(package):
    result = package.run("python", package.folder / "job.py", options=["--expect-kernels"])
    assert (result.status, result.our_lines) == (0, []), result.stderr
