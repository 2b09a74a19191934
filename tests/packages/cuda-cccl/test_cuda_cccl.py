"""cuda-cccl, which links Python's operators into CUB's kernels with nvJitLink."""


def test_algorithms_agree_with_numpy(package):
    package.job()
