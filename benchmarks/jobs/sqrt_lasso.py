"""Single fits and 50-point paths of the square-root lasso, against its peers and against the oracle."""

import numpy as np

import rootlasso as rl
from benchmarks import datasets, peers
from benchmarks.race import Task, race
from benchmarks.workloads import standardised, workload

ROOT = {
    "pycasso": peers.pycasso_root,
    "skglm": peers.skglm_root,
    "a loop on scikit-learn": peers.sklearn_loop,
}
ORACLE = {
    "oracle: scikit-learn": peers.sklearn_oracle,
    "oracle: skglm": peers.skglm_oracle,
    "oracle: adelie": peers.adelie_oracle,
}
LOW = {"small": 0.2, "wide": 0.25, "tall": 0.1, "sparse": 0.1}


def inputs():
    """A name, X, y, the low share of delta_max, and whether the oracle runs too."""
    for name, low in LOW.items():
        X, y = workload(name)
        if name != "sparse":
            yield f"{name}, C order", X, y, low, False
            X = np.asfortranarray(X)
        yield name, X, y, low, True
    for name, structure in [("small", "ar0.9"), ("small", "equal"), ("wide", "factors")]:
        X, y = workload(name, structure)
        yield f"{name}, {structure}", np.asfortranarray(X), y, LOW[name], False
    for name, low in {"riboflavin": 0.25, "communities": 0.02, "bikes": 0.02}.items():
        if name in datasets.available():
            X, y = datasets.load(name)
            yield name, np.asfortranarray(standardised(X)), y - y.mean(), low, False


def tasks():
    for name, X, y, low, with_oracle in inputs():
        model, fields = rl.SqrtLasso(), [ROOT, ORACLE] if with_oracle else [ROOT]
        top = model.delta_max(X, y)
        yield "square-root lasso", f"{name}, 0.3", Task(model, X, y, np.array([0.3 * top])), *fields
        yield "square-root lasso", f"{name}, {low}", Task(model, X, y, np.array([low * top])), ROOT
        yield "path of 50", f"{name}, to {low}", Task(model, X, y, top * np.geomspace(1, low, 50)), *fields


def rows():
    for task in tasks():
        yield from race(*task)
