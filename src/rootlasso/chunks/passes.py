"""Solves for r other than 2: a fit to a sample, and then a few passes that end in a proved gap."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rootlasso._arrays import Floats
from rootlasso.chunks.design import ChunkedDesign
from rootlasso.chunks.source import Piece
from rootlasso.solvers.driver import Solver
from rootlasso.solvers.objective import Objective
from rootlasso.solvers.problem import GAP_FLOOR, Problem
from rootlasso.solvers.working_set import WorkingSet

MOST_PASSES = 25


class Line(NamedTuple):
    """A point in the user's units, with all that a worker needs to take its residuals."""

    means: Floats
    y_mean: float
    coef: Floats
    offset: float  # the intercept, on centred rows

    def residuals(self, centred: Piece) -> Floats:
        return centred.y - (centred.X @ self.coef + self.offset)


class Search:
    """The best point and the best lower bound so far, at one delta and in the solvers' standard units."""

    def __init__(self, design: ChunkedDesign, objective: Objective, delta: float, tol: float) -> None:
        self.design, self.objective, self.delta, self.tol = design, objective, delta, tol
        self.problem = Problem(design, objective, with_penalty=delta > 0)
        self.cost = WorkingSet(self.problem, np.arange(design.n_columns)).cost
        self.sample = design.sample.centred(design.means, design.y_mean)
        self.point = self.solve_on(self.sample, 1.0)[0]
        self.loss, self.value, self.bound, self.passes = np.inf, np.inf, 0.0, 0

    def line(self, point: Floats) -> Line:
        design, problem = self.design, self.problem
        coef = point[: design.n_columns] * problem.y_scale / problem.divisors
        offset = point[-1] * problem.y_scale if design.centre else 0.0
        return Line(design.means, design.y_mean, coef, offset)

    def cost_of(self, point: Floats) -> float:
        return float(self.cost.values(point[None], np.array([self.delta]))[0])

    def solve_on(self, centred: Piece, factor: float) -> tuple[Floats, float]:
        """Minimise the cost plus `factor` times the loss on these rows: the point, and a lower bound."""
        objective = replace(self.objective, shift_slopes=self.objective.shift_slopes / factor)
        solver = Solver(centred.design(self.design.centre), objective, self.tol / 10)
        found = solver.solve(np.array([self.delta / factor]))
        point = found.coefs[0] * self.problem.scales
        if self.design.centre:
            point = np.append(point, found.intercepts)
        scale = self.problem.y_scale
        return point / scale, factor * float(found.objectives[0] - found.gaps[0]) / scale

    def record(self, point: Floats, loss: float) -> bool:
        """Count a pass, which found this loss at this point. Says whether the point is now the best."""
        self.passes += 1
        value = loss + self.cost_of(point)
        if improves := value <= self.value * (1 + 1e-14):
            self.point, self.loss, self.value = point, loss, value
        return improves

    @property
    def gap(self) -> float:
        return max(self.value - self.bound, 0.0)

    @property
    def converged(self) -> bool:
        return self.gap <= self.tol * self.value + GAP_FLOOR

    @property
    def is_over(self) -> bool:
        return self.converged or self.passes >= MOST_PASSES
