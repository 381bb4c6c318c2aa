"""A model's settings, apart from delta, and how they apply to any rows."""

from dataclasses import dataclass

import numpy as np

from rootlasso._arrays import Floats
from rootlasso.designs import Design
from rootlasso.penalties import Penalty
from rootlasso.solvers.driver import Solutions, Solver
from rootlasso.solvers.objective import Objective
from rootlasso.solvers.refit import refit


@dataclass(frozen=True)
class Recipe:
    """Scales and the shift's cost depend on the rows, so each fold makes its own objective from this."""

    r: float
    penalty: Penalty
    penalty_weights: Floats
    standardize: bool
    positive: bool
    refit: bool
    tol: float
    column_drifts: Floats
    outcome_drift: float
    ball_radius: float
    ball_sigma: float | None
    confidence: float
    seed: int

    def objective(self, design: Design) -> Objective:
        column_scales, outcome_scale = self.penalty_weights, 1.0
        if self.standardize:
            column_scales = column_scales * np.where(design.spreads > 0, design.spreads, 1.0)
            outcome_scale = design.y_spread or 1.0
        slopes = self.column_drifts * design.spreads
        return Objective(self.r, self.penalty, column_scales, outcome_scale, slopes, self.positive)


class Fitter:
    """Fits a recipe to one design at the user's deltas, which never include a ball's radius."""

    def __init__(self, design: Design, recipe: Recipe, objective: Objective | None = None) -> None:
        self.design, self.recipe = design, recipe
        self.objective = objective or recipe.objective(design)
        self.solver = Solver(design, self.objective, recipe.tol)
        sigma = self.objective.outcome_scale if recipe.ball_sigma is None else recipe.ball_sigma
        self._fixed_cost = recipe.outcome_drift * design.y_spread + recipe.ball_radius * sigma

    def delta_max(self) -> float:
        return max(self.solver.delta_max() - self.recipe.ball_radius, 0.0)

    def shift_costs(self, coefs: Floats) -> Floats:
        objective, costs = self.objective, np.abs(coefs) @ self.objective.shift_slopes + self._fixed_cost
        if radius := self.recipe.ball_radius:
            standard = coefs * objective.column_scales / objective.outcome_scale
            costs += (
                radius * objective.outcome_scale * np.array([objective.penalty.value(b) for b in standard])
            )
        return costs

    def solve(self, deltas: Floats) -> Solutions:
        """With `refit`, the objectives and gaps are still those of the fits that chose the columns."""
        solutions = self.solver.solve(deltas + self.recipe.ball_radius)
        if self._fixed_cost:
            solutions = solutions._replace(objectives=solutions.objectives + self._fixed_cost)
        if self.recipe.refit:
            self._refit(solutions)
        return solutions

    def _refit(self, solutions: Solutions) -> None:
        kept, again = np.empty(0, dtype=bool), None
        for row, chosen in enumerate(solutions.coefs != 0):
            if chosen.any():
                if again is None or not np.array_equal(chosen, kept):
                    columns = np.flatnonzero(kept := chosen)
                    again = refit(
                        self.design, self.objective, columns, self.recipe.tol, self.recipe.ball_radius
                    )
                solutions.coefs[row], solutions.intercepts[row] = again.coefs[0], again.intercepts[0]
                solutions.converged[row] &= again.converged[0]
