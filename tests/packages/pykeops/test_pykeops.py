"""PyKeOps, which needs a toolkit to build its binding to NVRTC."""


def test_reductions_agree_with_numpy(package):
    package.job(toolkit=True)
