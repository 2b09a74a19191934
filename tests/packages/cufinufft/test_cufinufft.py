"""cuFINUFFT, whose wheel has renamed copies of the runtime and of cuFFT."""


def test_agrees_with_the_defining_sums(package):
    package.job()
