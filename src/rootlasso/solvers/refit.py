"""A fit on chosen columns, without the penalty that chose them."""

from dataclasses import replace

import numpy as np

from rootlasso._arrays import Indices
from rootlasso.designs import Design
from rootlasso.designs.selection import Selection
from rootlasso.penalties import L1
from rootlasso.solvers.driver import Solutions, Solver
from rootlasso.solvers.objective import Objective


def refit(
    design: Design, objective: Objective, columns: Indices, tol: float, radius: float = 0.0
) -> Solutions:
    """The shift's cost stays, and with it the penalty at a ball's `radius`. Needs at least one column."""
    penalty = objective.penalty.restrict(columns, design.n_columns) if radius else L1()
    scales, slopes = objective.column_scales[columns], objective.shift_slopes[columns]
    objective = replace(objective, penalty=penalty, column_scales=scales, shift_slopes=slopes)
    solution = Solver(Selection(design, columns), objective, tol).solve(np.array([radius]))
    coefs = np.zeros((1, design.n_columns))
    coefs[:, columns] = solution.coefs
    return solution._replace(coefs=coefs)
