"""Compiles a pipelined matrix product for the tensor cores, and compares it with PyTorch's CPU."""

import tilelang
import tilelang.language as T
import torch

SIZE, TILE, DEPTH = 128, 64, 32


@T.prim_func
def product(
    a: T.Tensor((SIZE, SIZE), "float16"),
    b: T.Tensor((SIZE, SIZE), "float16"),
    c: T.Tensor((SIZE, SIZE), "float32"),
):
    with T.Kernel(SIZE // TILE, SIZE // TILE, threads=128) as (x, y):
        a_tile = T.alloc_shared((TILE, DEPTH), "float16")
        b_tile = T.alloc_shared((DEPTH, TILE), "float16")
        sums = T.alloc_fragment((TILE, TILE), "float32")
        T.clear(sums)
        for k in T.Pipelined(SIZE // DEPTH, num_stages=2):
            T.copy(a[y * TILE, k * DEPTH], a_tile)
            T.copy(b[k * DEPTH, x * TILE], b_tile)
            T.gemm(a_tile, b_tile, sums)
        T.copy(sums, c[y * TILE, x * TILE])


torch.manual_seed(1)
a, b = torch.randn(2, SIZE, SIZE).half()
on_gpu = tilelang.compile(product, out_idx=[2])(a.cuda(), b.cuda())
torch.testing.assert_close(on_gpu.cpu(), a.float() @ b.float(), atol=1e-3, rtol=1e-3)
