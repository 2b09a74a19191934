"""CTranslate2, which links the runtime statically and opens cuBLAS itself."""


def test_translates_as_on_the_cpu(package):
    package.job()
