"""Simulated data: standardised columns, 20 true coefficients and a signal-to-noise ratio of 3."""

import numpy as np
from scipy import sparse

SHAPES = {"small": (200, 500), "wide": (1_000, 10_000), "tall": (100_000, 200), "sparse": (10_000, 50_000)}


def _columns(rng: np.random.Generator, n: int, d: int, structure: str):
    if structure == "sparse":
        X = sparse.random_array(
            (n, d), density=0.001, format="csc", rng=rng, data_sampler=rng.standard_normal
        )
        # Not centred, so that they stay sparse; peers then fit the intercept.
        spreads = np.sqrt((X * X).mean(axis=0) - X.mean(axis=0) ** 2)
        return sparse.csc_matrix(X * (1 / np.where(spreads > 0, spreads, 1)))
    X = rng.standard_normal((n, d))
    if structure == "equal":
        X += 2 * rng.standard_normal((n, 1))
    elif structure == "factors":
        X += rng.standard_normal((n, 5)) @ rng.standard_normal((5, d))
    else:
        X, correlation = np.asfortranarray(X), float(structure.removeprefix("ar"))
        for j in range(1, d):
            X[:, j] += correlation * X[:, j - 1]
    return standardised(X)


def standardised(X: np.ndarray) -> np.ndarray:
    X = X[:, X.std(axis=0) > 0]
    return np.ascontiguousarray((X - X.mean(axis=0)) / X.std(axis=0))


def simulate(n: int, d: int, structure: str = "ar0.5", seed: int = 0):
    """`structure` is "ar" and a correlation, "equal" (0.8 between all), "factors" or "sparse"."""
    rng = np.random.default_rng(seed)
    X, coef = _columns(rng, n, d, structure), np.zeros(d)
    coef[rng.choice(d, min(20, d), replace=False)] = rng.choice([-1, 1], min(20, d)) * rng.uniform(
        0.5, 1.5, min(20, d)
    )
    signal_part = X @ coef
    y = signal_part + signal_part.std() / 3**0.5 * rng.standard_normal(n)
    return X, y - y.mean()


def workload(name: str, structure: str = "ar0.5"):
    return simulate(*SHAPES[name], "sparse" if name == "sparse" else structure)
