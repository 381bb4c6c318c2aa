"""What a search minimises: slope * RSS + offset, both of which grow with a subset's rank and code length.

Sums of squares are relative to that of the outcome.
"""

import math
from typing import NamedTuple

import numpy as np

from rootlasso._arrays import Floats
from rootlasso._jit import kernel, subroutine

# A smaller RSS is rounding error, and counts as zero.
EXACT_FIT = 1e-26
# Ties go to the smaller subset: size costs a little, in proportion to the criterion and also at zero.
_TIE_SHARE, _TIE_STEP = 1e-11, 1e-200
_LOG_LARGEST = 340.0
_MEMO_SLOTS = 1 << 12


class Criterion(NamedTuple):
    """With known noise, RSS + variance * (pen + per_rank * rank + per_length * L)."""

    K: float
    variance: float  # negative if the noise is unknown
    rows: float  # less the intercept and the kept columns
    per_rank: float
    per_length: float
    most_units: int
    memo: Floats  # rank, L and the unknown-noise penalty, which takes microseconds to solve for


def make_criterion(
    K: float,
    variance: float | None,
    rows: float,
    *,
    per_rank: float = 0.0,
    per_length: float = 0.0,
    most_units: int = 1 << 40,
) -> Criterion:
    variance = -1.0 if variance is None else min(variance, 1e150)
    memo = np.full((_MEMO_SLOTS if variance < 0 else 1, 3), -1.0)
    return Criterion(float(K), float(variance), float(rows), per_rank, per_length, int(most_units), memo)


@subroutine
def _log_beta_tail(a: float, b: float, log_u: float, log_v: float) -> float:
    """The log of the regularised incomplete beta function at u = 1 - v. SciPy's underflows at e^-745."""
    mirrored = math.exp(log_u) > (a + 1) / (a + b + 2)
    if mirrored:
        a, b, log_u, log_v = b, a, log_v, log_u
    u = math.exp(log_u)
    # The continued fraction of DLMF 8.17.22, by Lentz's method.
    fraction, above, below = 1.0, 1.0, 0.0
    for m in range(100_000):
        before = fraction
        odd = -(a + m) * (a + b + m) * u / ((a + 2 * m) * (a + 2 * m + 1))
        even = (m + 1) * (b - m - 1) * u / ((a + 2 * m + 1) * (a + 2 * m + 2))
        for term in (odd, even):
            above, below = 1 + term / above, 1 / (1 + term * below)
            fraction *= above * below
        if abs(fraction - before) < 1e-15 * fraction:
            break
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    value = a * log_u + b * log_v - log_beta - math.log(a * fraction)
    return math.log1p(-math.exp(value)) if mirrored else value


@kernel
def unknown_noise_penalty(K: float, rows: float, rank: int, length: float) -> float:
    """The pen of Baraud, Giraud and Huet (2009), for a `length` that already includes log(rank + 1)."""
    D, N = rank + 1.0, rows - rank - 1.0
    # The log of the left side is concave in log x, so Newton's method descends from its first step on.
    log_x = min(math.log(D + 2 * length) + 2 * length / N, _LOG_LARGEST)
    for _ in range(100):
        log_u = -math.log1p(math.exp(log_x) / N)
        log_v = log_u + log_x - math.log(N)
        log_first = _log_beta_tail(N / 2, D / 2 + 1, log_u, log_v)
        share = math.exp(_log_beta_tail(N / 2 + 1, D / 2, log_u, log_v) + log_x - math.log(D) - log_first)
        moved = min(log_x + (log_first + math.log1p(-share) + length) * (1 - share) / share, _LOG_LARGEST)
        step, log_x = moved - log_x, moved
        if abs(step) < 1e-7:
            break
    return K * math.exp(log_x) * (N + 1) / N


@kernel
def terms(criterion: Criterion, rank: int, length: float) -> tuple[float, float]:
    """The slope and the offset. The offset is infinite for a subset that is not allowed."""
    if criterion.variance >= 0:
        pen = criterion.K * (math.sqrt(rank) + math.sqrt(2 * length)) ** 2
        return 1.0, criterion.variance * (pen + criterion.per_rank * rank + criterion.per_length * length)
    if rank + 1 + 1e-6 > criterion.rows:
        return 1.0, math.inf
    memo = criterion.memo
    slot = (int(length * 1009 + 0.37) + 211 * rank) & (_MEMO_SLOTS - 1)
    if memo[slot, 0] != rank or abs(memo[slot, 1] - length) > 1e-12:
        memo[slot, 0], memo[slot, 1] = rank, length
        memo[slot, 2] = unknown_noise_penalty(criterion.K, criterion.rows, rank, length + math.log1p(rank))
    return 1 + memo[slot, 2] / (criterion.rows - rank), 0.0


@subroutine
def ranking_terms(criterion: Criterion, rank: int, length: float, n_units: int) -> tuple[float, float]:
    """As `terms`, with the limit on size and the rule for ties."""
    if n_units > criterion.most_units:
        return 1.0, math.inf
    slope, offset = terms(criterion, rank, length)
    size = rank + max(rank, n_units)
    return slope * (1 + _TIE_SHARE * size), offset * (1 + _TIE_SHARE * size) + _TIE_STEP * size


@kernel
def score(criterion: Criterion, rss: float, rank: int, length: float, n_units: int) -> float:
    """The number by which subsets are ranked.

    A fit is exact only if it is so after the slope, or else enough columns would make any small noise vanish.
    """
    slope, offset = ranking_terms(criterion, rank, length, n_units)
    return offset + (slope * rss if slope * rss > EXACT_FIT else 0.0)
