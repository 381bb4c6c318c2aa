"""Block coordinate descent for r = 2 with small groups, on the columns themselves.

Groups fill a working set quickly. Once it is nearly as wide as the data is long, its Gram matrix costs more
than all the sweeps that a solve needs.
"""

from typing import NamedTuple

import numpy as np

from rootlasso._arrays import Floats, Indices
from rootlasso._jit import kernel
from rootlasso.penalties import Group, SparseGroup
from rootlasso.solvers.cost import PenaltyCost
from rootlasso.solvers.problem import Problem
from rootlasso.solvers.working_set import WorkingSet

_LARGEST_GROUP = 40
_MEMORY = 6  # sweeps between extrapolations
_MOST_CYCLES = 40


class _Groups(NamedTuple):
    members: Indices  # the columns, group by group
    starts: Indices
    weights: Floats
    lower: Floats  # the slopes of each member
    upper: Floats
    grams: Floats  # row `a` has the products of `members[a]` with its group
    curvatures: Floats


@kernel
def _measure(lines: Floats, groups: _Groups) -> None:
    for k in range(len(groups.weights)):
        start, end, gram = groups.starts[k], groups.starts[k + 1], groups.grams
        for a in range(start, end):
            for c in range(a, end):
                first, second, total = lines[groups.members[a]], lines[groups.members[c]], 0.0
                for i in range(len(first)):
                    total += first[i] * second[i]
                gram[a, c - start] = gram[c, a - start] = total
            # Gershgorin's bound on the largest eigenvalue.
            total = 1e-300
            for c in range(end - start):
                total += abs(gram[a, c])
            groups.curvatures[k] = max(groups.curvatures[k], total)


@kernel
def _sweep(lines: Floats, groups: _Groups, points: Floats, residuals: Floats) -> float:
    """Fill each later row of `points` and `residuals` by one sweep. Returns the last one's largest pull."""
    members, starts, weights, lower, upper, grams, curvatures = groups
    scratch, largest = np.empty((4, grams.shape[1])), 0.0
    pull, old, now, new = scratch[0], scratch[1], scratch[2], scratch[3]
    for sweep in range(1, len(points)):
        b, residual, square, largest = points[sweep], residuals[sweep], 0.0, 0.0
        for i in range(len(residual)):
            residual[i] = residuals[sweep - 1, i]
            square += residual[i] * residual[i]
        loss = np.sqrt(square)
        for k in range(len(weights)):
            start, size, step = starts[k], starts[k + 1] - starts[k], 1 / curvatures[k]
            group, gram, reach = members[start:], grams[start:], step * loss
            for a in range(size):
                line, total = lines[group[a]], 0.0
                for i in range(len(residual)):
                    total += line[i] * residual[i]
                pull[a], old[a] = total, points[sweep - 1, group[a]]
                now[a] = old[a]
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
            for a in range(size):
                b[group[a]], move = now[a], now[a] - old[a]
                if move != 0:
                    line, largest = lines[group[a]], max(largest, abs(move) * gram[a, a] / loss)
                    for i in range(len(residual)):
                        residual[i] -= move * line[i]
    return largest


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
    memory = _MEMORY if tol < 1e-3 else 3
    points, residuals = np.empty((memory + 1, work.size)), np.empty((memory + 1, len(work.y)))
    points[0], residuals[0] = start, work.y - start @ lines
    precision, previous = 2 * tol * work.cost.typical_slope(delta), np.inf
    for cycle in range(1, _MOST_CYCLES + 1):
        largest = _sweep(lines, groups, points, residuals)
        b, loss = points[-1], float(residuals[-1] @ residuals[-1]) ** 0.5
        objective = loss + work.cost_of(b, delta)
        if largest <= precision:
            if tol >= 1e-3 or objective - work.lower_bound(residuals[-1] / loss, delta) <= tol * objective:
                return b, None, True, cycle * memory
            precision = largest / 2
        if not loss > 1e-3 or (cycle > 6 and largest > 0.9 * previous):
            break
        # Anderson's extrapolation: the mixture of recent points whose moves most nearly cancel.
        moves, previous = points[1:] - points[:-1], largest
        products = moves @ moves.T
        mixture = np.linalg.solve(
            products + np.eye(memory) * (1e-12 * products[0, 0] + 1e-300), np.ones(memory)
        )
        mixture /= mixture.sum()
        points[0], residuals[0] = mixture @ points[1:], mixture @ residuals[1:]
        if not np.linalg.norm(residuals[0]) + work.cost_of(points[0], delta) <= objective:
            points[0], residuals[0] = b, residuals[-1]
    return b, None, False, cycle * memory
