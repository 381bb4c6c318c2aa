"""Proximal Newton for exponents other than 1 and 2, where the loss is smooth."""

import numpy as np

from rootlasso._arrays import Floats
from rootlasso.designs.sparse import weighted_gram
from rootlasso.penalties.lq import lq_norm
from rootlasso.solvers.active_set import ActiveSet
from rootlasso.solvers.cost import L1Cost
from rootlasso.solvers.descent import descend
from rootlasso.solvers.problem import GAP_FLOOR
from rootlasso.solvers.working_set import WorkingSet

_MOST_STEPS = 40
# A norm is flat along its own argument. Keeping a little curvature there keeps the model bounded.
_FLATNESS = 0.999


def _minimise_model(
    work: WorkingSet, hessian: Floats, gradient: Floats, x: Floats, delta: float, tol: float
) -> Floats:
    cross = gradient + hessian @ x
    if isinstance(work.cost, L1Cost):
        point = np.empty(len(x))
        ActiveSet(hessian, cross, work.cost, x, len(work.y), rooted=False).solve(delta, point)
        return point
    precision = max(tol * work.cost.typical_slope(delta), 1e-15)
    return descend(hessian.dot, cross, work.cost, delta, x, False, precision, 300 + len(x))[0]


def solve_by_newton(
    work: WorkingSet, delta: float, start: Floats, tol: float
) -> tuple[Floats, Floats, bool, int]:
    A, y, r, x = work.block, work.y, work.r, start
    residual = y - A @ x
    loss, cost = lq_norm(residual, r), work.cost_of(x, delta)
    first_loss, dual, progress = loss, np.zeros(len(y)), 1.0
    typical = np.broadcast_to(work.problem.design.row_scales(r), len(y)) + 1e-100
    for steps in range(1, _MOST_STEPS + 1):
        if loss < 1e-6 * first_loss or loss < 1e-10:
            break
        sizes = np.abs(residual) / loss + 1e-300
        powers = sizes ** (r - 1)
        dual = np.copysign(powers, residual)
        curvature = powers / sizes
        if r < 2:
            # Near zero the curvature is unbounded, and holds only for moves smaller than the residual.
            np.minimum(curvature, (typical * (0.1 * progress**0.5)) ** (r - 2), out=curvature)
        curvature *= (r - 1) / loss
        along = curvature * residual
        along *= np.sqrt(_FLATNESS / (along @ residual))
        gradient, flat = (A.T @ np.column_stack([dual, along])).T
        hessian = weighted_gram(A, curvature) - np.outer(flat, flat)
        target = _minimise_model(work, hessian, gradient, x, delta, max(0.03 * progress, 0.03 * tol))
        change, target_cost = A @ (target - x), work.cost_of(target, delta)
        # The model's own dual point meets the penalty's constraint, so its gap is of second order.
        expected = float(dual @ change) + cost - target_cost
        dual -= curvature * change - along * (along @ change)

        length, before = 1.0, loss + cost
        trial, trial_cost = target, target_cost
        while (
            trial_loss := lq_norm(residual - length * change, r)
        ) + trial_cost > before - 0.2 * length * expected + 1e-15:
            if (length := length / 2) < 1e-4:
                return x, dual, False, steps
            trial = x + length * (target - x)
            trial_cost = work.cost_of(trial, delta)
        x, residual, loss, cost = trial, residual - length * change, trial_loss, trial_cost
        progress = min(max(expected / before, 1e-30), 1.0)
        if progress < 10 * tol and length == 1:
            if loss + cost - work.lower_bound(dual, delta) <= tol * (loss + cost) + GAP_FLOOR / 2:
                return x, dual, True, steps
    return x, dual, False, steps
