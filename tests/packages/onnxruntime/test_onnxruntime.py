"""ONNX Runtime 1.23, which has PTX and calls cuDNN and cuBLAS."""


def test_infers_as_on_the_cpu(package):
    package.job()
