"""Runs a kernel of its own and PyCUDA's generated ones, and compares them with NumPy."""

import numpy as np
import pycuda.autoinit  # noqa: F401
from pycuda import cumath, gpuarray
from pycuda.compiler import SourceModule
from pycuda.scan import InclusiveScanKernel

SOURCE = """
__global__ void transpose(float *out, const float *in, int n) {
    __shared__ float tile[16][17];
    int x = blockIdx.x * 16, y = blockIdx.y * 16;
    tile[threadIdx.y][threadIdx.x] = in[(y + threadIdx.y) * n + x + threadIdx.x];
    __syncthreads();
    out[(x + threadIdx.y) * n + y + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}"""

host = np.random.default_rng(1).random((64, 64), dtype=np.float32)
matrix = gpuarray.to_gpu(host)
transposed = gpuarray.empty_like(matrix)
transpose = SourceModule(SOURCE).get_function("transpose")
transpose(transposed, matrix, np.int32(64), block=(16, 16, 1), grid=(4, 4))
np.testing.assert_array_equal(transposed.get(), host.T)

product = gpuarray.dot(cumath.exp(matrix), transposed).get()
np.testing.assert_allclose(product, np.sum(np.exp(host) * host.T), rtol=1e-5)

counts = (host * 10).astype(np.int32).ravel()
sums = InclusiveScanKernel(np.int32, "a + b")(gpuarray.to_gpu(counts))
np.testing.assert_array_equal(sums.get(), np.cumsum(counts))
