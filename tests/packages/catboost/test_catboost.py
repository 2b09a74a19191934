"""CatBoost, which links the runtime statically."""


def test_trains_the_cpus_model(package):
    package.job()
