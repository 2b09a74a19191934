"""TensorFlow, which has PTX for its own kernels, and compiles XLA's with a child ptxas."""


def test_trains_the_cpus_model(package):
    names = [kernel["name"] for kernel in package.job(quirk="xla-products").kernels]
    assert any("tensorflow::" in name for name in names)
    assert any("fusion" in name for name in names)
    assert not any("Redzone" in name for name in names), "it tuned its kernels by timing"
