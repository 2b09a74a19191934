"""XGBoost, which links the runtime statically and strips it."""


def test_trains_the_cpus_model(package):
    package.job()
