"""cuDF, which has both compiled kernels and kernels that it compiles at run time."""


def test_computes_what_pandas_does(package):
    package.job()
