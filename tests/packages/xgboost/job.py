"""Trains and predicts on the GPU and on the CPU, which build the same trees from the same bins."""

import numpy as np
import xgboost

generator = np.random.default_rng(1)
features = generator.integers(0, 64, (4000, 12)).astype(np.float32)
targets = np.sin(features[:, 0] / 9) + features[:, 1] * features[:, 2] / 2000


def predictions(device):
    data = xgboost.DMatrix(features, targets)
    model = xgboost.train({"device": device, "max_depth": 4}, data, num_boost_round=20)
    return model.predict(data)


on_gpu = predictions("cuda")
np.testing.assert_allclose(on_gpu, predictions("cpu"), atol=1e-4)
assert np.std(on_gpu - targets) < np.std(targets) / 5
