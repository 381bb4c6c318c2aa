"""Rows in chunks on one Dask thread, generated anew in each pass as in `benchmarks.scaling`.

The floor is X'X over the same chunks, so a ratio of 0.33 means three times as long. The peer of `partial_fit`
is one epoch of scikit-learn's stochastic descent, which neither tunes its penalty nor reaches the optimum.
"""

from importlib.util import find_spec

import numpy as np
from sklearn.linear_model import SGDRegressor

import rootlasso as rl
from benchmarks.harness import Row, timed


def _in_batches(model, X, y):
    for _ in range(10):
        model.partial_fit(X, y)


def rows():
    X = np.random.default_rng(0).standard_normal((100_000, 51))
    X, y = X[:, 1:].copy(), X[:, 0] + X[:, 1]
    rl.SqrtLasso().partial_fit(X, y)
    ours, theirs = (
        timed(_in_batches, model, X, y)[1] for model in (rl.SqrtLasso(), SGDRegressor(penalty="l1"))
    )
    yield Row("partial_fit", "10 batches of 100,000 x 50", ours, "SGDRegressor", theirs)
    if not find_spec("dask"):
        return
    import dask

    from benchmarks.scaling import fit_and_certify, generated, gram

    jobs = {
        "default fit": rl.SqrtLasso().fit,
        "default fit and certificate": fit_and_certify,
        "r = 1, delta = 0.01": rl.LADLasso(0.01).fit,
        "r = 3, delta = 0.01": rl.RootRegressor(3, delta=0.01).fit,
    }
    with dask.config.set(scheduler="synchronous"):
        X, y = generated(3_000_000)
        for name, job in jobs.items():
            job(*generated(200_000))
            yield Row(name, "3,000,000 x 50 on Dask", timed(job, X, y)[1], "floor: X'X", timed(gram, X)[1])
