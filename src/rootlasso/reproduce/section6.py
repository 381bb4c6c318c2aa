"""The simulation of section 6 of the paper: `y = x_1 + noise`, with columns uniform on [0, 10]."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from rootlasso import radius
from rootlasso._arrays import Floats, Indices
from rootlasso._parallel import parallel_map
from rootlasso.estimators.presets import SqrtLasso

COLUMNS, SPAN, CONFIDENCE = 10, 10.0, 0.95
SIZES = (2125, 2250, 2375, 2500)
# The noise is uniform on [-1, 1].
_NOISE_VARIANCE = 1 / 3


def diameter(d: int = COLUMNS) -> float:
    return SPAN * float(np.sqrt(d + (1 + 2 / SPAN) ** 2))


def robust_delta(n: float, d: int = COLUMNS) -> float:
    """Equation (37)."""
    return radius.asymptotic(n, diameter(d), confidence=CONFIDENCE)


def classical_delta(n: float, d: int = COLUMNS) -> float:
    """Equation (39)."""
    return float(SPAN / np.sqrt(3 * n) * ndtri((1 + CONFIDENCE ** (1 / d)) / 2))


def printed_threshold() -> float:
    """Equation (41): up to this many rows, (37) is said to give the zero model."""
    return 9 * (robust_delta(1) / SPAN) ** 4


def corrected_threshold() -> float:
    """The number of rows at which (37) meets the population's `delta_max`, with the noise left in."""
    square = SPAN**2 / 3
    delta_max = square / np.sqrt(square + _NOISE_VARIANCE)
    return float((robust_delta(1) / delta_max) ** 4)


@dataclass(frozen=True)
class Draws:
    """One row for each draw. Columns are least squares, the fit at (39) and the fit at (37).

    Attributes:
        kept: For each number of rows, how many columns the two penalised fits kept.
        training: The RMSE on the training rows, at the largest size, as are the rest.
        shifted: The RMSE on fresh rows, moved as in Corollary 1 by (37) against the true coefficients.
        sizes: `sigma + rho(b)`, which Corollary 2 multiplies by `delta + epsilon`.
    """

    kept: dict[int, Indices]
    training: Floats
    shifted: Floats
    sizes: Floats

    def bounds(self, epsilon: float) -> Floats:
        """Corollary 2's right-hand side for each fit at its own delta."""
        deltas = np.array([0.0, classical_delta(SIZES[-1]), robust_delta(SIZES[-1])])
        return self.training + (deltas + epsilon) * self.sizes

    def zero_share(self, n: int) -> float:
        """How often (37) gave the zero model."""
        return float(np.mean(self.kept[n][:, 1] == 0))


def simulate(draws: int, n_jobs: int | None) -> Draws:
    sizes = sorted({*SIZES, int(printed_threshold()), int(corrected_threshold())})
    results = parallel_map(_one_draw, ((seed, sizes) for seed in range(draws)), n_jobs)
    kept, training, shifted, norms = map(np.array, zip(*results, strict=True))
    return Draws({n: kept[:, k] for k, n in enumerate(sizes)}, training, shifted, norms)


def sample(n: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    X = rng.uniform(0, SPAN, (n, COLUMNS))
    return X, X[:, 0] + rng.uniform(-1, 1, n)


def _one_draw(seed: int, sizes: list[int]) -> tuple[Indices, Floats, Floats, Floats]:
    rng = np.random.default_rng(seed)
    X, y = sample(sizes[-1], rng)
    model = SqrtLasso(standardize=False, fit_intercept=False)
    fits = [model.path(X[:n], y[:n], [classical_delta(n), robust_delta(n)]).coefs for n in sizes]
    coefs = np.vstack([np.linalg.lstsq(X, y)[0], fits[-1]])

    X_new, y_new = sample(len(y), rng)
    pushes = robust_delta(len(y)) * (y_new - X_new[:, 0]) / np.sqrt(_NOISE_VARIANCE)
    X_new[:, 0] -= pushes
    training, shifted = _errors(X, y, coefs), _errors(X_new, y_new + pushes, coefs)
    return np.count_nonzero(fits, axis=2), training, shifted, 1 + np.abs(coefs).sum(axis=1)


def _errors(X: Floats, y: Floats, coefs: Floats) -> Floats:
    return np.sqrt(np.mean((y - coefs @ X.T) ** 2, axis=1))
