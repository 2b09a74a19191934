"""Searches a flat, an inverted and a quantised index, each on the GPU and on the CPU."""

import faiss
import numpy as np

generator = np.random.default_rng(1)
vectors = generator.standard_normal((2000, 32), dtype=np.float32)
queries = generator.standard_normal((20, 32), dtype=np.float32)
resources = faiss.StandardGpuResources()

for kind in "Flat", "IVF16,Flat", "IVF16,PQ8np":
    index = faiss.index_factory(32, kind)
    index.train(vectors)
    on_gpu = faiss.index_cpu_to_gpu(resources, 0, index)
    index.add(vectors)
    on_gpu.add(vectors)
    distances, neighbours = on_gpu.search(queries, 5)
    right_distances, right_neighbours = index.search(queries, 5)
    np.testing.assert_allclose(distances, right_distances, rtol=1e-4, err_msg=kind)
    np.testing.assert_array_equal(neighbours, right_neighbours, err_msg=kind)

losses = [faiss.Kmeans(32, 8, niter=5, gpu=gpu).train(vectors) for gpu in (True, False)]
np.testing.assert_allclose(*losses, rtol=1e-3)
