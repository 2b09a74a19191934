"""MLX, which puts all its work into graphs, cuBLASLt's included."""


def test_agrees_with_its_cpu_device(package):
    package.job()
