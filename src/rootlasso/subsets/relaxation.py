"""Lower bounds on the RSS of all subsets of each size at once, from the perspective relaxation.

Take a diagonal D > 0 that leaves R'R - D positive semidefinite, and any coefficients b, with residual r and
a = R'r. Convexity gives, for every subset S,

    RSS(S) >= |r|^2 - sum_j a_j^2 / D_j + sum over j outside S of (a_j + D_j b_j)^2 / D_j.

Each term of the last sum is a column's *worth*. Any b gives a true bound; `tighten` looks for a good one.
"""

import math
from typing import NamedTuple

import numpy as np

from rootlasso._arrays import Floats, Indices
from rootlasso._jit import subroutine
from rootlasso.subsets.rotations import dot

_POWER_STEPS, _PASSES = 8, 4


class Relaxation(NamedTuple):
    """Work space, for the columns and the units that are still open at a node."""

    starts: Indices  # each unit's first column, and one past the last
    norms: Floats  # each column's sum of squares
    worth: Floats  # of each unit
    promise: Floats  # about how much each unit explains
    entry: Floats  # a unit's share is (level - entry) * rate, kept between 0 and 1
    rate: Floats
    residual: Floats
    square: Floats  # two square matrices


def make_relaxation(width: int, height: int) -> Relaxation:
    norms, worth, promise, entry, rate, residual = np.zeros((6, width + 1))
    square = np.empty((2, height, height))
    return Relaxation(np.zeros(width + 1, np.intp), norms, worth, promise, entry, rate, residual, square)


@subroutine
def _dominates(diagonal: Floats, scale: float, matrix: Floats, spare: Floats, width: int) -> bool:
    """Whether scale * diag(diagonal) - matrix has a Cholesky factor."""
    for i in range(width):
        for j in range(i):
            spare[i, j] = (-matrix[i, j] - dot(spare[i], spare[j], j)) * spare[j, j]
        pivot = scale * diagonal[i] - matrix[i, i] - dot(spare[i], spare[i], i)
        if not pivot > 0:
            return False
        spare[i, i] = 1 / math.sqrt(pivot)
    return True


@subroutine
def extract_diagonal(factor: Floats, width: int, diagonal: Floats, work: Relaxation) -> None:
    """Write a D for a factor of full rank: D^-1 - (R'R)^-1 must be positive semidefinite."""
    spare, inverse = work.square[0], work.square[1]
    for i in range(width):  # row i of R^-1
        row = spare[i]
        for j in range(i):
            row[j] = 0.0
        row[i] = 1 / factor[i, i]
        for j in range(i + 1, width):
            row[j] = -dot(row[i:], factor[j, i:], j - i) / factor[j, j]
        for j in range(i + 1):
            inverse[i, j] = inverse[j, i] = dot(row[i:], spare[j, i:], width - i)
    vector, image = work.entry, work.rate
    for j in range(width):
        # A column that is tied to many others gets less, which leaves more for the rest.
        diagonal[j] = 0.0
        for i in range(width):
            diagonal[j] += inverse[j, i] ** 2 / inverse[i, i]
        vector[j] = (1.0 if j & 1 else -0.6) / math.sqrt(diagonal[j])
    scale = 1.0
    for _ in range(_POWER_STEPS):
        for j in range(width):
            image[j] = dot(inverse[j], vector, width)
        before, after = dot(vector, image, width), 0.0
        for j in range(width):
            vector[j] = image[j] / diagonal[j]
            after += vector[j] * image[j]
        scale = after / before
    # The power method errs low, so only a factorisation makes its answer safe. The trace is always safe.
    scale *= 1.06
    while scale < width and not _dominates(diagonal, scale, inverse, spare, width):
        scale *= 1.1
    for j in range(width):
        diagonal[j] = 0.999 / (min(scale, width) * diagonal[j])


@subroutine
def _level(work: Relaxation, n_units: int, count: int) -> float:
    """The level at which the units' shares add up to `count`, by bracketed Newton steps."""
    low, high, level = 0.0, math.inf, math.inf
    for unit in range(n_units):
        level = min(level, work.entry[unit] + 1 / work.rate[unit])
    for _ in range(40):
        total = slope = 0.0
        for unit in range(n_units):
            share = (level - work.entry[unit]) * work.rate[unit]
            total += min(max(share, 0.0), 1.0)
            slope += work.rate[unit] if 0 < share < 1 else 0.0
        if abs(total - count) < 0.02:
            break
        low, high = (level, high) if total < count else (low, level)
        step = level + (count - total) / slope
        level = step if low < step < high else min(4 * level, (low + high) / 2)
    return level


@subroutine
def _price(work: Relaxation, unit: int, at_zero: float, at_one: float) -> None:
    """Record a unit's worth with none of it and with all of it. 1 / sqrt(worth) is linear in between."""
    work.entry[unit] = 1 / math.sqrt(at_zero + 1e-60)
    work.rate[unit] = 1 / max(1 / math.sqrt(at_one + 1e-60) - work.entry[unit], 1e-3 * work.entry[unit])


@subroutine
def tighten(
    factor: Floats, diagonal: Floats, coef: Floats, work: Relaxation, n_units: int, count: int
) -> float:
    """Coordinate descent towards the best bound for `count` units. Leaves the worths; returns the rest.

    A pass sets the level from the prices that the last one left. The first and last passes only measure.
    """
    starts, norms, residual = work.starts, work.norms, work.residual
    width = starts[n_units]
    for i in range(width + 1):
        residual[i] = factor[width, i]
    for j in range(width):
        if coef[j] != 0:
            for i in range(j + 1):
                residual[i] -= coef[j] * factor[j, i]
    level = lost = 0.0
    for sweep in range(_PASSES + 2):
        moving = 0 < sweep <= _PASSES
        if moving:
            level = _level(work, n_units, count)
        lost = 0.0
        for unit in range(n_units):
            at_zero = at_one = worth = promise = slope = 0.0
            for j in range(starts[unit + 1] - 1, starts[unit] - 1, -1):
                slope = dot(factor[j], residual, j + 1)
                pull = (slope + norms[j] * coef[j]) ** 2
                at_zero += pull / diagonal[j]
                at_one += pull * diagonal[j] / (norms[j] * norms[j])
                worth += (slope + diagonal[j] * coef[j]) ** 2 / diagonal[j]
                promise += norms[j] * coef[j] ** 2
                lost += slope * slope / diagonal[j]
            work.worth[unit], work.promise[unit] = worth, promise
            _price(work, unit, at_zero, at_one)
            if not moving:
                continue
            share = min(max((level - work.entry[unit]) * work.rate[unit], 0.0), 1.0)
            for j in range(starts[unit], starts[unit + 1]):
                if j > starts[unit]:
                    slope = dot(factor[j], residual, j + 1)
                new = share * (slope + norms[j] * coef[j]) / (share * norms[j] + (1 - share) * diagonal[j])
                change, coef[j] = new - coef[j], new
                if change != 0:
                    for i in range(j + 1):
                        residual[i] -= change * factor[j, i]
    # The last factor allows for rounding where the worths later cancel what is lost.
    return dot(residual, residual, width + 1) - lost * (1 + 1e-13)
