"""Tests that NVML, through nvidia-ml-py, describes the same device as the runtime does."""

import pynvml
from cuda.bindings import runtime


def test_describes_the_same_device():
    pynvml.nvmlInit()
    device = pynvml.nvmlDeviceGetHandleByIndex(0)
    _, properties = runtime.cudaGetDeviceProperties(0)
    assert pynvml.nvmlDeviceGetCount() == runtime.cudaGetDeviceCount()[1]
    assert pynvml.nvmlDeviceGetName(device) == properties.name.decode()
    assert pynvml.nvmlDeviceGetMemoryInfo(device).total == properties.totalGlobalMem
    pynvml.nvmlShutdown()
