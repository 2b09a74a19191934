"""LightGBM, built with CUDA 11."""


def test_trains_the_cpus_model(package):
    package.job()
