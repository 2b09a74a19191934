"""Tests PaddlePaddle's wheel, which has stripped static runtimes of CUDA 11.8, on two devices."""

import numpy as np
import paddle
from paddle.device import cuda

MIB = 1 << 20


def test_devices():
    assert cuda.device_count() == 2
    properties = cuda.get_device_properties(1)
    assert "emulated" in properties.name and cuda.get_device_name(1) == properties.name
    assert cuda.get_device_capability(1) == (properties.major, properties.minor) >= (8, 0)
    assert properties.total_memory == 8192 * MIB


def test_streams_and_events():
    stream, event = cuda.Stream(), cuda.Event()
    with cuda.stream_guard(stream):
        assert cuda.current_stream().cuda_stream == stream.cuda_stream
        event.record()
    cuda.current_stream().wait_event(event)
    cuda.current_stream().wait_stream(stream)
    cuda.synchronize()
    assert event.query() and stream.query()
    assert cuda.current_stream().cuda_stream != stream.cuda_stream


def test_copies_and_memory_figures():
    before = cuda.memory_allocated()
    values = np.arange(MIB, dtype=np.float32)
    tensor = paddle.to_tensor(values)
    assert tensor.place.is_gpu_place() and np.array_equal(tensor.numpy(), values)
    assert cuda.memory_allocated() == before + 4 * MIB <= cuda.memory_reserved()
    del tensor
    cuda.empty_cache()
    assert cuda.memory_allocated() == before
    assert cuda.max_memory_allocated() >= before + 4 * MIB
    assert cuda.memory_reserved() <= cuda.max_memory_reserved() - 4 * MIB


def test_seeds_and_generator_state():
    paddle.seed(3)
    saved = paddle.get_cuda_rng_state()
    paddle.seed(4)
    paddle.set_cuda_rng_state(saved)
    assert [state.current_seed() for state in paddle.get_cuda_rng_state()] == [3, 3]
