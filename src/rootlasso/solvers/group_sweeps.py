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
from rootlasso.solvers.working_set import WorkingSet

_LARGEST_GROUP = 40
_MEMORY = 6  # sweeps between extrapolations
_MOST_CYCLES = 40


class _Groups(NamedTuple):
    members: Indices  # the columns, group by group
    starts: Indices
    weights: Floats
    lower: Floats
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
    pull, old, new, largest = (
        np.empty(grams.shape[1]),
        np.empty(grams.shape[1]),
        np.empty(grams.shape[1]),
        0.0,
    )
    for sweep in range(1, len(points)):
        b, residual, square, largest = points[sweep], residuals[sweep], 0.0, 0.0
        for i in range(len(residual)):
            residual[i] = residuals[sweep - 1, i]
            square += residual[i] * residual[i]
        loss = np.sqrt(square)
        for k in range(len(weights)):
            start, size, step = starts[k], starts[k + 1] - starts[k], 1 / curvatures[k]
            for a in range(size):
                j = members[start + a]
                line, total = lines[j], 0.0
                for i in range(len(residual)):
                    total += line[i] * residual[i]
                pull[a] = total
                old[a] = b[j] = points[sweep - 1, j]
            for _ in range(3):
                square = 0.0
                for a in range(size):
                    j, gradient = members[start + a], pull[a]
                    for c in range(size):
                        gradient -= grams[start + a, c] * (b[members[start + c]] - old[c])
                    v = b[j] + step * gradient
                    new[a] = v - min(max(v, step * loss * lower[j]), step * loss * upper[j])
                    square += new[a] * new[a]
                shrink = max(1 - step * loss * weights[k] / np.sqrt(square), 0.0) if square else 0.0
                for a in range(size):
                    b[members[start + a]] = shrink * new[a] + 0.0
                if shrink == 0:
                    break
            for a in range(size):
                line, move = lines[members[start + a]], b[members[start + a]] - old[a]
                if move != 0:
                    largest = max(largest, abs(move) * grams[start + a, a] / loss)
                    for i in range(len(residual)):
                        residual[i] -= move * line[i]
    return largest


def suits_sweeps(work: WorkingSet) -> bool:
    cost, design = work.cost, work.problem.design
    if (
        not isinstance(cost, PenaltyCost)
        or type(cost.penalty) not in (Group, SparseGroup)
        or design.is_sparse
    ):
        return False
    assert isinstance(cost.penalty, SparseGroup)
    return 8 * work.size > design.n_rows > 50 and np.bincount(cost.penalty.codes).max() <= _LARGEST_GROUP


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
        members, sizes.cumsum(), weights, cost.lower - extra, cost.upper + extra, grams, curvatures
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
    precision, previous = 0.5 * tol * work.cost.typical_slope(delta), np.inf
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
