"""Warp, which links the runtime and NVRTC statically and strips them."""


def test_simulates_and_differentiates_as_the_cpu_does(package):
    package.job()
