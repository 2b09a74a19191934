"""Makes calls on both sides of the limits of PyTorch's CUDA kernels. For each it prints a
verdict on stderr: "accepted", or the class of the exception. No input needs a kernel."""

import sys
import warnings

import torch
import torch.nn.functional as F

aten = torch.ops.aten


def f(*shape, dtype=torch.float):
    return torch.empty(shape, device="cuda", dtype=dtype)


def h(*shape):
    return f(*shape, dtype=torch.half)


def zeros(*shape):
    return torch.zeros(shape, dtype=torch.long).cuda()


def efficient(x, value=None, bias=None, **options):
    value = x if value is None else value
    aten._scaled_dot_product_efficient_attention(x, x, value, bias, True, **options)


def flash(x, key=None, value=None):
    key = x if key is None else key
    aten._scaled_dot_product_flash_attention(x, key, key if value is None else value)


def cudnn(x, backward=False):
    output, logsumexp, *lengths, seed, offset, _ = aten._scaled_dot_product_cudnn_attention(
        x, x, x, None, True
    )
    if backward:
        aten._scaled_dot_product_cudnn_attention_backward(
            x, x, x, x, output, logsumexp, seed, offset, None, *lengths, 0.0, False
        )


def shrink(x, mode="bilinear", **options):
    F.interpolate(x, size=(2, 2), mode=mode, antialias=True, **options)


def pool(count):
    samples = torch.zeros(count, 1, 2).cuda()
    F.fractional_max_pool2d(f(count, 1, 3, 3), 2, 1, _random_samples=samples)


def deterministic(function, *arguments):
    torch._C._set_deterministic_algorithms(True)
    try:
        function(*arguments)
    finally:
        torch._C._set_deterministic_algorithms(False)


def max_bag_backward():
    indices = zeros(4), zeros(2), zeros(4), zeros(2), zeros(2, 3)
    aten._embedding_bag_backward(f(2, 3), *indices, 5, False, 2, False, None)


CALLS = """
efficient(f(1, 2, 8, 4))
efficient(f(1, 2, 8, 6))
efficient(h(1, 2, 8, 4))
efficient(h(1, 2, 8, 16)[..., :4])
efficient(h(1, 2, 8, 16)[..., ::2])
efficient(h(1, 2, 8, 16)[..., 1:9])
efficient(h(1, 2, 8, 8), value=h(1, 2, 8, 12))
efficient(h(1, 2, 5, 8), bias=h(1, 2, 5, 5))
efficient(h(1, 2, 5, 8), bias=h(1, 2, 5, 8)[..., :5])
efficient(h(1, 2, 8, 8), bias=f(1, 2, 8, 8))
efficient(h(1, 2, 8, 8), bias=h(1, 2, 8, 8).mT)
efficient(h(65536, 1, 1, 8), dropout_p=0.1)
efficient(h(1, 65536, 1, 8))
flash(h(1, 2, 8, 8))
flash(h(1, 2, 8, 16)[..., ::2])
flash(h(1, 2, 8, 8), value=h(1, 2, 8, 16))
flash(h(1, 3, 8, 8), key=h(1, 2, 8, 8))
flash(h(65535, 1, 2, 8))
flash(h(65536, 1, 2, 8))
flash(h(1, 65536, 2, 8))
cudnn(h(1, 2, 8, 264))
cudnn(h(1, 2, 8, 12))
cudnn(h(1, 2, 8, 264), backward=True)
torch.fft.fft(h(8))
torch.fft.fft(h(6))
shrink(f(1, 1, 188, 188))
shrink(f(1, 1, 189, 188))
shrink(f(1, 1, 95, 95), align_corners=True)
shrink(f(1, 1, 96, 96), align_corners=True)
shrink(h(1, 1, 376, 376))
shrink(h(1, 1, 379, 379))
shrink(f(1, 1, 94, 94), "bicubic")
shrink(f(1, 1, 95, 95), "bicubic")
F.pad(f(65536, 1, 4), (1, 1), mode="reflect")
pool(65535)
pool(65536)
f(*[1] * 23, 2).topk(1)
f(*[1] * 24, 2).topk(1)
f(*[1] * 25, 2).nonzero()
f(*[1] * 25, 2).index_select(0, zeros(1))
f(*[1] * 25, 2).neg()
f(*[2] * 26, dtype=torch.int8).permute(*range(25, -1, -1)).contiguous()
f(*[2, 1] * 13) + f(*[1, 2] * 13)
deterministic(torch.median, f(4, 4), 0)
deterministic(torch.histc, f(4), 3, 0, 1)
deterministic(torch.mm, f(4, 4), f(4, 4))
deterministic(torch.add, f(4), 1)
deterministic(max_bag_backward)
deterministic(aten._adaptive_avg_pool2d_backward, f(1, 1, 3, 3), f(1, 1, 5, 5))
deterministic(aten.upsample_bilinear2d_backward, f(1, 1, 6, 6), [6, 6], [1, 1, 4, 4], False)
deterministic(aten.upsample_nearest2d_backward, f(1, 1, 6, 6), [6, 6], [1, 1, 4, 4])
""".strip().splitlines()

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.utils.deterministic.fill_uninitialized_memory = False
    for call in CALLS:
        try:
            eval(call)
            verdict = "accepted"
        except Exception as error:
            verdict = "accepted" if "no kernel image" in str(error) else type(error).__name__
        print("verdict", verdict, call, file=sys.stderr, flush=True)
