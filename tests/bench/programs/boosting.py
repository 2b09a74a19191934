"""XGBoost grows 60 trees of depth 6 on 200,000 rows of 32 features."""

import numpy as np
import xgboost
from timing import ON_CUDA, report

# With fewer distinct values than bins, and none so rare that the GPU's sketch passes over it, both
# devices cut the features at the same places.
features = np.random.default_rng(1).normal(size=(200_000, 32)).clip(-2.25, 2.25)
features = (features * 24).round().astype("f") / 24
targets = np.sin(features[:, 0]) + features[:, 1] * features[:, 2] + features[:, 3:].sum(1) / 8
settings = {"device": "cuda" if ON_CUDA else "cpu", "max_depth": 6}


def train():
    data = xgboost.DMatrix(features, targets)
    model = xgboost.train(settings, data, num_boost_round=60)
    return np.std(model.predict(data) - targets)


report(train)
