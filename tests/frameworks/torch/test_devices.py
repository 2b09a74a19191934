"""Tests the device management of torch.cuda and torch.accelerator, on two devices."""

import pytest
import torch
from torch import nn

MIB = 1 << 20
both_interfaces = pytest.mark.parametrize("api", [torch.cuda, torch.accelerator])


@both_interfaces
def test_count(api):
    assert api.is_available() and api.device_count() == 2


def test_properties():
    first, second = map(torch.cuda.get_device_properties, range(2))
    assert "emulated" in torch.cuda.get_device_name(1) and first.name == second.name
    assert torch.cuda.get_device_capability(1) == (second.major, second.minor) >= (8, 0)
    assert first.uuid.bytes != second.uuid.bytes
    assert first.total_memory == torch.cuda.mem_get_info(0)[1]
    assert torch.cuda.is_bf16_supported(including_emulation=False)
    assert torch.accelerator.current_accelerator().type == "cuda"


@pytest.mark.parametrize("on", [torch.cuda.device, torch.accelerator.device_index])
def test_nested_device_contexts(on):
    def current():
        assert torch.cuda.current_device() == torch.accelerator.current_device_index()
        return torch.ones(1, device="cuda").device.index

    with on(1):
        assert current() == 1
        with on(0):
            assert current() == 0
        assert current() == 1
    assert current() == 0


def test_set_device():
    torch.cuda.set_device(1)
    assert torch.accelerator.current_device_index() == 1
    torch.accelerator.set_device_index(0)
    assert torch.cuda.current_device() == 0


def test_nested_stream_contexts():
    outer, inner = torch.cuda.Stream(0), torch.Stream("cuda:1")
    with outer:
        with inner:
            assert torch.accelerator.current_stream() == inner
            assert torch.cuda.current_device() == 1
        assert torch.cuda.current_stream() == outer
    assert torch.cuda.current_stream() == torch.cuda.default_stream(0)


@pytest.mark.parametrize(
    "use",
    [
        torch.cuda.set_device,
        torch.accelerator.set_device_index,
        torch.cuda.get_device_properties,
        lambda index: torch.ones(1, device=f"cuda:{index}"),
    ],
)
def test_invalid_index(use):
    with pytest.raises((RuntimeError, AssertionError), match=r"(?i)invalid device"):
        use(2)
    assert torch.ones(2, device="cuda").sum().item() == 2


@both_interfaces
def test_streams_and_events_across_devices(api):
    start, end = (torch.Event("cuda", enable_timing=True) for _ in range(2))
    source, sink = torch.cuda.Stream(0), torch.cuda.Stream(1)
    with source:
        start.record()
        x = torch.arange(100_000, device="cuda:0").cumsum(0)
        end.record()
    sink.wait_stream(source)
    with sink:
        y = x.to("cuda:1") + 1
    api.synchronize(1)
    assert end.query() and sink.query() and start.elapsed_time(end) > 0
    assert y[-1].item() == 99_999 * 50_000 + 1


@both_interfaces
def test_memory_figures(api):
    api.empty_cache()
    api.reset_peak_memory_stats(1)
    api.reset_accumulated_memory_stats(1)
    allocated, reserved = api.memory_allocated(1), api.memory_reserved(1)
    free = [torch.cuda.mem_get_info(index)[0] for index in range(2)]

    x = torch.empty(64 * MIB, dtype=torch.uint8, device="cuda:1")
    assert api.memory_allocated(1) == allocated + 64 * MIB
    assert [torch.cuda.mem_get_info(i)[0] for i in range(2)] == [free[0], free[1] - 64 * MIB]
    del x
    assert (api.memory_allocated(1), api.memory_reserved(1)) == (allocated, reserved + 64 * MIB)
    assert api.memory_stats(1)["allocation.all.allocated"] == 1

    api.empty_cache()
    assert api.memory_reserved(1) == reserved and torch.cuda.mem_get_info(1)[0] == free[1]
    assert api.max_memory_allocated(1) == allocated + 64 * MIB
    assert api.max_memory_reserved(1) == reserved + 64 * MIB
    api.reset_peak_memory_stats(1)
    assert (api.max_memory_allocated(1), api.max_memory_reserved(1)) == (allocated, reserved)


def test_out_of_memory_and_recovery():
    most = torch.cuda.mem_get_info(1)[0] * 2 // 3
    first = torch.empty(most, dtype=torch.uint8, device="cuda:1")
    with pytest.raises(torch.OutOfMemoryError):
        torch.empty(most + 64 * MIB, dtype=torch.uint8, device="cuda:1")
    del first
    second = torch.empty(most + 64 * MIB, dtype=torch.uint8, device="cuda:1")
    assert second[-4:].fill_(3).sum().item() == 12
    del second
    torch.cuda.empty_cache()


def test_seeds_and_generator_state():
    torch.manual_seed(7)
    first = torch.rand(100, device="cuda:0")
    assert torch.cuda.initial_seed() == 7
    assert torch.equal(torch.rand(100, device="cuda:1").cpu(), first.cpu())
    state = torch.cuda.get_rng_state(1)
    second = torch.rand(100, device="cuda:1")
    assert not torch.equal(second.cpu(), first.cpu())
    torch.cuda.set_rng_state(state, 1)
    assert torch.equal(torch.rand(100, device="cuda:1"), second)


def test_a_pipeline_trains_as_one_device_does():
    from fairscale.nn import Pipe

    def train(spread):
        torch.manual_seed(0)
        layers = [nn.Linear(16, 32), nn.Tanh(), nn.Linear(32, 32), nn.Tanh(), nn.Linear(32, 1)]
        model = spread(nn.Sequential(*layers))
        x, target = torch.randn(32, 16).cuda(), torch.randn(32, 1)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        losses = []
        for _ in range(10):
            optimizer.zero_grad()
            output = model(x)
            loss = nn.functional.mse_loss(output, target.to(output.device))
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
        return losses, output.device.index

    alone, _ = train(nn.Module.cuda)
    piped, last = train(lambda model: Pipe(model, balance=[2, 3], devices=[0, 1], chunks=4))
    assert last == 1 and alone[-1] < alone[0]
    assert piped == pytest.approx(alone, rel=1e-5)
