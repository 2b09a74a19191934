"""conda-forge's faiss, which has PTX."""


def test_finds_the_cpus_neighbours(package):
    package.job()
