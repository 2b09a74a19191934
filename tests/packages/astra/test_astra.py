"""The ASTRA Toolbox, whose only PTX is for compute_120."""


def test_reconstructs_as_the_cpu_does(package):
    package.job()
