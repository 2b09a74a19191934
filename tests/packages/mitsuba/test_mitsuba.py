"""Mitsuba, whose CUDA variants trace their rays with OptiX, a part of NVIDIA's driver."""

JOB = """
import mitsuba
mitsuba.set_variant("cuda_ad_rgb")
mitsuba.render(mitsuba.load_dict(mitsuba.cornell_box()), spp=1)
"""


def test_the_lack_of_optix_is_an_error(package):
    result = package.run("python", "-c", JOB)
    assert result.status != 0
    assert "OptiX" in result.stderr
