"""Calls a Slang function over a tensor, and its derivative, which the compiler generates."""

import numpy as np
import slangpy

SOURCE = """
[Differentiable]
float wave(float x) { return x * sin(x); }

float slope(float x) { return fwd_diff(wave)(diffPair(x, 1.0)).d; }
"""

device = slangpy.create_device(slangpy.DeviceType.cuda)
module = slangpy.Module.load_from_source(device, "waves", SOURCE)
x = np.linspace(-3, 3, 1000, dtype=np.float32)
tensor = slangpy.Tensor.from_numpy(device, x)
np.testing.assert_allclose(module.wave(tensor).to_numpy(), x * np.sin(x), atol=1e-5)
np.testing.assert_allclose(module.slope(tensor).to_numpy(), np.sin(x) + x * np.cos(x), atol=1e-5)
