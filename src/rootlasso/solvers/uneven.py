"""Repairs for columns whose lengths differ by many orders, under a penalty that forbids rescaling them.

A long column has a tiny coefficient, which a proximal map rounds away, and its product with a dual point
magnifies every error in that point.
"""

from collections.abc import Iterator

import numpy as np

from rootlasso._arrays import Floats, Indices
from rootlasso.solvers.least_squares import least_squares
from rootlasso.solvers.working_set import WorkingSet

_UNEVEN = 30.0


def is_uneven(work: WorkingSet) -> bool:
    return bool(work.lengths.max(initial=0.0) > _UNEVEN)


def _longest(work: WorkingSet) -> Iterator[Indices]:
    """Ever more of the longest columns."""
    for power in range(int(np.log10(work.lengths.max())), -1, -1):
        yield np.flatnonzero(work.lengths >= 10.0**power)


def repaired_points(work: WorkingSet, shrunk: Floats, unshrunk: Floats) -> Iterator[Floats]:
    """The point after the proximal map, with long columns as they were before it."""
    allowed = np.where(np.isinf(work.cost.lower), np.maximum(unshrunk, 0), unshrunk)
    for columns in _longest(work):
        point = shrunk.copy()
        point[columns] = allowed[columns]
        yield point


def repaired_duals(work: WorkingSet, dual: Floats, subgradient: Floats) -> Iterator[Floats]:
    """The nearest points whose products with the long columns are those of a subgradient of the cost."""
    problem, errors = work.problem, (subgradient - work.block.T @ dual) / work.lengths
    for chosen in _longest(work):
        chosen = chosen[chosen < len(work.columns)]
        columns = work.columns[chosen]
        divisors = problem.divisors[columns] * work.lengths[chosen]
        block = problem.design.block(columns, divisors, work.r, problem.has_intercept)
        yield dual + least_squares(block.T, np.append(errors[chosen], errors[len(work.columns) :]))
