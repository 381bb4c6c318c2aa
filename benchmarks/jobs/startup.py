"""A new process that imports and fits once, with Numba's cache warm and with it empty."""

import importlib.util
import os
import subprocess
import sys
import tempfile

from benchmarks.harness import Row, best_time

FIT = """
import numpy as np
from {}
X = np.random.default_rng(0).normal(size=(200, 51))
{}.fit(X[:, 1:].copy(), X[:, :9].sum(axis=1))
"""
OURS = FIT.format("rootlasso import SqrtLasso", "SqrtLasso()")


def _run(program: str, **environment: str) -> None:
    subprocess.run(
        [sys.executable, "-c", program], check=True, capture_output=True, env=os.environ | environment
    )


def _first(program: str) -> None:
    with tempfile.TemporaryDirectory() as empty:
        _run(program, NUMBA_CACHE_DIR=empty)


def rows():
    _run(OURS)
    lasso = FIT.format("sklearn.linear_model import Lasso", "Lasso(0.1)")
    seconds = best_time(lambda: _run(OURS), 4), best_time(lambda: _run(lasso), 4)
    yield Row("new process", "one default fit", seconds[0], "scikit-learn's Lasso", seconds[1])
    if importlib.util.find_spec("skglm"):
        skglm = FIT.format("skglm.experimental import SqrtLasso", "SqrtLasso(1.0)")
        seconds = best_time(lambda: _first(OURS)), best_time(lambda: _first(skglm))
        yield Row("very first process", "one default fit", seconds[0], "skglm", seconds[1])
