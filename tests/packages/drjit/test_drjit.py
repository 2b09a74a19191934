"""Dr.Jit, which writes PTX itself and gives it to the driver."""


def test_computes_what_numpy_does(package):
    package.job()
