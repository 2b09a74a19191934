"""HOOMD-blue, which tunes its kernels' launches as it runs."""


def test_follows_the_cpus_trajectory(package):
    package.job()
