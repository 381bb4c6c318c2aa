"""Populations for the coverage study. Each is a finite table, so a model's true error is known exactly."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.signal import lfilter

from benchmarks import datasets

Table = tuple[np.ndarray, np.ndarray]
Noise = Callable[[np.random.Generator, int], np.ndarray]
CLUSTER_SIZE = 10


def gaussian(rng: np.random.Generator, n: int) -> np.ndarray:
    return rng.standard_normal(n)


def simulated(noise: Noise, columns: Noise = gaussian, rows: int = 400_000, width: int = 10) -> Table:
    """Independent columns, of which the first five have coefficient 1."""
    rng = np.random.default_rng(0)
    X = np.array([columns(rng, rows) for _ in range(width)]).T
    return X, X[:, :5].sum(axis=1) + noise(rng, rows)


def outlying_x() -> Table:
    """One row in a hundred lies ten times as far out, and still follows the model."""
    X, y = simulated(gaussian)
    y[::100] += 9 * X[::100, :5].sum(axis=1)
    X[::100] *= 10
    return X, y


def misrecorded_x() -> Table:
    """One row in a hundred is recorded five times too large, and its outcome is not."""
    X, y = simulated(gaussian)
    X[::100] *= 5
    return X, y


def rare_huge_outcomes() -> Table:
    X, y = simulated(gaussian)
    y[np.arange(len(y)) % 1000 < 3] += 15 * y.std()
    return X, y


def heteroskedastic() -> Table:
    X, signal = simulated(lambda _, n: np.zeros(n))
    return X, signal + X[:, 0] * gaussian(np.random.default_rng(1), len(X))


def bundled(name: str, target: str, *dropped: str) -> Table:
    """A public data set that ships with statsmodels."""
    import statsmodels.api as sm

    table = getattr(sm.datasets, name).load_pandas().data
    return table.drop(columns=[target, *dropped]).to_numpy(float), table[target].to_numpy(float)


def clustered(noise: Noise) -> Noise:
    """Half of the variance is shared within a cluster."""
    return lambda rng, n: (noise(rng, n // CLUSTER_SIZE).repeat(CLUSTER_SIZE) + noise(rng, n)) / np.sqrt(2)


def autoregressive(memory: float, noise: Noise = gaussian) -> Noise:
    return lambda rng, n: lfilter([np.sqrt(1 - memory**2)], [1, -memory], noise(rng, n + 500))[500:]


def student(degrees: int) -> Noise:
    return lambda rng, n: rng.standard_t(degrees, n)


def real(*names: str) -> dict[str, Callable[[], Table]]:
    return {name: partial(datasets.load, name) for name in names if name in datasets.available()}


def wide(n: int) -> Table:
    return simulated(gaussian, rows=20_000, width=n * 6 // 5)


INDEPENDENT = {
    **real("bikes", "california", "white wine", "ames", "communities"),
    "Gaussian noise": partial(simulated, gaussian),
    "lognormal noise": partial(simulated, lambda rng, n: rng.lognormal(size=n)),
    "t(3) noise": partial(simulated, student(3)),
    "outlying x": outlying_x,
    "d > n": wide,
}
RARE = {"rare huge outcomes": rare_huge_outcomes, "misrecorded x": misrecorded_x}
# No constant of the bound was chosen with an eye on these.
UNTUNED = {
    **real("red wine"),
    "doctor visits": partial(bundled, "randhie", "mdvis"),
    "time in affairs": partial(bundled, "fair", "affairs"),
    "exponential noise": partial(simulated, lambda rng, n: rng.exponential(size=n)),
    "t(5) noise": partial(simulated, student(5)),
    "heteroskedastic noise": heteroskedastic,
    "d > n": wide,
}
# In the real sets a cluster is a run of neighbouring rows: hours of one day, or districts of one town.
CLUSTERED = {
    **real("bikes", "california"),
    "Gaussian effects": partial(simulated, clustered(gaussian), clustered(gaussian)),
    "t(3) effects": partial(simulated, clustered(student(3)), clustered(gaussian)),
}
SERIES = {
    "AR(0.5)": partial(simulated, autoregressive(0.5), autoregressive(0.5)),
    "AR(0.9)": partial(simulated, autoregressive(0.9), autoregressive(0.9)),
    "AR(0.7), t(3) shocks": partial(simulated, autoregressive(0.7, student(3)), autoregressive(0.7)),
}
