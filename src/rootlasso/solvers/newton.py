"""Proximal Newton for exponents other than 1 and 2, where the loss is smooth.

Any curvature gives a model whose own dual point meets the penalty's constraint, and so has a gap of second
order. So while steps are good, the curvature may be stale, rounded, or taken from a sample of the rows.
"""

from typing import NamedTuple

import numpy as np

from rootlasso._arrays import Floats
from rootlasso.designs.sparse import weighted_gram
from rootlasso.solvers.active_set import ActiveSet
from rootlasso.solvers.cost import L1Cost
from rootlasso.solvers.descent import descend
from rootlasso.solvers.problem import GAP_FLOOR
from rootlasso.solvers.uneven import is_uneven
from rootlasso.solvers.working_set import WorkingSet

_MOST_STEPS = 50
_ROWS_A_COLUMN = 150  # enough for a sample's Hessian to be within about 15% of the whole
# A norm is flat along its own argument. Keeping a little curvature there keeps the model bounded.
_FLATNESS = 0.999


class _Point(NamedTuple):
    x: Floats
    residual: Floats
    dual: Floats
    loss: float
    cost: float

    @classmethod
    def at(cls, work: WorkingSet, x: Floats, residual: Floats, delta: float) -> "_Point":
        dual = np.abs(residual)
        largest = float(dual.max()) or 1.0
        dual *= 1 / largest
        dual **= work.r - 1
        np.copysign(dual, residual, out=dual)
        ratio = (float(dual @ residual) / largest) ** (1 / work.r) or 1.0
        dual *= ratio ** (1 - work.r)
        return cls(x, residual, dual, float(dual @ residual), work.cost_of(x, delta))


class _Curvature:
    """The loss's curvature in the residuals, `diag(weights) - outer(flat, flat)`, on each `skip`-th row."""

    def __init__(
        self, work: WorkingSet, point: _Point, expected_dual: Floats, progress: float, skip: int, rough: bool
    ) -> None:
        r, self.rows, self.is_sampled = work.r, slice(None, None, skip), skip > 1
        residual = point.residual[self.rows]
        sizes = np.abs(residual) / point.loss
        bend: Floats | float = r - 1
        if r < 2:
            # Near zero the curvature is unbounded, and holds only for moves smaller than the residual.
            typical = np.broadcast_to(work.problem.design.row_scales(r), len(work.y))[self.rows]
            sizes = np.maximum(
                sizes, typical * (0.2 * progress**0.5 if self.is_sampled else 1e-3 * progress) + 1e-100
            )
            if not self.is_sampled:
                # Where the last model misjudged a row, lean towards a curvature that is always safe.
                agreement = np.clip(expected_dual * np.sign(residual) * sizes ** (1 - r), -1, 1)
                bend = 1 - (2 - r) * agreement
        self.weights = sizes ** (r - 2) * (skip * bend / point.loss)
        self.flat = self.weights * residual
        self.flat *= np.sqrt(_FLATNESS / (self.flat @ residual + 1e-300))
        block = np.array(work.block[self.rows]) if self.is_sampled else work.block
        side = block.T @ self.flat
        rough = rough and self.weights.max() < 1e15
        self.hessian = weighted_gram(block, self.weights, rough) - np.outer(side, side)

    def predicted(self, dual: Floats, change: Floats) -> Floats:
        """The dual point once the fitted values have changed."""
        dual, change = dual.copy(), change[self.rows]
        dual[self.rows] -= self.weights * change - self.flat * (self.flat @ change)
        return dual


def _minimise_model(work: WorkingSet, hessian: Floats, point: _Point, delta: float, tol: float) -> Floats:
    x = point.x
    cross = work.block.T @ point.dual + hessian @ x
    if isinstance(work.cost, L1Cost):
        target = np.empty(len(x))
        ActiveSet(hessian, cross, work.cost, x, len(work.y), rooted=False).solve(delta, target)
        return target
    precision = max(tol * work.cost.typical_slope(delta), 1e-15)
    return descend(hessian.dot, cross, work.cost, delta, x, False, precision, 300 + len(x))[0]


def solve_by_newton(
    work: WorkingSet, delta: float, start: Floats, tol: float
) -> tuple[Floats, Floats, bool, int]:
    point = _Point.at(work, start, work.y - work.block @ start if start.any() else work.y, delta)
    skip = 1 if work.problem.design.is_sparse else max(len(work.y) // (_ROWS_A_COLUMN * work.size), 1)
    rough = len(work.y) > 4 * work.size > 100 and not is_uneven(work)
    least_loss, dual, progress, curvature = max(1e-6 * point.loss, 1e-10), point.dual, 1.0, None
    for steps in range(1, _MOST_STEPS + 1):
        if point.loss < least_loss:
            break
        fresh, curvature = (
            curvature is None,
            curvature or _Curvature(work, point, dual, progress, skip, rough),
        )
        target = _minimise_model(work, curvature.hessian, point, delta, 0.03 * max(progress, tol))
        change, before = work.block @ (target - point.x), point.loss + point.cost
        trial, length = _Point.at(work, target, point.residual - change, delta), 1.0
        expected = float(point.dual @ change) + point.cost - trial.cost
        while length > 1e-4 and not trial.loss + trial.cost <= before - 0.1 * length * expected + 1e-15:
            length /= 2
            trial = _Point.at(
                work, point.x + length * (target - point.x), point.residual - length * change, delta
            )
        rate, progress = expected / before / progress, min(max(expected / before, 1e-30), 1.0)
        dual = curvature.predicted(point.dual, change)
        if progress < 5 * tol and length == 1:
            objective = trial.loss + trial.cost
            if objective - work.lower_bound(dual, delta) <= tol * objective + GAP_FLOOR / 2:
                return trial.x, dual, True, steps
        if length > 1e-4:
            point = trial
        elif fresh and skip == 1 and not rough:
            break
        if length < 1 or rate > 0.3 or progress > 0.03 or work.r < 1.4:
            if fresh and steps > 1 and (length < 1 or rate > 0.3):
                skip, rough = 1, rough and length > 1e-4 and steps < 12
            curvature = None
    return point.x, dual, False, steps
