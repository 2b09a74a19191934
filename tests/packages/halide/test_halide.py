"""Halide, which generates PTX with LLVM."""


def test_pipelines_agree_with_the_cpus(package):
    package.job()
