"""DALI, which opens nvJPEG and NPP as it needs them."""


def test_decodes_and_transforms_an_image(package):
    package.job()
