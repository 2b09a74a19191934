"""Factors a matrix of ratings by alternating least squares, from the same start on both devices."""

import implicit
import numpy as np
from scipy import sparse

FACTORS = 32

generator = np.random.default_rng(1)
ratings = sparse.csr_matrix((generator.random((60, 40)) < 0.2).astype(np.float32))
start = [generator.random((count, FACTORS), np.float32) / 10 for count in ratings.shape]


def fit(use_gpu):
    model = implicit.als.AlternatingLeastSquares(FACTORS, 1.0, iterations=3, use_gpu=use_gpu)
    model.user_factors, model.item_factors = map(implicit.gpu.Matrix if use_gpu else np.copy, start)
    model.fit(ratings, show_progress=False)
    return model.recommend(np.arange(10), ratings[:10], N=3)


(items, scores), (expected_items, expected_scores) = fit(True), fit(False)
np.testing.assert_allclose(scores, expected_scores, atol=1e-3)
np.testing.assert_array_equal(items, expected_items)
