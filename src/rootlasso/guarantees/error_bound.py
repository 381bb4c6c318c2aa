"""The default upper confidence bound on an error: an approximation, made for skewed and heavy-tailed losses.

A sample that misleads is one that lacks the large losses, and then its variance is too small as well. So one
loss is added that stands for those not yet seen, and the bound is a quantile of the Bayesian bootstrap of
the enlarged sample. With the largest possible loss in that role, this is Gaffke's bound. Here the largest
possible loss is unknown, so the added one is extrapolated from the sample's tail.
"""

import math

import numpy as np
from scipy.special import stdtrit

from rootlasso._arrays import Floats
from rootlasso.guarantees.losses import TAIL_ROOM, LossSummary

_REACH = 0.8
_LARGEST_SHARE = 0.32


def error_bound(losses: LossSummary, confidence: float) -> float:
    """An upper bound on the L^r norm of the residual, from at least two independent units."""
    sums = losses.sums_with(_unseen_loss(losses), losses.largest_weights[0])
    mean, deviation, skewness = _bootstrap_moments(sums)
    score = float(stdtrit(losses.count - 1, confidence))
    return losses.as_error(mean + deviation * _skewed_quantile(score, skewness))


def rare_event_caveat(count: int, units: str) -> str:
    return (
        f"Events rarer than about 3 in {count:,} {units} are no worse than the tail seen so far suggests. "
        "No bound can cover them without a known range."
    )


def _unseen_loss(losses: LossSummary) -> float:
    k = min(math.isqrt(losses.count), TAIL_ROOM - 1)
    top, threshold = losses.largest[:k], losses.largest[k]
    index = min(float(np.log(top).mean() - np.log(threshold)), 5.0) if threshold > 0 else 5.0
    return float(
        max(top[0], min(_REACH * top[0] * k ** (_REACH * index), _LARGEST_SHARE * losses.sums[1, 0]))
    )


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
