"""Tests the PyTorch operations that use cuDNN, against the same on the CPU in double precision."""

import copy
import random
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F
from torch import Tensor, nn

# Tolerances are relative to the largest element, since sums lose accuracy in proportion to their
# terms.
TOLERANCES = {torch.float64: 1e-11, torch.float32: 2e-5, torch.float16: 4e-3, torch.bfloat16: 3e-2}
DTYPES = list(TOLERANCES)
CHANNELS_LAST = {4: torch.channels_last, 5: torch.channels_last_3d}


@pytest.fixture(autouse=True)
def seeded() -> Iterator[None]:
    torch.manual_seed(0)
    with torch.backends.cudnn.flags(enabled=True):
        yield


def assert_close(actual: Tensor, expected: Tensor, dtype: torch.dtype) -> None:
    scale = max(expected.abs().max().item(), 1)
    torch.testing.assert_close(
        actual.cpu().double(), expected, rtol=0, atol=TOLERANCES[dtype] * scale
    )


def operators_behind(tensor: Tensor) -> str:
    seen, nodes = set(), {tensor.grad_fn}
    while nodes:
        seen |= nodes
        nodes = {earlier for node in nodes for earlier, _ in node.next_functions if earlier} - seen
    return " ".join(node.name() for node in seen)


def compare(
    function: Callable[..., Tensor], inputs: list[Tensor], dtype: torch.dtype, operator: str
) -> None:
    """Compares the result and all gradients. `operator` shows that cuDNN was chosen."""
    ours = [x.cuda().requires_grad_() for x in inputs]
    theirs = [x.double().contiguous().detach().requires_grad_() for x in inputs]
    actual, expected = function(*ours), function(*theirs)
    assert operator in operators_behind(actual)
    assert_close(actual, expected, dtype)
    gradient = torch.randn(expected.shape).to(actual.dtype)
    actual.backward(gradient.cuda())
    expected.backward(gradient.double())
    for our, their in zip(ours, theirs, strict=True):
        assert_close(our.grad, their.grad, dtype)


def compare_convolution(seed: int, rank: int, dtype: torch.dtype, transposed: bool) -> None:
    draw = random.Random(seed)
    groups = draw.choice([1, 1, 2, 3])
    inputs, outputs = draw.choice([2, 3, 16, 20]), draw.choice([1, 4, 16, 33])
    window = [draw.choice([1, 2, 3, 5][: 5 - rank]) for _ in range(rank)]
    stride = [draw.randint(1, 3) for _ in range(rank)]
    dilation = [draw.choice([1, 1, 2]) for _ in range(rank)]
    padding = [draw.randint(0, 3) for _ in range(rank)]
    sizes = [k * d + draw.randint(0, 24 // rank) for k, d in zip(window, dilation, strict=True)]
    x = torch.randn(draw.randint(1, 3), groups * inputs, *sizes).to(dtype)
    w = torch.randn(groups * outputs, inputs, *window).to(dtype)
    extra = [0] * rank
    if transposed:
        x = torch.convolution(
            x.float(), w.float(), None, stride, padding, dilation, False, extra, groups
        )
        x = torch.randn(x.shape).to(dtype)
        extra = [s - 1 for s in stride]
    if rank > 1 and draw.random() < 0.5:
        x, w = (t.contiguous(memory_format=CHANNELS_LAST[t.dim()]) for t in (x, w))
    settings = (None, stride, padding, dilation, transposed, extra, groups)
    backend = torch._C._select_conv_backend(x.cuda(), w.cuda(), *settings)
    assert backend.name == ("CudnnTranspose" if transposed else "Cudnn")
    compare(lambda x, w: torch.convolution(x, w, *settings), [x, w], dtype, "Convolution")


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("rank", [1, 2, 3])
def test_random_convolutions(rank: int, dtype: torch.dtype, transposed: bool) -> None:
    for seed in range(40 if dtype == torch.float32 else 6):
        compare_convolution(seed, rank, dtype, transposed)


def test_depthwise_convolution() -> None:
    shapes = [(2, 32, 14, 14), (32, 1, 3, 3)]
    inputs = [torch.randn(s).contiguous(memory_format=torch.channels_last) for s in shapes]
    compare(lambda x, w: F.conv2d(x, w, padding=1, groups=32), inputs, torch.float32, "Convolution")


def test_large_convolutions_from_several_threads() -> None:
    """At these sizes oneDNN's threads wait for each other, and two teams could deadlock."""

    def check(shapes: list[tuple[int, ...]]) -> None:
        with torch.cuda.stream(torch.cuda.Stream()):
            compare(F.conv2d, [torch.randn(s) for s in shapes], torch.float32, "Convolution")

    problems = [[(16, c, 20, 20), (32, c, k, k)] for c in (3, 16, 64) for k in (1, 3)]
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(check, problems))


def test_benchmark_mode() -> None:
    with torch.backends.cudnn.flags(enabled=True, benchmark=True, deterministic=True):
        compare_convolution(1000, 2, torch.float32, False)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=str)
def test_fused_convolution(dtype: torch.dtype) -> None:
    shapes = [(2, 8, 9, 7), (16, 8, 3, 3), (2, 16, 9, 7), (16,)]
    x, w, z, bias = inputs = [torch.randn(s).to(dtype) for s in shapes]
    plain = F.conv2d(x.double(), w.double(), bias.double(), padding=1)
    expected = plain.relu(), (plain + 0.5 * z.double()).relu()
    x, w, z, bias = (t.cuda() for t in inputs)
    settings = ((1, 1), (1, 1), (1, 1), 1)
    # This tensor is freed at once, so the next output starts as NaNs.
    torch.full_like(z, torch.nan)
    assert_close(torch.cudnn_convolution_relu(x, w, bias, *settings), expected[0], dtype)
    assert_close(
        torch.cudnn_convolution_add_relu(x, w, z, 0.5, bias, *settings), expected[1], dtype
    )


def test_convolution_in_a_cuda_graph() -> None:
    layers = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8))
    on_device, x = copy.deepcopy(layers).cuda(), torch.zeros(2, 3, 9, 9, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.no_grad():
        on_device(x)
        with torch.cuda.graph(graph):
            y = on_device(x)
        later = torch.randn(x.shape)
        x.copy_(later)
        graph.replay()
        assert_close(y, layers.double()(later.double()), torch.float32)


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16], ids=str)
@pytest.mark.parametrize(
    ("shape", "last"),
    [
        ((6, 5, 7), False),
        ((4, 3, 40, 41), False),
        ((4, 300, 5, 6), True),
        ((3, 4, 2, 3, 5), False),
        ((3, 4, 2, 3, 5), True),
    ],
)
def test_batch_norm(shape: tuple[int, ...], last: bool, dtype: torch.dtype, training: bool) -> None:
    x = (torch.randn(shape) * 2 + 3).to(dtype)
    x = x.contiguous(memory_format=CHANNELS_LAST[x.dim()]) if last else x
    wide = torch.promote_types(dtype, torch.float32)
    scale, bias, mean, variance = (torch.rand(shape[1], dtype=wide) + 0.5 for _ in range(4))
    running = {"cuda": (mean.cuda(), variance.cuda()), "cpu": (mean.double(), variance.double())}

    def normalize(x: Tensor, scale: Tensor, bias: Tensor) -> Tensor:
        return F.batch_norm(x, *running[x.device.type], scale, bias, training, momentum=0.3)

    compare(normalize, [x, scale, bias], dtype, "CudnnBatchNorm")
    for actual, expected in zip(running["cuda"], running["cpu"], strict=True):
        assert_close(actual, expected, wide)


def weighted_sum(outputs: list[Tensor]) -> Tensor:
    """With the same weights, which half holds exactly, on every device."""
    generator = torch.Generator().manual_seed(1)
    weights = [torch.randn(x.shape, generator=generator).bfloat16().to(x) for x in outputs]
    return sum((x * w).double().sum() for x, w in zip(outputs, weights, strict=True))


RECURRENT_NETWORKS = {
    "lstm": lambda: nn.LSTM(5, 7),
    "deep lstm": lambda: nn.LSTM(5, 300, num_layers=3, bidirectional=True, batch_first=True),
    "projected lstm": lambda: nn.LSTM(5, 7, num_layers=2, bidirectional=True, proj_size=3),
    "gru": lambda: nn.GRU(5, 7, num_layers=2, bidirectional=True),
    "gru without bias": lambda: nn.GRU(5, 1, bias=False),
    "tanh": lambda: nn.RNN(5, 7, num_layers=2),
    "relu": lambda: nn.RNN(5, 7, nonlinearity="relu", bidirectional=True),
}


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16], ids=str)
@pytest.mark.parametrize("name", RECURRENT_NETWORKS)
def test_recurrent_network(name: str, dtype: torch.dtype, packed: bool) -> None:
    network = RECURRENT_NETWORKS[name]().to(dtype)
    count = network.num_layers * (1 + network.bidirectional)
    widths = [network.proj_size or network.hidden_size, network.hidden_size]
    inputs = [torch.randn(4, 4, 5)]
    inputs += [torch.randn(count, 4, w) for w in widths[: 1 + isinstance(network, nn.LSTM)]]
    inputs = [x.to(dtype) for x in inputs]

    def run(network: nn.RNNBase, inputs: list[Tensor]) -> list[Tensor]:
        x, *states = inputs
        if packed:
            x = nn.utils.rnn.pack_padded_sequence(x, [2, 4, 1, 4], network.batch_first, False)
        y, states = network(x, tuple(states) if len(states) > 1 else states[0])
        return [y.data if packed else y, *(states if isinstance(states, tuple) else [states])]

    results = []
    for device, precision in [("cuda", dtype), ("cpu", torch.float64)]:
        moved = copy.deepcopy(network).to(device, precision)
        given = [x.to(device, precision).requires_grad_() for x in inputs]
        outputs = run(moved, given)
        assert ("CudnnRnn" in operators_behind(outputs[0])) == (device == "cuda")
        gradients = torch.autograd.grad(weighted_sum(outputs), [*given, *moved.parameters()])
        with torch.no_grad():
            results.append([*outputs, *gradients, *run(moved.eval(), given)])
    for actual, expected in zip(*results, strict=True):
        assert_close(actual, expected, dtype)


def test_dropout_between_layers() -> None:
    network = nn.RNN(100, 100, num_layers=2, nonlinearity="relu", bias=False, dropout=0.25).cuda()
    for name, weight in network.named_parameters():
        weight.data.copy_(torch.eye(100) * ("_ih_" in name))
    x = torch.ones(10, 10, 100, device="cuda", requires_grad=True)
    torch.manual_seed(5)
    first, second = network(x)[0], network(x)[0]
    assert first.cpu().unique().tolist() == pytest.approx([0, 4 / 3])
    assert (first == 0).float().mean().item() == pytest.approx(0.25, abs=0.02)
    assert not torch.equal(first, second)
    assert torch.equal(torch.autograd.grad(first.sum(), x)[0], first)
    torch.manual_seed(5)
    assert torch.equal(network(x)[0], first)
    assert torch.equal(network.eval()(x)[0], x)


@pytest.mark.parametrize("labels_on_device", [False, True])
def test_ctc_loss(labels_on_device: bool) -> None:
    lengths = torch.tensor([30] * 4, dtype=torch.int32)
    label_lengths = torch.tensor([10, 1, 7, 12], dtype=torch.int32)
    labels = torch.randint(1, 4, (30,), dtype=torch.int32)

    def loss(x: Tensor) -> Tensor:
        lists = [
            t.to(x.device) if labels_on_device else t for t in (labels, lengths, label_lengths)
        ]
        return F.ctc_loss(x.log_softmax(2), *lists, reduction="none")

    compare(loss, [torch.randn(30, 4, 6)], torch.float32, "CudnnCtcLoss")


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16], ids=str)
def test_grid_sample(dtype: torch.dtype) -> None:
    x, grid = torch.randn(2, 3, 7, 9).to(dtype), (torch.rand(2, 5, 6, 2) * 2.6 - 1.3).to(dtype)
    compare(
        lambda *inputs: F.grid_sample(*inputs, align_corners=True),
        [x, grid],
        dtype,
        "CudnnGridSampler",
    )


def test_affine_grid() -> None:
    def grid(theta: Tensor) -> Tensor:
        if theta.is_cuda:
            return torch.cudnn_affine_grid_generator(theta, 2, 3, 5, 4)
        return F.affine_grid(theta, [2, 3, 5, 4], align_corners=True)

    compare(grid, [torch.randn(2, 2, 3)], torch.float32, "CudnnAffineGrid")
