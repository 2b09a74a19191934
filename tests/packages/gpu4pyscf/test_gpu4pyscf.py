"""GPU4PySCF, which has kernels of its own for the integrals and leaves the rest to CuPy."""


def test_water_has_the_cpus_energy(package):
    package.job()
