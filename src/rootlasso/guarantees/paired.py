"""A studentised paired bootstrap of the difference between two errors on the same rows."""

import numpy as np
from scipy.special import stdtr

from rootlasso._arrays import Floats
from rootlasso.guarantees.sampling import Sampling

_DRAWS = 1999
# More units than this are pooled at random: the totals stay independent, and the cost stays fixed.
_MOST_UNITS = 400
_DRAWS_AT_ONCE = 100


def paired_test(
    residuals: Floats, sampling: Sampling, r: float, margin: float, rng: np.random.Generator
) -> tuple[float, float]:
    """The statistic and p-value for "first error - second error + margin <= 0". A model is a row."""
    scale = np.abs(residuals).max() or 1.0
    totals = _unit_totals(np.abs(residuals / scale) ** r, sampling, rng)
    count = len(totals)
    # Sums of these products are all that a resample's difference and standard error depend on.
    products = (totals[:, :, None] * totals[:, None, :]).reshape(count, 9)
    moments = np.hstack([totals, products])
    (gap,), (standard_error,) = _gaps(moments.sum(axis=0, keepdims=True), r)
    difference = gap + margin / scale
    if standard_error < 1e-13:  # The models agree on every row, up to rounding.
        return (np.inf, 0.0) if difference > 1e-12 else (-np.inf if difference < -1e-12 else 0.0, 1.0)

    statistic = difference / standard_error
    gaps, standard_errors = _gaps(_resampled_sums(moments, rng), r)
    beyond = np.count_nonzero(gaps - gap >= statistic * standard_errors)
    # The bootstrap corrects for skew, but takes a chance outlier for skew too. Each test guards the other.
    student = stdtr(count - 1, -statistic * np.sqrt(1 - 1 / count))
    return float(statistic), float(max((1 + beyond) / (1 + _DRAWS), student))


def _unit_totals(losses: Floats, sampling: Sampling, rng: np.random.Generator) -> Floats:
    """For each unit: the first loss less the second, the second, and the weight."""
    # Alike models have a difference far below their losses, so it is formed before anything is summed.
    columns = np.array([losses[0] - losses[1], losses[1], np.ones(sampling.n_rows)])
    if sampling.weights is not None:
        columns *= sampling.weights
    units = sampling.units()
    units = np.arange(sampling.n_rows) if units is None else units
    if (count := units.max() + 1) > _MOST_UNITS:
        units = (rng.permutation(count) % _MOST_UNITS)[units]
    return np.column_stack([np.bincount(units, column) for column in columns])


def _resampled_sums(moments: Floats, rng: np.random.Generator) -> Floats:
    count, sums = len(moments), []
    for start in range(0, _DRAWS, _DRAWS_AT_ONCE):
        draws = min(_DRAWS_AT_ONCE, _DRAWS - start)
        picks = rng.integers(count, size=(draws, count)) + count * np.arange(draws)[:, None]
        sums.append(np.bincount(picks.ravel(), minlength=picks.size).reshape(draws, count) @ moments)
    return np.vstack(sums)


def _gaps(sums: Floats, r: float) -> tuple[Floats, Floats]:
    """The difference of errors, and its standard error by the delta method, for each row of sums."""
    weight = sums[:, 2]
    means = np.maximum([(sums[:, 0] + sums[:, 1]) / weight, sums[:, 1] / weight], 0.0)
    errors = means ** (1 / r)
    first, second = np.divide(errors, r * means, out=np.zeros_like(means), where=means > 0)
    gap = errors[0] - errors[1]
    gradient = np.column_stack([first, first - second, -gap / r]) / weight[:, None]
    variance = np.einsum("bi,bij,bj->b", gradient, sums[:, 3:].reshape(-1, 3, 3), gradient)
    return gap, np.sqrt(np.maximum(variance, 0.0))
