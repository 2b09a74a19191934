"""GROMACS, which probes the GPU with an empty kernel and runs PTX for compute_50."""


def test_water_has_the_cpus_energies(package):
    package.job()
