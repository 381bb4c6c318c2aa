"""The default fit against a standardised LassoCV on the real data sets, over random 3:1 splits."""

import time
import warnings

import numpy as np
from sklearn.linear_model import LassoCV
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rootlasso as rl
from benchmarks import datasets
from benchmarks.harness import Row


def _error_and_time(model, X, X_new, y, y_new):
    start = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        model.fit(X, y)
    return np.mean((y_new - model.predict(X_new)) ** 2), time.perf_counter() - start


def rows():
    for name in datasets.available():
        X, y = datasets.load(name)
        rl.SqrtLasso().fit(X, y)
        splits = [train_test_split(X, y, random_state=seed) for seed in range(20 if len(y) < 200 else 5)]
        ours, theirs = (
            np.mean([_error_and_time(model, *split) for split in splits], axis=0)
            for model in (rl.SqrtLasso(), make_pipeline(StandardScaler(), LassoCV()))
        )
        case = f"{name}: held-out RMSE {np.sqrt(ours[0] / theirs[0]) - 1:+.1%}"
        yield Row("default fit", case, ours[1], "LassoCV", theirs[1])
