"""The default certificate beside six fits of the same model, which is the most that it may cost.

Columns are independent and Gaussian, with 20 true coefficients. The sparse matrix has density 0.01. The other
guarantees stand beside one prediction for each model, their floor. Compilation is left out.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy import sparse

import rootlasso as rl
from benchmarks.harness import Row, best_time

CASES = [
    (rl.SqrtLasso(), 442, 10, "dense"),
    (rl.SqrtLasso(), 200, 500, "dense"),
    (rl.SqrtLasso(), 100_000, 200, "dense"),
    (rl.SqrtLasso(), 1_000_000, 50, "dense"),
    (rl.SqrtLasso(delta="pivotal"), 1_000, 10_000, "dense"),
    (rl.SqrtLasso(delta="pivotal"), 100_000, 200, "dense"),
    (rl.SqrtLasso(delta="pivotal"), 10_000, 5_000, "sparse"),
    (rl.LADLasso(delta="pivotal"), 2_000, 200, "dense"),
]


def problem(n: int, d: int, storage: str, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    if storage == "sparse":
        X = sparse.csc_array(sparse.random(n, d, 0.01, "csc", random_state=rng))
    else:
        X = rng.standard_normal((n, d))
    signal = X @ (np.arange(d) < 20).astype(float)
    return X, signal + signal.std() / np.sqrt(3) * rng.standard_normal(n)


def warm_time(call: Callable[[], object]) -> float:
    call()
    return best_time(call)


def rows() -> Iterator[Row]:
    for model, n, d, storage in CASES:
        X, y = problem(n, d, storage)
        fit, certify = warm_time(partial(model.fit, X, y)), warm_time(partial(rl.certify, model, X, y))
        yield Row(f"certify {model!r}", f"{n:,} x {d:,} {storage}", certify, "six fits", 6 * fit)

    first, second = (rl.SqrtLasso(delta=delta).fit(*problem(1_000, 50, "dense")) for delta in (0.02, 0.05))
    X, y = problem(1_000_000, 50, "dense", seed=1)
    case, predict = "1,000,000 x 50 dense", warm_time(partial(first.predict, X))
    holdout = partial(rl.certify, first, X, y, method="holdout")
    yield Row("certify on holdout rows", case, warm_time(holdout), "predict", predict)
    yield Row("worst_case", case, warm_time(partial(rl.worst_case, first, X, y, 0.1)), "predict", predict)
    yield Row(
        "compare", case, warm_time(partial(rl.compare, first, second, X, y)), "predict twice", 2 * predict
    )
