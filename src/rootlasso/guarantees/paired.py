"""A studentised paired bootstrap of the difference between two errors on the same rows."""

import numpy as np
from scipy.special import stdtr

from rootlasso._arrays import Floats
from rootlasso.guarantees.sampling import Sampling

_DRAWS = 1999
# More units than this are pooled at random: the totals stay independent, and the cost stays fixed.
_MOST_UNITS = 400
_DRAWS_AT_ONCE = 100
# Calibrated, not derived: rerun `benchmarks.coverage_ranking` after changing it.
_UNSEEN_FACTOR = 1.5


def paired_test(
    residuals: Floats, sampling: Sampling, r: float, margin: float, rng: np.random.Generator
) -> tuple[float, float]:
    """The statistic and p-value for "first error - second error + margin <= 0". A model is a row."""
    scale = np.abs(residuals).max() or 1.0
    totals = _unit_totals(np.abs(residuals / scale) ** r, sampling)
    pools = _pooled(totals, rng)
    # Sums of these are all that a resample's difference and standard error depend on.
    moments = np.hstack([pools, (pools[:, :, None] * pools[:, None, :]).reshape(-1, 9)])
    (gap,), (standard_error,), (gradient,) = _gaps(moments.sum(axis=0, keepdims=True), r)
    difference = gap + margin / scale
    if standard_error < 1e-13:  # The models agree on every row, up to rounding.
        return (np.inf, 0.0) if difference > 1e-12 else (-np.inf if difference < -1e-12 else 0.0, 1.0)

    statistic = difference / standard_error
    gaps, standard_errors, _ = _gaps(_resampled_sums(moments, rng), r)
    beyond = np.count_nonzero(gaps - gap >= statistic * standard_errors)
    # A resample cannot hold a failure of the second model that the sample lacks. So the verdict must also
    # survive, by Student's test, one more unit, worse than that which speaks most against the second model.
    pull = _UNSEEN_FACTOR * float((gradient @ totals).min())
    student = stdtr(len(pools) - 1, -(difference + pull) / np.hypot(standard_error, pull))
    return float(statistic), float(max((1 + beyond) / (1 + _DRAWS), student))


def _unit_totals(losses: Floats, sampling: Sampling) -> Floats:
    """Three rows, with a column a unit: the first loss less the second, the second, and the weight."""
    # Alike models have a difference far below their losses, so it is formed before anything is summed.
    totals = np.array([losses[0] - losses[1], losses[1], np.ones(sampling.n_rows)])
    if sampling.weights is not None:
        totals *= sampling.weights
    units = sampling.units()
    return totals if units is None else np.array([np.bincount(units, each) for each in totals])


def _pooled(totals: Floats, rng: np.random.Generator) -> Floats:
    count = totals.shape[1]
    pools = rng.permutation(count) % _MOST_UNITS if count > _MOST_UNITS else np.arange(count)
    return np.column_stack([np.bincount(pools, each) for each in totals])


def _resampled_sums(moments: Floats, rng: np.random.Generator) -> Floats:
    count, sums = len(moments), []
    for start in range(0, _DRAWS, _DRAWS_AT_ONCE):
        draws = min(_DRAWS_AT_ONCE, _DRAWS - start)
        picks = rng.integers(count, size=(draws, count)) + count * np.arange(draws)[:, None]
        sums.append(np.bincount(picks.ravel(), minlength=picks.size).reshape(draws, count) @ moments)
    return np.vstack(sums)


def _gaps(sums: Floats, r: float) -> tuple[Floats, Floats, Floats]:
    """For each row of sums: the difference of errors, its standard error, and its gradient in the totals."""
    weight = sums[:, 2]
    means = np.maximum([(sums[:, 0] + sums[:, 1]) / weight, sums[:, 1] / weight], 0.0)
    errors = means ** (1 / r)
    first, second = np.divide(errors, r * means, out=np.zeros_like(means), where=means > 0)
    gap = errors[0] - errors[1]
    gradient = np.column_stack([first, first - second, -gap / r]) / weight[:, None]
    variance = np.einsum("bi,bij,bj->b", gradient, sums[:, 3:].reshape(-1, 3, 3), gradient)
    return gap, np.sqrt(np.maximum(variance, 0.0)), gradient
