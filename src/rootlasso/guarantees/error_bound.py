"""The default upper confidence bound on an error: an approximation, made for skewed and heavy-tailed losses.

A sample that misleads is one that lacks the large losses, and then its variance is too small as well. So one
loss is added that stands for those not yet seen, and the bound is a quantile of the Bayesian bootstrap of
the enlarged sample. With the largest possible loss in that role, this is Gaffke's bound. Here the largest
possible loss is unknown, so the added one is extrapolated from the sample's tail. The constants of that
extrapolation are calibrated, not derived: rerun `benchmarks.coverage` after changing any.
"""

import math

import numpy as np
from scipy.special import stdtrit

from rootlasso._arrays import Floats
from rootlasso.guarantees.losses import TAIL_ROOM, LossSummary

_MOST_HEADROOM = 10.0
_HEAVIEST_INDEX = 3.0


def error_bound(losses: LossSummary, outcome_reach: float, confidence: float) -> float:
    """An upper bound on the L^r norm of the residual, from at least two independent units.

    `outcome_reach` is the largest distance of any of their outcomes from the mean outcome.
    """
    sums = losses.sums_with(_unseen_loss(losses, outcome_reach), losses.largest_weights[0])
    mean, deviation, skewness = _bootstrap_moments(sums)
    score = float(stdtrit(max(losses.effective_count - 1, 1), confidence))
    return losses.as_error(mean + deviation * _skewed_quantile(score, skewness))


def rare_event_caveat(count: int, units: str) -> str:
    return (
        f"Events rarer than about 3 in {count:,} {units} are no worse than the tail seen so far suggests. "
        "No bound can cover them without a known range."
    )


def _unseen_loss(losses: LossSummary, outcome_reach: float) -> float:
    """Above the largest loss seen, and far above it only if the tail is heavy or the rows are few."""
    n, largest = losses.count, float(losses.largest[0])
    if not largest:
        return 0.0
    extrapolated = largest * n ** (2 * _tail_index(losses) / 3) / 3
    # No sample can tell a very heavy tail from a heavier one, so past this point extrapolating adds noise.
    ceiling = 2 * losses.sums[1, 0] / n ** (1 / 3)
    # A model that explains outcomes far beyond its residuals has further to fall on a row where it fails.
    headroom = min(max(outcome_reach / losses.scale, 1.0), _MOST_HEADROOM ** (1 / losses.r)) ** losses.r
    # A handful of rows may not even have shown the body of the distribution.
    return max(largest * (1 + 10 / losses.effective_count), min(extrapolated, ceiling) * headroom ** (1 / 5))


def _tail_index(losses: LossSummary) -> float:
    """Hill's estimate from the largest sqrt(n) losses. From 1/2 upwards their variance is infinite."""
    k = min(math.isqrt(losses.count), TAIL_ROOM - 1)
    top, threshold = losses.largest[:k], losses.largest[k]
    if not threshold:
        return _HEAVIEST_INDEX
    return min(float(np.log(top).mean() - np.log(threshold)), _HEAVIEST_INDEX)


def _bootstrap_moments(sums: Floats) -> tuple[float, float, float]:
    """The mean, standard deviation and skewness of the mean loss when units get flat Dirichlet weights."""
    count, total_weight = sums[0, 0], sums[0, 1]
    mean = sums[1, 0] / total_weight
    second, third = (
        sum(math.comb(order, b) * (-mean) ** b * sums[order - b, b] for b in range(order + 1))
        for order in (2, 3)
    )
    if second <= 0:
        return mean, 0.0, 0.0
    deviation = math.sqrt(second * count / (count + 1)) / total_weight
    return mean, deviation, 2 * third / second**1.5 * math.sqrt(count * (count + 1)) / (count + 2)


def _skewed_quantile(score: float, skewness: float) -> float:
    """The quantile of a standardised gamma law that matches a normal score, by Wilson and Hilferty's cube."""
    # Skew to the left earns no discount, and no Dirichlet mean is more skewed than an exponential.
    bend = min(max(skewness, 1e-6), 2.0) / 6
    return ((1 + bend * (score - bend)) ** 3 - 1) / (3 * bend)
