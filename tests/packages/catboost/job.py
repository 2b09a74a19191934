"""Trains on the GPU, with a categorical feature, and compares the fit with one on the CPU."""

import catboost
import numpy as np

generator = np.random.default_rng(1)
features = generator.integers(0, 16, (2000, 6))
targets = np.sin(features[:, 0] / 3) + features[:, 1] * features[:, 2] / 100


def predictions(device):
    # Without the random choices, both devices grow the same trees.
    model = catboost.CatBoostRegressor(
        task_type=device,
        iterations=20,
        depth=4,
        learning_rate=0.3,
        border_count=32,
        boosting_type="Plain",
        bootstrap_type="No",
        random_strength=0,
        score_function="L2",
        verbose=False,
    )
    return model.fit(features, targets).predict(features)


on_gpu = predictions("GPU")
np.testing.assert_allclose(on_gpu, predictions("CPU"), atol=1e-4)
assert np.std(on_gpu - targets) < np.std(targets) / 5
