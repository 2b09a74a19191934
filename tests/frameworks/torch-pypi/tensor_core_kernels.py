"""Triton kernels for Hopper and Blackwell, each compared with the CPU.

usage: accel-run --arch ARCH python tensor_core_kernels.py CASE...
"""

import importlib
import sys

import torch
import triton
import triton.language as tl
from torch.testing import assert_close
from triton.tools.tensor_descriptor import TensorDescriptor

TILE = 64
MAJOR = torch.cuda.get_device_capability()[0]
PRODUCT = {9: "wgmma.mma_async", 10: "tcgen05.mma", 12: "mma.sync"}[MAJOR]


def expect_instructions(kernel, *names):
    for name in names:
        assert name in kernel.asm["ptx"], f"Triton did not use {name}"


def small_integers(rows, columns, dtype):
    return torch.randint(-3, 4, (rows, columns)).to(dtype)


@triton.jit
def multiply_by_pointers(out, left, right, N: tl.constexpr, TILE: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, N, TILE):
        k = start + tl.arange(0, TILE)
        a, b = tl.load(left + rows * N + k[None, :]), tl.load(right + k[:, None] * N + columns)
        total = tl.dot(a, b, total)
    tl.store(out + rows * N + columns, total)


def pointers():
    for dtype in torch.float16, torch.float32:
        a, b = small_integers(192, 192, dtype), small_integers(192, 192, dtype)
        out = torch.empty(192, 192).cuda()
        kernel = multiply_by_pointers[3, 3](out, a.cuda(), b.cuda(), N=192, TILE=TILE)
        expect_instructions(kernel, PRODUCT)
        assert torch.equal(out.cpu(), a.float() @ b.float())


@triton.jit
def multiply_tiles(out, left, right, m, n, k, ROWS: tl.constexpr, SPECIALISE: tl.constexpr):
    across = tl.cdiv(n, 64)
    tiles = tl.cdiv(m, ROWS) * across
    for tile in tl.range(tl.program_id(0), tiles, tl.num_programs(0), warp_specialize=SPECIALISE):
        row, column = tile // across * ROWS, tile % across * 64
        total = tl.zeros((ROWS, 64), tl.float32)
        for step in range(tl.cdiv(k, 64)):
            a, b = left.load([row, step * 64]), right.load([column, step * 64])
            total = tl.dot(a, b.T, total)
        out.store([row, column], total)


def multiply_persistently(dtype, rows, specialise):
    """No side is a multiple of the tile, and each block computes several tiles."""
    m, n, k = 300, 136, 208
    a, b = small_integers(m, k, dtype), small_integers(n, k, dtype)
    out = torch.empty(m, n).cuda()
    boxes = (out, [rows, 64]), (a.cuda(), [rows, 64]), (b.cuda(), [64, 64])
    descriptors = [TensorDescriptor.from_tensor(*box) for box in boxes]
    kernel = multiply_tiles[(2,)](*descriptors, m, n, k, rows, specialise)
    expect_instructions(kernel, PRODUCT, "cp.async.bulk.tensor")
    assert torch.equal(out.cpu(), a.float() @ b.float().T)
    return kernel


def descriptors():
    for dtype in torch.float16, torch.bfloat16, torch.float8_e4m3fn:
        multiply_persistently(dtype, TILE, False)


def specialised_warps():
    rows = TILE if MAJOR == 9 else 2 * TILE  # for Hopper, Triton fails to split a larger box
    expect_instructions(multiply_persistently(torch.float16, rows, True), "setmaxnreg")


@triton.jit
def attend(out, q, k, v, length, WIDTH: tl.constexpr, TILE: tl.constexpr):
    head, first = tl.program_id(1) * length * WIDTH, tl.program_id(0) * TILE
    outputs = tl.make_tensor_descriptor(out + head, [length, WIDTH], [WIDTH, 1], [TILE, WIDTH])
    queries = tl.make_tensor_descriptor(q + head, [length, WIDTH], [WIDTH, 1], [TILE, WIDTH])
    keys = tl.make_tensor_descriptor(k + head, [length, WIDTH], [WIDTH, 1], [TILE, WIDTH])
    values = tl.make_tensor_descriptor(v + head, [length, WIDTH], [WIDTH, 1], [TILE, WIDTH])
    query, rows = queries.load([first, 0]), first + tl.arange(0, TILE)
    peak, weight = tl.full((TILE,), -float("inf"), tl.float32), tl.zeros((TILE,), tl.float32)
    total = tl.zeros((TILE, WIDTH), tl.float32)
    for start in range(0, first + TILE, TILE):
        scores = tl.dot(query, keys.load([start, 0]).T) * WIDTH**-0.5
        scores = tl.where(rows[:, None] >= start + tl.arange(0, TILE), scores, -float("inf"))
        higher = tl.maximum(peak, tl.max(scores, 1))
        powers, shrink = tl.exp(scores - higher[:, None]), tl.exp(peak - higher)
        peak, weight = higher, weight * shrink + tl.sum(powers, 1)
        total = tl.dot(powers.to(tl.float16), values.load([start, 0]), total * shrink[:, None])
    outputs.store([first, 0], (total / weight[:, None]).to(tl.float16))


def attention():
    """Causal attention, whose descriptors are made on the device."""
    triton.set_allocator(lambda size, *_: torch.empty(size, dtype=torch.int8, device="cuda"))
    q, k, v = torch.randn(3, 2, 200, 64).half()
    out = torch.empty_like(q).cuda()
    kernel = attend[4, 2](out, q.cuda(), k.cuda(), v.cuda(), 200, WIDTH=64, TILE=TILE)
    expect_instructions(kernel, PRODUCT, "tensormap.replace")
    expected = torch.nn.functional.scaled_dot_product_attention(
        q.float(), k.float(), v.float(), is_causal=True
    )
    assert_close(out.cpu().float(), expected, atol=2e-3, rtol=2e-3)


@triton.jit
def multiply_scaled(
    out, left, right, left_scales, right_scales, LEFT: tl.constexpr, RIGHT: tl.constexpr
):
    lines, blocks = tl.arange(0, 128)[:, None], tl.arange(0, 4)[None, :]
    total = tl.zeros((128, 128), tl.float32)
    for step in range(2):
        a = left.load([0, step * left.block_shape[1]])
        b = right.load([0, step * right.block_shape[1]])
        a_scales = tl.load(left_scales + lines * 8 + step * 4 + blocks)
        b_scales = tl.load(right_scales + lines * 8 + step * 4 + blocks)
        total = tl.dot_scaled(a, a_scales, LEFT, b.T, b_scales, RIGHT, total)
    tl.store(out + lines * 128 + tl.arange(0, 128)[None, :], total)


def scaled_operand(kind):
    """Returns the descriptor, the scales, and the values that they stand for together."""
    if kind == "e4m3":
        stored = small_integers(128, 256, torch.float8_e4m3fn)
        values = stored.float()
    else:
        codes = torch.randint(16, (128, 256), dtype=torch.uint8)
        magnitudes = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6])
        values = torch.cat([magnitudes, -magnitudes])[codes.long()]
        stored = codes[:, ::2] | codes[:, 1::2] << 4
    powers = torch.randint(-1, 2, (128, 8))
    descriptor = TensorDescriptor.from_tensor(stored.cuda(), [128, stored.shape[1] // 2])
    return descriptor, (powers + 127).byte().cuda(), values * 2.0 ** powers.repeat_interleave(32, 1)


def block_scales():
    for kinds in ("e4m3", "e4m3"), ("e2m1", "e2m1"), ("e4m3", "e2m1"):
        (a, a_scales, left), (b, b_scales, right) = map(scaled_operand, kinds)
        out = torch.empty(128, 128).cuda()
        kernel = multiply_scaled[(1,)](out, a, b, a_scales, b_scales, *kinds)
        if MAJOR > 9 and kinds[0] == kinds[1]:
            expect_instructions(kernel, PRODUCT, "block_scale")
        assert torch.equal(out.cpu(), left @ right.T), kinds


def autotuned():
    """Inductor keeps its templates for GPUs with more multiprocessors than ours."""
    importlib.import_module("torch._inductor.utils").is_big_gpu = lambda *_: True
    a, b = small_integers(128, 128, torch.float16), small_integers(128, 128, torch.float16)
    options = {"max_autotune": True, "max_autotune_gemm_backends": "TRITON"}
    options["test_configs.max_mm_configs"] = 2
    product = torch.compile(lambda a, b: (a @ b).relu(), options=options)
    assert torch.equal(product(a.cuda(), b.cuda()).cpu(), (a @ b).relu())


if __name__ == "__main__":
    torch.manual_seed(0)
    for case in sys.argv[1:]:
        globals()[case]()
