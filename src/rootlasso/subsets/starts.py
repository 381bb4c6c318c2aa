"""Where the local search starts: supports along the square-root lasso path and the group lasso path."""

import numpy as np

from rootlasso._arrays import Floats, Indices
from rootlasso.penalties import L1, Group, Penalty
from rootlasso.solvers import objective as convex
from rootlasso.solvers.driver import Solver
from rootlasso.subsets.objective import Objective

_DELTA_RATIO, _MOST_DELTAS, _TOL = 0.8, 16, 1e-2


def _strongest_columns(objective: Objective, penalty: Penalty, most: int) -> Floats:
    """The sizes of the candidates' standardised coefficients, once the path has `most` of them."""
    problem = objective.problem
    design = problem.design
    scales = np.where(design.spreads > 0, design.spreads, 1.0)
    scales[problem.kept] = 0
    solver = Solver(
        design, convex.Objective(2.0, penalty, scales, problem.y_scale, np.zeros(len(scales))), _TOL
    )
    sizes, delta = np.zeros(len(problem.candidates)), solver.delta_max()
    step = 0
    while step < _MOST_DELTAS and delta > 0:
        # Far from the goal, the next point is hardly ever the last.
        stride = 2 if 0 < np.count_nonzero(sizes) < most / 2 else 1
        step = min(step + stride, _MOST_DELTAS)
        point = solver.solve(np.array([delta * _DELTA_RATIO**step]))
        sizes = np.abs(point.coefs[0] * scales)[problem.candidates]
        if np.count_nonzero(sizes) >= most or point.losses[0] < 1e-6 * problem.y_scale:
            break
    return sizes


def path_starts(objective: Objective, n_columns: int) -> list[Indices]:
    """A set of units from each path that suits the setting, where it passes `n_columns` columns."""
    problem, prior = objective.problem, objective.prior
    if n_columns < 1:
        return []
    penalties: list[Penalty] = [L1()]
    if prior.setting != "coordinate":
        labels = np.zeros(problem.design.n_columns, np.intp)
        labels[problem.candidates] = prior.unit_of if prior.setting == "group" else prior.family_of
        penalties.append(Group(labels))
    starts = []
    for penalty in penalties:
        sizes = _strongest_columns(objective, penalty, n_columns)
        sizes = np.bincount(prior.unit_of, sizes) / objective.widths
        units = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        starts.append(units[objective.widths[units].cumsum() <= min(problem.rows / 2, 256 + n_columns)])
    return starts
