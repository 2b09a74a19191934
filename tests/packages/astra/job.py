"""Projects a phantom and reconstructs it, through textures, on the GPU and on the CPU."""

import astra
import numpy as np

y, x = np.mgrid[-32:32, -32:32]
phantom = (np.exp(-(x**2 + y**2) / 200) + np.exp(-((x - 9) ** 2 + y**2) / 20)).astype(np.float32)
volume = astra.create_vol_geom(64, 64)
scan = astra.create_proj_geom("parallel", 1, 96, np.linspace(0, np.pi, 60, endpoint=False))
gpu, cpu = (astra.create_projector(kind, scan, volume) for kind in ("cuda", "linear"))


def reconstruct(algorithm, projector, sinogram, iterations):
    configuration = astra.astra_dict(algorithm)
    configuration["ProjectorId"] = projector
    configuration["ProjectionDataId"] = astra.data2d.create("-sino", scan, sinogram)
    configuration["ReconstructionDataId"] = result = astra.data2d.create("-vol", volume)
    astra.algorithm.run(astra.algorithm.create(configuration), iterations)
    return astra.data2d.get(result)


sinogram = astra.create_sino(phantom, cpu)[1]
np.testing.assert_allclose(astra.create_sino(phantom, gpu)[1], sinogram, atol=0.02)
for algorithm, iterations in ("SIRT", 30), ("FBP", 1):
    on_gpu = reconstruct(algorithm + "_CUDA", gpu, sinogram, iterations)
    np.testing.assert_allclose(on_gpu, reconstruct(algorithm, cpu, sinogram, iterations), atol=0.05)
    assert np.std(on_gpu - phantom) < np.std(phantom) / 10
