"""CUTLASS's Python language, which makes cubins with a compiler of its own."""


def test_a_kernel_agrees_with_numpy(package):
    package.job()
