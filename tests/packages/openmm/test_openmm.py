"""OpenMM, which compiles its kernels with PyPI's NVRTC and caches them on disk."""


def test_simulates_as_the_reference_does(package):
    package.job()
