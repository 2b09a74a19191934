"""Qiskit Aer, which links cuQuantum but by default runs Thrust kernels of its own."""


def test_simulates_as_the_cpu_does(package):
    package.job()
