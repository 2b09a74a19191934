"""The operators that PyTorch has only for CUDA, against plain arithmetic on the CPU."""

import copy
import itertools

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.testing import assert_close

aten = torch.ops.aten
HALF = {"rtol": 1e-2, "atol": 1e-2}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def compare(ours, reference, inputs, **tolerances):
    """Compares the result and the gradients. The reference computes in double."""
    on_device = [x.cuda().requires_grad_() for x in inputs]
    exact = [x.double().requires_grad_() for x in inputs]
    actual, expected = ours(*on_device), reference(*exact)
    weights = torch.randn(expected.shape).to(actual.dtype)
    assert_close(
        [actual, *torch.autograd.grad(actual, on_device, weights.cuda())],
        [expected, *torch.autograd.grad(expected, exact, weights.double())],
        check_device=False,
        check_dtype=False,
        **(tolerances or {"rtol": 1e-4, "atol": 1e-4}),
    )


def attention(query, key, value, bias=0, left=None, right=None):
    """On heads x positions x features. The band is about the diagonal that ends bottom right."""
    key, value = (x.repeat_interleave(query.size(-3) // x.size(-3), -3) for x in (key, value))
    scores = query @ key.mT / query.size(-1) ** 0.5 + bias
    distance = torch.arange(-key.size(-2), 0) - torch.arange(-query.size(-2), 0)[:, None]
    if left is not None:
        scores = scores.masked_fill(distance < -left, -torch.inf)
    if right is not None:
        scores = scores.masked_fill(distance > right, -torch.inf)
    return scores.softmax(-1) @ value


def halves(*shapes):
    return [torch.randn(shape).half() for shape in shapes]


def test_flash_attention_with_shared_heads_and_more_keys():
    compare(
        lambda *qkv: aten._scaled_dot_product_flash_attention(*qkv, is_causal=True)[0],
        lambda *qkv: attention(*qkv, right=0),
        halves((2, 4, 5, 8), (2, 2, 9, 8), (2, 2, 9, 8)),
        **HALF,
    )


def test_efficient_attention_with_a_learnt_bias_and_wider_values():
    with sdpa_kernel(SDPBackend.EFFICIENT_ATTENTION):
        shapes = (2, 3, 5, 8), (2, 3, 7, 8), (2, 3, 7, 16), (1, 3, 5, 7)
        compare(F.scaled_dot_product_attention, attention, [torch.randn(s) for s in shapes])


def test_cudnn_attention():
    compare(
        lambda *qkv: aten._scaled_dot_product_cudnn_attention(*qkv, None, True, is_causal=True)[0],
        lambda *qkv: attention(*qkv, right=0),
        halves(*[(2, 3, 9, 16)] * 3),
        **HALF,
    )


@pytest.mark.parametrize("family", ["flash", "efficient"])
def test_packed_sequences_with_a_window(family):
    starts = [0, 3, 10, 15]
    on_device = torch.tensor(starts, dtype=torch.int32, device="cuda")
    common = on_device, on_device, 7, 7, 0.0

    def flash(*qkv):
        return aten._flash_attention_forward(
            *qkv, *common, True, False, window_size_left=2, window_size_right=0
        )[0]

    def efficient(*qkv):
        batches = (x[None] for x in qkv)
        results = aten._efficient_attention_forward(*batches, None, *common, 1, True, window_size=3)
        return results[0][0]

    def reference(*qkv):
        return torch.cat(
            [
                attention(*(x[a:b].transpose(0, 1) for x in qkv), left=2, right=0).transpose(0, 1)
                for a, b in itertools.pairwise(starts)
            ]
        )

    inputs = halves(*[(15, 2, 8)] * 3)
    if family == "flash":
        compare(flash, reference, inputs, **HALF)
    else:  # autograd does not pass the window to this one's backward pass
        actual = efficient(*(x.cuda() for x in inputs))
        assert_close(actual.cpu().float(), reference(*(x.float() for x in inputs)), **HALF)


def test_attention_on_jagged_tensors():
    lengths = [3, 6]

    def ours(*qkv):
        offsets = torch.tensor([0, 3, 9], device="cuda")
        jagged = [torch.nested.nested_tensor_from_jagged(x, offsets).transpose(1, 2) for x in qkv]
        return F.scaled_dot_product_attention(*jagged).transpose(1, 2).values()

    def reference(*qkv):
        sequences = zip(*(x.transpose(0, 1).split(lengths, 1) for x in qkv), strict=True)
        return torch.cat([attention(*sequence) for sequence in sequences], 1).transpose(0, 1)

    with sdpa_kernel(SDPBackend.EFFICIENT_ATTENTION):
        compare(ours, reference, [torch.randn(9, 2, 8) for _ in range(3)])


def test_attention_drops_the_same_weights_in_both_passes():
    """With the identity for values, the result is the matrix of weights that were kept."""
    query, key = (torch.randn(1, 2, 16, 16, device="cuda") for _ in range(2))
    value = torch.eye(16, device="cuda").repeat(1, 2, 1, 1).requires_grad_()
    with sdpa_kernel(SDPBackend.EFFICIENT_ATTENTION):
        kept = F.scaled_dot_product_attention(query, key, value, dropout_p=0.25)
    assert 0.15 < (kept == 0).float().mean() < 0.35
    assert_close(kept, (query @ key.mT / 4).softmax(-1) * (kept != 0) / 0.75)
    gradient = torch.randn_like(kept)
    assert_close(torch.autograd.grad(kept, value, gradient)[0], kept.mT @ gradient)


def test_flash_attention_refuses_float():
    with pytest.raises(RuntimeError, match="fp16 and bf16"):
        aten._scaled_dot_product_flash_attention(*torch.ones(3, 1, 1, 4, 8, device="cuda"))


@pytest.mark.parametrize(
    "layer",
    [nn.LSTMCell(4, 6), nn.GRUCell(4, 6), nn.GRUCell(4, 6, bias=False), nn.RMSNorm(4)],
    ids=str,
)
def test_layers_with_fused_kernels(layer):
    names = [name for name, _ in layer.named_parameters()]

    def two_steps(x, *weights):
        parameters = dict(zip(names, weights, strict=True))
        result = torch.func.functional_call(layer, parameters, x)
        if isinstance(layer, nn.RNNCellBase):
            result = torch.func.functional_call(layer, parameters, (x, result))
        return torch.cat(result) if isinstance(result, tuple) else result

    inputs = [torch.randn(3, 4), *(torch.randn_like(p) for p in layer.parameters())]
    compare(two_steps, two_steps, inputs)


def test_the_steps_of_synchronized_batch_normalization():
    x, gradient = torch.randn(7, 3, 5) * 2 + 1, torch.randn(7, 3, 5)
    reference = nn.BatchNorm1d(3)
    nn.init.normal_(reference.weight)
    ours = copy.deepcopy(reference).cuda().requires_grad_(False)
    expected = reference(x.requires_grad_())
    expected.backward(gradient)

    x_on_device, gradient = x.detach().cuda(), gradient.cuda()
    shards = [torch.batch_norm_stats(shard, ours.eps) for shard in x_on_device.split([2, 5])]
    means, inverse_deviations = (torch.stack(column) for column in zip(*shards, strict=True))
    counts = torch.tensor([10.0, 25.0], device="cuda")
    running = ours.running_mean, ours.running_var
    statistics = torch.batch_norm_gather_stats_with_counts(
        x_on_device, means, inverse_deviations, *running, ours.momentum, ours.eps, counts
    )
    actual = torch.batch_norm_elemt(x_on_device, ours.weight, ours.bias, *statistics, ours.eps)
    common = gradient, x_on_device, *statistics, ours.weight
    *sums, of_weight, of_bias = torch.batch_norm_backward_reduce(*common, True, True, True)
    of_input = torch.batch_norm_backward_elemt(*common, *sums, counts.int())
    assert_close(
        [actual, of_input, of_weight, of_bias, ours.running_var],
        [expected, x.grad, reference.weight.grad, reference.bias.grad, reference.running_var],
        check_device=False,
    )


@pytest.mark.parametrize("rank", [2, 3])
def test_depthwise_convolution(rank):
    ours = aten._conv_depthwise2d if rank == 2 else aten.conv_depthwise3d
    reference = F.conv2d if rank == 2 else F.conv3d
    x, w, b = torch.randn(2, 3, *[6] * rank), torch.randn(6, 1, *[3] * rank), torch.randn(6)
    actual = ours(x.cuda(), w.cuda(), [3] * rank, b.cuda(), [2] * rank, [1] * rank, [1] * rank)
    assert_close(actual.cpu(), reference(x, w, b, stride=2, padding=1, groups=3))


def test_products_with_a_wider_result():
    a, b, c = halves((2, 5, 7), (2, 7, 3), (2, 5, 3))
    actual = torch.baddbmm(c.cuda().float(), a.cuda(), b.cuda(), torch.float32, beta=2, alpha=3)
    assert_close(actual.cpu(), 2 * c.float() + 3 * a.float() @ b.float())


def test_grouped_products():
    a, b = torch.randn(24, 16).bfloat16(), torch.randn(2, 16, 8).bfloat16()
    ends = torch.tensor([8, 24], dtype=torch.int32, device="cuda")
    actual = torch._grouped_mm(a.cuda(), b.cuda(), ends)
    assert_close(actual.cpu(), torch.cat([a[:8] @ b[0], a[8:] @ b[1]]))


def test_what_hopper_adds(run):
    """cuDNN's attention, and products of 8-bit floats."""
    run(
        """
        from torch.nn.attention import SDPBackend, sdpa_kernel
        from torch.nn.functional import scaled_dot_product_attention as attend
        from torch.testing import assert_close

        qkv = torch.randn(3, 2, 2, 64, 64).half()
        with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
            actual = attend(*qkv.cuda().requires_grad_(), is_causal=True)
        assert "Cudnn" in actual.grad_fn.name()
        actual.sum().backward()
        assert_close(actual.cpu(), attend(*qkv, is_causal=True), rtol=1e-2, atol=1e-2)

        a = torch.randn(32, 16, device="cuda").to(torch.float8_e4m3fn)
        b = torch.randn(2, 48, 16, device="cuda").to(torch.float8_e4m3fn).mT
        rows, columns = torch.rand(32, 1, device="cuda"), torch.rand(2, 1, 48, device="cuda")
        expected = (a.float() @ b.float() * rows * columns).bfloat16()
        single = torch._scaled_mm(a, b[0], rows, columns[0], out_dtype=torch.bfloat16)
        assert_close(single, expected[0])
        ends = torch.tensor([16, 32], dtype=torch.int32, device="cuda")
        grouped = torch._scaled_grouped_mm(a, b, rows[:, 0], columns[:, 0], ends)
        assert_close(grouped, torch.cat([expected[0, :16], expected[1, 16:]]))
        """,
        "--arch=sm_90",
    )


def test_sleep_takes_time_on_the_device():
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    torch.cuda._sleep(1)
    start.record()
    torch.cuda._sleep(200_000_000)
    end.record()
    end.synchronize()
    assert start.elapsed_time(end) > 50
