"""CUDA tensors behave as they do on a GPU, although CPU kernels compute them."""

import copy
import ctypes
import threading

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

pytestmark = pytest.mark.filterwarnings("ignore:.*prototype stage")


def randn(*shape, **options):
    return torch.randn(shape, device="cuda", **options)


def test_results_come_from_the_caching_allocator():
    x = randn(1 << 20)
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    y = x + x
    assert torch.cuda.memory_allocated() == torch.cuda.max_memory_allocated() == before + (4 << 20)
    y.record_stream(torch.cuda.Stream())
    del y
    assert torch.cuda.memory_allocated() == before
    with pytest.raises(torch.OutOfMemoryError):
        x[:, None] + x[None, :4096]


@pytest.mark.parametrize("size", [3, 3000])
def test_out_is_resized_with_its_views(size):
    x, out = randn(size, 4), torch.empty(0, device="cuda")
    view = out.view(0)
    assert torch.add(x, 1, out=out) is out
    assert view.untyped_storage().data_ptr() == out.data_ptr()
    assert_close(out.cpu(), x.cpu() + 1)


def test_overlap_is_still_an_error():
    x = randn(12)
    with pytest.raises(RuntimeError, match="single memory location"):
        x[1:].add_(x[:-1])


@pytest.mark.parametrize("update", [lambda x: x.t().add_(1), lambda x: torch._foreach_add_([x], 1)])
def test_autograd_notices_an_update_in_place(update):
    x = randn(3, 4)
    before = x._version
    update(x)
    assert x._version == before + 1


@pytest.mark.parametrize("source", ["cpu", "cuda:0", "cuda:1"])
@pytest.mark.parametrize("target", ["cpu", "cuda:0", "cuda:1"])
def test_copies_convert_broadcast_and_stride(source, target):
    values = torch.randn(5, dtype=torch.complex64)
    to = torch.zeros(5, 6, dtype=torch.complex128, device=target)
    to[:, ::2].t().copy_(values.to(source).conj())
    assert_close(to[:, 2].cpu(), values.conj().resolve_conj().to(to.dtype))
    assert not to[:, 1::2].any()


def test_foreach_over_two_devices():
    tensors = [torch.ones(3, device=device) for device in range(2)]
    torch._foreach_mul_(tensors, 3)
    assert [tensor.tolist() for tensor in tensors] == [[3, 3, 3]] * 2


@pytest.mark.parametrize(
    "mistake",
    [
        lambda x: x + torch.ones(3),
        lambda x: x + x.to("cuda:1"),
        lambda x: nn.Linear(3, 3)(x),
        lambda x: F.embedding(torch.tensor([0]), x[None]),
        lambda x: x.index_select(0, torch.tensor(0)),  # though it has no dimensions
        lambda x: torch.tensor(1.0).add_(x[0]),
        lambda x: torch.cat([x, x.cpu()]),
    ],
)
def test_mixed_devices_are_refused(mistake):
    with pytest.raises(RuntimeError, match="same device"):
        mistake(randn(3))


def test_scalars_and_indices_may_be_on_the_host():
    x = torch.arange(3.0, device="cuda")
    assert (torch.tensor(2.0) * x)[torch.tensor([2, 1])].tolist() == [4, 2]


def test_types_that_cuda_lacks_are_refused():
    integers = torch.ones(2, 2, dtype=torch.long, device="cuda")
    with pytest.raises(NotImplementedError, match="not implemented for 'Long'"):
        integers @ integers


@pytest.mark.parametrize("layer", [nn.LayerNorm(4), nn.GroupNorm(2, 4)])
def test_half_input_with_float_weights_is_refused(layer):
    with pytest.raises(RuntimeError, match="expected scalar type"):
        layer.cuda()(randn(3, 4).half())


def test_random_numbers_follow_the_cuda_generator_alone():
    def draw():
        ones = torch.ones(50, device="cuda")
        return torch.cat([randn(5), F.dropout(ones), torch.randperm(9, device="cuda")])

    torch.manual_seed(1)
    cpu_state, first = torch.get_rng_state(), draw()
    assert not draw().equal(first) and torch.get_rng_state().equal(cpu_state)
    torch.manual_seed(1)
    assert draw().equal(first)
    with pytest.raises(RuntimeError, match="generator"):
        randn(3, generator=torch.Generator())


def test_checkpointing_repeats_dropout():
    layer = nn.TransformerEncoderLayer(16, 2, 32, dropout=0.3, batch_first=True).cuda()
    x, gradients = randn(2, 8, 16, requires_grad=True), []
    for forward in layer, lambda x: checkpoint(layer, x, use_reentrant=False):
        torch.manual_seed(0)
        gradients += torch.autograd.grad(forward(x)[..., 0].sum(), x)
    assert_close(*gradients)


@pytest.mark.parametrize("kind", [torch.optim.SGD, torch.optim.AdamW])
@pytest.mark.parametrize("implementation", ["foreach", "fused"])
def test_optimizers(kind, implementation):
    x, reference = torch.randn(3, 4), nn.Sequential(*(nn.Linear(4, 4) for _ in range(10)))
    ours = copy.deepcopy(reference).cuda()
    for model, inputs in (reference, x), (ours, x.cuda()):
        optimizer = kind(model.parameters(), 0.01, **{implementation: True})
        for _ in range(3):
            optimizer.zero_grad()
            model(inputs).square().sum().backward()
            optimizer.step()
    assert_close(ours.state_dict(), reference.state_dict(), check_device=False)


def test_threads_that_share_a_stream_take_turns():
    total = torch.zeros(100_000, device="cuda")
    threads = [
        threading.Thread(target=lambda: [total.add_(1) for _ in range(200)]) for _ in range(3)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert total.unique().tolist() == [600]


def test_data_parallel():
    model, x = nn.Linear(4, 4).cuda(), randn(6, 4)
    assert_close(nn.DataParallel(model)(x), model(x))


def test_nested_tensors_in_a_transformer():
    layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)
    model, x = nn.TransformerEncoder(layer, 2).eval(), torch.randn(2, 5, 16)
    padding = torch.arange(5) >= torch.tensor([[3], [5]])
    with torch.no_grad():
        expected = model(x, src_key_padding_mask=padding)
        actual = model.cuda()(x.cuda(), src_key_padding_mask=padding.cuda())
    assert_close(actual.cpu(), expected)


@pytest.mark.parametrize("mode", ["sum", "mean", "max"])
def test_compiled_code_finds_the_layouts_that_it_expects(mode):
    def function(weights):
        indices = torch.tensor([3, 1, 1, 0, 2], device=weights.device)
        offsets = torch.tensor([0, 2, 2, 5], device=weights.device)
        bags = F.embedding_bag(indices, weights, offsets, mode=mode, include_last_offset=True)
        _, values, right = torch.linalg.svd(weights, full_matrices=False)
        return bags.square().sum() + (right.abs().sum(1) * values).sum()

    weights = torch.randn(4, 3, generator=torch.Generator().manual_seed(0), requires_grad=True)
    on_device = weights.detach().cuda().requires_grad_()
    torch.compile(function, fullgraph=True)(on_device).backward()
    function(weights).backward()
    assert_close(on_device.grad.cpu(), weights.grad, rtol=1e-4, atol=1e-4)


def test_a_captured_training_step_replays_as_eager_steps_run():
    def train(is_captured):
        torch.manual_seed(0)
        model = nn.TransformerEncoderLayer(16, 2, 32, dropout=0.2, batch_first=True).cuda()
        optimizer = torch.optim.Adam(model.parameters(), 0.01, capturable=True)
        x = randn(2, 8, 16)

        def step():
            optimizer.zero_grad()
            model(x)[..., 0].mean().backward()
            optimizer.step()

        step()
        if is_captured:
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph):
                step()
        for _ in range(3):
            graph.replay() if is_captured else step()
        return model.state_dict()

    assert_close(train(is_captured=True), train(is_captured=False))


def test_capturing_a_kernel_that_rejects_zeros():
    x, graph = torch.tensor([7, 9], device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        quotient = (x * 3).div(x, rounding_mode="floor")
    graph.replay()
    assert quotient.tolist() == [3, 3]


def test_a_destroyed_graph_frees_its_calls():
    class HeapFigures(ctypes.Structure):
        _fields_ = (("before", ctypes.c_size_t * 7), ("in_use", ctypes.c_size_t * 3))

    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = HeapFigures
    x, in_use = randn(4), []
    for _ in range(4):
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            for _ in range(2000):
                x.add_(1)
        graph.replay()
        del graph
        in_use.append(mallinfo().in_use[0])
    assert in_use[-1] - in_use[1] < 500_000  # the calls of one graph take over 1 MB
