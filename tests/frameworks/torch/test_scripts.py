"""Tests what PyTorch scripts for a GPU commonly do, from .cuda() to autocast and CUDA graphs."""

import io

import pytest
import torch
from torch import nn
from torch.testing import assert_close


def small_model():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(16, 32), nn.GELU(), nn.LayerNorm(32), nn.Linear(32, 4))


def test_moving_tensors_and_modules():
    x = torch.randn(8, 16)
    assert x.cuda().is_cuda and x.to("cuda").device == torch.device("cuda:0")
    assert_close(small_model().cuda()(x.to("cuda")).cpu(), small_model()(x))


@pytest.mark.parametrize(
    ("factory", "arguments"),
    [
        (torch.zeros, [3, 5]),
        (torch.ones, [7]),
        (torch.full, [(2, 3), 1.5]),
        (torch.arange, [1, 100, 7]),
        (torch.linspace, [0, 1, 9]),
        (torch.eye, [5]),
        (torch.tensor, [[[1, 2], [3, 4]]]),
        (torch.hann_window, [16]),
    ],
)
def test_factories(factory, arguments):
    assert_close(factory(*arguments, device="cuda"), factory(*arguments).cuda())


def test_random_factories():
    normal, uniform = torch.randn(100_000, device="cuda"), torch.rand(100_000, device="cuda")
    assert abs(normal.mean()) < 0.02 and abs(normal.std() - 1) < 0.02
    assert abs(uniform.mean() - 0.5) < 0.01 and uniform.min() >= 0 and uniform.max() < 1
    assert torch.randperm(1000, device="cuda").sort().values.tolist() == list(range(1000))


@pytest.mark.filterwarnings("ignore:The torch.cuda.*DtypeTensor constructors")
@pytest.mark.parametrize(
    "kind", ["Float", "Double", "Half", "BFloat16", "Byte", "Char", "Short", "Int", "Long"]
)
def test_typed_tensors(kind):
    x = getattr(torch.cuda, f"{kind}Tensor")([1, 2, 3])
    assert x.type() == f"torch.cuda.{kind}Tensor"
    assert (x * x + x).tolist() == [2, 6, 12]


def test_checkpoints():
    file = io.BytesIO()
    torch.save(small_model().cuda().state_dict(), file)
    file.seek(0)
    loaded = torch.load(file)
    assert all(tensor.is_cuda for tensor in loaded.values())
    assert_close(loaded, small_model().state_dict(), check_device=False, rtol=0, atol=0)


def test_streams():
    side, default = torch.cuda.Stream(), torch.cuda.current_stream()
    x = torch.arange(1000.0, device="cuda")
    side.wait_stream(default)
    with torch.cuda.stream(side):
        assert torch.cuda.current_stream() == side
        y = x * 2
        x.record_stream(side)
    del x
    torch.cuda.synchronize()
    assert torch.cuda.current_stream() == default
    assert y.sum().item() == 999_000


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_autocast_with_a_scaler(dtype):
    model = small_model().cuda()
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.02)
    scaler = torch.amp.GradScaler(init_scale=2.0**20)
    x, target = torch.randn(32, 16).cuda(), torch.randint(4, (32,)).cuda()
    losses = []
    for _ in range(30):
        optimizer.zero_grad()
        with torch.autocast("cuda", dtype=dtype):
            output = model(x)
            loss = nn.functional.cross_entropy(output, target)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        losses.append(loss.item())
    assert output.dtype == dtype
    assert losses[-1] < losses[0] / 4
    overflowed = scaler.get_scale() < 2.0**20
    assert overflowed == (dtype == torch.float16)


def test_torchscript():
    # PyTorch 2.16 has no torch.jit.script.
    source = "def blend(x, y):\n    return torch.tanh(x * 0.5 + y).relu() * y\n"
    blend = torch.jit.CompilationUnit(source).blend

    x, y = torch.randn(64, 64), torch.randn(64, 64)
    for _ in range(4):  # by the last round, the function has been fused into one kernel
        result = blend(x.cuda(), y.cuda())
    assert "TensorExprGroup" in str(torch.jit.last_executed_optimized_graph())
    assert_close(result.cpu(), torch.tanh(x * 0.5 + y).relu() * y)


def test_cuda_graphs():
    model, x = small_model().cuda(), torch.zeros(8, 16, device="cuda")
    graph, reference = torch.cuda.CUDAGraph(), small_model()
    with torch.no_grad():
        model(x)
        with torch.cuda.graph(graph):
            y, noise = model(x), torch.rand(100, device="cuda")
        noises = []
        for _ in range(2):
            x.copy_(torch.randn(8, 16))
            graph.replay()
            assert_close(y.cpu(), reference(x.cpu()))
            noises.append(noise.cpu())
    assert not torch.equal(*noises)


def test_data_loader_with_workers_and_pinned_memory():
    torch.ones(1, device="cuda")  # so that the workers are forked from a user of CUDA
    data = torch.utils.data.TensorDataset(torch.arange(256.0).reshape(64, 4))
    total = torch.zeros((), device="cuda")
    for (batch,) in torch.utils.data.DataLoader(data, 8, num_workers=2, pin_memory=True):
        assert batch.is_pinned()
        total += batch.to("cuda", non_blocking=True).sum()
    assert total.item() == 255 * 128
