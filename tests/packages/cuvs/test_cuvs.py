"""cuVS, which links some of its kernels at run time."""


def test_finds_numpys_neighbours(package):
    package.job()
