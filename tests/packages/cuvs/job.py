"""Finds nearest neighbours by brute force and in every list of an index, as NumPy does."""

import cupy as cp
import numpy as np
from cuvs.neighbors import brute_force, ivf_flat

generator = np.random.default_rng(1)
points, queries = (generator.normal(size=(count, 16)).astype(np.float32) for count in (1000, 10))
expected = ((queries[:, None] - points) ** 2).sum(axis=2).argsort(axis=1)[:, :4]
points, queries = cp.asarray(points), cp.asarray(queries)

_, found = brute_force.search(brute_force.build(points), queries, 4)
np.testing.assert_array_equal(found.copy_to_host(), expected)
index = ivf_flat.build(ivf_flat.IndexParams(n_lists=4), points)
_, found = ivf_flat.search(ivf_flat.SearchParams(n_probes=4), index, queries, 4)
np.testing.assert_array_equal(found.copy_to_host(), expected)
