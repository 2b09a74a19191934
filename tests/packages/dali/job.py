"""Runs nvJPEG's decoder, NPP's remap and demosaicing, and one of DALI's own kernels."""

import io

import numpy as np
from nvidia.dali import fn, pipeline_def, types
from PIL import Image

y, x = np.mgrid[:48, :64]
image = np.stack([3 * x, 4 * y, x + y], axis=-1).astype(np.uint8)
mosaic = np.where((x + y) % 2, image[..., 1], np.where(y % 2, image[..., 2], image[..., 0]))
file = io.BytesIO()
Image.fromarray(image).save(file, "JPEG", quality=95)


def constant(array, layout=None):
    return types.Constant(array, device="cpu", layout=layout)


@pipeline_def(batch_size=1, num_threads=1, device_id=0)
def pipeline():
    pixels = constant(image, "HWC").gpu()
    maps = [constant(places.astype(np.float32)).gpu() for places in (63 - x, y)]
    return (
        fn.decoders.image(constant(np.frombuffer(file.getvalue(), np.uint8)), device="mixed"),
        fn.debayer(constant(mosaic, "HW").gpu(), blue_position=[0, 0]),
        fn.experimental.remap(pixels, *maps, pixel_origin="center"),
        fn.flip(pixels),
    )


decoded, demosaiced, *mirrored = (np.array(batch.as_cpu()[0], int) for batch in pipeline().run())
np.testing.assert_allclose(decoded, image, atol=6)
np.testing.assert_allclose(demosaiced, image, atol=4)
for result in mirrored:
    np.testing.assert_array_equal(result, image[:, ::-1])
