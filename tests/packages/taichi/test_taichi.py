"""Taichi, which makes PTX with its own LLVM."""


def test_simulates_as_on_the_cpu(package):
    package.job()
