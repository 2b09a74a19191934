"""SlangPy, which needs a toolkit's NVRTC."""


def test_a_function_and_its_derivative_agree_with_numpy(package):
    package.job(toolkit=True)
