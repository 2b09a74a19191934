"""tinygrad, which calls the driver through ctypes and replays its steps as graphs."""


def test_trains_as_the_cpu_does_with_the_toolkits_nvrtc(package):
    package.job(toolkit=True)


def test_trains_as_the_cpu_does_with_its_own_ptx(package):
    package.job()
