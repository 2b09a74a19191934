"""Fits models with cuML and with scikit-learn."""

import cuml
import numpy as np
from sklearn import cluster, decomposition, linear_model, neighbors

generator = np.random.default_rng(1)
centres = generator.normal(size=(3, 8)).astype(np.float32) * 5
points = centres[np.arange(300) % 3] + generator.normal(size=(300, 8)).astype(np.float32)
targets = points @ np.arange(8, dtype=np.float32) + 1


def compare(ours, theirs, result, **settings):
    on_gpu, on_cpu = (result(model(**settings).fit(points, targets)) for model in (ours, theirs))
    np.testing.assert_allclose(on_gpu, on_cpu, rtol=1e-3, atol=1e-3)


compare(cuml.KMeans, cluster.KMeans, lambda m: m.cluster_centers_, n_clusters=3, init=points[:3])
compare(cuml.Ridge, linear_model.Ridge, lambda m: m.coef_)
compare(cuml.PCA, decomposition.PCA, lambda m: m.explained_variance_, n_components=2)
compare(cuml.DBSCAN, cluster.DBSCAN, lambda m: m.labels_, eps=6)
compare(cuml.NearestNeighbors, neighbors.NearestNeighbors, lambda m: m.kneighbors(points)[1])
