"""PyCUDA, which runs nvcc to make cubins and keeps them in a cache."""

LAUNCH = """import numpy, pycuda.autoinit, pycuda.compiler
module = pycuda.compiler.SourceModule("__global__ void k(int *p) { if (p) *p = 1; }")
module.get_function("k")(numpy.intp(0), block=(1, 1, 1))"""


def test_computes_as_numpy_does(package):
    package.job(toolkit=True)


def test_ignores_cubins_that_were_cached_without_ptx(package):
    for quirks in "all", "pycuda-cache":  # the first run fills the user's cache
        result = package.run("python", "-c", LAUNCH, options=["--no-quirks", quirks], toolkit=True)
        assert "only machine code" in result.stderr
    package.succeeds("python", "-c", LAUNCH, toolkit=True)
