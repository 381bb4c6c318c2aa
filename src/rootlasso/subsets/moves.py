"""Local search on a pool of units: adds, drops and swaps, by sweeping the pool's Gram matrix.

In a swept matrix one elimination on a small block prices any move, whether it adds columns or drops them.
A Gram matrix loses half the digits, so what these kernels find is a proposal, for the caller to measure.
"""

import math
from typing import NamedTuple

import numpy as np

from rootlasso._arrays import Floats, Indices, Mask
from rootlasso._jit import kernel, subroutine
from rootlasso.subsets.compiling import linked_kernel
from rootlasso.subsets.criterion import Criterion, score
from rootlasso.subsets.priors import Costs

# Fields of `tally`, and of `values`.
RANK, UNITS, FAMILIES = range(3)
LENGTH, BEST, DRIFT = range(3)
# Rounding errors gather with each sweep, the faster for small pivots. Past this the matrix is made anew.
_MOST_DRIFT = 2000.0
_LEAST_PIVOT = 1e-10
LEAST_RSS = 1e-13
# A walk turns back when its score is this many times the best.
_HOPELESS = 1.6
# Rows are updated in whole runs of this many numbers, so that the vector loop leaves no remainder.
_LANES = 16


class Walker(NamedTuple):
    gram: Floats  # of the pool's columns, then the outcome
    matrix: Floats  # the same, swept on a basis of the chosen columns; rows are padded
    starts: Indices  # each unit's first column, and one past the last
    family_of: Indices
    costs: Costs
    swept: Mask
    chosen: Mask
    best: Mask
    banned: Mask  # from being added
    in_family: Indices
    tally: Indices
    values: Floats
    pivots: Floats  # this and the rest are work space
    block: Floats
    members: Indices


def make_walker(gram: Floats, starts: Indices, family_of: Indices, costs: Costs) -> Walker:
    side = 2 * np.diff(starts).max() + 1
    chosen, best, banned = np.zeros((3, len(family_of)), bool)
    return Walker(
        gram=gram,
        matrix=np.zeros((len(gram), len(gram) + _LANES)),
        starts=starts,
        family_of=family_of,
        costs=costs,
        swept=np.zeros(len(gram), bool),
        chosen=chosen,
        best=best,
        banned=banned,
        in_family=np.zeros(len(costs.first), np.intp),
        tally=np.zeros(3, np.intp),
        values=np.array([0.0, 0.0, math.inf]),
        pivots=np.zeros(len(gram) + _LANES),
        block=np.empty((side, side)),
        members=np.empty(side, np.intp),
    )


@subroutine
def _entry(matrix: Floats, i: int, j: int) -> float:
    # Unsigned indices need no test for wrapping around.
    return matrix[np.uintp(max(i, j)), np.uintp(min(i, j))]


@subroutine
def _sweep(matrix: Floats, k: int, sign: int, pivots: Floats) -> None:
    """Bring column k into the basis, or with a sign of -1 take it out. Only the lower triangle is kept."""
    for j in range(len(matrix)):
        pivots[j] = _entry(matrix, j, k)
    inverse = 1 / pivots[k]
    for i in range(len(matrix)):
        ratio = pivots[i] * inverse
        for j in range((i // _LANES + 1) * _LANES):
            matrix[i, j] -= ratio * pivots[j]
    for j in range(len(matrix)):
        matrix[max(j, k), min(j, k)] = sign * pivots[j] * inverse
    matrix[k, k] = -inverse


@subroutine
def _count(walker: Walker, unit: int) -> None:
    """Choose a unit or give it up, in all but the matrix."""
    sign, family = -1 if walker.chosen[unit] else 1, walker.family_of[unit]
    before = walker.in_family[family]
    place = walker.costs.first[family] + before
    walker.values[LENGTH] += walker.costs.within[place + sign] - walker.costs.within[place]
    walker.tally[FAMILIES] += (before == 0) - (before + sign == 0)
    walker.tally[UNITS] += sign
    walker.in_family[family] += sign
    walker.chosen[unit] = sign > 0


@subroutine
def _score(walker: Walker, criterion: Criterion, rss: float, rank: int) -> float:
    length = max(walker.values[LENGTH], 0.0) + walker.costs.by_families[walker.tally[FAMILIES]]
    return score(criterion, max(rss, LEAST_RSS), rank, length, walker.tally[UNITS])


@subroutine
def _settle(walker: Walker, criterion: Criterion) -> float:
    """Sweep the matrix to match the chosen units. Returns their score, and keeps them if it is the best."""
    for wanted in (False, True):
        for unit in range(len(walker.chosen)):
            if walker.chosen[unit] == wanted:
                for j in range(walker.starts[unit], walker.starts[unit + 1]):
                    if walker.swept[j] != wanted and (not wanted or walker.matrix[j, j] > _LEAST_PIVOT):
                        sign, pivot = 1 if wanted else -1, abs(walker.matrix[j, j])
                        _sweep(walker.matrix, j, sign, walker.pivots)
                        walker.swept[j] = wanted
                        walker.tally[RANK] += sign
                        walker.values[DRIFT] += max(pivot, 1 / pivot)
    last = len(walker.matrix) - 1
    value = _score(walker, criterion, walker.matrix[last, last], walker.tally[RANK])
    if value < walker.values[BEST] * (1 - 1e-12):
        walker.values[BEST] = value
        for unit in range(len(walker.chosen)):
            walker.best[unit] = walker.chosen[unit]
    return value


@subroutine
def _eliminate(matrix: Floats, swept: Mask, members: Indices, size: int, block: Floats) -> tuple[float, int]:
    """The RSS, and the change in rank, were `size` columns to change sides. The outcome follows them."""
    for i in range(size + 1):
        for j in range(i, size + 1):
            block[i, j] = _entry(matrix, members[i], members[j])
    change = 0
    for k in range(size):
        if swept[members[k]] or block[k, k] > _LEAST_PIVOT:
            change += -1 if swept[members[k]] else 1
            for i in range(k + 1, size + 1):
                ratio = block[k, i] / block[k, k]
                for j in range(i, size + 1):
                    block[i, j] -= ratio * block[k, j]
    return block[size, size], change


@subroutine
def _best_flip(walker: Walker, criterion: Criterion, adding: bool, dropped: int) -> tuple[int, float]:
    """The best unit to add (in place of `dropped`, unless that is -1) or to drop, and the score then."""
    matrix, members, starts, swept = walker.matrix, walker.members, walker.starts, walker.swept
    leaving = 0
    for j in range(starts[dropped], starts[dropped + 1] if dropped >= 0 else 0):
        members[leaving] = j
        leaving += swept[j]
    last = len(matrix) - 1
    gone, inverse = (members[0], 1 / matrix[members[0], members[0]]) if leaving else (last, 0.0)
    lost = matrix[last, gone] * inverse
    rest = matrix[last, last] - matrix[last, gone] * lost
    best, least, least_rss, its_rank = -1, math.inf, math.inf, -1
    for unit in range(len(starts) - 1):
        if walker.chosen[unit] == adding or unit == dropped or (adding and walker.banned[unit]):
            continue
        first = starts[unit]
        if adding and leaving < 2 and starts[unit + 1] == first + 1:
            # The commonest moves, written out.
            tie = _entry(matrix, first, gone)
            pivot, pull = matrix[first, first] - tie * tie * inverse, matrix[last, first] - tie * lost
            rss, rank = rest, walker.tally[RANK] - leaving
            if pivot > _LEAST_PIVOT:
                rss, rank = rest - pull * pull / pivot, rank + 1
        else:
            size = leaving
            for j in range(first, starts[unit + 1]):
                members[size] = j
                size += swept[j] != adding
            members[size] = last
            rss, rank = _eliminate(matrix, swept, members, size, walker.block)
            rank += walker.tally[RANK]
        if rss >= least_rss and rank == its_rank and walker.family_of[unit] == walker.family_of[best]:
            continue
        _count(walker, unit)
        value = _score(walker, criterion, rss, rank)
        _count(walker, unit)
        if value < least or (value == least and rss < least_rss):
            best, least, least_rss, its_rank = unit, value, rss, rank
    return best, least


@linked_kernel
def wander(walker: Walker, criterion: Criterion, legs: Indices) -> None:
    """Set out from the best subset, taking the best step each time even if it is a step for the worse.

    A leg of +k adds up to k units, and one of -k drops them. A leg of 0 offers each chosen unit a swap.
    """
    if walker.values[DRIFT] > _MOST_DRIFT:
        walker.tally[RANK], walker.values[DRIFT] = 0, 0.0
        for i in range(len(walker.gram)):
            walker.swept[i] = False
            for j in range(i + 1):
                walker.matrix[i, j] = walker.gram[i, j]
    for unit in range(len(walker.chosen)):
        if walker.chosen[unit] != walker.best[unit]:
            _count(walker, unit)
    value = _settle(walker, criterion)
    for leg in legs:
        for step in range(abs(leg) if leg else len(walker.chosen)):
            dropped = -1 if leg else step
            if not leg:
                if not walker.chosen[dropped]:
                    continue
                _count(walker, dropped)
            unit, then = _best_flip(walker, criterion, leg >= 0, dropped)
            if not leg and not then < value * (1 - 1e-12):
                _count(walker, dropped)
                continue
            if unit < 0 or max(_HOPELESS * walker.values[BEST], value) < then < math.inf:
                break
            _count(walker, unit)
            value = _settle(walker, criterion)


@kernel
def best_swaps(pulls: Floats, leftovers: Floats, directions: Floats, alongs: Floats, gains: Floats) -> None:
    """Raise `gains` to what each column gains by replacing a direction, which holds `alongs` of the fit."""
    for k in range(len(alongs)):
        along = alongs[k]
        for j in range(len(gains)):
            regained = directions[k, j]
            pull = pulls[j] + along * regained
            gains[j] = max(gains[j], pull * pull / (leftovers[j] + regained * regained) - along * along)
