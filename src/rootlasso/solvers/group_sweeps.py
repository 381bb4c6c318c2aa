"""Block coordinate descent for r = 2 with small groups, on the columns themselves.

Groups fill a working set quickly. Once it is nearly as wide as the data is long, its Gram matrix costs more
than all the sweeps that a solve needs.
"""

from typing import NamedTuple

import numpy as np

from rootlasso._arrays import Floats, Indices, Mask
from rootlasso._jit import kernel, subroutine
from rootlasso.penalties import Group, SparseGroup
from rootlasso.solvers.cost import PenaltyCost
from rootlasso.solvers.problem import Problem
from rootlasso.solvers.working_set import WorkingSet

_LARGEST_GROUP = 40
_MEMORY = 6  # sweeps between extrapolations
_MOST_CYCLES = 40
_FLOPS_A_CALL = 1e9  # then Python gets a turn, to notice Ctrl-C


class _Groups(NamedTuple):
    members: Indices  # the columns, group by group
    starts: Indices
    weights: Floats
    lower: Floats  # the slopes of each member
    upper: Floats
    grams: Floats  # row `a` has the products of `members[a]` with its group
    curvatures: Floats


@subroutine
def _dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@subroutine
def _copy(source: Floats, target: Floats) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@kernel
def _measure(lines: Floats, groups: _Groups) -> None:
    for k in range(len(groups.weights)):
        start, end, gram = groups.starts[k], groups.starts[k + 1], groups.grams
        for a in range(start, end):
            for c in range(a, end):
                gram[a, c - start] = gram[c, a - start] = _dot(
                    lines[groups.members[a]], lines[groups.members[c]]
                )
            # Gershgorin's bound on the largest eigenvalue.
            total = 1e-300
            for c in range(end - start):
                total += abs(gram[a, c])
            groups.curvatures[k] = max(groups.curvatures[k], total)


@subroutine
def _sweep(
    lines: Floats, groups: _Groups, b: Floats, residual: Floats, awake: Mask, scratch: Floats
) -> float:
    """Update each group that is awake, and put those to sleep that stay at zero. Returns the largest pull."""
    members, starts, weights, lower, upper, grams, curvatures = groups
    pull, now, new = scratch[0], scratch[1], scratch[2]
    loss, largest = np.sqrt(_dot(residual, residual)), 0.0
    for k in range(len(weights)):
        if not awake[k]:
            continue
        start, size, step = starts[k], starts[k + 1] - starts[k], 1 / curvatures[k]
        group, gram, reach, shrink = members[start:], grams[start:], step * loss, 0.0
        for a in range(size):
            pull[a], now[a] = _dot(lines[group[a]], residual), b[group[a]]
        # A few proximal steps within the group, which need no look at the rows.
        for _ in range(3):
            square = 0.0
            for a in range(size):
                v = now[a] + step * pull[a]
                new[a] = v - min(max(v, reach * lower[start + a]), reach * upper[start + a])
                square += new[a] * new[a]
            shrink = max(1 - reach * weights[k] / np.sqrt(square), 0.0) if square else 0.0
            for a in range(size):
                move = shrink * new[a] - now[a]
                if move != 0:
                    now[a] = shrink * new[a] + 0.0
                    for c in range(size):
                        pull[c] -= move * gram[a, c]
            if shrink == 0:
                break
        awake[k] = shrink > 0
        for a in range(size):
            move, b[group[a]] = now[a] - b[group[a]], now[a]
            if move != 0:
                line, largest = lines[group[a]], max(largest, abs(move) * gram[a, a] / loss)
                for i in range(len(residual)):
                    residual[i] -= move * line[i]
    return largest


@subroutine
def _objective(groups: _Groups, b: Floats, residual: Floats) -> float:
    total = np.sqrt(_dot(residual, residual))
    for k in range(len(groups.weights)):
        square = 0.0
        for a in range(groups.starts[k], groups.starts[k + 1]):
            value = b[groups.members[a]]
            if value != 0:
                square += value * value
                total += value * (groups.upper[a] if value > 0 else groups.lower[a])
        total += groups.weights[k] * np.sqrt(square)
    return total


@subroutine
def _extrapolate(states: Floats, width: int, system: Floats) -> None:
    """Anderson's method: the first state becomes the mixture of the others whose moves most nearly cancel."""
    m = len(states) - 1
    for a in range(m):
        for c in range(a + 1):
            total = 0.0
            for j in range(width):
                total += (states[a + 1, j] - states[a, j]) * (states[c + 1, j] - states[c, j])
            system[a, c] = system[c, a] = total
        system[a, a] += 1e-12 * system[0, 0] + 1e-300
        system[a, m] = 1.0
    for a in range(m):
        for c in range(m):
            factor = system[c, a] / system[a, a] if c != a else 0.0
            for j in range(m + 1):
                system[c, j] -= factor * system[a, j]
    total = 0.0
    for a in range(m):
        system[a, m] /= system[a, a]
        total += system[a, m]
    for a in range(m):
        share, keep = system[a, m] / total, 1.0 if a else 0.0
        for j in range(states.shape[1]):
            states[0, j] = keep * states[0, j] + share * states[a + 1, j]


@kernel
def _cycle(
    lines: Floats, groups: _Groups, states: Floats, precision: float, budget: int
) -> tuple[int, float]:
    """Sweep and extrapolate. A state is a point and then its residual, and the first is the current one.

    Returns the cycles used, and the largest pull in the last sweep over all groups, or -1 on a stall.
    """
    width, last, largest = len(lines), len(states) - 1, np.inf
    scratch, system = np.empty((3, groups.grams.shape[1])), np.empty((last, last + 1))
    awake, history = np.empty(len(groups.weights), np.bool_), np.empty(budget)
    for cycle in range(budget):
        for k in range(len(awake)):
            awake[k] = True
        reached = 0
        while reached < last:
            reached += 1
            _copy(states[reached - 1], states[reached])
            pull = _sweep(lines, groups, states[reached, :width], states[reached, width:], awake, scratch)
            if reached == 1:
                history[cycle] = largest = pull
                if largest <= precision:
                    break
        point, residual = states[reached, :width], states[reached, width:]
        if reached == last:
            _extrapolate(states, width, system)
        if reached < last or not _objective(groups, states[0, :width], states[0, width:]) <= _objective(
            groups, point, residual
        ):
            _copy(states[reached], states[0])
        if largest <= precision:
            return cycle + 1, largest
        if not _dot(residual, residual) > 1e-6 or (cycle > 6 and largest > 0.8 * history[cycle - 3]):
            return cycle + 1, -1.0
    return budget, largest


def has_small_groups(problem: Problem) -> bool:
    penalty = getattr(problem.cost, "penalty", None)
    # A subclass may have changed the proximal map.
    if not isinstance(penalty, SparseGroup) or type(penalty) not in (Group, SparseGroup):
        return False
    return problem.r == 2 and not problem.design.is_sparse and penalty.largest_size <= _LARGEST_GROUP


def suits_sweeps(work: WorkingSet) -> bool:
    return (
        8 * work.size > work.problem.design.n_rows > 50
        and len(work.cost.unpenalised) < work.size
        and has_small_groups(work.problem)
    )


def _groups(cost: PenaltyCost, delta: float) -> _Groups:
    """Each unpenalised column is a group of no weight."""
    penalty, strength = cost.penalty, delta * cost.gain
    assert isinstance(penalty, SparseGroup)
    order = cost.penalised.nonzero()[0][penalty.codes.argsort(kind="stable")]
    sizes = np.concatenate([[0], np.bincount(penalty.codes), np.ones_like(cost.unpenalised)])
    weights = np.concatenate([strength * penalty.norm_weights, np.zeros(len(cost.unpenalised))])
    extra = strength * penalty.l1_ratio * cost.penalised
    grams, curvatures = np.empty((len(extra), sizes.max())), np.zeros(len(weights))
    members = np.concatenate([order, cost.unpenalised])
    return _Groups(
        members,
        sizes.cumsum(),
        weights,
        (cost.lower - extra)[members],
        (cost.upper + extra)[members],
        grams,
        curvatures,
    )


def solve_by_sweeps(
    work: WorkingSet, delta: float, start: Floats, tol: float
) -> tuple[Floats, None, bool, int]:
    assert isinstance(work.cost, PenaltyCost)
    lines, groups = np.ascontiguousarray(work.block.T), _groups(work.cost, delta)
    _measure(lines, groups)
    states = np.empty((_MEMORY + 1 if tol < 1e-3 else 4, work.size + len(work.y)))
    b, residual = states[0, : work.size], states[0, work.size :]
    b[:], residual[:] = start, work.y - start @ lines if start.any() else work.y
    precision, used = 2 * tol * work.cost.typical_slope(delta), 0
    at_once = int(_FLOPS_A_CALL / (2 * len(states) * lines.size)) + 1
    while used < _MOST_CYCLES:
        cycles, largest = _cycle(lines, groups, states, precision, min(at_once, _MOST_CYCLES - used))
        used += cycles
        if largest < 0:
            break
        if largest <= precision:
            loss = float(residual @ residual) ** 0.5
            objective = loss + work.cost_of(b, delta)
            if tol >= 1e-3 or objective - work.lower_bound(residual / loss, delta) <= tol * objective:
                return b, None, True, used * _MEMORY
            precision = largest / 2
    return b, None, False, used * _MEMORY
