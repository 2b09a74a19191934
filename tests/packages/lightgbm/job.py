"""Trains on the GPU and on the CPU, which build the same trees from the same bins."""

import lightgbm
import numpy as np

generator = np.random.default_rng(1)
features = generator.integers(0, 64, (4000, 12)).astype(np.float32)
targets = np.sin(features[:, 0] / 9) + features[:, 1] * features[:, 2] / 2000


def predictions(device):
    settings = {"device": device, "num_leaves": 15, "learning_rate": 0.3, "verbose": -1}
    model = lightgbm.train(settings, lightgbm.Dataset(features, targets), num_boost_round=10)
    return model.predict(features)


on_gpu = predictions("cuda")
np.testing.assert_allclose(on_gpu, predictions("cpu"), atol=1e-4)
assert np.std(on_gpu - targets) < np.std(targets) / 5
